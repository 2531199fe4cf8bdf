// Who stands where in the queue.

#include "placement/queue/queue.h"

#include <algorithm>
#include <ranges>

#include "placement/place.h"
#include "placement/queue/holds.h"

namespace shunter::placement {

bool Grant::Answers(const QueuedJob& latest) const {
  const auto lasting = [](QueuedJob one) {
    one.created = one.waiting_since = {};
    one.holds_nodes = false;
    one.planned_start.reset();
    for (Quota& quota : one.demand.quotas) quota.used.clear();
    return one;
  };
  return lasting(queued) == lasting(latest);
}

QueuedJob Queue::QueuedJobOf(const Entry& entry) {
  return {std::string(entry.job),     entry.created,    entry.waiting_since, entry.admissions, *entry.line->requester,
          *entry.line->shape->demand, entry.holds_nodes};
}

Score Queue::ScoreOf(const Entry& entry) const {
  return placement::ScoreOf({*entry.line->requester, *entry.line->shape->demand, entry.created, entry.holds_nodes},
                            cache_);
}

bool Queue::Set(QueuedJob queued) {
  std::optional<Hold> hold;
  if (const auto known = entries_.find(queued.job); known != entries_.end()) {
    const Entry& entry = known->second;
    if (std::tie(entry.created, entry.waiting_since, entry.admissions, *entry.line->requester,
                 *entry.line->shape->demand) ==
        std::tie(queued.created, queued.waiting_since, queued.admissions, queued.requester, queued.demand)) {
      return !entry.answered;
    }
    // A change as small as its quota's use must not let others onto the nodes that have drained. The next round
    // decides.
    if (entry.holds_nodes && entry.waiting_since == queued.waiting_since) hold = *FindHold(holds_, entry.job);
    Erase(known);
  } else if (queued.holds_nodes) {
    // It held nodes under the last leader, so it is served before any job could take them.
    hold = {.job = queued.job, .start = queued.planned_start};
  }
  ++changes_;
  const auto [shape, new_shape] = shapes_.try_emplace(std::move(queued.demand));
  shape->second.demand = &shape->first;
  if (new_shape) unwatched_.insert(&shape->second);

  auto& [requester, line] = *shape->second.lines.try_emplace(std::move(queued.requester)).first;
  line.shape = &shape->second;
  line.requester = &requester;
  if (!requester.group.empty()) group_lines_[requester.group].insert(&line);
  auto& [job, entry] = *entries_.try_emplace(queued.job).first;
  entry = {job, queued.created, queued.waiting_since, queued.admissions, &line};
  // Only the first of a line is ever looked at.
  if (hold && (line.jobs.empty() || !(*line.jobs.begin())->holds_nodes)) {
    holds_.push_back(std::move(*hold));
    entry.holds_nodes = true;
  }
  line.jobs.insert(&entry);
  by_age_.insert(&entry);
  newcomers_.insert(std::move(queued.job));
  return true;
}

void Queue::Remove(std::string_view job) {
  if (const auto known = entries_.find(job); known != entries_.end()) Erase(known);
}

void Queue::SetBorrower(const std::string& job, std::optional<QueuedJob> queued) {
  if (!queued) {
    borrowers_.erase(job);
  } else if (QueuedJob& known = borrowers_[job]; known != *queued) {
    known = std::move(*queued);
    borrowers_due_ = true;
  }
}

void Queue::SetHoldsNodes(Entry& entry, bool holds) {
  const bool in_line = entry.line->jobs.erase(&entry) > 0;
  entry.holds_nodes = holds;
  if (in_line) entry.line->jobs.insert(&entry);
}

std::optional<Hold> Queue::TakeHold(Entry& entry) {
  if (!entry.holds_nodes) return std::nullopt;
  SetHoldsNodes(entry, false);
  const auto found = std::ranges::find(holds_, entry.job, &Hold::job);
  Hold hold = std::move(*found);
  holds_.erase(found);
  return hold;
}

void Queue::Erase(Entries::iterator entry) {
  Line& line = *entry->second.line;
  if (auto hold = TakeHold(entry->second)) released_.push_back(std::move(*hold));
  ++changes_;
  estimates_.erase(entry->first);
  by_age_.erase(&entry->second);
  line.jobs.erase(&entry->second);
  newcomers_.erase(entry->first);
  entries_.erase(entry);
  if (!line.jobs.empty()) return;
  SetDue(line, std::nullopt);
  if (const auto group = group_lines_.find(line.requester->group); group != group_lines_.end()) {
    group->second.erase(&line);
    if (group->second.empty()) group_lines_.erase(group);
  }
  Shape& shape = *line.shape;
  shape.lines.erase(shape.lines.find(*line.requester));
  if (!shape.lines.empty()) return;
  Unwatch(shape);
  unwatched_.erase(&shape);

  shapes_.erase(shapes_.find(*shape.demand));
}

void Queue::Watch(Shape& shape) {
  Unwatch(shape);
  for (const Option& option : shape.demand->options) {
    if (option.opens_at) continue;
    for (NodeGroup& node_group : NodeGroupsFor(cache_, option)) {
      watchers_[node_group.flavor].insert(&shape);
      shape.targets.push_back({&option, std::move(node_group)});
    }
  }
}

void Queue::Unwatch(Shape& shape) {
  for (const Target& target : std::exchange(shape.targets, {})) {
    const auto watchers = watchers_.find(target.node_group.flavor);
    if (watchers == watchers_.end()) continue;
    watchers->second.erase(&shape);
    if (watchers->second.empty()) watchers_.erase(watchers);
  }
}

void Queue::SetDue(Line& line, std::optional<Time> due) {
  if (line.due) timers_.erase({*line.due, &line});
  line.due = due;
  if (due) timers_.emplace(*due, &line);
}

std::optional<Time> Queue::next_round() const {
  std::optional<Time> next = refresh_at_;
  KeepEarliest(next, cache_.timeline().next_change());
  KeepEarliest(next, cache_.teams().next_change());
  if (estimates_outdated_) KeepEarliest(next, next_estimate_);
  if (!timers_.empty()) KeepEarliest(next, timers_.begin()->first);
  return next;
}

std::optional<Verdict> Queue::VerdictOf(std::string_view job) const {
  const auto found = entries_.find(job);
  if (found == entries_.end() || !found->second.answered) return std::nullopt;
  Verdict verdict = *found->second.line->verdict;
  verdict.holds_nodes = found->second.holds_nodes;
  if (verdict.holds_nodes) verdict.estimated_start = FindHold(holds_, job)->start;
  verdict.start_is_planned = verdict.estimated_start.has_value();
  if (const Time* estimate = FindIn(estimates_, job); estimate != nullptr && !verdict.start_is_planned)
    verdict.estimated_start = *estimate;
  return verdict;
}

bool Queue::IsWanted(const Flavor& flavor) const {
  if (!newcomers_.empty() || std::ranges::count(holds_, flavor, &Hold::flavor) > 0) return true;
  const auto is_for_room = [&](const Rejection& rejection) {
    return rejection.flavor == flavor && IsForRoom(rejection.reason()) && !rejection.too_large;
  };
  const auto waits = [&](const Line& line) {
    return !line.verdict || std::ranges::any_of(line.verdict->rejections, is_for_room);
  };
  const auto* shapes = FindIn(watchers_, flavor);
  return shapes != nullptr && std::ranges::any_of(*shapes, [&](const Shape* shape) {
           return std::ranges::any_of(shape->lines | std::views::values, waits);
         });
}

bool Queue::IsWantedByAGang(const Flavor& flavor) const {
  const auto* shapes = FindIn(watchers_, flavor);
  return shapes != nullptr && std::ranges::any_of(*shapes, [](const Shape* shape) { return shape->demand->IsGang(); });
}

bool Queue::IsAmongFirst(std::string_view job, size_t count) const {
  const auto found = entries_.find(job);
  if (found == entries_.end()) return false;
  if (found->second.holds_nodes || by_age_.size() <= count) return true;
  return ByAge()(&found->second, *std::next(by_age_.begin(), static_cast<std::ptrdiff_t>(count)));
}

std::vector<const Queue::Entry*> Queue::Sorted() const {
  std::vector<std::pair<Score, const Entry*>> scored;
  scored.reserve(entries_.size());
  for (const Entry* entry : by_age_) scored.emplace_back(ScoreOf(*entry), entry);
  std::ranges::stable_sort(scored, {}, &std::pair<Score, const Entry*>::first);
  const auto order = std::views::values(scored);
  return {order.begin(), order.end()};
}

std::vector<QueuedJob> Queue::InOrder() const {
  std::vector<QueuedJob> queued_jobs;
  queued_jobs.reserve(entries_.size());
  for (const Entry* entry : Sorted()) queued_jobs.push_back(QueuedJobOf(*entry));
  return queued_jobs;
}

std::vector<std::string_view> Queue::KeysInOrder() const {
  std::vector<std::string_view> keys;
  std::ranges::transform(Sorted(), std::back_inserter(keys), &Entry::job);
  return keys;
}

void AddPending(const Demand& demand, const Verdict& verdict, std::map<Flavor, int64_t>& pending) {
  const auto wanted = std::ranges::find_if(verdict.rejections, [](const Rejection& rejection) {
    return !rejection.flavor.pool.empty() && rejection.reason() != reason::kNoMatchingNodes &&
           rejection.reason() != reason::kTierNotAllowed;
  });
  if (wanted == verdict.rejections.end()) return;
  pending[wanted->flavor] += OptionOf(demand, wanted->choice).TotalDevices();
}

std::map<Flavor, int64_t> Queue::Pending() const {
  std::map<Flavor, int64_t> pending;
  for (const auto& [job, entry] : entries_) {
    if (entry.answered) AddPending(*entry.line->shape->demand, *entry.line->verdict, pending);
  }
  return pending;
}

}  // namespace shunter::placement
