#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/pod.h"
#include "lifecycle/spec/demand.h"
#include "placement/cache/cluster_cache.h"

// What other pods mean for where a worker may go: by its required affinity and anti-affinity, and by the claims that
// they share. The operator keeps no pod's labels or volumes, so it looks for those pods only before an eviction.
namespace shunter::lifecycle {

struct NeighbourRule {
  api::PodAffinityTerm term;
  bool repels = false;
  std::string claim;       // Then it is about the pods that mount this.
  bool exclusive = false;  // Any such pod rules out every node.
};

// Those of the job's workers, without the terms that choose namespaces by label.
std::vector<NeighbourRule> NeighbourRulesOf(const Blueprint& blueprint, const RelatedObjects& related);

// A live pod that has a node.
struct Neighbour {
  api::ObjectMeta meta;
  std::string node;
  bool spot = false;
  std::vector<api::Volume> volumes;
};

// What the rule asks of the labels of `pod`'s node, if anything. Spot workers may be evicted, so they repel
// nothing.
std::optional<api::Requirement> RequirementOf(const NeighbourRule& rule, const api::ObjectMeta& pod,
                                              std::span<const Neighbour> neighbours,
                                              const placement::ClusterCache& cache);

}  // namespace shunter::lifecycle
