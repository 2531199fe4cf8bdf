#pragma once

#include <span>

#include "lifecycle/step.h"
#include "placement/fit/node_groups.h"
#include "render/objects.h"

namespace shunter::lifecycle {

// Whether each worker of the plan has a node of its own in an NVLink domain, with a free IMEX channel.
bool SuitsComputeDomain(const Blueprint& blueprint, const placement::Plan& plan, const placement::ClusterCache& cache);
// The objects from which the pods in these seats get their claims.
std::set<MountedObject> ClaimSourcesOf(const render::Workload& workload, const render::Choice& choice,
                                       std::span<const render::Seat> seats);

// Turns a plan into what each of its pods needs to get there. The flavor must be that of one of the option's node
// groups, and the arguments must outlive it.
class SeatPlan {
 public:
  SeatPlan(const placement::ClusterCache& cache, const placement::Option& option, const placement::Flavor& flavor,
           std::span<const api::PlannedNode> nodes, api::Tier tier, bool pinned);

  render::Seat SeatOf(int rank) const;

 private:
  const placement::ClusterCache& cache_;
  const placement::Option& option_;
  const placement::NodeGroup node_group_;
  const std::span<const api::PlannedNode> nodes_;
  const api::Tier tier_;
  const bool pinned_;
  const bool open_domain_;
};

}  // namespace shunter::lifecycle
