#include "placement/cache/outage.h"

#include <algorithm>
#include <vector>

namespace shunter::placement {

Silence SilenceOf(int64_t silent, int64_t nodes) {
  if (2 * silent <= nodes) return Silence::kFew;
  return silent == nodes ? Silence::kAll : Silence::kMost;
}

Outage OutageAmong(std::span<const api::Node* const> nodes) {
  std::vector<Time> silent;
  std::vector<Time> answering;
  for (const api::Node* node : nodes) {
    (node->readiness == api::Readiness::kUnreachable ? silent : answering)
        .push_back(node->readiness_since.value_or(Time()));
  }
  std::ranges::sort(silent);
  std::ranges::sort(answering);
  const Silence silence = SilenceOf(std::ssize(silent), std::ssize(nodes));
  if (answering.empty()) return {silence};
  if (silence == Silence::kFew) return {silence, answering[(nodes.size() - 1) / 2]};
  return {silence, std::max(silent[nodes.size() / 2], answering.front())};
}

}  // namespace shunter::placement
