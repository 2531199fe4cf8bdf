#pragma once

#include <optional>
#include <set>

#include "placement/fit/fit.h"

namespace shunter::placement {

// The nodes to choose from. Nothing stands for all.
using NodeSubset = std::optional<std::set<std::string_view>>;

// Those that would take a worker once Shunter's jobs had left.
std::vector<Candidate> CandidatesOnceDrained(const FitRequest& fit, const NodeSubset& among);

struct PlannedStart {
  Time start;
  NodeAmounts nodes;
};

// The earliest that a refused job could start if all keep to their limits, and where. Nothing if that depends on a job
// with no known end. `so_far` is its present plan's start, which is kept if only the admission checks need the time.
// It sets `fit.delay` to the wait that it has found the job cannot avoid.
std::optional<PlannedStart> PlanStart(FitRequest& fit, const NodeSubset& among, std::optional<Time> so_far);

}  // namespace shunter::placement
