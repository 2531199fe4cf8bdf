// One round of the queue.

#include <algorithm>

#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/place.h"
#include "placement/preemption/eviction.h"
#include "placement/queue/holds.h"
#include "placement/queue/queue.h"

namespace shunter::placement {
namespace {

// After a change that lets nobody in, a round only refreshes words and holds. A long queue does that less often.
constexpr Duration kRefreshDelay = Seconds(1);
constexpr Duration kRefreshDelayPerJob{1};
// A hold that comes no closer is widened after so many times `hold_after`. Any sooner, and more devices idle in vain.
constexpr int kHoldTimesUntilWider = 3;

}  // namespace

class Queue::Walk {
 public:
  Walk(Queue& queue, Time now) : queue_(queue), cache_(queue.cache_), now_(now), id_(++queue.rounds_) {}

  Round Run() && {
    cache_.Settle(now_);
    ReadEvents(cache_.TakeEvents());
    const std::set<std::string> newcomers = std::exchange(queue_.newcomers_, {});
    for (const std::string& job : newcomers) {
      // Behind a job that has been refused, it has its answer.
      Entry& entry = queue_.entries_.find(job)->second;
      if (*entry.line->jobs.begin() == &entry || !entry.line->verdict) LineUp(*entry.line, /*needs_verdict=*/true);
    }
    while (!queue_.timers_.empty() && queue_.timers_.begin()->first <= now_) {
      Line& line = *queue_.timers_.begin()->second;
      queue_.SetDue(line, std::nullopt);
      LineUp(line, /*needs_verdict=*/true);
    }
    while (Line* line = NextTurn()) {
      Entry& entry = **line->jobs.begin();
      const bool seeks_hold = std::exchange(line->seeks_hold, false);
      if (line->needs_verdict || (seeks_hold && MayTakeHold(*line)) || HasRoom(*line)) {
        Serve(*line);
      } else if (seeks_hold && entry.holds_nodes) {
        SetHold(entry, ImproveHold(ViewFor(entry), *line->shape->demand, HoldOf(entry), gained_nodes_, widen_after_));
      }
    }
    return Finish(newcomers);
  }

 private:
  struct Turn {
    Score score;  // When it was lined up.
    const Entry* first = nullptr;

    bool operator<(const Turn& other) const {
      return score != other.score ? score > other.score : first->Seniority() > other.first->Seniority();
    }
  };

  // What is true of every line of one shape, priority and life, until a hold changes.
  struct Refused {
    std::shared_ptr<const Verdict> verdict;
    bool cannot_hold = false;
  };

  void ReadEvents(CacheEvents events) {
    if (events.layout) {
      for (auto& [demand, shape] : queue_.shapes_) queue_.unwatched_.insert(&shape);
    }
    for (Shape* shape : std::exchange(queue_.unwatched_, {})) {
      queue_.Watch(*shape);
      for (auto& [requester, line] : shape->lines) LineUp(line, /*needs_verdict=*/true);
    }
    for (const std::string& group : events.groups) LineUpGroup(group);
    for (const Hold& hold : std::exchange(queue_.released_, {})) Vacate(hold);
    NoteStale(events.changed);
    if (queue_.refresh_at_ && *queue_.refresh_at_ <= now_) {
      queue_.refresh_at_.reset();
      Refresh(std::exchange(queue_.stale_, {}));
    }
    LineUpHopeful(events.gained);
    // Before a later job takes what has come free, a job that holds nodes may want it.
    gained_nodes_ = std::move(events.gained_nodes);
    for (const Hold& hold : queue_.holds_) {
      if (queue_.settings_.replans && events.gained.contains(hold.flavor)) LineUpSeeker(*EntryOf(hold).line);
    }
  }

  Entry& EntryOf(const Hold& hold) const { return queue_.entries_.find(hold.job)->second; }
  const Hold& HoldOf(const Entry& entry) const { return *std::ranges::find(queue_.holds_, entry.job, &Hold::job); }

