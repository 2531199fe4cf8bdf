#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "api/internal_status.h"
#include "api/resources.h"

namespace shunter::placement {

// One accelerator in one pool. A MIG profile on a model is an accelerator of its own. Jobs with no devices share the
// empty flavor.
struct Flavor {
  std::string pool;
  std::string accelerator;

  // "h100", or "h100 in cloud" where the accelerator's name does not tell the pool.
  std::string ToString() const {
    return accelerator == pool || accelerator.starts_with(pool + "-") ? accelerator : accelerator + " in " + pool;
  }
  auto operator<=>(const Flavor&) const = default;
};

// The value under a key of a map, or null.
template <typename Map, typename Key>
auto* FindIn(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// Amounts by node name.
using NodeAmounts = std::map<std::string, api::Resources, std::less<>>;

inline const api::Resources& AmountsOn(const NodeAmounts& amounts, std::string_view node) {
  static const api::Resources kNothing;
  const auto found = amounts.find(node);
  return found == amounts.end() ? kNothing : found->second;
}

// What a job takes of the cluster.
struct Footprint {
  NodeAmounts nodes;
  // On nodes that an autoscaler has yet to add. The devices are apart, since their resource name is not known yet.
  api::Resources to_come;
  int64_t awaited = 0;

  api::Resources& On(const api::PlannedNode& node) { return node ? nodes[*node] : to_come; }
  bool AwaitsNodes() const { return awaited != 0 || !to_come.empty(); }
  bool empty() const { return nodes.empty() && !AwaitsNodes(); }

  void Add(const Footprint& other, int sign) {
    for (const auto& [node, amounts] : other.nodes) nodes[node].Add(amounts, sign);
    to_come.Add(other.to_come, sign);
    awaited += sign * other.awaited;
  }

  // Makes it cover `other` too, node by node.
  void RaiseTo(const Footprint& other) {
    for (const auto& [node, amounts] : other.nodes) {
      if (!amounts.empty()) nodes[node].RaiseTo(amounts);
    }
    to_come.RaiseTo(other.to_come);
    awaited = std::max(awaited, other.awaited);
  }

  bool operator==(const Footprint&) const = default;
};

inline int64_t CountNodesToCome(std::span<const api::PlannedNode> plan) {
  return std::count(plan.begin(), plan.end(), std::nullopt);
}

}  // namespace shunter::placement
