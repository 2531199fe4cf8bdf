// The lines take their turns.
#include <algorithm>

#include "placement/place.h"
#include "placement/queue/walk.h"

namespace shunter::placement {

Round Queue::Walk::Run() && {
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
  LineUpBorrowers();
  while (Line* line = NextTurn()) {
    PromoteBefore(line);
    Entry& entry = **line->jobs.begin();
    const bool wants_hold = std::exchange(line->wants_hold, false);
    if (line->needs_verdict || (wants_hold && MayTakeHold(*line)) || HasRoom(*line)) {
      Serve(*line);
    } else if (wants_hold && entry.holds_nodes) {
      Improve(entry);
    }
  }
  PromoteBefore(nullptr);
  // A hold may have ended meanwhile.
  LineUpBorrowers();
  PromoteBefore(nullptr);
  return Finish(newcomers);
}

Queue::Walk::Turn Queue::Walk::TurnOf(const Line& line) const {
  return {queue_.ScoreOf(**line.jobs.begin()), *line.jobs.begin()};
}

void Queue::Walk::LineUp(Line& line, bool needs_verdict) {
  line.needs_verdict = line.needs_verdict || needs_verdict;
  if (line.jobs.empty() || std::exchange(line.lined_up_in, id_) == id_) return;
  turns_.push_back(TurnOf(line));
  std::push_heap(turns_.begin(), turns_.end());
}

// A grant may have changed a score since its line was lined up.
Queue::Line* Queue::Walk::NextTurn() {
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

CacheView Queue::Walk::ViewFor(const Entry& entry) {
  return {.cache = cache_,
          .now = now_,
          .job = std::string(entry.job),
          .requester = *entry.line->requester,
          .holds = queue_.holds_,
          .memo = entry.holds_nodes ? nullptr : &memo_,
          .gang_waits = [this](const Flavor& flavor) { return queue_.IsWantedByAGang(flavor); }};
}

void Queue::Walk::Serve(Line& line) {
  Entry& entry = **line.jobs.begin();
  const CacheView view = ViewFor(entry);
  std::vector<RequesterKey> keys;
  keys.reserve(line.shape->demand->options.size());
  for (const Option& option : line.shape->demand->options) keys.push_back(view.KeyFor(option.choice));
  Refused own;
  const bool ordinary = !entry.holds_nodes && line.requester->group.empty() && !line.requester->preempts;
  Refused& refused = ordinary ? refused_[{line.shape, keys}] : own;
  std::shared_ptr<const Verdict> verdict = refused.verdict;
  if (!verdict) {
    ++queue_.decisions_;
    Verdict placed = Place(view, *line.shape->demand);
    if (placed.plan) return Admit(entry, std::move(placed));
    verdict = std::make_shared<const Verdict>(std::move(placed));
    if (verdict->for_any_requester) refused.verdict = verdict;
  }
  line.needs_verdict = false;
  if (!line.verdict || *line.verdict != *verdict) new_verdicts_.insert(&line);
  line.verdict = verdict;
  queue_.SetDue(line, verdict->retry_at);
  ConsiderHold(entry, refused);
}

void Queue::Walk::Admit(Entry& entry, Verdict verdict) {
  Line& line = *entry.line;
  Plan& plan = *verdict.plan;
  plan.admission.number = entry.admissions + 1;
  std::erase_if(plan.victims, [&](const api::Victim& victim) { return Revoke(victim.job); });
  const std::optional<Hold> hold = queue_.TakeHold(entry);
  line.jobs.erase(&entry);
  plan.backfills = !hold && std::ranges::any_of(queue_.holds_, [&](const Hold& other) {
    return !other.IsOutlastedBy(line.requester->EndIfStarted(now_, plan.choice)) && other.IsOnAnyOf(plan.nodes);
  });
  // A job that passes a hold only by its rank within the team has used the team's turn. Otherwise a stream of those
  // would keep other teams out for ever.
  const auto own_teams = std::ranges::find_if(queue_.holds_, [&](const Hold& other) {
    return other.requester.priority == line.requester->priority && line.requester->Outranks(other.requester) &&
           other.tier == plan.admission.tier && other.IsOnAnyOf(plan.nodes);
  });
  const std::optional<Hold> passed = own_teams != queue_.holds_.end() ? std::optional(*own_teams) : std::nullopt;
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
  // Or a line behind it would take the hold out of turn.
  if (MayTakeHold(line)) LineUpForHold(line);
  if (hold) Vacate(*hold);
  if (passed) SetHold(EntryOf(*passed), std::nullopt);
  DismissThoseThatCannotFit();
}

// A Spot job that was given its devices in this very round goes back in line before it has started anything.
bool Queue::Walk::Revoke(const std::string& job) {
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

// For when room may have grown, or a hold has changed what later jobs are told.
void Queue::Walk::ForgetRefusals() {
  refused_.clear();
  no_room_.clear();
  memo_ = {};
}

Round Queue::Walk::Finish(const std::set<std::string>& newcomers) {
  std::set<Entry*, InTurn> answered;
  if (queue_.settings_.explains) {
    for (const Line* line : new_verdicts_) answered.insert(line->jobs.begin(), line->jobs.end());
    for (Entry* entry : changed_holders_) {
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

Round Queue::Serve(Time now) {
  Round round = Walk(*this, now).Run();
  if (settings_.explains) RefreshEstimates(now, round);
  return round;
}

}  // namespace shunter::placement