  void LineUpGroup(const std::string& group) {
    const auto lines = queue_.group_lines_.find(group);
    if (lines == queue_.group_lines_.end()) return;
    for (Line* line : lines->second) LineUp(*line, /*needs_verdict=*/true);
  }

  void LineUpSeeker(Line& line) {
    line.seeks_hold = true;
    LineUp(line, /*needs_verdict=*/false);
  }

  // Whether its first job is overdue, and some pool's hold is there for it to take.
  bool MayTakeHold(const Line& line) const {
    if (line.jobs.empty()) return false;
    const Entry& entry = **line.jobs.begin();
    const auto is_open = [&](const Target& target) {
      return !IsHoldTaken(queue_.holds_, entry.job, line.requester->priority, target.node_group.flavor,
                          target.option->tier);
    };
    return !entry.holds_nodes && now_ >= entry.waiting_since + queue_.settings_.hold_after &&
           std::ranges::any_of(line.shape->targets, is_open);
  }

  void Refresh(const std::set<Flavor>& flavors) {
    for (Shape* shape : WatchersOf(flavors)) {
      for (auto& [requester, line] : shape->lines) {
        if (queue_.settings_.explains || (*line.jobs.begin())->holds_nodes) LineUp(line, /*needs_verdict=*/true);
        if (MayTakeHold(line)) LineUpSeeker(line);
      }
    }
  }

  void NoteStale(const std::set<Flavor>& flavors) {
    if (!queue_.settings_.replans) return;
    for (const Flavor& flavor : flavors) {
      if (queue_.watchers_.contains(flavor)) queue_.stale_.insert(flavor);
    }
    if (queue_.stale_.empty() || queue_.refresh_at_) return;
    queue_.refresh_at_ = now_ + std::max(kRefreshDelay, kRefreshDelayPerJob * std::ssize(queue_.entries_));
  }

  std::vector<Shape*> WatchersOf(const std::set<Flavor>& flavors) const {
    std::vector<Shape*> shapes;
    for (const Flavor& flavor : flavors) {
      const auto watchers = queue_.watchers_.find(flavor);
      if (watchers != queue_.watchers_.end())
        shapes.insert(shapes.end(), watchers->second.begin(), watchers->second.end());
    }
    return shapes;
  }

  void LineUpHopeful(const std::set<Flavor>& gained) {
    for (Shape* shape : WatchersOf(gained)) {
      std::vector<const Target*> targets = TargetsOf(*shape);
      std::erase_if(targets, [&](const Target* target) { return !gained.contains(target->node_group.flavor); });
      for (auto line = shape->lines.begin(); !targets.empty() && line != shape->lines.end(); ++line) {
        if (IsHopeful(line->second, targets)) LineUp(line->second, /*needs_verdict=*/false);
      }
    }
  }

  // Where the shape may fit, by the count of devices alone.
  std::vector<const Target*> TargetsOf(const Shape& shape) const {
    std::vector<const Target*> targets;
    for (const Target& target : shape.targets) {
      if (MayFit(cache_, *target.option, target.node_group)) targets.push_back(&target);
    }
    return targets;
  }

  AdmissionRequest RequestOf(const Line& line, const Target& target) {
    const std::string_view job = line.jobs.empty() ? "" : (*line.jobs.begin())->job;
    return {cache_,        now_,  job, *line.requester, *line.shape->demand, *target.option, target.node_group,
            queue_.holds_, &memo_};
  }

  bool IsHopeful(const Line& line, const std::vector<const Target*>& targets) {
    return std::ranges::any_of(targets,
                               [&](const Target* target) { return !CheckAdmission(RequestOf(line, *target)); });
  }

