#include "placement/preemption/victims.h"

namespace shunter::placement {

bool MayEvict(const FitRequest& fit) {
  return fit.option.tier == api::Tier::kGuaranteed && fit.demand.MayDisplace(fit.option) &&
         fit.node_group.flavor_info != nullptr &&
         std::ranges::all_of(OthersAwaitingNodes(fit), [](const Allocation* other) { return other->terms.IsSpot(); });
}

bool MayBeEvicted(const Allocation& allocation, const FitRequest& fit) {
  return allocation.terms.IsSpot() && !allocation.terms.stuck && allocation.job != fit.view.job;
}

std::vector<const Allocation*> OthersAwaitingNodes(const FitRequest& fit) {
  std::vector<const Allocation*> others;
  if (!fit.node_group.growth) return others;
  std::ranges::copy_if(fit.view.cache.awaiting(), std::back_inserter(others), [&](const Allocation* allocation) {
    return allocation->terms.flavor == fit.node_group.flavor && allocation->job != fit.view.job;
  });
  return others;
}

PossibleVictim PossibleVictim::Of(const Allocation& allocation, const ClusterCache& cache) {
  const auto is_it = [&](const api::Victim& victim) {
    return victim.job == allocation.job && victim.Is(allocation.terms.admission);
  };
  const auto names_it = [&](const Allocation* preemptor) {
    return std::ranges::any_of(preemptor->terms.victims, is_it);
  };
  PossibleVictim possible{&allocation,
                          allocation.terms.leaving || std::ranges::any_of(cache.PreemptorsOf(allocation), names_it)};
  for (const auto& [flavor, count] : allocation.devices) possible.devices += count;
  return possible;
}

}  // namespace shunter::placement
