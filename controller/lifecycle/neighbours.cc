#include "lifecycle/neighbours.h"

#include <set>

#include "lifecycle/pod_needs.h"

namespace shunter::lifecycle {

std::vector<NeighbourRule> NeighbourRulesOf(const api::PodSpec& spec) {
  std::vector<NeighbourRule> rules;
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
                                              std::span<const Neighbour> neighbours, const placement::Books& books) {
  const std::string& label = rule.term.topology_key;
  std::set<std::string> domains;
  for (const Neighbour& neighbour : neighbours) {
    const placement::NodeBook* book = books.Find(neighbour.node);
    if (neighbour.spot || book == nullptr || !book->node->labels.contains(label)) continue;
    if (Selects(rule.term, pod, neighbour.meta)) domains.insert(book->node->labels.at(label));
  }
  // The first pod of a group that is drawn to itself may go anywhere.
  if (domains.empty() && (rule.repels || Selects(rule.term, pod, pod))) return std::nullopt;
  return api::Requirement{label, rule.repels ? "NotIn" : "In", {domains.begin(), domains.end()}};
}

}  // namespace shunter::lifecycle