  // Node by node, but without the facts for a refusal. One look serves every line of the shape.
  bool HasRoom(const Line& line) {
    const Entry& entry = **line.jobs.begin();
    return std::ranges::any_of(line.shape->targets, [&](const Target& target) {
      if (!MayFit(cache_, *target.option, target.node_group)) return false;
      const AdmissionRequest request = RequestOf(line, target);
      const CacheView view = ViewFor(entry);
      const bool heeds_holds = !IsCovered(request);
      const std::tuple question(&target, line.requester->priority, view.OverlapsOf(target.option->choice), heeds_holds);
      if ((!entry.holds_nodes && no_room_.contains(question)) || CheckAdmission(request)) return false;
      const FitRequest fit{view, *line.shape->demand, *target.option, target.node_group, heeds_holds};
      if (Seat(fit) || CouldFitByEviction(fit)) return true;
      if (!entry.holds_nodes) no_room_.insert(question);
      return false;
    });
  }

  // For when room may have grown, or a hold has changed what later jobs are told.
  void ForgetRefusals() {
    refused_.clear();
    no_room_.clear();
    memo_ = {};
  }

  Turn TurnOf(const Line& line) const { return {queue_.ScoreOf(**line.jobs.begin()), *line.jobs.begin()}; }

  void LineUp(Line& line, bool needs_verdict) {
    line.needs_verdict = line.needs_verdict || needs_verdict;
    if (line.jobs.empty() || std::exchange(line.lined_up_in, id_) == id_) return;
    turns_.push_back(TurnOf(line));
    std::push_heap(turns_.begin(), turns_.end());
  }

  // A grant may have changed a score since its line was lined up.
  Line* NextTurn() {
    while (!turns_.empty()) {
      std::pop_heap(turns_.begin(), turns_.end());
      const Turn turn = turns_.back();
      turns_.pop_back();
      Line& line = *turn.first->line;
      line.lined_up_in = 0;
      if (line.jobs.empty()) continue;
      if (TurnOf(line).score == turn.score) return &line;
      LineUp(line, /*needs_verdict=*/false);
    }
    return nullptr;
  }

  // Room only shrinks during a round, so a line that has lost hope need not wait for its turn.
  void DismissHopeless() {
    std::map<const Shape*, std::vector<const Target*>> targets;
    std::erase_if(turns_, [&](const Turn& turn) {
      Line& line = *turn.first->line;
      if (line.needs_verdict || line.seeks_hold) return false;
      const auto [known, added] = targets.try_emplace(line.shape);
      if (added) known->second = TargetsOf(*line.shape);
      if (IsHopeful(line, known->second)) return false;
      line.lined_up_in = 0;
      return true;
    });
    std::make_heap(turns_.begin(), turns_.end());
  }

  CacheView ViewFor(const Entry& entry) {
    return {.cache = cache_,
            .now = now_,
            .job = std::string(entry.job),
            .requester = *entry.line->requester,
            .holds = queue_.holds_,
            .memo = entry.holds_nodes ? nullptr : &memo_};
  }

  void Serve(Line& line) {
    Entry& entry = **line.jobs.begin();
    const CacheView view = ViewFor(entry);
    std::vector<Overlaps> overlaps;
    for (const Option& option : line.shape->demand->options) overlaps.push_back(view.OverlapsOf(option.choice));
    Refused own;
    const bool ordinary = !entry.holds_nodes && line.requester->group.empty();
    Refused& refused = ordinary ? refused_[{line.shape, line.requester->priority, overlaps}] : own;
    std::shared_ptr<const Verdict> verdict = refused.verdict;
    if (!verdict) {
      ++queue_.decisions_;
      Verdict placed = Place(view, *line.shape->demand);
      if (placed.plan) return Admit(entry, std::move(placed));
      verdict = std::make_shared<const Verdict>(std::move(placed));
      if (verdict->for_any_requester) refused.verdict = verdict;
    }
    line.needs_verdict = false;
    if (!line.verdict || *line.verdict != *verdict) reworded_.insert(&line);
    line.verdict = verdict;
    queue_.SetDue(line, verdict->retry_at);
    ConsiderHold(entry, refused);
  }

