// Which job holds nodes.
#include <algorithm>

#include "placement/queue/holds.h"
#include "placement/queue/walk.h"

namespace shunter::placement {
namespace {

// A hold that comes no closer is widened after so many times `hold_after`. Any sooner, and more devices idle in vain.
constexpr int kHoldTimesUntilWider = 3;

}  // namespace

Queue::Entry& Queue::Walk::EntryOf(const Hold& hold) const { return queue_.entries_.find(hold.job)->second; }

void Queue::Walk::LineUpForHold(Line& line) {
  line.wants_hold = true;
  LineUp(line, /*needs_verdict=*/false);
}

// Whether its first job is overdue, and some pool's hold is there for it to take.
bool Queue::Walk::MayTakeHold(const Line& line) const {
  if (line.jobs.empty()) return false;
  const Entry& entry = **line.jobs.begin();
  const auto is_open = [&](const Target& target) {
    return !IsHoldTaken(queue_.holds_, entry.job, *line.requester, target.node_group.flavor, target.option->tier);
  };
  return !entry.holds_nodes && now_ >= entry.waiting_since + queue_.settings_.hold_after &&
         std::ranges::any_of(line.shape->targets, is_open);
}

void Queue::Walk::AwaitHold(Line& line) {
  const Time overdue = (*line.jobs.begin())->waiting_since + queue_.settings_.hold_after;
  if (now_ < overdue) queue_.SetDueBy(line, overdue);
}

// A newer job in front does not use up the pool's one hold, or a stream of those would starve the overdue job.
void Queue::Walk::ConsiderHold(Entry& entry, Refused& refused) {
  Line& line = *entry.line;
  const Demand& demand = *line.shape->demand;
  if (entry.holds_nodes && !queue_.settings_.replans) return;
  if (!entry.holds_nodes && now_ < entry.waiting_since + queue_.settings_.hold_after) return AwaitHold(line);
  std::optional<Hold> hold;
  if (!refused.cannot_hold) hold = PlanHold(ViewFor(entry), demand, *line.verdict, WidenAfter());
  const auto is_open_to_all = [&](const Rejection& rejection) { return !IsRationed(cache_, demand, rejection.flavor); };
  refused.cannot_hold = !hold && std::ranges::all_of(line.verdict->rejections, is_open_to_all);
  SetHold(entry, std::move(hold));
}

void Queue::Walk::Improve(Entry& entry) {
  SetHold(entry, ImproveHold(ViewFor(entry), *entry.line->shape->demand, *FindHold(queue_.holds_, entry.job),
                             gained_nodes_, WidenAfter()));
}

Duration Queue::Walk::WidenAfter() const {
  return std::max<Duration>(kHoldTimesUntilWider * queue_.settings_.hold_after, Seconds(1));
}

void Queue::Walk::SetHold(Entry& entry, std::optional<Hold> hold) {
  Line& line = *entry.line;
  const std::optional<Hold> before = queue_.TakeHold(entry);
  if (hold) {
    hold->created = entry.created;
    Establish(entry, *hold);

    if (!hold->start && queue_.settings_.replans) queue_.SetDueBy(line, hold->progressed + WidenAfter());
  }
  if (before.has_value() != hold.has_value() || (hold && before->start != hold->start)) changed_holders_.insert(&entry);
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
  if ((!before || before->IsRestored()) && queue_.holds_.size() > 1) LineUp(line, /*needs_verdict=*/false);
}

// It takes over from a job of lower priority.
void Queue::Walk::Establish(Entry& entry, const Hold& hold) {
  const auto outranked = std::ranges::find_if(queue_.holds_, [&](const Hold& other) {
    return other.flavor == hold.flavor && other.tier == hold.tier && !other.IsRestored();
  });
  if (outranked != queue_.holds_.end()) {
    Entry& other = EntryOf(*outranked);
    changed_holders_.insert(&other);
    const Hold lost = *queue_.TakeHold(other);
    queue_.holds_.push_back(hold);
    Vacate(lost);
  } else {
    queue_.holds_.push_back(hold);
  }
  SetHoldsNodes(entry, true);
}

// For a hold that has ended or changed. The next one is made in its turn, before later jobs take the room.
void Queue::Walk::Vacate(const Hold& hold) {
  Release(FlavorsUnder(hold, cache_));
  if (hold.start) LineUpGroup(hold.requester.group);
  if (IsHoldTaken(queue_.holds_, "", hold.requester, hold.flavor, hold.tier)) return;
  for (Shape* shape : WatchersOf({hold.flavor})) {
    for (auto& [requester, line] : shape->lines) {
      if (MayTakeHold(line)) LineUpForHold(line);
    }
  }
}

}  // namespace shunter::placement
