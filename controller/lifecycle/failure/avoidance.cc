#include <algorithm>
#include <array>
#include <set>

#include "lifecycle/failure/recovery.h"
#include "placement/place.h"

namespace shunter::lifecycle {
namespace {

constexpr size_t kSameNodeLimit = 3;
constexpr size_t kMaxAvoidedNodes = 100;

bool CanDoWithout(const Pass& pass, const std::string& node) {
  if (pass.blueprint() == nullptr) return false;
  auto queued =
      QueuedJobFor(pass.job, pass.internal, *pass.blueprint(), pass.world.related, pass.world.cache.teams(), pass.now);
  if (!queued) return false;
  auto& avoided = queued->demand.avoided_nodes;
  avoided.insert(avoided.begin(), {.name = node, .excluded = true});
  return placement::CouldEverFit({pass.world.cache, pass.now}, queued->demand);
}

}  // namespace

void AvoidNode(Pass& pass, const std::string& node, bool excluded) {
  auto& avoided = pass.internal.avoid.nodes;
  std::erase_if(avoided, [&](const api::AvoidedNode& old) { return old.name == node || old.until <= pass.now; });
  if (avoided.size() == kMaxAvoidedNodes) avoided.erase(avoided.begin());
  avoided.push_back({node, pass.now + pass.world.timings.avoid_node, excluded});
}

void AvoidFailingNodes(Pass& pass, std::span<const WorkerFailure> failures) {
  auto& avoided = pass.internal.avoid.nodes;
  const Time just_added = pass.status.history.back().end_time + pass.world.timings.avoid_node;
  std::set<std::string_view> suspects;
  for (const WorkerFailure& failure : failures) {
    if (failure.free_times && failure.cause != api::Cause::kNodeLost) suspects.insert(failure.record.node);
  }
  for (const WorkerFailure& failure : failures) {
    const std::string& node = failure.record.node;
    const bool rejected = failure.cause == api::Cause::kKubeletRejected && !failure.free_times;
    const bool known = std::ranges::any_of(avoided, [&](const api::AvoidedNode& old) {
      return old.name == node && old.until > pass.now && (old.excluded || (!rejected && old.until >= just_added));
    });
    // A full list is not rotated here, or each pass would change it again.
    const bool full = avoided.size() == kMaxAvoidedNodes && pass.internal.Is<api::Stopping>();
    if (known || full || (!rejected && !suspects.contains(node))) continue;
    // What fails on several nodes at once, or takes too much of one, is more likely the job's doing.
    const bool to_blame = suspects.size() == 1 && failure.record.reason != kExceededRequest;
    AvoidNode(pass, node, /*excluded=*/rejected || (to_blame && CanDoWithout(pass, node)));
  }
}

bool IsAvoided(const Pass& pass, std::string_view node, bool only_excluded) {
  return std::ranges::any_of(pass.internal.avoid.nodes, [&](const api::AvoidedNode& old) {
    return old.name == node && old.until > pass.now && (old.excluded || !only_excluded);
  });
}

void ReportNodeFaults(Pass& pass) {
  // Only the cluster itself gives these, so no user can make them up.
  constexpr auto kVerified = std::to_array<std::string_view>(
      {"NodeLost", "NodeRebooted", "DeletionByPodGC", "GpuFault", "UnexpectedAdmissionError"});
  if (!pass.internal.Is<api::Stopping>() || pass.status.history.empty()) return;
  const api::AttemptRecord& record = pass.status.history.back();
  std::set<std::string_view> told;
  for (const api::Failure& failure : record.failures) {
    const bool verified = std::ranges::count(kVerified, failure.reason) > 0;
    if (failure.node.empty() || (!verified && !IsAvoided(pass, failure.node, /*only_excluded=*/true))) continue;
    // The likeliest cause comes first, and the other ranks there have only followed it.
    if (!told.insert(failure.node).second && !verified) continue;
    pass.out.node_faults.emplace_back(failure.node,
                                      api::Fault{record.end_time, failure.reason, verified ? "" : pass.job.meta.ns});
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
