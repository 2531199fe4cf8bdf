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
  const placement::NodeBook* book = books.Find(name);
  const api::Node* known = book != nullptr ? book->node.get() : nullptr;
  if (known != nullptr && !known->boot_id.empty() && !node->boot_id.empty() && known->boot_id != node->boot_id) {
    MarkRebooted(*book);
  }
  const uint64_t changes = books.changes();
  const placement::Silence silence = books.silence();
  books.SetNode(Dated(std::move(node), known, now));
  if (books.changes() != changes) WakeJobsOn(name);
  if (books.silence() != silence) WakeHolders();
}

void ClusterState::RemoveNode(const std::string& name) {
  const placement::Silence silence = books.silence();
  books.RemoveNode(name);
  WakeJobsOn(name);
  if (books.silence() != silence) WakeHolders();
}

// Whatever exit the kubelet reports for them now, even 0, the shutdown caused it.
void ClusterState::MarkRebooted(const placement::NodeBook& book) {
  for (const placement::Holding* holder : book.holders) {
    const auto slot = slots.find(holder->job);
    if (slot == slots.end()) continue;
    for (auto& [uid, worker] : slot->second.workers) {
      if (worker->node != book.node->name || !worker->started || (worker->exit && worker->exit->code == 0)) continue;
      auto marked = std::make_shared<api::Worker>(*worker);
      marked->rebooted = true;
      worker = std::move(marked);
    }
  }
}

void ClusterState::WakeJobsOn(std::string_view node) const {
  const placement::NodeBook* book = books.Find(node);
  for (size_t i = 0; book != nullptr && i < book->holders.size(); ++i) wake_(book->holders[i]->job);
}

}  // namespace shunter::engine
