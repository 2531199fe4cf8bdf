#include "placement/cache/node_info.h"

#include <algorithm>

namespace shunter::placement {

NodePtr NoNode() {
  static const NodePtr kEmpty = std::make_shared<const api::Node>();
  return kEmpty;
}

bool NodeInfo::IsUsable() const {
  return node->readiness == api::Readiness::kReady && !node->cordoned && !repartitioning && !shutting_down &&
         !draining && !gpu_fault && !in_maintenance;
}

int64_t NodeInfo::Idle(std::string_view resource) const {
  return allocatable.Get(resource) - foreign.Get(resource) - committed.Get(resource) - blocked.Get(resource);
}

int64_t NodeInfo::Free(std::string_view resource) const {
  const int64_t free = Idle(resource) - nominated.Get(resource);
  // Which partitions a preemptor will get is not known until its victims have gone.
  return !nominated.empty() && IsPartitioned(resource) ? std::min<int64_t>(free, 0) : free;
}

bool NodeInfo::IsFromDra(std::string_view resource) const {
  return inventory && node->allocatable.Get(resource) == 0 &&
         std::ranges::count(inventory->kinds, resource, &devices::Inventory::Kind::resource) > 0;
}

api::Resources NodeInfo::BlockedWith(const api::Resources& taken, const devices::Partitions::Gone& gone) const {
  api::Resources out_of_reach;
  if (!inventory || inventory->partitions.empty()) return out_of_reach;
  api::Resources used = foreign;
  used.Add(committed);
  used.Add(taken);
  const api::Resources room = inventory->partitions.Room(used, gone);
  for (const auto& [resource, amount] : allocatable) {
    if (IsPartitioned(resource))
      out_of_reach.Add(resource, std::max<int64_t>(0, amount - used.Get(resource) - room.Get(resource)));
  }
  return out_of_reach;
}

int64_t NodeInfo::Preemptible(std::string_view resource, int priority) const {
  if (placeholders.empty()) return 0;
  // The scheduler takes the lowest priorities first.
  for (const Allocation* holder : holders) priority = std::min(priority, holder->terms.pod_priority);
  int64_t amount = 0;
  for (const auto& [theirs, held] : placeholders) amount += theirs < priority ? held.Get(resource) : 0;
  return amount;
}

const devices::Offer* NodeInfo::OfferOf(std::string_view accelerator) const {
  const auto found = std::ranges::find(offers, accelerator, &devices::Offer::accelerator);
  return found == offers.end() ? nullptr : &*found;
}

bool NodeInfo::Tolerates(const devices::Offer* offer, const api::Taint& taint) const {
  if (taint.effect == "PreferNoSchedule") return true;
  return offer != nullptr && (api::Tolerates(offer->access.tolerations, taint) ||
                              (pool != nullptr && api::Tolerates(pool->spec().tolerations, taint)));
}

NodeDevices NodeDevices::Of(const NodeInfo& info, const devices::Offer& offer) {
  const std::string& resource = offer.access.resource;
  const auto tolerated = [&](const api::Taint& taint) { return info.Tolerates(&offer, taint); };
  return {.info = &info,
          .offer = &offer,
          .devices = info.allocatable.Get(resource),
          .free = info.Free(resource),
          .spot = info.spot.Get(resource),
          .guaranteed = info.committed.Get(resource) - info.spot.Get(resource),
          .foreign = info.foreign.Get(resource),
          .blocked = info.blocked.Get(resource),
          .preemptible = info.Preemptible(resource),
          .overdrawn = std::max<int64_t>(0, -info.Idle(resource) - info.Preemptible(resource)),
          .usable = info.IsUsable(),
          .open = info.IsUsable() && std::ranges::all_of(info.node->taints, tolerated)};
}

void FlavorInfo::Set(std::string_view node, const NodeDevices& member) {
  const auto [entry, added] = members_.try_emplace(node);
  added ? AddTo(resources_, member.offer->access.resource, 1) : Count(node, entry->second, -1);
  if (added) AddTo(nodes_by_size_, member.devices, 1);
  if (added && member.offer->traits) AddTo(traits_, *member.offer->traits, 1);
  entry->second = member;
  Count(node, entry->second, 1);
}

void FlavorInfo::Erase(std::string_view node) {
  const auto entry = members_.find(node);
  if (entry == members_.end()) return;
  Count(node, entry->second, -1);
  AddTo(resources_, entry->second.offer->access.resource, -1);
  AddTo(nodes_by_size_, entry->second.devices, -1);
  if (const auto& traits = entry->second.offer->traits) AddTo(traits_, *traits, -1);
  members_.erase(entry);
}

void FlavorInfo::Count(std::string_view node, const NodeDevices& member, int sign) {
  overdrawn_ += sign * member.overdrawn;
  if (!member.usable) {
    stranded_ += sign * member.guaranteed;
    return;
  }
  usable_ += sign * member.devices;
  foreign_ += sign * std::min(member.foreign + member.blocked - member.preemptible, member.devices);
  preemptible_ += sign * member.preemptible;
  spot_ += sign * member.spot;
  blocked_ += sign * member.blocked;
  if (member.Attainable() > 0) AddTo(nodes_by_attainable_, member.Attainable(), sign);
  if (member.free <= 0) return;
  auto& nodes = by_free_[member.free];
  if (sign > 0) {
    nodes.emplace(node, &member);
  } else if (nodes.erase(node) > 0 && nodes.empty()) {
    by_free_.erase(member.free);
  }
}

int64_t FlavorInfo::MostWorkers(int64_t count, bool evicting) const {
  int64_t workers = 0;
  if (evicting || preemptible_ > 0) {
    for (const auto& [devices, nodes] : nodes_by_attainable_) workers += devices / count * nodes;
  } else {
    for (const auto& [devices, nodes] : by_free_) workers += devices / count * std::ssize(nodes);
  }
  return workers;
}

int64_t FlavorInfo::LargestNode() const {
  return std::max(nodes_by_size_.empty() ? 0 : nodes_by_size_.rbegin()->first,
                  growth ? growth->devices_per_node.value_or(0) : 0);
}

int64_t FlavorInfo::Reservable() const {
  constexpr int64_t kUnlimited = int64_t{1} << 48;
  if (!growth) return usable_;
  return growth->max_nodes ? std::max(usable_, *growth->max_nodes * *growth->devices_per_node) : kUnlimited;
}

int64_t FlavorInfo::Stranded(const Allocation* but) const {
  if (growth || stranded_ == 0) return 0;
  int64_t devices = stranded_;
  if (but == nullptr || but->terms.IsSpot() || but->terms.IsPreempting()) return devices;
  for (const auto& [node, amounts] : but->footprint.nodes) {
    const auto member = members_.find(node);
    if (member != members_.end() && !member->second.usable)
      devices -= amounts.Get(member->second.offer->access.resource);
  }
  return devices;
}

}  // namespace shunter::placement