  void AwaitHold(Line& line) {
    const Time overdue = (*line.jobs.begin())->waiting_since + queue_.settings_.hold_after;
    if (now_ < overdue) queue_.SetDue(line, std::min(line.due.value_or(overdue), overdue));
  }

  // A newer job in front does not use up the pool's one hold, or a stream of those would starve the overdue job.
  void ConsiderHold(Entry& entry, Refused& refused) {
    Line& line = *entry.line;
    const Demand& demand = *line.shape->demand;
    if (entry.holds_nodes && !queue_.settings_.replans) return;
    if (!entry.holds_nodes && now_ < entry.waiting_since + queue_.settings_.hold_after) return AwaitHold(line);
    std::optional<Hold> hold;
    if (!refused.cannot_hold) hold = PlanHold(ViewFor(entry), demand, *line.verdict, widen_after_);
    const auto is_open_to_all = [&](const Rejection& rejection) {
      return !IsRationed(cache_, demand, rejection.flavor);
    };
    refused.cannot_hold = !hold && std::ranges::all_of(line.verdict->rejections, is_open_to_all);
    SetHold(entry, std::move(hold));
  }

  void SetHold(Entry& entry, std::optional<Hold> hold) {
    Line& line = *entry.line;
    const std::optional<Hold> before = queue_.TakeHold(entry);
    if (hold) {
      hold->created = entry.created;
      Establish(entry, *hold);
      const Time widen_at = hold->progressed + widen_after_;
      if (!hold->start && queue_.settings_.replans)
        queue_.SetDue(line, std::min(line.due.value_or(widen_at), widen_at));
    }
    if (before.has_value() != hold.has_value() || (hold && before->start != hold->start))
      reworded_holders_.insert(&entry);
    const auto terms = [](const Hold& one) {
      return std::tie(one.flavor, one.tier, one.requester, one.unreserved, one.nodes, one.start);
    };
    if (before && hold && terms(*before) == terms(*hold)) return;
    if (before) Vacate(*before);
    if (!hold) return;
    round_.replanned = true;
    NoteStale(FlavorsUnder(*hold, cache_));
    ForgetRefusals();
    // The holds that it outranks bind it no longer.
    if ((!before || before->nodes.empty()) && queue_.holds_.size() > 1) LineUp(line, /*needs_verdict=*/false);
  }

  // It takes over from a job of lower priority.
  void Establish(Entry& entry, const Hold& hold) {
    const auto outranked = std::ranges::find_if(
        queue_.holds_, [&](const Hold& other) { return other.flavor == hold.flavor && other.tier == hold.tier; });
    if (outranked != queue_.holds_.end()) {
      Entry& other = EntryOf(*outranked);
      reworded_holders_.insert(&other);
      const Hold lost = *queue_.TakeHold(other);
      queue_.holds_.push_back(hold);
      Vacate(lost);
    } else {
      queue_.holds_.push_back(hold);
    }
    SetHoldsNodes(entry, true);
  }

  // For a hold that has ended or changed. The next one is made in its turn, before later jobs take the room.
  void Vacate(const Hold& hold) {
    Release(FlavorsUnder(hold, cache_));
    if (hold.start) LineUpGroup(hold.requester.group);
    if (IsHoldTaken(queue_.holds_, "", hold.requester.priority, hold.flavor, hold.tier)) return;
    for (Shape* shape : WatchersOf({hold.flavor})) {
      for (auto& [requester, line] : shape->lines) {
        if (MayTakeHold(line)) LineUpSeeker(line);
      }
    }
  }

  void Release(const std::set<Flavor>& flavors) {
    ForgetRefusals();
    NoteStale(flavors);
    LineUpHopeful(flavors);
  }

