#include "placement/cache_view.h"

#include <algorithm>

namespace shunter::placement {

void CacheView::GiveBackOwn() {
  for (const std::string& key : AllocationKeysOf(job)) taken.Add(cache.FootprintOf(key), -1);
}

bool CacheView::IsBoundBy(const Hold& hold, api::Tier tier, int choice, Duration delay) const {
  const bool too_late_to_borrow = tier == api::Tier::kSpot && hold.tier == api::Tier::kGuaranteed && hold.start &&
                                  now + kLeastSpotRun + requester.grace > *hold.start && hold.job != job;
  return (too_late_to_borrow || IsBehind(hold, tier)) &&
         hold.IsOutlastedBy(requester.EndIfStarted(now + delay, choice));
}

bool CacheView::RunsIntoMaintenance(const NodeInfo& info, api::Tier tier, int choice, Duration delay) const {
  return info.maintenance_from && tier == api::Tier::kGuaranteed &&
         requester.EndIfStarted(now + delay, choice).value_or(Time::max()) > *info.maintenance_from;
}

RequesterKey CacheView::KeyFor(int choice) const {
  const auto starts_before = [&](std::optional<Time> end) {
    const auto is_before = [&](std::optional<Time> start) { return start && *start < end.value_or(Time::max()); };
    return std::ranges::count_if(holds, is_before, &Hold::start) +
           std::ranges::count_if(cache.maintenance(), is_before, &MaintenanceWindow::start);
  };
  const bool team_holds =
      std::ranges::any_of(holds, [&](const Hold& hold) { return hold.requester.team == requester.team; });
  return {requester.priority,
          team_holds ? requester.team : "",
          team_holds ? requester.PriorityInTeam() : 0,
          starts_before(requester.EndIfStarted(now, choice)),
          starts_before(requester.EndIfStarted(now + cache.LongestSpotGrace(), choice)),
          starts_before(now + kLeastSpotRun + requester.grace)};
}

}  // namespace shunter::placement
