#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "devices/catalogue.h"
#include "placement/cache/node_info.h"
#include "placement/reservations/timeline.h"
#include "placement/teams/teams.h"

namespace shunter::placement {

// What has happened in the cache since the queue last looked.
struct CacheEvents {
  std::set<Flavor> gained;  // More may fit there.
  std::set<std::string> gained_nodes;
  std::set<Flavor> changed;
  std::set<std::string> groups;  // Concurrency groups that a job has left.
  bool layout = false;           // Flavors, pools or teams have come, gone or changed.
};

// A maintenance that has not ended.
struct MaintenanceWindow {
  api::StringMap node_selector;
  Time start;
  bool begun = false;

  bool operator==(const MaintenanceWindow&) const = default;
};

// Until when a node is used last for its faults, by namespace. The empty namespace stands for all.
using Suspicion = std::map<std::string, Time, std::less<>>;

// How many nodes are unreachable.
enum class Silence : uint8_t { kFew, kMost, kAll };

// Who holds what on each node, and what is reserved. It is updated event by event, and gives the same answers as a
// cache built afresh. Not thread-safe. Pointers to its flavors and pools are valid until the layout changes, and the
// others until the next update.
class ClusterCache {
 public:
  using Nodes = std::map<std::string_view, const NodeInfo*>;

  explicit ClusterCache(const devices::Catalogue& catalogue, Scaling scaling = {})
      : catalogue_(catalogue), scaling_(scaling) {}
  ClusterCache(const ClusterCache&) = delete;
  ClusterCache& operator=(const ClusterCache&) = delete;
  // To try things out on.
  std::unique_ptr<ClusterCache> Copy() const;

  void SetNode(NodePtr node);
  void SetNode(api::Node node) { SetNode(std::make_shared<const api::Node>(std::move(node))); }
  void RemoveNode(const std::string& name);
  // Null removes it.
  void SetInventory(const std::string& node, std::shared_ptr<const devices::Inventory> inventory);
  // False if only its status has changed.
  bool SetPool(api::AcceleratorPool object);
  void RemovePool(const std::string& name);
  void SetReservation(api::AcceleratorReservation reservation);
  void RemoveReservation(const std::string& name);
  // False if only its status has changed.
  bool SetTeam(api::Team team);
  void RemoveTeam(const std::string& name);
  void AddForeignPod(const std::string& node, const api::Resources& requests, int priority = 0,
                     const std::string& ns = "") {
    CountForeign(node, requests, priority, ns, 1);
  }
  void RemoveForeignPod(const std::string& node, const api::Resources& requests, int priority = 0,
                        const std::string& ns = "") {
    CountForeign(node, requests, priority, ns, -1);
  }
  // Replaces all that the job "namespace/name" holds.
  void SetAllocation(const std::string& job, Footprint footprint, AllocationTerms terms = {});
  // An empty one clears the node. It may be absent.
  void SetSuspicion(const std::string& node, Suspicion suspicion);
  // Brings the timeline up to date with the changes so far, and with the time. True if a reservation changed.
  bool Settle(Time now);
  // Call Settle() first.
  CacheEvents TakeEvents() { return std::exchange(events_, {}); }

  const devices::Catalogue& catalogue() const { return catalogue_; }
  const Scaling& scaling() const { return scaling_; }
  const Nodes& nodes() const { return present_; }
  // When most nodes fall silent together, it is the way to the control plane that has failed, and their pods run on.
  Silence silence() const;
  // kFew: since when enough nodes answer. kMost: since when most are silent although one answers. It follows from the
  // times in the nodes' conditions, so a new leader finds the same.
  Time SilenceSince() const;
  const FlavorInfos& flavor_infos() const { return flavor_infos_; }
  const Pools& pools() const { return pools_; }
  const ReservationTimeline& timeline() const { return timeline_; }
  const Teams& teams() const { return teams_; }
  Usage& usage() { return teams_.usage(); }
  const std::vector<MaintenanceWindow>& maintenance() const { return maintenance_; }
  const std::map<std::string, Allocation, std::less<>>& allocations() const { return allocations_; }

