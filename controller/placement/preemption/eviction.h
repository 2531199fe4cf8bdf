#pragma once

#include <optional>
#include <vector>

#include "placement/fit/fit.h"

namespace shunter::placement {

struct Eviction {
  api::NodePlan nodes;  // By rank.
  std::vector<api::Victim> victims;
};

// False only if PlanEviction() would find nothing.
bool CouldFitByEviction(FitRequest fit);

// The Spot gangs that must go for this one to fit, and its seats then. They are of the lowest priorities that suffice,
// with as few devices as could be found, and the newest among equals. Without any one of them the gang would not fit.
std::optional<Eviction> PlanEviction(FitRequest fit);

}  // namespace shunter::placement
