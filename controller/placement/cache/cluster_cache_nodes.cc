// Which node belongs to which pool and flavor.

#include <fmt/format.h>
#include <algorithm>

#include "devices/request.h"
#include "placement/cache/cluster_cache.h"
#include "placement/registry.h"

namespace shunter::placement {
namespace {

// A node that has just booted offers its GPUs before a label names them.
void NameByPool(const Growth& growth, devices::Offer& offer) {
  const bool unnamed =
      offer.named_by_platform || offer.model == devices::UnnamedModelOf(devices::VendorOf(offer.access.resource));
  if (!unnamed || offer.kind != growth.offer.kind || offer.profile != growth.offer.profile) return;
  offer.model = growth.offer.model;
  offer.accelerator = growth.offer.accelerator;
  offer.memory_bytes = growth.offer.memory_bytes;
  offer.access.requirements.clear();
}

std::shared_ptr<const Growth> GrowthLike(devices::Offer offer, const devices::Catalogue& catalogue, Seconds timeout) {
  if (offer.kind == devices::DeviceKind::kWholeGpu && catalogue.FindModel(offer.model) != nullptr) {
    const devices::Access any_label =
        devices::ExpectedOffers({.name = offer.model, .models = {offer.model}}, catalogue).front().access;
    offer.access = {
        offer.access.resource, {}, any_label.requirements, offer.access.tolerations, any_label.alternatives};
  }
  return std::make_shared<const Growth>(Growth{.offer = std::move(offer), .timeout = timeout});
}

std::vector<std::pair<Flavor, std::string>> FlavorsOf(const NodeInfo& info) {
  std::vector<std::pair<Flavor, std::string>> flavors;
  flavors.reserve(info.flavor_infos.size());
  for (size_t i = 0; i < info.flavor_infos.size(); ++i) {
    flavors.emplace_back(info.flavor_infos[i]->flavor, info.offers[i].access.resource);
  }
  return flavors;
}

void AddUpAmounts(NodeInfo& info) {
  info.capacity = info.node->capacity;
  info.allocatable = info.node->allocatable;
  for (size_t i = 0; info.inventory && info.presence == Presence::kPresent && i < info.inventory->kinds.size(); ++i) {
    const devices::Inventory::Kind& kind = info.inventory->kinds[i];
    if (!info.IsFromDra(kind.resource)) continue;
    info.capacity.Add(kind.resource, kind.capacity - info.capacity.Get(kind.resource));
    info.allocatable.Add(kind.resource, kind.allocatable);
  }
}

int IsSilent(const api::Node* node) {
  return node != nullptr && node->readiness == api::Readiness::kUnreachable ? 1 : 0;
}

}  // namespace

Silence ClusterCache::silence() const {
  if (2 * silent_nodes_ <= std::ssize(present_)) return Silence::kFew;
  return silent_nodes_ == std::ssize(present_) ? Silence::kAll : Silence::kMost;
}

Time ClusterCache::SilenceSince() const {
  if (silence_since_) return *silence_since_;
  std::vector<Time> silent;
  std::vector<Time> answering;
  for (const auto& [name, info] : present_)
    (IsSilent(info->node.get()) == 1 ? silent : answering).push_back(info->node->readiness_since.value_or(Time()));
  std::ranges::sort(silent);
  std::ranges::sort(answering);
  if (answering.empty()) return silence_since_.emplace();
  if (silence() == Silence::kFew) return silence_since_.emplace(answering[(present_.size() - 1) / 2]);
  return silence_since_.emplace(std::max(silent[present_.size() / 2], answering.front()));
}

FlavorInfo& ClusterCache::FlavorInfoFor(const Pool* pool, const devices::Offer& offer) {
  Flavor flavor{pool != nullptr ? pool->name() : offer.model, offer.accelerator};
  while (pool == nullptr && pools_.contains(flavor.pool)) flavor.pool += "-discovered";
  const auto [entry, added] = flavor_infos_.try_emplace(flavor);
  FlavorInfo& flavor_info = entry->second;
  if (!added) return flavor_info;
  events_.layout = true;
  flavor_info.flavor = std::move(flavor);
  flavor_info.pool = pool;
  flavor_info.sample = offer;
  if (pool != nullptr) {
    flavor_info.price = PriceOf(*pool, offer, catalogue_);
    if (pool->growth && pool->growth->offer.accelerator == offer.accelerator) flavor_info.growth = pool->growth;
  } else if (scaling_.discovered_pools) {
    flavor_info.growth = GrowthLike(offer, catalogue_, scaling_.timeout);
  }
  return flavor_info;
}

void ClusterCache::CountAdvertised(const NodeInfo& info, int sign) {
  api::Resources offered = info.capacity;
  offered.RaiseTo(info.allocatable);
  for (const auto& [resource, amount] : offered) {
    if (api::IsExtendedResource(resource)) AddTo(advertised_, resource, sign);
  }
}

// Returns the pool that has the node.
const Pool* ClusterCache::CountInPools(const NodeInfo& info, int sign) {
  Pool* owner = nullptr;
  std::vector<Pool*> selecting;
  for (auto& [name, pool] : pools_) {
    if (!pool.Selects(info.node->labels)) continue;
    selecting.push_back(&pool);
    if (owner == nullptr || Outranks(pool, *owner)) owner = &pool;
  }
  if (owner == nullptr) return nullptr;
  for (Pool* pool : selecting) {
    if (pool != owner) AddTo(pool->nodes_lost_to, owner->name(), sign);
  }
  owner->nodes += sign;
  if (!info.offers.empty()) owner->equipped_nodes += sign;
  if (owner->growth) {
    const Flavor grown{owner->name(), owner->growth->offer.accelerator};
    events_.changed.insert(grown);
    events_.gained.insert(grown);
  }
  return owner;
}

void ClusterCache::List(Entry entry) {
  NodeInfo& info = entry->second;
  present_[entry->first] = &info;
  for (DeviceSource* source : DeviceSources())
    std::ranges::move(source(info, catalogue_), std::back_inserter(info.offers));
  if (info.inventory && !info.inventory->partitions.empty()) partitioned_[entry->first] = &info;
  for (size_t level = 0; const std::string& label : catalogue_.topology_levels()) {
    if (const std::string* value = FindIn(info.node->labels, label))
      info.domains.push_back(fmt::format("{}/{}", level, *value));
    ++level;
  }
  placed_in_network_ += info.domains.empty() ? 0 : 1;
  info.repartitioning = devices::IsRepartitioning(*info.node);
  info.shutting_down = !devices::ShutdownSignOf(*info.node).empty();
  info.draining = devices::IsDraining(*info.node);
  info.gpu_fault = !devices::FaultSignOf(*info.node, catalogue_.fault_signs()).empty();
  info.in_maintenance = false;
  info.maintenance_from.reset();
  for (const MaintenanceWindow& window : maintenance_) {
    if (!api::HasLabels(info.node->labels, window.node_selector)) continue;
    KeepEarliest(info.maintenance_from, window.start);
    info.in_maintenance = info.in_maintenance || window.begun;
  }
  info.pool = CountInPools(info, 1);
  for (devices::Offer& offer : info.offers) {
    if (info.pool != nullptr && info.pool->growth) NameByPool(*info.pool->growth, offer);
    info.flavor_infos.push_back(&FlavorInfoFor(info.pool, offer));
  }
  CountForeignUse(info, 1);
  Reindex(entry);
}

// It leaves empty flavors behind, since the node may be back in them at once.
void ClusterCache::Unlist(Entry entry) {
  NodeInfo& info = entry->second;
  if (present_.erase(entry->first) == 0) return;
  CountForeignUse(info, -1);
  for (FlavorInfo* flavor_info : std::exchange(info.flavor_infos, {})) {
    flavor_info->Erase(entry->first);
    events_.changed.insert(flavor_info->flavor);
  }
  CountInPools(info, -1);
  info.pool = nullptr;
  info.offers.clear();
  partitioned_.erase(entry->first);
  placed_in_network_ -= std::exchange(info.domains, {}).empty() ? 0 : 1;
}

// A null node removes it.
void ClusterCache::Relist(Entry entry, NodePtr node) {
  NodeInfo& info = entry->second;
  const auto before = FlavorsOf(info);
  Unlist(entry);
  silent_nodes_ += IsSilent(node.get()) - IsSilent(info.node.get());
  silence_since_.reset();
  info.presence = node ? Presence::kPresent : Presence::kDeleted;
  CountAdvertised(info, -1);
  info.node = node ? std::move(node) : NoNode();
  AddUpAmounts(info);
  CountAdvertised(info, 1);
  if (info.presence == Presence::kPresent) List(entry);
  // Its capacity may be what a reservation or a limit was short of, even with no device free.
  for (const FlavorInfo* flavor_info : info.flavor_infos) {
    if (timeline_.HasReservations(flavor_info->flavor)) events_.gained.insert(flavor_info->flavor);
  }
  NoteGain(info);
  events_.changed.emplace();
  ++changes_;
  if (before == FlavorsOf(info)) return;
  for (const Allocation* holder : info.holders) {
    Allocation& allocation = allocations_.find(holder->key)->second;
    NoteRelease(allocation);
    CountDevices(allocation, -1);
    CountDevices(allocation, 1);
  }
  for (const auto& [flavor, resource] : before) {
    const auto flavor_info = flavor_infos_.find(flavor);
    if (flavor_info == flavor_infos_.end() || !flavor_info->second.members().empty()) continue;
    if (flavor_info->second.pool != nullptr && flavor_info->second.growth) continue;
    flavor_infos_.erase(flavor_info);
    events_.layout = true;
  }
  // Which node groups a request for a resource has depends on the names that their nodes use.
  for (size_t i = 0; i < info.flavor_infos.size(); ++i) {
    if (ValueIn(info.flavor_infos[i]->resources(), info.offers[i].access.resource) == 1) events_.layout = true;
  }
}

void ClusterCache::FollowMaintenance(Time now) {
  std::vector<MaintenanceWindow> windows;
  for (const auto& [name, reservation] : timeline_.reservations()) {
    const std::optional<api::Maintenance>& maintenance = reservation.object.spec.maintenance;
    if (maintenance && !reservation.object.error && now < reservation.end())
      windows.push_back({maintenance->node_selector, reservation.start(), reservation.start() <= now});
  }
  if (std::exchange(maintenance_, windows) == windows) return;
  for (Entry entry = nodes_.begin(); entry != nodes_.end(); ++entry) {
    const NodeInfo& info = entry->second;
    const auto selects = [&](const MaintenanceWindow& one) {
      return api::HasLabels(info.node->labels, one.node_selector);
    };
    if (info.presence == Presence::kPresent && (info.maintenance_from || std::ranges::any_of(windows, selects)))
      Relist(entry, info.node);
  }
}

void ClusterCache::SetNode(NodePtr node) {
  const Entry entry = nodes_.try_emplace(node->name).first;
  if (entry->second.presence == Presence::kPresent && *entry->second.node == *node) {
    entry->second.node = std::move(node);
  } else {
    Relist(entry, std::move(node));
  }
}

void ClusterCache::SetInventory(const std::string& node, std::shared_ptr<const devices::Inventory> inventory) {
  const Entry entry = nodes_.try_emplace(node).first;
  NodeInfo& info = entry->second;
  const auto before = std::exchange(info.inventory, std::move(inventory));
  info.blocked = {};
  if (info.presence != Presence::kPresent) return DropIfUnused(entry);
  if (!before || !info.inventory || before->kinds != info.inventory->kinds) return Relist(entry, info.node);
  if (info.inventory->partitions.empty()) return;
  Reindex(entry);
  NoteGain(info);
  ++changes_;
}

void ClusterCache::RemoveNode(const std::string& name) {
  const Entry entry = nodes_.find(name);
  if (entry == nodes_.end()) return;
  Relist(entry, nullptr);
  DropIfUnused(entry);
}

// Pools change seldom, so every node is simply filed again.
template <typename Change>
void ClusterCache::ChangePools(Change change) {
  for (auto& [job, allocation] : allocations_) CountDevices(allocation, -1);
  for (Entry entry = nodes_.begin(); entry != nodes_.end(); ++entry) Unlist(entry);
  flavor_infos_.clear();
  change();
  for (const auto& [name, pool] : pools_) {
    if (pool.growth) FlavorInfoFor(&pool, pool.growth->offer);
  }
  for (Entry entry = nodes_.begin(); entry != nodes_.end(); ++entry) {
    if (entry->second.presence == Presence::kPresent) List(entry);
  }
  for (auto& [job, allocation] : allocations_) CountDevices(allocation, 1);
  events_.layout = true;
}

bool ClusterCache::SetPool(api::AcceleratorPool object) {
  const std::string name = object.meta.name;
  ++changes_;
  if (const auto known = pools_.find(name); known != pools_.end() && known->second.spec() == object.spec) {
    known->second.object = std::move(object);
    return false;
  }
  ChangePools([&] { pools_[name] = ReadPool(std::move(object), catalogue_, scaling_.timeout); });
  return true;
}

void ClusterCache::RemovePool(const std::string& name) {
  ChangePools([&] { pools_.erase(name); });
  ++changes_;
}

}  // namespace shunter::placement
