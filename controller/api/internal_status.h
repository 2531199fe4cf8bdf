#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "api/pod_id.h"
#include "api/tier.h"
#include "base/time.h"

// `status.internal`: what a restarted operator needs. This is stored data, and docs/stored-data.md gives its format.
namespace shunter::api {

// The cloud had no machines for a pool, which then adds no nodes for other jobs either.
struct StockOut {
  Time until;
  bool verified = false;  // No user of the job's namespace could have made it up, so it holds for every namespace.

  auto operator<=>(const StockOut&) const = default;
};

// A pool where this job's pods were not scheduled in time.
struct CoolDown {
  std::string pool;
  std::string accelerator;
  Time until;
  std::optional<StockOut> stock_out;
  bool growth_only = false;  // The job waited for new nodes, and may still have those that are there.

  auto operator<=>(const CoolDown&) const = default;
};

struct AvoidedNode {
  std::string name;
  Time until;
  bool excluded = false;  // Otherwise the node is only the last resort.
  auto operator<=>(const AvoidedNode&) const = default;
};

// Devices that a job has under a reservation.
struct Charge {
  std::string reservation;
  std::string uid;
  int64_t devices = 0;
  std::optional<Time> end;  // As it was last honoured.

  bool operator==(const Charge&) const = default;
};

// Kubernetes' default.
inline constexpr Seconds kDefaultGrace{30};
// The longest that an evicted job may keep others waiting.
inline constexpr Seconds kMaxSpotGrace{3600};

// The terms on which a job was last placed. A restart in the same place keeps them.
struct Admission {
  int number = 0;  // With `time`, it tells one admission from any other under the job's name.
  Time time;
  Tier tier = Tier::kGuaranteed;
  int priority = 0;
  std::vector<Charge> charges;
  // Others have been placed around these, so an edit changes them only for the next admission.
  std::optional<Seconds> time_limit;
  bool fails_at_limit = false;
  Seconds grace = kDefaultGrace;
  // Its class's value, where that ranks it only within its team and so is not `priority`.
  std::optional<int> team_priority;

  int PriorityInTeam() const { return team_priority.value_or(priority); }
  bool operator==(const Admission&) const = default;
};

// A job that must make room.
struct Victim {
  std::string job;  // "namespace/name"
  int admission = 0;
  Time admitted;
  Seconds grace = kDefaultGrace;
  bool guaranteed = false;  // It goes for its own team, although it is not Spot.

  bool Is(const Admission& other) const { return admission == other.number && admitted == other.time; }
  bool operator==(const Victim&) const = default;
};

// A rule of the runtime that fails the job.
struct FatalRule {
  std::string reason;
  std::string field;

  bool operator==(const FatalRule&) const = default;
};

using RankSet = std::set<int>;

// Nothing for a node that an autoscaler has yet to add.
using PlannedNode = std::optional<std::string>;
// By rank.
using NodePlan = std::vector<PlannedNode>;

// The workers of a job that has been placed.
struct Gang {
  std::string choice_key;    // Finds the placed choice again, wherever it stands in the list.
  std::string trainer_hash;  // Of the `spec.trainer` that the plan was made for.
  NodePlan nodes;
  bool loose = false;  // Its pods are not pinned to those nodes.
  int companions = 0;  // Ranks after the planned ones, whose pods are left to the scheduler.

  // A pod's generation is the attempt that created it.
  int generation = 0;
  std::map<int, int> replaced;  // By rank, for those replaced alone since `generation`.
  std::optional<int> in_place;  // The last attempt since `generation` that kept pods of an earlier one.
  RankSet succeeded;
  bool imex = false;  // Its workers claim a channel of the job's ComputeDomain.

  int borrowed = 0;  // The last of the planned ranks, which an elastic job gives up when others need them.

  // The last attempt in which every rank started anew.
  int WholeAttempt() const { return std::max(generation, in_place.value_or(generation)); }
  int GenerationOf(int rank) const { return replaced.contains(rank) ? replaced.at(rank) : generation; }
  bool operator==(const Gang&) const = default;
};

struct Attempt {
  Time started;
  std::optional<Time> running_since;
  std::optional<Time> cause_awaited_since;  // Workers have failed, and only with symptoms of another's failure.

  bool operator==(const Attempt&) const = default;
};

// There is no plan: the job is queued or suspended, or runs its steps.
struct Waiting {
  std::optional<Time> since;  // In the queue.
  bool holds_nodes = false;   // A new leader lets it keep them.

