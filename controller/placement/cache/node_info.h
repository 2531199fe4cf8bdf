#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/cluster.h"
#include "devices/dra/inventory.h"
#include "devices/offer.h"
#include "placement/cache/allocation.h"
#include "placement/cache/pool.h"

// What the cache knows of one node, and of one flavor.
namespace shunter::placement {

// Shared with the cache, since a node's labels are most of the operator's memory in a large cluster.
using NodePtr = std::shared_ptr<const api::Node>;

// Stands for a node that is not present. It offers nothing.
NodePtr NoNode();

enum class Presence : uint8_t {
  kUnseen,  // Pods name the node, but it has not been listed.
  kPresent,
  kDeleted,
};

class FlavorInfo;

struct NodeInfo {
  Presence presence = Presence::kUnseen;
  bool repartitioning = false;
  bool shutting_down = false;
  bool draining = false;
  bool gpu_fault = false;
  bool in_maintenance = false;
  std::optional<Time> maintenance_from;  // Its present window, or its next.
  NodePtr node = NoNode();
  const Pool* pool = nullptr;                           // Null unless a named pool has it.
  std::shared_ptr<const devices::Inventory> inventory;  // Null unless it has ResourceSlices.
  // The node's own, and its inventory's.
  api::Resources capacity;
  api::Resources allocatable;
  std::vector<std::string> domains;  // Its place in the network, widest first.
  std::vector<devices::Offer> offers;
  std::vector<FlavorInfo*> flavor_infos;  // One for each offer.

  api::Resources foreign;   // Held by other people's pods.
  api::Resources resident;  // The part of `foreign` whose pods hold no accelerator, and so may never leave.
  // The part of `foreign` whose pods have a negative priority, by that. They only keep the node for other pods.
  std::map<int, api::Resources> placeholders;
  // The rest of `foreign`, by namespace.
  std::map<std::string, api::Resources> foreign_devices;
  api::Resources committed;  // Held by jobs, from the decision until their pods are gone.
  api::Resources spot;       // The part of `committed` that is only lent.
  api::Resources nominated;  // For jobs that wait for their victims to go. It overlaps `spot`.
  api::Resources blocked;    // What is out of reach for the partitions that overlap it.
  std::vector<const Allocation*> holders;

  bool IsUsable() const;
  // What no pod and no plan holds.
  int64_t Idle(std::string_view resource) const;
  int64_t Free(std::string_view resource) const;
  // Whether its inventory counts the resource. Where a device plugin offers the same devices, that does.
  bool IsFromDra(std::string_view resource) const;
  bool IsPartitioned(std::string_view resource) const {
    return IsFromDra(resource) && inventory->partitions.Has(resource);
  }
  // `blocked`, if `taken` were committed too, and the jobs that are `gone` had freed their claims.
  api::Resources BlockedWith(const api::Resources& taken, const devices::Partitions::Gone& gone) const;
  // What the scheduler would take from placeholders for a pod of this priority, without touching a job's pod.
  int64_t Preemptible(std::string_view resource, int priority = 0) const;
  const devices::Offer* OfferOf(std::string_view accelerator) const;
  // Whether a pod that takes the offer tolerates the taint on account of the offer or the pool.
  bool Tolerates(const devices::Offer* offer, const api::Taint& taint) const;
};

// One node's devices in one flavor. Most nodes of a busy pool can be judged by these numbers alone.
struct NodeDevices {
  const NodeInfo* info = nullptr;
  const devices::Offer* offer = nullptr;
  int64_t devices = 0;
  int64_t free = 0;  // Negative while a nomination overlaps its victims.
  int64_t spot = 0;
  int64_t guaranteed = 0;
  int64_t foreign = 0;
  int64_t blocked = 0;
  int64_t preemptible = 0;  // A part of `foreign`.
  int64_t overdrawn = 0;    // Planned here, although the scheduler has put an unpinned pod in their place.
  bool usable = false;
  bool open = false;  // Usable, and with no taint that a job must tolerate itself.

  // Free, or to be had by eviction or preemption.
  int64_t Attainable() const { return free + spot + preemptible; }

  static NodeDevices Of(const NodeInfo& info, const devices::Offer& offer);
};

// The nodes of one flavor, indexed by their free devices.
class FlavorInfo {
 public:
  using Members = std::map<std::string_view, NodeDevices>;
  using ByFree = std::map<int64_t, std::map<std::string_view, const NodeDevices*>>;

  // Enters the node's numbers, or its new ones. The name must outlive the entry.
  void Set(std::string_view node, const NodeDevices& member);
  void Erase(std::string_view node);

  const Members& members() const { return members_; }
  // The usable nodes that have any.
  const ByFree& by_free() const { return by_free_; }
  // By the name under which its nodes offer the devices: how many do.
  const std::map<std::string, int, std::less<>>& resources() const { return resources_; }

  // Of its nodes that publish the devices as ResourceSlices: how many have each kind.
  const std::map<api::DeviceTraits, int>& traits() const { return traits_; }
  // An upper bound on the workers of `count` devices that fit, found without looking at a node.
  int64_t MostWorkers(int64_t count, bool evicting) const;

  // The most devices that one of its nodes has, or that a new one would.
  int64_t LargestNode() const;

  // What may be reserved: the devices of usable nodes, or all that an autoscaler may bring.
  int64_t Reservable() const;
  // The devices beyond those that Guaranteed jobs still use, as on a cordoned node. `but` may be null.
  int64_t Stranded(const Allocation* but = nullptr) const;
  // Without those of placeholders.
  int64_t foreign() const { return foreign_; }
  int64_t preemptible() const { return preemptible_; }
  int64_t blocked() const { return blocked_; }
  int64_t spot() const { return spot_; }
  int64_t overdrawn() const { return overdrawn_; }

  Flavor flavor;
  const Pool* pool = nullptr;  // Null for a discovered pool.
  devices::Offer sample;       // Its nodes agree on all of this but their labels and the resource's name.
  std::shared_ptr<const Growth> growth;
  std::optional<double> price;

 private:
  void Count(std::string_view node, const NodeDevices& member, int sign);

  Members members_;
  ByFree by_free_;
  std::map<int64_t, int64_t> nodes_by_attainable_;
  std::map<int64_t, int64_t> nodes_by_size_;
  std::map<std::string, int, std::less<>> resources_;
  std::map<api::DeviceTraits, int> traits_;
  int64_t usable_ = 0;
  int64_t stranded_ = 0;
  int64_t foreign_ = 0;
  int64_t preemptible_ = 0;
  int64_t spot_ = 0;
  int64_t blocked_ = 0;
  int64_t overdrawn_ = 0;
};

using FlavorInfos = std::map<Flavor, FlavorInfo>;
using Pools = std::map<std::string, Pool, std::less<>>;

// Adds to a count, and keeps no entry for zero.
template <typename Counts, typename Key, typename Amount>
void AddTo(Counts& counts, const Key& key, Amount amount) {
  const auto entry = counts.try_emplace(typename Counts::key_type(key)).first;
  if ((entry->second += amount) == 0) counts.erase(entry);  // NOLINT(bugprone-assignment-in-if-condition)
}

// Zero, or whatever is empty, where there is no entry.
template <typename Map, typename Key>
auto ValueIn(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

}  // namespace shunter::placement
