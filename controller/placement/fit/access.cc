#include "placement/fit/access.h"

#include <algorithm>

#include "devices/tpu.h"

namespace shunter::placement {
namespace {

// `labels` are those of a node that the pod must still reach.
void KeepOutOfOtherPools(const Books& books, const Site& site, const api::StringMap& labels, devices::Access& access) {
  const auto& sources = books.catalogue().sources();
  for (const auto& [supply, stock] : books.stocks()) {
    if (stock.pool == nullptr || stock.pool == site.pool() || supply.accelerator != site.supply.accelerator) continue;
    // An autoscaler may not know another pool's labels, so they are named only where the pools do overlap.
    if (site.pool() != nullptr && site.growth && !site.pool()->nodes_lost_to.contains(supply.pool)) continue;
    // One label that the node lacks is enough to rule out all of that pool, but a node to come will name its model.
    const api::StringMap& selector = stock.pool->spec().node_selector;
    const auto lacked = std::ranges::find_if(selector, [&](const auto& label) {
      const bool names_model = std::ranges::find(sources, label.first, &devices::LabelSource::label) != sources.end();
      return !api::HasLabels(labels, {label}) && !(site.growth && names_model);
    });
    if (lacked == selector.end() || access.selector.contains(lacked->first)) continue;
    access.requirements.push_back({lacked->first, "NotIn", {lacked->second}});
  }
}

devices::Access DeviceAccess(const Books& books, const devices::DeviceRequest& request, const Site& site,
                             const NodeBook* book) {
  const devices::Offer* offer = book != nullptr ? book->OfferOf(site.supply.accelerator) : nullptr;
  if (offer != nullptr && (site.pool() == nullptr || !site.growth)) return AccessTo(request, *offer);
  devices::Access access = site.growth->offer.access;
  if (!request.topology.empty()) access.selector[std::string(devices::kTpuTopologyLabel)] = request.topology;
  // What guards the pool's nodes now will guard the next ones.
  if (offer == nullptr && site.stock != nullptr && !site.stock->members().empty()) {
    offer = site.stock->members().begin()->second.offer;
  }
  if (offer != nullptr) {
    access.resource = offer->access.resource;
    access.tolerations = offer->access.tolerations;
  }
  for (const auto& [key, value, effect] : books.catalogue().taints()) {
    if (!api::Tolerates(access.tolerations, {key, value, effect}))
      access.tolerations.push_back({key, "Equal", value, effect});
  }
  return access;
}

}  // namespace

bool AwaitsAutoscaler(const Books& books, const Supply& supply, std::span<const api::PlannedNode> plan) {
  const auto stock = books.stocks().find(supply);
  const bool named = stock != books.stocks().end() && stock->second.pool != nullptr && stock->second.growth;
  return named || CountNodesToCome(plan) > 0;
}

Seconds ScaleUpTimeout(const Books& books, const Supply& supply) {
  const auto stock = books.stocks().find(supply);
  return stock != books.stocks().end() && stock->second.growth ? stock->second.growth->timeout
                                                               : books.scaling().timeout;
}

devices::Access AccessFor(const Books& books, const Option& option, const Site& site, const api::PlannedNode& node,
                          bool pinned, bool open_domain) {
  const NodeBook* book = books.FindPlanned(node);
  devices::Access access = option.devices ? DeviceAccess(books, *option.devices, site, book) : devices::Access{};
  if (const Pool* pool = site.pool()) {
    access.selector.insert(pool->spec().node_selector.begin(), pool->spec().node_selector.end());
    access.tolerations.insert(access.tolerations.end(), pool->spec().tolerations.begin(),
                              pool->spec().tolerations.end());
  }
  if (!pinned) KeepOutOfOtherPools(books, site, book != nullptr ? book->node->labels : access.selector, access);
  if (book == nullptr) return access;
  for (const std::string& label : option.together_by) {
    if (!open_domain) access.selector.emplace(label, api::ValueOf(book->node->labels, label));
  }
  return access;
}

std::vector<std::string> OpenDomainLabels(const Option& option, const Site& site) {
  std::vector<std::string> labels = option.together_by;
  if (const Pool* pool = site.pool()) {
    std::erase_if(labels, [&](const std::string& label) { return pool->spec().node_selector.contains(label); });
  }
  return labels;
}

}  // namespace shunter::placement
