#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "placement/cache_view.h"
#include "placement/fit/node_groups.h"

// Whether a gang fits a set of nodes, node by node.
namespace shunter::placement {

// What each worker needs of a node. Its devices count only under the name that an offer gives them.
api::Resources NodeRequests(const ClusterCache& cache, const Option& option, const devices::Offer* offer = nullptr);

// One option on one node group.
struct FitRequest {
  const CacheView& view;
  const Demand& demand;
  const Option& option;
  const NodeGroup& node_group;
  bool heeds_holds = true;
  bool keeps_seats = false;  // It has them already, so no nomination and no maintenance to come takes them.
  bool may_grow = true;
  Duration delay{};       // Until it would start.
  bool reserved = false;  // It draws on a reservation.

  // What the view leaves of a node's resource, placeholders' share included, and how much of that other jobs' holds
  // need.
  int64_t Free(const NodeInfo& info, std::string_view resource) const;
  int64_t Held(const NodeInfo& info, std::string_view resource) const;
};

// Why a node takes no worker. Up to kVolume the node can never serve the job; the others may pass.
enum class Obstacle : uint8_t {
  kSelector,
  kMemory,
  kCuda,
  kShape,
  kNoDomain,
  kPodAffinity,
  kAbsentResource,
  kVolume,
  kShuttingDown,
  kGpuFault,
  kNotReady,
  kCordoned,
  kMaintenance,
  kMaintenanceDue,
  kRepartitioning,
  kTaint,
  kExcluded,
  kSameDomain,
  kClaimQuota,
  kDevices,
  kResource,
  kHeld,
};

struct BlockedNodes {
  int nodes = 0;
  std::string detail;  // The first such node's taint, label or resource.

  bool operator==(const BlockedNodes&) const = default;
};

struct Candidate {
  const NodeInfo* info = nullptr;
  const devices::Offer* offer = nullptr;  // Null for a job with no devices.
  int64_t workers = 0;                    // How many it has room for.
  int64_t free_devices = 0;
  bool last_resort = false;
  bool keep_whole = false;  // A larger job could use the node, or the GPU that would be cut. Others go first.
  int64_t preempting = 0;   // Those of `workers` that would take placeholders' room.

  // By which nodes are compared.
  std::string_view MainResource() const {
    return offer != nullptr ? std::string_view(offer->access.resource) : api::kCpu;
  }
};

struct NodeCounts {
  std::map<Obstacle, BlockedNodes> obstacles;
  int offering = 0;  // Nodes that have the devices asked for.
  int eligible = 0;  // Those of them that could ever serve the job.
  int64_t workers = 0;
  int64_t largest_free_block = 0;
  // Of the eligible nodes, by their devices alone and as if they were empty.
  int64_t largest_node = 0;
  int64_t workers_when_empty = 0;
  std::string always_short_of;  // A resource, if no eligible node is large enough for one worker.
  bool shares_nodes = false;    // Some eligible node is large enough for two workers.

  bool operator==(const NodeCounts&) const = default;
};

struct FilterResult : NodeCounts {
  std::vector<Candidate> candidates;
};

enum class Assuming : uint8_t {
  kNothing,
  kSpotGone,
  kJobsGone,  // All of Shunter's that can be counted on to leave.
  kEmptied,   // Every job, and every other pod that holds an accelerator, has left.
};

// Looks at every node, and can say why each takes no worker.
FilterResult FilterNodes(const FitRequest& fit, Assuming assuming = Assuming::kNothing);

// The same candidates as far as packing would use them, found quickly. The rest of the filter's result means nothing.
std::vector<Candidate> FindCandidates(const FitRequest& fit);

// Those of its candidates that are among these nodes.
std::vector<Candidate> CandidatesAmong(const FitRequest& fit, const std::set<std::string_view>& nodes,
                                       Assuming assuming = Assuming::kNothing);

// What keeps the job off the nodes that the node group's autoscaler would add, if anything does.
std::optional<Obstacle> ObstacleToGrowth(const FitRequest& fit);

}  // namespace shunter::placement
