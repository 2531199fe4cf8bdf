#pragma once

#include <optional>

#include "placement/cache_view.h"
#include "placement/verdict.h"

namespace shunter::placement {

// A plan for which Spot jobs of other MIG profiles go; or else, for a job that is `over_limit` of a pool or a quota,
// borrowed workers that count there; or else Guaranteed jobs of the job's own team, as `preemptLowerPriority` allows.
// The lowest priorities go first, then the smallest and the newest. Without any one of them the job would not start.
std::optional<Plan> PreemptByTrial(const CacheView& view, const Demand& demand, bool over_limit);

}  // namespace shunter::placement
