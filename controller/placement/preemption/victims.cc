#include "placement/preemption/victims.h"
#include <cmath>

namespace shunter::placement {

bool MayEvict(const FitRequest& fit) {
  return fit.option.tier == api::Tier::kGuaranteed && fit.demand.MayDisplace(fit.option) &&
         fit.node_group.flavor_info != nullptr &&
         std::ranges::all_of(OthersAwaitingNodes(fit), [](const Allocation* other) { return other->terms.IsSpot(); });
}

bool MayBeEvicted(const Allocation& allocation, const FitRequest& fit) {
  return MayEverBeEvicted(allocation, fit) && (fit.reserved || allocation.terms.protected_until <= fit.view.now);
}

bool MayEverBeEvicted(const Allocation& allocation, const FitRequest& fit) {
  return allocation.terms.IsSpot() && !allocation.terms.stuck && allocation.owner() != fit.view.job &&
         std::ranges::count(fit.demand.evicted_by, allocation.key) == 0;
}

bool IsInTheWay(const Allocation& spot, const Hold& hold, const ClusterCache& cache) {
  const auto is_exempt = [&](const Allocation& one) { return std::ranges::count(hold.evicted_by, one.key) > 0; };
  if (hold.tier != api::Tier::kGuaranteed || hold.flavor == Flavor() || spot.terms.FreeBy() <= hold.start ||
      is_exempt(spot))
    return false;
  const auto goes_first = [&](const Allocation& other) {
    return other.FreeFor(hold.evicted_by) <= hold.start ||
           (other.terms.IsSpot() && !other.terms.stuck && !is_exempt(other) &&
            std::tie(other.terms.admission.time, other.key) > std::tie(spot.terms.admission.time, spot.key));
  };
  for (const auto& [node, amounts] : spot.footprint.nodes) {
    const NodeInfo& info = *cache.Find(node);
    for (const auto& [resource, need] : AmountsOn(hold.nodes, node)) {
      int64_t free = info.Free(resource) + info.Preemptible(resource);
      for (const Allocation* other : info.holders) free += goes_first(*other) ? other->On(node).Get(resource) : 0;
      if (free < need && amounts.Get(resource) > 0) return true;
    }
  }
  return false;
}

std::vector<const Allocation*> OthersAwaitingNodes(const FitRequest& fit) {
  std::vector<const Allocation*> others;
  if (!fit.node_group.growth) return others;
  std::ranges::copy_if(fit.view.cache.awaiting(), std::back_inserter(others), [&](const Allocation* allocation) {
    return allocation->terms.flavor == fit.node_group.flavor && allocation->key != fit.view.job;
  });
  return others;
}

PossibleVictim PossibleVictim::Of(const Allocation& allocation, const ClusterCache& cache) {
  const auto is_it = [&](const api::Victim& victim) {
    return victim.job == allocation.key && victim.Is(allocation.terms.admission);
  };
  const auto names_it = [&](const Allocation* preemptor) {
    return std::ranges::any_of(preemptor->terms.victims, is_it);
  };
  PossibleVictim possible{&allocation,
                          allocation.terms.leaving || std::ranges::any_of(cache.PreemptorsOf(allocation.key), names_it),
                          allocation.terms.admission.priority};
  possible.standing = std::llround(100 * cache.teams().StandingOf(std::string(allocation.ns())).Standing());
  for (const auto& [flavor, count] : allocation.devices) possible.devices += count;
  return possible;
}

}  // namespace shunter::placement
