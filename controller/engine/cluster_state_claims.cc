// What ResourceSlices and ResourceClaims mean for the cache.
#include "engine/cluster_state.h"

namespace shunter::engine {

void ClusterState::TakeInventory(const ClaimIndex::Nodes& nodes) {
  static const devices::Inventory kNone;
  for (const std::string& node : nodes) {
    const placement::NodeInfo* info = cache.Find(node);
    const auto before = info != nullptr ? info->inventory : nullptr;
    const auto after = claims_.InventoryOf(node, info != nullptr && info->presence == placement::Presence::kPresent);
    if (!before && !after) continue;
    const devices::Inventory& was = before ? *before : kNone;
    const devices::Inventory& is = after ? *after : kNone;
    cache.SetInventory(node, after);
    // What is new goes in first, so that nothing is free in between.
    for (const auto& [from, other, sign] : {std::tuple(&is, &was, 1), std::tuple(&was, &is, -1)}) {
      for (const auto& [holder, amounts] : from->use) {
        if (placement::ValueIn(other->use, holder) != amounts) CountClaims(node, holder, amounts, sign);
      }
    }
    if (was.kinds != is.kinds || cache.IsOvercommitted(node)) WakeJobsOn(node);
  }
}

void ClusterState::CountClaims(const std::string& node, const devices::ClaimHolder& holder,
                               const api::Resources& amounts, int sign) {
  if (holder.job.empty())
    return sign > 0 ? cache.AddForeignPod(node, amounts, 0, holder.ns)
                    : cache.RemoveForeignPod(node, amounts, 0, holder.ns);
  placement::NodeAmounts& claimed = slots[holder.job].claimed.nodes;
  claimed[node].Add(amounts, sign);
  if (claimed[node].empty()) claimed.erase(node);
  wake_(holder.job);
}

void ClusterState::ResolveClaimsAgain(std::string_view ns) {
  ForEachJob(ns, [&](const std::string& job, JobInfo& info) {
    const auto& blueprint = info.resolution.blueprint;
    if (!blueprint || !*blueprint || (*blueprint)->workload.Nodes().pod.spec.resource_claims.empty()) return;
    info.resolved_from.clear();
    wake_(job);
  });
}

}  // namespace shunter::engine
