// Which lines a change gives a turn, so that a round looks at few.
#include <algorithm>

#include "placement/fit/seating.h"
#include "placement/preemption/eviction.h"
#include "placement/queue/walk.h"

namespace shunter::placement {
namespace {

// Verdicts and holds are worked out anew this long after a change. A long queue does that less often.
constexpr Duration kRefreshDelay = Seconds(1);
constexpr Duration kRefreshDelayPerJob{1};

}  // namespace

void Queue::Walk::ReadEvents(CacheEvents events) {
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
  if (events.layout || !events.gained.empty()) queue_.borrowers_due_ = true;
  LineUpThoseThatMayFit(events.gained);
  // Before a later job takes what has come free, a job that holds nodes may want it.
  gained_nodes_ = std::move(events.gained_nodes);
  for (const Hold& hold : queue_.holds_) {
    if (queue_.settings_.replans && events.gained.contains(hold.flavor)) LineUpForHold(*EntryOf(hold).line);
  }
}

void Queue::Walk::LineUpGroup(const std::string& group) {
  const auto lines = queue_.group_lines_.find(group);
  if (lines == queue_.group_lines_.end()) return;
  for (Line* line : lines->second) LineUp(*line, /*needs_verdict=*/true);
}

void Queue::Walk::Refresh(const std::set<Flavor>& flavors) {
  for (Shape* shape : WatchersOf(flavors)) {
    for (auto& [requester, line] : shape->lines) {
      if (queue_.settings_.explains || (*line.jobs.begin())->holds_nodes || requester.preempts)
        LineUp(line, /*needs_verdict=*/true);
      if (MayTakeHold(line)) LineUpForHold(line);
    }
  }
}

void Queue::Walk::NoteStale(const std::set<Flavor>& flavors) {
  if (!queue_.settings_.replans) return;
  for (const Flavor& flavor : flavors) {
    if (queue_.watchers_.contains(flavor)) queue_.stale_.insert(flavor);
  }
  if (queue_.stale_.empty() || queue_.refresh_at_) return;
  queue_.refresh_at_ = now_ + std::max(kRefreshDelay, kRefreshDelayPerJob * std::ssize(queue_.entries_));
}

std::vector<Queue::Shape*> Queue::Walk::WatchersOf(const std::set<Flavor>& flavors) const {
  std::vector<Shape*> shapes;
  for (const Flavor& flavor : flavors) {
    const auto watchers = queue_.watchers_.find(flavor);
    if (watchers != queue_.watchers_.end())
      shapes.insert(shapes.end(), watchers->second.begin(), watchers->second.end());
  }
  return shapes;
}

void Queue::Walk::Release(const std::set<Flavor>& flavors) {
  queue_.borrowers_due_ = true;
  ForgetRefusals();
  NoteStale(flavors);
  LineUpThoseThatMayFit(flavors);
}

void Queue::Walk::LineUpThoseThatMayFit(const std::set<Flavor>& gained) {
  for (Shape* shape : WatchersOf(gained)) {
    std::vector<const Target*> targets = TargetsOf(*shape);
    std::erase_if(targets, [&](const Target* target) { return !gained.contains(target->node_group.flavor); });
    for (auto line = shape->lines.begin(); !targets.empty() && line != shape->lines.end(); ++line) {
      if (IsAdmittedToAny(line->second, targets)) LineUp(line->second, /*needs_verdict=*/false);
    }
  }
}

// A line that can no longer fit need not wait for its turn. Whatever makes room again lines it up anew.
void Queue::Walk::DismissThoseThatCannotFit() {
  std::map<const Shape*, std::vector<const Target*>> targets;
  std::erase_if(turns_, [&](const Turn& turn) {
    Line& line = *turn.first->line;
    if (line.needs_verdict || line.wants_hold) return false;
    const auto [known, added] = targets.try_emplace(line.shape);
    if (added) known->second = TargetsOf(*line.shape);
    if (IsAdmittedToAny(line, known->second)) return false;
    line.lined_up_in = 0;
    return true;
  });
  std::make_heap(turns_.begin(), turns_.end());
}

// Where the shape may fit, by the count of devices alone.
std::vector<const Queue::Target*> Queue::Walk::TargetsOf(const Shape& shape) const {
  std::vector<const Target*> targets;
  for (const Target& target : shape.targets) {
    if (MayFit(cache_, *target.option, target.node_group)) targets.push_back(&target);
  }
  return targets;
}

AdmissionRequest Queue::Walk::RequestOf(const Line& line, const Target& target) {
  const std::string_view job = line.jobs.empty() ? "" : (*line.jobs.begin())->job;
  return {cache_,        now_,  job, *line.requester, *line.shape->demand, *target.option, target.node_group,
          queue_.holds_, &memo_};
}

bool Queue::Walk::IsAdmittedToAny(const Line& line, const std::vector<const Target*>& targets) {
  return std::ranges::any_of(targets, [&](const Target* target) { return !CheckAdmission(RequestOf(line, *target)); });
}

// Node by node, but without the facts for a refusal. One look serves every line of the shape.
bool Queue::Walk::HasRoom(const Line& line) {
  const Entry& entry = **line.jobs.begin();
  return std::ranges::any_of(line.shape->targets, [&](const Target& target) {
    if (!MayFit(cache_, *target.option, target.node_group)) return false;
    const AdmissionRequest request = RequestOf(line, target);
    const CacheView view = ViewFor(entry);
    const bool heeds_holds = !IsCovered(request);
    const std::tuple question(&target, view.KeyFor(target.option->choice), heeds_holds);
    if ((!entry.holds_nodes && no_room_.contains(question)) || CheckAdmission(request)) return false;
    const FitRequest fit{view, *line.shape->demand, *target.option, target.node_group, heeds_holds};
    if (Seat(fit) || CouldFitByEviction(fit)) return true;
    if (!entry.holds_nodes) no_room_.insert(question);
    return false;
  });
}

}  // namespace shunter::placement
