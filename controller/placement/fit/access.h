#pragma once

#include <span>
#include <string>
#include <vector>

#include "placement/fit/node_groups.h"

// How the pods of a plan reach their nodes.
namespace shunter::placement {

// True if the pods must be left to the scheduler, so that an autoscaler reacts to them.
bool AwaitsAutoscaler(const ClusterCache& cache, const Flavor& flavor, std::span<const api::PlannedNode> plan);

// How long such pods may stay unscheduled.
Seconds ScaleUpTimeout(const ClusterCache& cache, const Flavor& flavor);

// The resource, selector and tolerations of the worker on `node`. With `open_domain` it does not name the domain, which
// nodes to come will decide. A pod that is not `pinned` is also kept out of other pools that its selector matches.
devices::Access AccessFor(const ClusterCache& cache, const Option& option, const NodeGroup& node_group,
                          const api::PlannedNode& node, bool pinned, bool open_domain);

// The option's `together_by`, without the labels that the pool's selector settles.
std::vector<std::string> OpenDomainLabels(const Option& option, const NodeGroup& node_group);

}  // namespace shunter::placement
