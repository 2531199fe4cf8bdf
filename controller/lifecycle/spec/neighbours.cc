#include "lifecycle/spec/neighbours.h"

#include <algorithm>
#include <set>

#include "lifecycle/spec/pod_needs.h"

namespace shunter::lifecycle {

std::vector<NeighbourRule> NeighbourRulesOf(const Blueprint& blueprint, const RelatedObjects& related) {
  std::vector<NeighbourRule> rules;
  for (const std::string& name : blueprint.shared_claims) {
    const api::VolumeClaim* claim = related.FindClaim(blueprint.workload.job.ns, name);
    if (claim == nullptr) continue;
    const api::PersistentVolume* volume = placement::FindIn(related.volumes, claim->volume);
    if (!claim->single_pod && (volume == nullptr || !volume->single_node)) continue;
    rules.push_back(
        {.term = {api::LabelSelector(), std::string(api::kHostLabel)}, .claim = name, .exclusive = claim->single_pod});
  }
  const api::PodSpec& spec = blueprint.workload.Nodes().pod.spec;
  if (!spec.affinity) return rules;
  for (const bool repels : {false, true}) {
    for (api::PodAffinityTerm& term : api::RequiredTerms(repels ? spec.affinity->anti_pod : spec.affinity->pod)) {
      if (term.pods && term.namespace_selector.value_or(api::LabelSelector()) == api::LabelSelector())
        rules.push_back({std::move(term), repels});
    }
  }
  return rules;
}

std::optional<api::Requirement> RequirementOf(const NeighbourRule& rule, const api::ObjectMeta& pod,
                                              std::span<const Neighbour> neighbours,
                                              const placement::ClusterCache& cache) {
  const std::string& label = rule.term.topology_key;
  std::set<std::string> domains;
  for (const Neighbour& neighbour : neighbours) {
    const placement::NodeInfo* info = cache.Find(neighbour.node);
    if ((neighbour.spot && rule.repels) || info == nullptr || !info->node->labels.contains(label)) continue;
    const auto is_claim = [&](const api::Volume& volume) {
      return volume.claim && volume.claim->claim_name == rule.claim;
    };
    if (!rule.claim.empty() && std::ranges::none_of(neighbour.volumes, is_claim)) continue;
    if (Selects(rule.term, pod, neighbour.meta)) domains.insert(info->node->labels.at(label));
  }
  // The first pod of a group that is drawn to itself may go anywhere.
  if (domains.empty() && (rule.repels || Selects(rule.term, pod, pod))) return std::nullopt;
  if (rule.exclusive) domains.clear();
  return api::Requirement{label, rule.repels ? "NotIn" : "In", {domains.begin(), domains.end()}};
}

}  // namespace shunter::lifecycle