  const NodeInfo* Find(std::string_view node) const { return FindIn(nodes_, node); }
  const NodeInfo* FindPlanned(const api::PlannedNode& node) const { return node ? Find(*node) : nullptr; }
  const FlavorInfo* FindFlavor(const Flavor& flavor) const { return FindIn(flavor_infos_, flavor); }
  const Allocation* FindAllocation(std::string_view job) const { return FindIn(allocations_, job); }
  const Footprint& FootprintOf(std::string_view job) const;
  std::vector<const Allocation*> AllocationsIn(std::string_view ns) const;
  // The jobs that name this one as a victim.
  std::vector<const Allocation*> PreemptorsOf(std::string_view victim) const;
  std::vector<std::string> MembersOf(std::string_view group) const;
  bool IsOvercommitted(std::string_view node) const;
  bool HasSuspects() const { return !suspects_.empty(); }
  bool IsSuspect(std::string_view node, std::string_view ns, Time now) const;
  // Whether some node has this extended resource.
  bool IsAdvertised(std::string_view resource) const { return advertised_.contains(resource); }
  // The nodes whose GPUs are cut on demand.
  const Nodes& partitioned() const { return partitioned_; }
  // Whether any node tells its place in the network.
  bool HasTopology() const { return placed_in_network_ > 0; }
  bool HasPlaceholders() const { return placeholders_ > 0; }
  // Whether any job has a time limit or a deadline.
  bool HasEnds() const { return ends_ > 0; }
  bool HasExpectedEnds() const { return expected_ends_ > 0; }
  Seconds LongestSpotGrace() const { return spot_graces_.empty() ? Seconds() : spot_graces_.rbegin()->first; }

  int64_t DevicesIn(const api::Resources& resources) const;
  // With those of its pods that are not Shunter's.
  int64_t DevicesOfNamespace(const std::string& ns, const std::string& pool) const;
  // What so many devices of the flavor count for.
  UseRate RateOf(const Flavor& flavor, int64_t devices) const;
  // It grows whenever a namespace stops being charged for some devices.
  uint64_t releases() const { return releases_; }
  int64_t Awaited(const Flavor& flavor) const { return ValueIn(awaited_, flavor); }

  // The jobs that have workers on nodes to come.
  const std::vector<const Allocation*>& awaiting() const { return awaiting_; }
  // It grows with every change.
  uint64_t changes() const { return changes_; }

 private:
  using Entry = std::map<std::string, NodeInfo, std::less<>>::iterator;

  // cluster_cache.cc
  void CountForeign(const std::string& node, const api::Resources& requests, int priority, const std::string& ns,
                    int sign);
  void CountForeignUse(const NodeInfo& info, int sign);
  void CountOnNodes(const Allocation& allocation, int sign);
  void CountDevices(Allocation& allocation, int sign);
  void NoteGain(const NodeInfo& info);
  void NoteRelease(const Flavor& flavor);
  void NoteRelease(const Allocation& allocation);
  void Reindex(Entry entry);
  void DropIfUnused(Entry entry);

  // cluster_cache_nodes.cc
  void Relist(Entry entry, NodePtr node);
  void Unlist(Entry entry);
  void List(Entry entry);
  void FollowMaintenance(Time now);
  void CountAdvertised(const NodeInfo& info, int sign);
  const Pool* CountInPools(const NodeInfo& info, int sign);
  FlavorInfo& FlavorInfoFor(const Pool* pool, const devices::Offer& offer);
  template <typename Change>
  void ChangePools(Change change);

  const devices::Catalogue& catalogue_;
  const Scaling scaling_;
  std::map<std::string, NodeInfo, std::less<>> nodes_;
  Nodes present_;
  Nodes partitioned_;
  int64_t placed_in_network_ = 0;
  int64_t silent_nodes_ = 0;
  mutable std::optional<Time> silence_since_;  // Worked out when asked for.
  Pools pools_;
  FlavorInfos flavor_infos_;
  ReservationTimeline timeline_;
  Teams teams_;
  uint64_t releases_ = 0;
  std::vector<MaintenanceWindow> maintenance_;
  bool reservations_edited_ = false;
  std::map<std::string, Allocation, std::less<>> allocations_;

  std::map<std::pair<std::string, std::string>, int64_t> pool_devices_;  // By pool and namespace.
  std::map<Flavor, int64_t> awaited_;
  std::vector<const Allocation*> awaiting_;
  std::set<std::pair<std::string_view, std::string_view>> groups_;  // Group and job.
  std::multimap<std::string_view, const Allocation*> preemptors_;   // By victim.
  std::map<std::string, int, std::less<>> advertised_;              // By how many nodes.
  int64_t placeholders_ = 0;
  int64_t ends_ = 0;
  int64_t expected_ends_ = 0;
  std::map<std::string, Suspicion, std::less<>> suspects_;
  std::map<Seconds, int> spot_graces_;  // How many jobs have each.
  CacheEvents events_;
  uint64_t changes_ = 0;
};

}  // namespace shunter::placement
