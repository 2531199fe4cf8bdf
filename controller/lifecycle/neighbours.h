#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/pod.h"
#include "placement/books.h"

// A worker's required affinity and anti-affinity to other pods. The operator keeps no pod's labels, so it looks for
// those pods only before an eviction.
namespace shunter::lifecycle {

struct NeighbourRule {
  api::PodAffinityTerm term;
  bool repels = false;
};

// Without those that choose namespaces by label.
std::vector<NeighbourRule> NeighbourRulesOf(const api::PodSpec& spec);

// A live pod that has a node.
struct Neighbour {
  api::ObjectMeta meta;
  std::string node;
  bool spot = false;
};

// What the rule asks of the labels of `pod`'s node, if anything. Spot workers may be evicted, so they count for
// nothing.
std::optional<api::Requirement> RequirementOf(const NeighbourRule& rule, const api::ObjectMeta& pod,
                                              std::span<const Neighbour> neighbours, const placement::Books& books);

}  // namespace shunter::lifecycle
