#pragma once

#include "lifecycle/pass.h"

// The nodes that a job keeps away from for a while.
namespace shunter::lifecycle {

// One that is not `excluded` is still used when there is no other.
void AvoidNode(Pass& pass, const std::string& node, bool excluded);
// Those that the failures of the attempt which has just ended point to.
void AvoidFailingNodes(Pass& pass, std::span<const WorkerFailure> failures);
bool IsAvoided(const Pass& pass, std::string_view node, bool only_excluded = false);
// The node that failed first in each of the last three attempts, if one did.
std::optional<std::string> RepeatOffender(const api::TrainJobStatus& status);

}  // namespace shunter::lifecycle
