#pragma once

#include "placement/cache_view.h"
#include "placement/demand.h"
#include "placement/verdict.h"

namespace shunter::placement {

// Walks the options in order, and within one its pools, and takes the first where the whole gang fits: on idle
// devices, else on nodes to come, else by eviction. A pool that has timed out is tried again only once it has cooled
// down and nothing else fits, so the job keeps its place in the list. Its own team's Guaranteed jobs go last of all.
Verdict Place(const CacheView& view, const Demand& demand);

inline Flavor FlavorOf(const api::CoolDown& cool_down) { return {cool_down.pool, cool_down.accelerator}; }

// Whether some choice would fit if every job left, and the nodes that are away came back.
bool CouldEverFit(const CacheView& view, const Demand& demand);

const Option& OptionOf(const Demand& demand, int choice);

// What the plan's workers take.
Footprint FootprintOf(const ClusterCache& cache, const Demand& demand, const Plan& plan);

}  // namespace shunter::placement
