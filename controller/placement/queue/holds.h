#pragma once

#include <optional>
#include <set>

#include "placement/cache_view.h"
#include "placement/verdict.h"

namespace shunter::placement {

// The nodes that a refused job would hold, in a pool where it could start once Shunter's jobs had left: those with the
// earliest planned start, else in the first such pool those closest to being free. These can then only drain, so the
// choice is stable. They are widened if the job has come no closer for `widen_after`.
std::optional<Hold> PlanHold(const CacheView& view, const Demand& demand, const Verdict& verdict, Duration widen_after);

// The job's hold, with any of the `gained` nodes that bring its start closer. It looks at no others.
Hold ImproveHold(const CacheView& view, const Demand& demand, const Hold& hold, const std::set<std::string>& gained,
                 Duration widen_after);

// Whether another job holds nodes of the flavor, and would not give way to this one.
bool IsHoldTaken(std::span<const Hold> holds, std::string_view job, const Requester& requester, const Flavor& flavor,
                 api::Tier tier);

// The flavors whose jobs the hold may keep waiting. It takes CPU and memory from those of any kind on its nodes.
std::set<Flavor> FlavorsUnder(const Hold& hold, const ClusterCache& cache);

}  // namespace shunter::placement
