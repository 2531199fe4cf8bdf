#include "lifecycle/start/seats.h"

#include "placement/fit/access.h"

namespace shunter::lifecycle {

SeatPlan::SeatPlan(const placement::ClusterCache& cache, const placement::Option& option,
                   const placement::Flavor& flavor, std::span<const api::PlannedNode> nodes, api::Tier tier,
                   bool pinned)
    : cache_(cache),
      option_(option),
      node_group_(placement::FindNodeGroup(cache, option, flavor).value()),
      nodes_(nodes),
      tier_(tier),
      pinned_(pinned),
      open_domain_(placement::CountNodesToCome(nodes) > 0) {}

render::Seat SeatPlan::SeatOf(int rank) const {
  const api::PlannedNode& node = nodes_[static_cast<size_t>(rank)];
  const bool pinned = pinned_ && node;
  render::Seat seat{.pod = {rank},
                    .access = placement::AccessFor(cache_, option_, node_group_, node, pinned, open_domain_),
                    .pinned_node = pinned ? *node : "",
                    .tier = tier_};
  if (const placement::Pool* pool = node_group_.pool()) seat.annotations = pool->spec().pod_annotations;
  const placement::NodeInfo* info = cache_.FindPlanned(node);
  const bool follows_network = info != nullptr && !info->domains.empty() && option_.devices && nodes_.size() > 1 &&
                               !option_.topology.unconstrained;
  // An autoscaler may take a preference for a requirement.
  if (!pinned && follows_network && !open_domain_ && !node_group_.growth) seat.preferred_node = *node;
  if (open_domain_) seat.together_by = placement::OpenDomainLabels(option_, node_group_);
  return seat;
}

}  // namespace shunter::lifecycle
