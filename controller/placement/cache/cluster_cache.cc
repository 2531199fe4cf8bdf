// Who holds what.

#include "placement/cache/cluster_cache.h"

#include <algorithm>
#include <cmath>

namespace shunter::placement {
namespace {

bool Covers(const api::Resources& larger, const api::Resources& smaller) {
  return std::ranges::all_of(smaller, [&](const auto& entry) { return larger.Get(entry.name) >= entry.amount; });
}

// Whether the change of terms may let another job in.
bool Loosens(const AllocationTerms& before, const AllocationTerms& after) {
  const auto decisive = [](const AllocationTerms& terms) {
    return std::tie(terms.admission.tier, terms.admission.charges, terms.end, terms.protected_until, terms.stuck,
                    terms.pod_priority);
  };
  return decisive(before) != decisive(after);
}

}  // namespace

std::unique_ptr<ClusterCache> ClusterCache::Copy() const {
  auto copy = std::make_unique<ClusterCache>(catalogue_, scaling_);
  for (const auto& [name, pool] : pools_) copy->SetPool(pool.object);
  for (const auto& [name, reservation] : timeline_.reservations()) copy->SetReservation(reservation.AsDecided());
  copy->placeholders_ = placeholders_;
  copy->suspects_ = suspects_;
  for (const auto& [name, info] : present_) {
    copy->nodes_.emplace(name, NodeInfo{.inventory = info->inventory,
                                        .foreign = info->foreign,
                                        .resident = info->resident,
                                        .placeholders = info->placeholders,
                                        .foreign_devices = info->foreign_devices});
    copy->SetNode(info->node);
  }
  for (const auto& [job, allocation] : allocations_) copy->SetAllocation(job, allocation.footprint, allocation.terms);
  copy->teams_ = teams_;
  return copy;
}

void ClusterCache::SetReservation(api::AcceleratorReservation reservation) {
  timeline_.Set(std::move(reservation));
  reservations_edited_ = true;
  ++changes_;
}

void ClusterCache::RemoveReservation(const std::string& name) {
  timeline_.Remove(name);
  reservations_edited_ = true;
  ++changes_;
}

bool ClusterCache::SetTeam(api::Team team) {
  if (!teams_.Set(std::move(team))) return false;
  events_.layout = true;
  ++changes_;
  return true;
}

void ClusterCache::RemoveTeam(const std::string& name) {
  teams_.Remove(name);
  events_.layout = true;
  ++changes_;
}

bool ClusterCache::Settle(Time now) {
  usage().SetTime(now);
  if (teams_.Settle()) {
    events_.layout = true;
    ++changes_;
  }
  const auto due = timeline_.next_change();
  if (std::exchange(reservations_edited_, false) || (due && *due <= now)) FollowMaintenance(now);
  const std::set<Flavor> moved =
      timeline_.Settle(flavor_infos_, pools_, catalogue_, events_.changed, events_.layout, now);
  events_.gained.insert(moved.begin(), moved.end());
  events_.changed.insert(moved.begin(), moved.end());
  if (moved.empty() && due == timeline_.next_change()) return false;
  ++changes_;
  return true;
}

// A deleted node is remembered for as long as anything sits on it.
void ClusterCache::DropIfUnused(Entry entry) {
  const NodeInfo& info = entry->second;
  if (info.presence != Presence::kPresent && info.foreign.empty() && info.holders.empty() && !info.inventory)
    nodes_.erase(entry);
}

void ClusterCache::Reindex(Entry entry) {
  NodeInfo& info = entry->second;
  if (info.inventory) info.blocked = info.BlockedWith({}, [](std::string_view /*job*/) { return false; });
  for (size_t i = 0; i < info.flavor_infos.size(); ++i) {
    info.flavor_infos[i]->Set(entry->first, NodeDevices::Of(info, info.offers[i]));
    events_.changed.insert(info.flavor_infos[i]->flavor);
  }
  events_.changed.emplace();
}

// Freed CPU or memory helps a job with devices only where there are devices to be had, or to come.
void ClusterCache::NoteGain(const NodeInfo& info) {
  if (info.presence != Presence::kPresent || !info.IsUsable()) return;
  events_.gained.emplace();
  events_.gained_nodes.insert(info.node->name);
  for (size_t i = 0; i < info.flavor_infos.size(); ++i) {
    const std::string& resource = info.offers[i].access.resource;
    if (info.Free(resource) + info.spot.Get(resource) + info.Preemptible(resource) > 0 || info.flavor_infos[i]->growth)
      events_.gained.insert(info.flavor_infos[i]->flavor);
  }
}

// Wherever the devices were, they counted against reservations, and against a limit on their whole pool.
void ClusterCache::NoteRelease(const Flavor& flavor) {
  events_.gained.insert(flavor);
  const auto pool = pools_.find(flavor.pool);
  if (pool == pools_.end() || pool->second.spec().limits.empty()) return;
  for (auto other = flavor_infos_.lower_bound({flavor.pool, ""});
       other != flavor_infos_.end() && other->first.pool == flavor.pool; ++other) {
    events_.gained.insert(other->first);
  }
}

void ClusterCache::NoteRelease(const Allocation& allocation) {
  for (const auto& [flavor, devices] : allocation.devices) NoteRelease(flavor);
}

UseRate ClusterCache::RateOf(const Flavor& flavor, int64_t devices) const {
  constexpr double kMicros = 1e6;
  const FlavorInfo* flavor_info = FindFlavor(flavor);
  const int64_t parts = devices * PartsOf(flavor.accelerator, catalogue_);
  return {parts, parts,
          devices * std::llround(kMicros * (flavor_info != nullptr ? flavor_info->price.value_or(0) : 0))};
}

// Like a job's, their flavor follows their node.
void ClusterCache::CountForeignUse(const NodeInfo& info, int sign) {
  for (const auto& [ns, amounts] : info.foreign_devices) {
    for (size_t i = 0; i < info.flavor_infos.size(); ++i) {
      const Flavor& flavor = info.flavor_infos[i]->flavor;
      const int64_t devices = amounts.Get(info.offers[i].access.resource);
      AddTo(pool_devices_, std::pair(flavor.pool, ns), sign * devices);
      usage().Add(ns, RateOf(flavor, devices), sign);
      if (sign < 0 && devices > 0) NoteRelease(flavor);
    }
  }
}

void ClusterCache::CountForeign(const std::string& node, const api::Resources& requests, int priority,
                                const std::string& ns, int sign) {
  const Entry entry = nodes_.try_emplace(node).first;
  NodeInfo& info = entry->second;
  info.foreign.Add(requests, sign);
  if (priority < 0) {
    placeholders_ += sign;
    info.placeholders[priority].Add(requests, sign);
    if (info.placeholders[priority].empty()) info.placeholders.erase(priority);
  } else if (DevicesIn(requests) == 0) {
    info.resident.Add(requests, sign);
  } else {
    CountForeignUse(info, -1);
    info.foreign_devices[ns].Add(requests, sign);
    if (info.foreign_devices[ns].empty()) info.foreign_devices.erase(ns);
    CountForeignUse(info, 1);
    releases_ += sign < 0 ? 1 : 0;
  }
  Reindex(entry);
  if (sign < 0) NoteGain(entry->second);
  DropIfUnused(entry);
  ++changes_;
}

void ClusterCache::CountOnNodes(const Allocation& allocation, int sign) {
  const AllocationTerms& terms = allocation.terms;
  for (const auto& [node, amounts] : allocation.footprint.nodes) {
    const Entry entry = nodes_.try_emplace(node).first;
    NodeInfo& info = entry->second;
    (terms.IsPreempting() ? info.nominated : info.committed).Add(amounts, sign);
    if (terms.IsSpot()) info.spot.Add(amounts, sign);
    if (sign > 0) {
      info.holders.push_back(&allocation);
    } else {
      std::erase(info.holders, &allocation);
    }
    Reindex(entry);
  }
  if (allocation.footprint.AwaitsNodes()) events_.changed.emplace();
  if (terms.end) ends_ += sign;
  if (terms.expected_end) expected_ends_ += sign;
  if (terms.IsSpot()) AddTo(spot_graces_, terms.GraceIfEvicted(), sign);
  if (sign > 0) {
    if (allocation.footprint.AwaitsNodes()) awaiting_.push_back(&allocation);
    if (!terms.group.empty()) groups_.emplace(terms.group, allocation.key);
    for (const api::Victim& victim : terms.victims) preemptors_.emplace(victim.job, &allocation);
    return;
  }
  if (allocation.footprint.AwaitsNodes()) std::erase(awaiting_, &allocation);
  groups_.erase({terms.group, allocation.key});
  if (terms.IsPreempting()) std::erase_if(preemptors_, [&](const auto& entry) { return entry.second == &allocation; });
}

// Which flavor a device belongs to follows its node, so this is counted again when that changes.
void ClusterCache::CountDevices(Allocation& allocation, int sign) {
  if (sign > 0) allocation.devices.clear();
  for (const auto& [node, amounts] : allocation.footprint.nodes) {
    const NodeInfo& info = nodes_.find(node)->second;
    for (size_t i = 0; sign > 0 && i < info.flavor_infos.size(); ++i) {
      AddTo(allocation.devices, info.flavor_infos[i]->flavor, amounts.Get(info.offers[i].access.resource));
    }
  }
  if (sign > 0) AddTo(allocation.devices, allocation.terms.flavor, allocation.footprint.awaited);
  AddTo(awaited_, allocation.terms.flavor, sign * allocation.footprint.awaited);
  if (sign > 0) {
    allocation.rate = {};
    for (const auto& [flavor, devices] : allocation.devices) {
      const int64_t there = devices - (flavor == allocation.terms.flavor ? allocation.footprint.awaited : 0);
      const UseRate charged = RateOf(flavor, allocation.terms.IsPreempting() ? 0 : there);
      allocation.rate = {allocation.rate.held + RateOf(flavor, devices).held, allocation.rate.charged + charged.charged,
                         allocation.rate.micros_per_hour + charged.micros_per_hour};
    }
  }
  usage().Add(allocation.ns(), allocation.rate, sign);
  for (const auto& [flavor, devices] : allocation.devices) {
    AddTo(pool_devices_, std::pair(flavor.pool, allocation.ns()), sign * devices);
    events_.changed.insert(flavor);
  }
  timeline_.Count(allocation, sign);
}

void ClusterCache::SetAllocation(const std::string& job, Footprint footprint, AllocationTerms terms) {
  const Allocation* known = FindAllocation(job);
  if (known == nullptr ? footprint.empty() : known->footprint == footprint && known->terms == terms) return;
  Allocation& allocation = allocations_[job];
  CountDevices(allocation, -1);
  CountOnNodes(allocation, -1);
  const Allocation before = std::exchange(allocation, {job, std::move(footprint), std::move(terms)});
  if (!allocation.footprint.empty()) {
    CountOnNodes(allocation, 1);
    CountDevices(allocation, 1);
  }
  releases_ += allocation.rate.charged < before.rate.charged ? 1 : 0;
  const bool loosened = Loosens(before.terms, allocation.terms);
  if (loosened || before.devices != allocation.devices) NoteRelease(before);
  for (const auto& [node, held] : before.footprint.nodes) {
    const Entry entry = nodes_.find(node);
    if (loosened || !Covers(allocation.On(node), held)) NoteGain(entry->second);

    DropIfUnused(entry);
  }
  if (before.footprint.AwaitsNodes()) events_.gained.insert(before.terms.flavor);
  const bool left_group = allocation.footprint.empty() || before.terms.group != allocation.terms.group;
  if (left_group && !before.terms.group.empty()) events_.groups.insert(before.terms.group);
  if (allocation.footprint.empty()) allocations_.erase(job);
  ++changes_;
}

void ClusterCache::SetSuspicion(const std::string& node, Suspicion suspicion) {
  if (ValueIn(suspects_, node) == suspicion) return;
  suspects_.erase(node);
  if (!suspicion.empty()) suspects_.emplace(node, std::move(suspicion));
  ++changes_;
}

bool ClusterCache::IsSuspect(std::string_view node, std::string_view ns, Time now) const {
  const Suspicion* suspicion = FindIn(suspects_, node);
  return suspicion != nullptr && std::max(ValueIn(*suspicion, ""), ValueIn(*suspicion, ns)) > now;
}

const Footprint& ClusterCache::FootprintOf(std::string_view job) const {
  static const Footprint kNothing;
  const Allocation* allocation = FindAllocation(job);
  return allocation == nullptr ? kNothing : allocation->footprint;
}

std::vector<const Allocation*> ClusterCache::AllocationsIn(std::string_view ns) const {
  std::vector<const Allocation*> allocations;
  for (auto entry = allocations_.lower_bound(api::KeyOf(ns, ""));
       entry != allocations_.end() && entry->second.ns() == ns; ++entry) {
    allocations.push_back(&entry->second);
  }
  return allocations;
}

std::vector<const Allocation*> ClusterCache::PreemptorsOf(std::string_view victim) const {
  std::vector<const Allocation*> preemptors;
  for (auto [entry, end] = preemptors_.equal_range(victim); entry != end; ++entry) preemptors.push_back(entry->second);
  return preemptors;
}

std::vector<std::string> ClusterCache::MembersOf(std::string_view group) const {
  std::vector<std::string> jobs;
  for (auto entry = groups_.lower_bound({group, ""}); entry != groups_.end() && entry->first == group; ++entry) {
    jobs.emplace_back(entry->second);
  }
  return jobs;
}

bool ClusterCache::IsOvercommitted(std::string_view node) const {
  const NodeInfo* info = Find(node);
  return info != nullptr && std::ranges::any_of(info->committed, [&](const auto& entry) {
           const bool counted = !api::IsExtendedResource(entry.name) || IsAdvertised(entry.name);
           return counted && info->Idle(entry.name) + info->Preemptible(entry.name) < 0;
         });
}

int64_t ClusterCache::DevicesIn(const api::Resources& resources) const {
  int64_t devices = 0;
  for (const auto& [name, amount] : resources) {
    if (name.contains('/') && catalogue_.IsAccelerator(name)) devices += amount;
  }
  return devices;
}

int64_t ClusterCache::DevicesOfNamespace(const std::string& ns, const std::string& pool) const {
  return ValueIn(pool_devices_, std::pair(pool, ns));
}

}  // namespace shunter::placement