  bool operator==(const Waiting&) const = default;
};

// The plan is recorded, and missing ranks are created.
struct Starting {
  Gang gang;
  Attempt attempt;
  std::vector<Victim> victims;  // No pod is created until they have gone.
  bool scaling_up = false;      // An autoscaler has said that it adds nodes.
  bool gated = false;           // A pod has a scheduling gate.
  std::optional<Time> ungated_at;

  bool operator==(const Starting&) const = default;
};

// Every rank has started, so a missing one is a failure.
struct Running {
  Gang gang;
  Attempt attempt;

  bool operator==(const Running&) const = default;
};

enum class AfterStop : uint8_t {
  kSamePlacement,  // Stay, if that still fits.
  kBestChoice,     // Walk the choices from the first.
  kFailure,        // The restarts are used up, or a rule of the runtime says so.
};

// An attempt has failed. The plan is kept while its pods go.
struct Stopping {
  Gang gang;
  AfterStop next = AfterStop::kSamePlacement;
  std::optional<FatalRule> fatal_rule;  // With AfterStop::kFailure, unless the restarts are used up.

  bool operator==(const Stopping&) const = default;
};

struct Finished {
  Gang gang;  // With no plan. Its generations tell the pods that are kept for their logs from stale ones.

  bool operator==(const Finished&) const = default;
};

using JobState = std::variant<Waiting, Starting, Running, Stopping, Finished>;

// The pods that run before the job is placed.
struct Steps {
  std::map<int, int> generations;  // Of each that has been asked for.
  RankSet done;
  bool ran = false;

  bool operator==(const Steps&) const = default;
};

struct Backoff {
  std::optional<Time> not_before;
  std::optional<Time> restarting_since;
  int rapid_restarts = 0;
  int setbacks = 0;        // Withdrawals since the job last ran.
  int start_timeouts = 0;  // Since it last ran, or was edited.

  bool operator==(const Backoff&) const = default;
};

// What earlier attempts have shown not to work.
struct Avoidance {
  std::vector<CoolDown> cool_downs;
  std::vector<AvoidedNode> nodes;
  std::string quota;     // The ResourceQuota that refused a pod.
  bool pinning = false;  // The scheduler saw something that a plan did not, so it chooses the nodes from now on.

  bool operator==(const Avoidance&) const = default;
};

// What the user has been told of the time limit.
enum class LimitNotice : uint8_t { kNone, kNear, kPassed };

// The time that counts against the job's limit.
struct Clock {
  // While the job has devices, the time since its admission comes on top. So a running clock needs no write.
  Duration offset{};
  int64_t device_millis = 0;  // The same, times its devices. No new clock resets it.
  Duration earlier{};         // On the clocks before this one.
  Duration ran{};             // The part of all that in which attempts ran, without the attempt that runs now.
  LimitNotice notice = LimitNotice::kNone;

  // Each loss of its devices past the limit starts a new clock, with twice the limit.
  int renewals = 0;
  std::optional<Time> renewed;          // Its place in the queue dates from then.
  std::vector<std::string> evicted_by;  // It never evicts these jobs.

  bool operator==(const Clock&) const = default;
};

inline constexpr int kInternalVersion = 1;

// The state, and what the job keeps from one state to the next.
struct InternalStatus {
  int version = kInternalVersion;
  JobState state;
  std::string runtime_hash;
  std::string ran_on;  // The key of the choice that last reached Running.
  std::optional<Time> first_queued;
  std::optional<Time> resumed;
  bool restored = false;         // It found its Service with no owner, so its other objects may have none either.
  bool compute_domain = false;   // It may have one.
  std::vector<std::string> met;  // The names in `spec.after` that have ended as they should.
  Admission admission;
  Clock clock;
  Steps steps;
  Backoff backoff;
  Avoidance avoid;

  template <typename S>
  bool Is() const {
    return std::holds_alternative<S>(state);
  }
  bool IsPlaced() const { return !Is<Waiting>() && !Is<Finished>(); }
  // It is stopping, and will not restart.
  bool IsFailing() const { return Is<Stopping>() && std::get<Stopping>(state).next == AfterStop::kFailure; }

  // Each is empty in a state that has none.
  const Gang& gang() const;
  std::optional<Attempt> attempt() const;
  const std::vector<Victim>& victims() const;
  // Nothing for a step that has not been asked for.
  std::optional<int> GenerationOf(PodId pod) const;

  bool operator==(const InternalStatus&) const = default;
};

}  // namespace shunter::api
