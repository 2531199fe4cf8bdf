// What a change of a node means for the jobs on it.
#include "engine/cluster_state.h"

namespace shunter::engine {
namespace {

// A Ready condition need not have a time. It then dates from when it was first seen to change.
placement::NodePtr Dated(placement::NodePtr node, const api::Node* known, Time now) {
  if (node->readiness_since) return node;
  const bool unchanged = node->readiness == (known != nullptr ? known->readiness : api::Readiness::kReady);
  if (unchanged && (known == nullptr || !known->readiness_since)) return node;
  auto dated = std::make_shared<api::Node>(*node);
  dated->readiness_since = unchanged ? known->readiness_since : now;
  return dated;
}

}  // namespace

void ClusterState::SetNode(placement::NodePtr node, Time now) {
  const std::string name = node->name;
  const placement::NodeInfo* node_info = cache.Find(name);
  const api::Node* known = node_info != nullptr ? node_info->node.get() : nullptr;
  if (known != nullptr && !known->boot_id.empty() && !node->boot_id.empty() && known->boot_id != node->boot_id) {
    MarkRebooted(*node_info);
  }
  const uint64_t changes = cache.changes();
  const placement::Silence silence = cache.silence();
  cache.SetNode(Dated(std::move(node), known, now));
  if (cache.changes() != changes) WakeJobsOn(name);
  if (cache.silence() != silence) WakeHolders();
}

void ClusterState::RemoveNode(const std::string& name) {
  const placement::Silence silence = cache.silence();
  cache.RemoveNode(name);
  TakeInventory({name});
  WakeJobsOn(name);
  if (cache.silence() != silence) WakeHolders();
}

// Whatever exit the kubelet reports for them now, even 0, the shutdown caused it.
void ClusterState::MarkRebooted(const placement::NodeInfo& node_info) {
  for (const placement::Allocation* holder : node_info.holders) {
    const auto slot = slots.find(holder->owner());
    if (slot == slots.end()) continue;
    for (auto& [uid, worker] : slot->second.workers) {
      if (worker->node != node_info.node->name || !worker->started || (worker->exit && worker->exit->code == 0))
        continue;
      auto marked = std::make_shared<api::Worker>(*worker);
      marked->rebooted = true;
      worker = std::move(marked);
    }
  }
}

void ClusterState::WakeSpotJobsUnder(std::span<const placement::Hold> holds) const {
  for (const placement::Hold& hold : holds) {
    for (auto node = hold.nodes.begin(); hold.start && node != hold.nodes.end(); ++node) {
      const placement::NodeInfo* node_info = cache.Find(node->first);
      for (size_t i = 0; node_info != nullptr && i < node_info->holders.size(); ++i) {
        if (node_info->holders[i]->terms.IsSpot()) wake_(node_info->holders[i]->key);
      }
    }
  }
}

void ClusterState::WakeJobsOn(std::string_view node) const {
  const placement::NodeInfo* node_info = cache.Find(node);
  for (size_t i = 0; node_info != nullptr && i < node_info->holders.size(); ++i) wake_(node_info->holders[i]->key);
}

}  // namespace shunter::engine