  void Admit(Entry& entry, Verdict verdict) {
    Line& line = *entry.line;
    Plan& plan = *verdict.plan;
    plan.admission.number = entry.admissions + 1;
    std::erase_if(plan.victims, [&](const api::Victim& victim) { return Revoke(victim.job); });
    const std::optional<Hold> hold = queue_.TakeHold(entry);
    line.jobs.erase(&entry);
    plan.backfills = !hold && std::ranges::any_of(queue_.holds_, [&](const Hold& other) {
      const auto is_held = [&](const api::PlannedNode& node) { return node && other.nodes.contains(*node); };
      return !other.IsOutlastedBy(line.requester->EndIfStarted(now_, plan.choice)) &&
             std::ranges::any_of(plan.nodes, is_held);
    });
    cache_.SetAllocation(std::string(entry.job), FootprintOf(cache_, *line.shape->demand, plan),
                         {.admission = plan.admission,
                          .flavor = plan.flavor,
                          .end = line.requester->EndIfStarted(now_ + GraceOf(plan.victims), plan.choice),
                          .group = line.requester->group,
                          .victims = plan.victims,
                          .podless = true});
    granted_.emplace_back(&entry, std::move(verdict));
    memo_.availabilities.clear();
    // The next in line needs an answer of its own if it has none, and else a timer for its hold.
    LineUp(line, /*needs_verdict=*/!line.verdict);
    if (!line.jobs.empty()) AwaitHold(line);
    if (hold) Vacate(*hold);
    DismissHopeless();
  }

  // A Spot job that was given its devices in this very round goes back in line before it has started anything.
  bool Revoke(const std::string& job) {
    const auto grant = std::ranges::find(granted_, job, [](const auto& other) { return other.first->job; });
    if (grant == granted_.end()) return false;
    Entry& entry = *grant->first;
    const Flavor flavor = grant->second.plan->flavor;
    granted_.erase(grant);
    cache_.SetAllocation(job, {});
    entry.line->jobs.insert(&entry);
    LineUp(*entry.line, /*needs_verdict=*/true);
    Release({flavor});
    return true;
  }

  Round Finish(const std::set<std::string>& newcomers) {
    std::set<Entry*, InTurn> answered;
    if (queue_.settings_.explains) {
      for (const Line* line : reworded_) answered.insert(line->jobs.begin(), line->jobs.end());
      for (Entry* entry : reworded_holders_) {
        if (entry->line->jobs.contains(entry)) answered.insert(entry);
      }
    }
    for (const std::string& job : newcomers) {
      Entry& entry = queue_.entries_.find(job)->second;
      if (entry.line->jobs.contains(&entry)) answered.insert(&entry);
    }
    for (Entry* entry : answered) {
      entry->answered = true;
      round_.answered.emplace_back(entry->job);
    }
    // Back in line for a moment, so that each line lasts until its last job has left.
    for (const auto& [entry, verdict] : granted_) entry->line->jobs.insert(entry);
    for (auto& [entry, verdict] : granted_) {
      round_.grants.push_back({QueuedJobOf(*entry), std::move(verdict)});
      queue_.Erase(queue_.entries_.find(entry->job));
    }
    return std::move(round_);
  }

  Queue& queue_;
  ClusterCache& cache_;
  const Time now_;
  const uint64_t id_;
  const Duration widen_after_ = std::max(kHoldTimesUntilWider * queue_.settings_.hold_after, kRefreshDelay);
  std::vector<Turn> turns_;  // A heap.
  Memo memo_;
  std::set<std::string> gained_nodes_;
  std::set<std::tuple<const Target*, int, Overlaps, bool>> no_room_;
  std::map<std::tuple<const Shape*, int, std::vector<Overlaps>>, Refused> refused_;
  std::set<const Line*> reworded_;
  std::set<Entry*> reworded_holders_;

  std::vector<std::pair<Entry*, Verdict>> granted_;
  Round round_;
};

Round Queue::Serve(Time now) {
  Round round = Walk(*this, now).Run();
  if (settings_.explains) RefreshEstimates(now, round);
  return round;
}

}  // namespace shunter::placement
