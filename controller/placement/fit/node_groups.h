#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "placement/cache/cluster_cache.h"
#include "placement/demand.h"

namespace shunter::placement {

// The nodes that one attempt may span: a flavor's, or all of them for a job with no devices.
struct NodeGroup {
  Flavor flavor;
  const FlavorInfo* flavor_info = nullptr;  // Null for a job with no devices, and where there are only nodes to come.
  std::shared_ptr<const Growth> growth;
  devices::DeviceKind kind = devices::DeviceKind::kOther;

  const Pool* pool() const { return flavor_info != nullptr ? flavor_info->pool : nullptr; }
};

// The node groups that have the option's devices, in the order to try them: the job's, else the cheapest first.
std::vector<NodeGroup> NodeGroupsFor(const ClusterCache& cache, const Option& option);
std::optional<NodeGroup> FindNodeGroup(const ClusterCache& cache, const Option& option, const Flavor& flavor);

// All of the node group's devices that the gang takes, those of its sidecars too.
int64_t DevicesOn(const Option& option, const NodeGroup& node_group);

// How many of the option's workers the node group's autoscaler could still make room for. Negative while jobs await
// nodes that have already come.
int64_t WorkersToCome(const ClusterCache& cache, const Option& option, const NodeGroup& node_group,
                      int64_t own_awaited = 0);

// False only if the gang cannot fit there now, even by eviction. It looks at no node.
bool MayFit(const ClusterCache& cache, const Option& option, const NodeGroup& node_group);

}  // namespace shunter::placement
