#include "placement/fit/node_groups.h"

#include <algorithm>

#include "devices/request.h"

namespace shunter::placement {
namespace {

bool Offers(const FlavorInfo& flavor_info, const devices::DeviceRequest& request) {
  if (request.own_claim)
    return std::ranges::any_of(flavor_info.traits(),
                               [&](const auto& entry) { return Selects(*request.own_claim, entry.first); });
  if (request.resource.empty()) return IsRequested(request, flavor_info.sample);
  return flavor_info.resources().contains(request.resource) ||
         (flavor_info.growth && IsRequested(request, flavor_info.growth->offer));
}

std::vector<NodeGroup> ExpectedNodeGroups(const ClusterCache& cache, const devices::DeviceRequest& request) {
  std::vector<NodeGroup> node_groups;
  for (const devices::Offer& offer : devices::ExpectedOffers(request, cache.catalogue())) {
    if (cache.pools().contains(offer.model)) continue;
    const auto growth = std::make_shared<const Growth>(Growth{.offer = offer, .timeout = cache.scaling().timeout});
    node_groups.push_back({{offer.model, offer.accelerator}, nullptr, growth, offer.kind});
  }
  return node_groups;
}

}  // namespace

std::vector<NodeGroup> NodeGroupsFor(const ClusterCache& cache, const Option& option) {
  if (!option.devices) {
    if (!cache.scaling().discovered_pools) return {{}};
    return {{.growth = std::make_shared<const Growth>(Growth{.timeout = cache.scaling().timeout})}};
  }
  std::vector<NodeGroup> node_groups;
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    if (Offers(flavor_info, *option.devices))
      node_groups.push_back({flavor, &flavor_info, flavor_info.growth, flavor_info.sample.kind});
  }
  if (node_groups.empty() && cache.scaling().discovered_pools && !option.devices->lookalikes &&
      !option.devices->own_claim) {
    node_groups = ExpectedNodeGroups(cache, *option.devices);
  }
  const auto& listed = option.pools;
  const auto place_in_list = [&](const NodeGroup& node_group) {
    return std::ranges::find(listed, node_group.flavor.pool);
  };
  if (!listed.empty())
    std::erase_if(node_groups, [&](const NodeGroup& node_group) { return place_in_list(node_group) == listed.end(); });
  std::ranges::stable_sort(node_groups, {}, [&](const NodeGroup& node_group) {
    return std::tuple(node_group.kind, place_in_list(node_group),
                      node_group.flavor_info != nullptr ? node_group.flavor_info->price : std::nullopt);
  });
  return node_groups;
}

std::optional<NodeGroup> FindNodeGroup(const ClusterCache& cache, const Option& option, const Flavor& flavor) {
  const auto node_groups = NodeGroupsFor(cache, option);
  const auto found = std::ranges::find(node_groups, flavor, &NodeGroup::flavor);
  return found == node_groups.end() ? std::nullopt : std::optional(*found);
}

int64_t DevicesOn(const Option& option, const NodeGroup& node_group) {
  const int64_t sidecars =
      node_group.flavor_info != nullptr ? option.requests.Get(node_group.flavor_info->sample.access.resource) : 0;
  return option.TotalDevices() + (option.workers * std::min<int64_t>(sidecars, INT32_MAX));
}

int64_t WorkersToCome(const ClusterCache& cache, const Option& option, const NodeGroup& node_group,
                      int64_t own_awaited) {
  if (!node_group.growth) return 0;
  if (!node_group.growth->max_nodes) return option.workers;
  const int64_t each = *node_group.growth->devices_per_node;
  const int64_t count = option.devices->count;
  const int64_t nodes = std::max<int64_t>(0, *node_group.growth->max_nodes - node_group.pool()->equipped_nodes);
  const int64_t room =
      (nodes * each) - cache.Awaited(node_group.flavor) - node_group.flavor_info->overdrawn() + own_awaited;
  if (room < 0) return -((count - 1 - room) / count);
  return (room / each * (each / count)) + (room % each / count);
}

bool MayFit(const ClusterCache& cache, const Option& option, const NodeGroup& node_group) {
  if (!option.devices) return true;
  const bool evicting = option.tier == api::Tier::kGuaranteed;
  const int64_t on_nodes =
      node_group.flavor_info != nullptr ? node_group.flavor_info->MostWorkers(option.devices->count, evicting) : 0;
  return on_nodes + WorkersToCome(cache, option, node_group) >= option.workers;
}

}  // namespace shunter::placement
