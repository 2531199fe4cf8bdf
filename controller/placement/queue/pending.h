#pragma once

#include <cstdint>
#include <map>

#include "placement/demand.h"
#include "placement/verdict.h"

namespace shunter::placement {

// Counts a waiting job's devices once, on the best flavor that could serve it.
void AddPending(const Demand& demand, const Verdict& verdict, std::map<Flavor, int64_t>& pending);

}  // namespace shunter::placement
