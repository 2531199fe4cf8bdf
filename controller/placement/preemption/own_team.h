#pragma once

#include <optional>

#include "placement/cache_view.h"
#include "placement/verdict.h"

namespace shunter::placement {

// A plan for which Guaranteed jobs of the job's own team go, as `preemptLowerPriority` allows: the lowest priorities
// first, then the smallest and the newest. Without any one of them the job would not start.
std::optional<Plan> PreemptOwnTeam(const CacheView& view, const Demand& demand);

}  // namespace shunter::placement
