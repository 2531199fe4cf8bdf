#include "placement/fit/access.h"

#include <algorithm>

#include "devices/tpu.h"

namespace shunter::placement {
namespace {

// `labels` are those of a node that the pod must still reach.
void KeepOutOfOtherPools(const ClusterCache& cache, const NodeGroup& node_group, const api::StringMap& labels,
                         devices::Access& access) {
  const auto& sources = cache.catalogue().sources();
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    if (flavor_info.pool == nullptr || flavor_info.pool == node_group.pool() ||
        flavor.accelerator != node_group.flavor.accelerator)
      continue;
    // An autoscaler may not know another pool's labels, so they are named only where the pools do overlap.
    if (node_group.pool() != nullptr && node_group.growth && !node_group.pool()->nodes_lost_to.contains(flavor.pool))
      continue;
    // One label that the node lacks is enough to rule out all of that pool, but a node to come will name its model.
    const api::StringMap& selector = flavor_info.pool->spec().node_selector;
    const auto lacked = std::ranges::find_if(selector, [&](const auto& label) {
      const bool names_model = std::ranges::find(sources, label.first, &devices::LabelSource::label) != sources.end();
      return !api::HasLabels(labels, {label}) && !(node_group.growth && names_model);
    });
    if (lacked == selector.end() || access.selector.contains(lacked->first)) continue;
    access.requirements.push_back({lacked->first, "NotIn", {lacked->second}});
  }
}

devices::Access DeviceAccess(const ClusterCache& cache, const devices::DeviceRequest& request,
                             const NodeGroup& node_group, const NodeInfo* info) {
  const devices::Offer* offer = info != nullptr ? info->OfferOf(node_group.flavor.accelerator) : nullptr;
  if (offer != nullptr && (node_group.pool() == nullptr || !node_group.growth)) return AccessTo(request, *offer);
  devices::Access access = node_group.growth->offer.access;
  if (!request.topology.empty()) access.selector[std::string(devices::kTpuTopologyLabel)] = request.topology;
  // What guards the pool's nodes now will guard the next ones.
  if (offer == nullptr && node_group.flavor_info != nullptr && !node_group.flavor_info->members().empty()) {
    offer = node_group.flavor_info->members().begin()->second.offer;
  }
  if (offer != nullptr) {
    access.resource = offer->access.resource;
    access.tolerations = offer->access.tolerations;
    access.claim = offer->access.claim;
  }
  for (const auto& [key, value, effect] : cache.catalogue().taints()) {
    if (!api::Tolerates(access.tolerations, {key, value, effect}))
      access.tolerations.push_back({key, "Equal", value, effect});
  }
  return access;
}

}  // namespace

bool AwaitsAutoscaler(const ClusterCache& cache, const Flavor& flavor, std::span<const api::PlannedNode> plan) {
  const FlavorInfo* flavor_info = cache.FindFlavor(flavor);
  return (flavor_info != nullptr && flavor_info->pool != nullptr && flavor_info->growth) || CountNodesToCome(plan) > 0;
}

Seconds ScaleUpTimeout(const ClusterCache& cache, const Flavor& flavor) {
  const FlavorInfo* flavor_info = cache.FindFlavor(flavor);
  return flavor_info != nullptr && flavor_info->growth ? flavor_info->growth->timeout : cache.scaling().timeout;
}

devices::Access AccessFor(const ClusterCache& cache, const Option& option, const NodeGroup& node_group,
                          const api::PlannedNode& node, bool pinned, bool open_domain) {
  const NodeInfo* info = cache.FindPlanned(node);
  devices::Access access = option.devices ? DeviceAccess(cache, *option.devices, node_group, info) : devices::Access{};
  if (const Pool* pool = node_group.pool()) {
    access.selector.insert(pool->spec().node_selector.begin(), pool->spec().node_selector.end());
    access.tolerations.insert(access.tolerations.end(), pool->spec().tolerations.begin(),
                              pool->spec().tolerations.end());
  }
  if (!pinned) KeepOutOfOtherPools(cache, node_group, info != nullptr ? info->node->labels : access.selector, access);
  if (info == nullptr) return access;
  // Left to itself, the scheduler tries the GPUs in no fixed order.
  if (access.claim && access.resource.starts_with(devices::kMigResourcePrefix) && info->IsPartitioned(access.resource))
    access.claim->preferred_gpus = info->inventory->partitions.GpusWithRoom(access.resource);
  for (const api::Segment& segment : option.topology.segments)
    access.selector.emplace(segment.topology, api::ValueOf(info->node->labels, segment.topology));
  for (const std::string& label : option.together_by) {
    if (!open_domain) access.selector.emplace(label, api::ValueOf(info->node->labels, label));
  }
  return access;
}

std::vector<std::string> OpenDomainLabels(const Option& option, const NodeGroup& node_group) {
  std::vector<std::string> labels = option.together_by;
  if (const Pool* pool = node_group.pool()) {
    std::erase_if(labels, [&](const std::string& label) { return pool->spec().node_selector.contains(label); });
  }
  return labels;
}

}  // namespace shunter::placement
