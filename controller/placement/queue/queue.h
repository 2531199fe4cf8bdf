#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "placement/cache_view.h"
#include "placement/fit/node_groups.h"
#include "placement/queue/order.h"
#include "placement/verdict.h"

namespace shunter::placement {

// A job that waits for capacity.
struct QueuedJob {
  std::string job;  // "namespace/name"
  Time created;
  Time waiting_since;
  int admissions = 0;  // So far.
  Requester requester;
  Demand demand;
  // As its status says. They matter only to a queue that does not know the job yet.
  bool holds_nodes = false;
  std::optional<Time> planned_start;

  bool operator==(const QueuedJob&) const = default;
};

// A job that has left the queue with a plan.
struct Grant {
  QueuedJob queued;
  Verdict verdict;

  // Whether it still serves the job. Its timers and its quotas' use may have moved on.
  bool Answers(const QueuedJob& latest) const;
};

// A running job that has become Guaranteed.
struct Promotion {
  std::string job;
  api::Admission admission;
};

struct Round {
  std::vector<Promotion> promotions;
  std::vector<Grant> grants;          // In the order they were served.
  std::vector<std::string> answered;  // Jobs that still wait, and whose verdict is new or has changed.
  bool replanned = false;             // A hold is new or has changed.
};

struct QueueSettings {
  Duration hold_after;
  // Keeps the jobs' verdicts and estimated starts current. No decision depends on them.
  bool explains = true;
  // Follows changes with the holds. In a forecast, all goes as planned.
  bool replans = true;
};

// By job.
using Starts = std::map<std::string, Time, std::less<>>;

// Counts a waiting job's devices once, on the best flavor that could serve it.
void AddPending(const Demand& demand, const Verdict& verdict, std::map<Flavor, int64_t>& pending);

// The waiting jobs, served in the order of order.h. Smaller jobs pass a blocked one, but in each pool the first blocked
// job that has waited `hold_after`, and could start there once the running jobs had left, holds its nodes against later
// jobs of its tier. If the running jobs' limits give it a planned start, jobs that end before then may use them.
//
// Jobs with one demand share a shape, and those that also have one requester share a line, of which only the first is
// ever placed. A round looks only at the shapes that want a flavor which has gained. Not thread-safe.
class Queue {
 public:
  // The cache must outlive it.
  Queue(ClusterCache& cache, QueueSettings settings) : cache_(cache), settings_(settings) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // True if the job is new here or asks for something else. It then has no verdict until the next round.
  bool Set(QueuedJob queued);
  void Remove(std::string_view job);

  // For a job that runs as Spot and would be Guaranteed, with its placed choice as its only option. It takes its turn
  // among the waiting jobs. Without `queued`, it is no longer such a job.
  void SetBorrower(const std::string& job, std::optional<QueuedJob> queued);

  // Each grant is entered in the cache as its job's allocation, so plans never overlap.
  Round Serve(Time now);
  // When time alone calls for a round.
  std::optional<Time> next_round() const;

  // Why the job waits. Its words may be a moment old.
  std::optional<Verdict> VerdictOf(std::string_view job) const;
  std::span<const Hold> holds() const { return holds_; }
  // How often a job's choices have been walked.
  int64_t decisions() const { return decisions_; }
  size_t size() const { return entries_.size(); }
  // It grows whenever a job comes, goes or asks for something else.
  uint64_t changes() const { return changes_; }
  // Whether a job waits, or may turn out to wait, for room in the flavor.
  bool IsWanted(const Flavor& flavor) const;
  bool IsWantedByAGang(const Flavor& flavor) const;
  // Whether the job holds nodes, or is one of the `count` oldest.
  bool IsAmongFirst(std::string_view job, size_t count) const;
  // Every job, in the order in which they would be served if none got devices.
  std::vector<QueuedJob> InOrder() const;
  std::vector<std::string_view> KeysInOrder() const;
  // When these jobs would start, if all ran to their limits and no other came. Those that never would are left out.
  Starts ForecastOf(std::set<std::string_view> jobs, Time now) const;
  // The same for the first jobs, at a bounded cost. These are the starts that verdicts carry.
  Starts ForecastFirst(Time now) const;
  // The devices that jobs wait for, each on the best flavor that could serve it.
  std::map<Flavor, int64_t> Pending() const;

 private:
  class Walk;
  struct Line;
  struct Shape;

  struct Entry {
    std::string_view job;
    Time created;
    Time waiting_since;
    int admissions = 0;
    Line* line = nullptr;
    bool holds_nodes = false;
    bool answered = false;

    auto Seniority() const { return std::tuple(created, job.substr(job.find('/')), job); }
  };
  struct InTurn {
    bool operator()(const Entry* first, const Entry* second) const {
      if (first->holds_nodes != second->holds_nodes) return first->holds_nodes;
      return first->Seniority() < second->Seniority();
    }
  };

  struct ByAge {
    bool operator()(const Entry* first, const Entry* second) const { return first->Seniority() < second->Seniority(); }
  };

  struct Line {
    Shape* shape = nullptr;
    const Requester* requester = nullptr;
    std::set<Entry*, InTurn> jobs;
    std::shared_ptr<const Verdict> verdict;
    std::optional<Time> due;
    uint64_t lined_up_in = 0;    // The round in which it awaits its turn.
    bool needs_verdict = false;  // Then it is served even if it cannot fit.
    bool wants_hold = false;     // Then it is served if it may take a hold, or better its own.
  };

  struct Target {
    const Option* option = nullptr;
    NodeGroup node_group;
  };
  struct Shape {
    const Demand* demand = nullptr;
    std::map<Requester, Line> lines;
    std::vector<Target> targets;
  };

  using Entries = std::map<std::string, Entry, std::less<>>;

  static QueuedJob QueuedJobOf(const Entry& entry);
  Score ScoreOf(const Entry& entry) const;
  std::vector<const Entry*> Sorted() const;
  void Watch(Shape& shape);
  void Unwatch(Shape& shape);
  void SetDue(Line& line, std::optional<Time> due);
  void SetDueBy(Line& line, Time time) { SetDue(line, std::min(line.due.value_or(time), time)); }
  static void SetHoldsNodes(Entry& entry, bool holds);
  std::optional<Hold> TakeHold(Entry& entry);
  void Erase(Entries::iterator entry);

  // forecast.cc
  Starts Forecast(const std::vector<const Entry*>& jobs, std::set<std::string_view> wanted, Time now) const;
  void RefreshEstimates(Time now, Round& round);

  ClusterCache& cache_;
  const QueueSettings settings_;
  Entries entries_;
  std::set<const Entry*, ByAge> by_age_;
  std::map<Demand, Shape> shapes_;
  std::map<Flavor, std::set<Shape*>> watchers_;
  std::map<std::string, std::set<Line*>> group_lines_;
  std::set<std::pair<Time, Line*>> timers_;
  std::vector<Hold> holds_;
  std::map<std::string, QueuedJob> borrowers_;

  // For the next round.
  std::set<Shape*> unwatched_;
  std::set<std::string> newcomers_;
  std::vector<Hold> released_;
  bool borrowers_due_ = false;
  // For the next refresh of the words and the holds, which waits so that changes gather.
  std::set<Flavor> stale_;
  std::optional<Time> refresh_at_;
  Starts estimates_;
  std::pair<uint64_t, uint64_t> estimated_from_;  // The changes to the cache and to the queue that they know of.
  Time next_estimate_;
  bool estimates_outdated_ = false;

  uint64_t changes_ = 0;
  uint64_t rounds_ = 0;
  int64_t decisions_ = 0;
};

}  // namespace shunter::placement
