#include "engine/claim_index.h"

#include <algorithm>

#include "placement/cache/node_info.h"

namespace shunter::engine {

ClaimIndex::Nodes ClaimIndex::Apply(const Update<api::ResourceSlice>& slice) {
  const api::ResourceSlice& either = slice.either();
  auto& [present, vanished] = slices_[either.node];
  const auto has_name = [&](const devices::SlicePtr& other) { return other->name == either.name; };
  std::erase_if(present, has_name);
  std::erase_if(vanished, has_name);
  if (!slice.after) {
    vanished.push_back(slice.before);
    return {either.node};
  }
  present.insert(std::ranges::upper_bound(present, either.name, {}, &api::ResourceSlice::name), slice.after);
  node_of_[either.pool] = either.node;
  const auto is_peer = [&](const devices::SlicePtr& other) {
    return other->pool == either.pool && other->generation == either.generation;
  };
  if (std::ranges::count_if(present, is_peer) >= either.slice_count)
    std::erase_if(vanished, [&](const devices::SlicePtr& other) { return other->pool == either.pool; });
  return {either.node};
}

ClaimIndex::Nodes ClaimIndex::NodesOf(const api::ResourceClaim& claim) const {
  Nodes nodes;
  for (const auto& [pool, device] : claim.devices) {
    if (const std::string* node = placement::FindIn(node_of_, pool)) nodes.insert(*node);
  }
  return nodes;
}

ClaimIndex::Nodes ClaimIndex::Apply(const Update<api::ResourceClaim>& claim) {
  const std::string& key = claim.either().key;
  if (claim.before && claim.after && *claim.before == *claim.after) {
    claims_.at(key).claim = claim.after;
    return {};
  }
  Nodes nodes;
  if (claim.before) {
    nodes = NodesOf(*claim.before);
    for (const auto& [pool, device] : claim.before->devices) by_pool_.erase({pool, key});
    by_pod_.erase({claim.before->pod_uid, key});
    claims_.erase(key);
  }
  if (claim.after) {
    nodes.merge(NodesOf(*claim.after));
    for (const auto& [pool, device] : claim.after->devices) by_pool_.emplace(pool, key);
    by_pod_.emplace(claim.after->pod_uid, key);
    claims_[key] = {claim.after, placement::ValueIn(jobs_, claim.after->pod_uid)};
  }
  return nodes;
}

ClaimIndex::Nodes ClaimIndex::AddWorker(const api::Worker& worker) {
  Nodes nodes;
  if (!jobs_.emplace(worker.uid, worker.JobKey()).second) return nodes;
  for (auto entry = by_pod_.lower_bound({worker.uid, ""}); entry != by_pod_.end() && entry->first == worker.uid;
       ++entry) {
    HeldClaim& held = claims_.at(entry->second);
    held.job = worker.JobKey();
    nodes.merge(NodesOf(*held.claim));
  }
  return nodes;
}

std::shared_ptr<const devices::Inventory> ClaimIndex::InventoryOf(const std::string& node, bool exists) {
  const auto found = slices_.find(node);
  if (found == slices_.end()) return nullptr;
  const auto& [present, vanished] = found->second;
  std::set<std::string> pools;
  for (const auto* slices : {&present, &vanished}) {
    for (const devices::SlicePtr& slice : *slices) pools.insert(slice->pool);
  }
  if (present.empty() && !exists) {
    for (const std::string& pool : pools) node_of_.erase(pool);
    slices_.erase(found);
    return nullptr;
  }
  devices::ClaimedDevices claimed;
  for (const std::string& pool : pools) {
    for (auto entry = by_pool_.lower_bound({pool, ""}); entry != by_pool_.end() && entry->first == pool; ++entry) {
      const auto& [claim, job] = claims_.at(entry->second);
      const std::string ns(api::NamespaceOf(claim->key));
      // Anyone can write an owner reference to another namespace's pod.
      for (const auto& device : claim->devices) claimed[device] = {ns, api::NamespaceOf(job) == ns ? job : ""};
    }
  }
  return std::make_shared<const devices::Inventory>(devices::Inventory::Of(present, vanished, claimed));
}

}  // namespace shunter::engine
