#pragma once

#include <optional>

#include "placement/ledger.h"
#include "placement/verdict.h"

namespace shunter::placement {

// The nodes that a refused job would hold: in the first pool that it would fit if that were empty, those closest to
// being free. They can then only drain, so the choice is stable.
std::optional<Hold> PlanHold(const Ledger& ledger, const Demand& demand, const Verdict& verdict);

}  // namespace shunter::placement
