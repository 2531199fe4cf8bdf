// Such victims may stand in the way of a reservation, a limit or a quota as well as on nodes. So the whole placement is
// tried without them, and not only the fit.
#include "placement/preemption/own_team.h"

#include <algorithm>
#include <ranges>

#include "placement/place.h"
#include "placement/preemption/victims.h"

namespace shunter::placement {
namespace {

using Allocations = std::vector<const Allocation*>;

Allocations FirstToGo(const CacheView& view, const Demand& demand) {
  std::vector<PossibleVictim> possible;
  for (const std::string& ns : view.cache.teams().NamespacesWith(view.requester.ns)) {
    for (const Allocation* allocation : view.cache.AllocationsIn(ns)) {
      const AllocationTerms& terms = allocation->terms;
      const bool lower = terms.admission.PriorityInTeam() < view.requester.PriorityInTeam() &&
                         terms.admission.priority <= view.requester.priority;
      const bool evictable = lower && terms.admission.number > 0 && terms.protected_until <= view.now &&
                             std::ranges::count(demand.evicted_by, allocation->job) == 0;
      if (terms.IsSpot() || terms.IsPreempting() || terms.stuck || allocation->job == view.job ||
          allocation->devices.empty())
        continue;
      if (!evictable && !terms.leaving) continue;
      possible.emplace_back(PossibleVictim::Of(*allocation, view.cache)).priority = terms.admission.PriorityInTeam();
    }
  }
  std::ranges::sort(possible, {}, &PossibleVictim::FirstToGo);
  const auto allocations = std::views::transform(possible, &PossibleVictim::allocation);
  return {allocations.begin(), allocations.end()};
}

std::optional<Plan> PlaceWithout(const Allocations& gone, CacheView view, const Demand& demand) {
  Seconds wait{};
  for (const Allocation* allocation : gone) {
    view.taken.Add(allocation->footprint, -1);
    wait = std::max(wait, allocation->terms.GraceIfEvicted());
  }
  for (auto& [choice, left] : view.requester.time_left) left += wait;
  view.requester.preempts = false;
  view.memo = nullptr;
  view.preempted = gone;
  return Place(view, demand).plan;
}

}  // namespace

std::optional<Plan> PreemptOwnTeam(const CacheView& view, const Demand& demand) {
  Allocations open = FirstToGo(view, demand);
  if (open.empty()) return std::nullopt;
  Demand guaranteed = demand;
  std::erase_if(guaranteed.options, [&](const Option& option) {
    return option.tier != api::Tier::kGuaranteed || !demand.MayDisplace(option);
  });
  Allocations needed;
  const auto place = [&](size_t count) {
    Allocations gone = needed;
    gone.insert(gone.end(), open.begin(), open.begin() + static_cast<std::ptrdiff_t>(count));
    return PlaceWithout(gone, view, guaranteed);
  };
  if (guaranteed.options.empty() || !place(open.size())) return std::nullopt;
  // The last of the fewest that suffice is needed. Those after it are not.
  std::optional<Plan> plan = place(0);
  for (; !plan && !open.empty(); plan = place(0)) {
    const auto counts = std::views::iota(size_t{1}, open.size());
    const auto too_few =
        std::ranges::partition_point(counts, [&](size_t count) { return !place(count); }) - counts.begin();
    needed.push_back(open[static_cast<size_t>(too_few)]);
    open.resize(static_cast<size_t>(too_few));
  }
  if (plan) std::ranges::transform(needed, std::back_inserter(plan->victims), &Allocation::AsVictim);
  return plan;
}

}  // namespace shunter::placement
