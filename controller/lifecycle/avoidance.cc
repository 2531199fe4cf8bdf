#include "lifecycle/avoidance.h"

#include <algorithm>

namespace shunter::lifecycle {
namespace {

constexpr size_t kSameNodeLimit = 3;
constexpr size_t kMaxAvoidedNodes = 100;

}  // namespace

void AvoidNode(Pass& pass, const std::string& node, bool excluded) {
  auto& avoided = pass.internal.avoided_nodes;
  std::erase_if(avoided, [&](const api::AvoidedNode& old) { return old.name == node || old.until <= pass.now; });
  if (avoided.size() == kMaxAvoidedNodes) avoided.erase(avoided.begin());
  avoided.push_back({node, pass.now + pass.world.timings.avoid_node, excluded});
}

void AvoidRejectingNodes(Pass& pass, const std::vector<Trouble>& troubles) {
  auto& avoided = pass.internal.avoided_nodes;
  for (const Trouble& trouble : troubles) {
    const std::string& node = trouble.failure.node;
    const bool known = std::ranges::any_of(
        avoided, [&](const api::AvoidedNode& old) { return old.name == node && old.excluded && old.until > pass.now; });
    // A full list is not rotated here, or each pass would change it again.
    const bool full = avoided.size() == kMaxAvoidedNodes && pass.internal.stage == api::Stage::kStopping;
    if (trouble.cause == api::Cause::kKubeletRejected && !known && !full) AvoidNode(pass, node, /*excluded=*/true);
  }
}

std::optional<std::string> RepeatOffender(const api::TrainJobStatus& status) {
  const auto& history = status.history;
  if (history.size() < kSameNodeLimit || history.back().failures.empty()) return std::nullopt;
  const std::string& node = history.back().failures.front().node;
  const bool every_time =
      std::all_of(history.end() - kSameNodeLimit, history.end(), [&](const api::AttemptRecord& record) {
        return record.counted && !record.failures.empty() && record.failures.front().node == node;
      });
  return every_time ? std::optional(node) : std::nullopt;
}

}  // namespace shunter::lifecycle
