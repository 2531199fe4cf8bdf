#pragma once

#include <optional>
#include <string>

#include "lifecycle/step.h"

// When a node that has stopped working is given up.
namespace shunter::lifecycle {

struct Pass;

// The time of a loss that waits for an outage to end.
inline constexpr Time kNever = Time::max();

// When the worker counts as lost with its node, which may be in the future. Nothing while the node does its part.
std::optional<Time> LossTime(const api::Worker& worker, const World& world);
bool IsLost(const api::Worker& worker, const World& world);

// True while a job that has run should keep its plan, since one of its nodes is likely to be back. It explains that.
bool AwaitNodes(Pass& pass);

// Says why nothing is done about the job's unreachable nodes, while most of the cluster's are.
void ReportOutage(Pass& pass);

}  // namespace shunter::lifecycle
