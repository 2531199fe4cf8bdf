#include "lifecycle/spec/pod_needs.h"

#include <algorithm>

namespace shunter::lifecycle {
namespace {

// Limits add up as requests do.
api::Resources LimitsOf(api::PodSpec spec) {
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (api::Container& container : *containers) container.resources.requests.clear();
  }
  spec.resources.requests.clear();
  api::Resources limits = api::RequestsOf(spec);
  limits.Add(api::kPods, -1);
  return limits;
}

}  // namespace

bool Selects(const api::PodAffinityTerm& term, const api::ObjectMeta& pod, const api::ObjectMeta& peer) {
  const auto is_shared = [&](const std::string& key) {
    return api::ValueOf(pod.labels, key) == api::ValueOf(peer.labels, key);
  };
  const auto excludes = [&](const std::string& key) { return pod.labels.contains(key) && is_shared(key); };
  // Of a namespace's labels, only this one is known.
  const bool in_namespace = term.namespace_selector
                                ? api::Selects(*term.namespace_selector, {{"kubernetes.io/metadata.name", peer.ns}})
                                : term.namespaces.empty();
  return (in_namespace || std::ranges::count(term.namespaces, peer.ns) > 0) && term.pods &&
         api::Selects(*term.pods, peer.labels) && std::ranges::all_of(term.match_label_keys, is_shared) &&
         std::ranges::none_of(term.mismatch_label_keys, excludes);
}

PodNeeds NeedsOf(const api::PodSpec& spec) {
  PodNeeds needs{
      .requests = api::RequestsOf(spec),
      .limits = LimitsOf(spec),
      .tolerations = spec.tolerations,
      .node_selector = spec.node_selector,
      .affinity = spec.affinity && spec.affinity->node ? spec.affinity->node->required : std::nullopt,
      .preempts_below = spec.preemption_policy == "Never" ? INT32_MIN : std::min(spec.priority.value_or(0), 0),
      .own_scheduler = !spec.scheduler_name.empty() && spec.scheduler_name != "default-scheduler"};
  // The API server gives every pod two of these, for nodes that have just failed.
  std::erase_if(needs.tolerations, [](const api::Toleration& toleration) {
    return toleration.seconds && toleration.key.starts_with("node.kubernetes.io/");
  });
  const bool pod_affinity =
      spec.affinity && (!spec.affinity->pod.json.empty() || !spec.affinity->anti_pod.json.empty());
  needs.unseen_constraints =
      pod_affinity || needs.own_scheduler || !spec.topology_spread.json.empty() ||
      std::ranges::any_of(spec.volumes, [](const api::Volume& volume) { return !volume.ephemeral.json.empty(); });
  needs.has_claims = !spec.resource_claims.empty();
  const bool best_effort = needs.requests.Get(api::kCpu) == 0 && needs.requests.Get(api::kMemory) == 0;
  needs.quota_scopes = {{spec.active_deadline_seconds ? "Terminating" : "NotTerminating", ""},
                        {best_effort ? "BestEffort" : "NotBestEffort", ""}};
  if (!spec.priority_class_name.empty()) needs.quota_scopes.emplace("PriorityClass", spec.priority_class_name);
  return needs;
}

}  // namespace shunter::lifecycle
