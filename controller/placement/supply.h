#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "api/resources.h"

namespace shunter::placement {

// One accelerator in one pool. A MIG profile on a model is an accelerator of its own. Jobs with no devices share the
// empty supply.
struct Supply {
  std::string pool;
  std::string accelerator;

  // "h100", or "h100 in cloud" where the accelerator's name does not tell the pool.
  std::string ToString() const {
    return accelerator == pool || accelerator.starts_with(pool + "-") ? accelerator : accelerator + " in " + pool;
  }
  auto operator<=>(const Supply&) const = default;
};

// Amounts by node name.
using NodeAmounts = std::map<std::string, api::Resources, std::less<>>;

inline const api::Resources& AmountsOn(const NodeAmounts& amounts, std::string_view node) {
  static const api::Resources kNothing;
  const auto found = amounts.find(node);
  return found == amounts.end() ? kNothing : found->second;
}

// In a plan, this stands for any node that an autoscaler has yet to add. It is stored, and no real node has the name.
inline constexpr std::string_view kNodeToCome = "+";
inline int64_t CountNodesToCome(std::span<const std::string> plan) { return std::ranges::count(plan, kNodeToCome); }
// The resource under which the books count devices on such nodes.
inline constexpr std::string_view kAwaitedDevices = "shunter.dev/awaited";

}  // namespace shunter::placement
