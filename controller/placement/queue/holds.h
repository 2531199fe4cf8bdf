#pragma once

#include <optional>
#include <set>

#include "placement/cache_view.h"
#include "placement/verdict.h"

namespace shunter::placement {

// The nodes that a refused job would hold: in the first pool where it could start once Shunter's jobs had left, those
// closest to being free. They can then only drain, so the choice is stable. A hold that the job already has is widened
// if it has come no closer for `widen_after`.
std::optional<Hold> PlanHold(const CacheView& view, const Demand& demand, const Verdict& verdict, Duration widen_after);

// The flavors whose jobs the hold may keep waiting. It takes CPU and memory from those of any kind on its nodes.
std::set<Flavor> FlavorsUnder(const Hold& hold, const ClusterCache& cache);

}  // namespace shunter::placement
