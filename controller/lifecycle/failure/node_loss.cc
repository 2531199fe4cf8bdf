// When a node that has stopped working is given up.
#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

using api::Readiness;
using placement::Silence;

// While some node answers, the others may really be gone.
constexpr Duration kLongestPause = std::chrono::minutes(15);
constexpr std::string_view kUnreachableTaint = "node.kubernetes.io/unreachable";

bool HasTaint(const api::Node& node, std::string_view key, std::string_view effect = {}) {
  return std::ranges::any_of(node.taints, [&](const api::Taint& taint) {
    return taint.key == key && (effect.empty() || taint.effect == effect);
  });
}

// For a node that is not Ready.
Time GiveUpTime(const api::Node& node, const World& world) {
  // An administrator's word that the machine is off.
  if (HasTaint(node, "node.kubernetes.io/out-of-service")) return world.now;
  const Seconds wait = world.timings.unreachable_wait;
  const Time due = node.readiness_since.value_or(world.now) + wait;
  // The node controller withholds this taint when it doubts that the nodes are at fault.
  if (node.readiness == Readiness::kNotReady || HasTaint(node, kUnreachableTaint, "NoExecute")) return due;
  const Silence silence = world.cache.silence();
  if (silence == Silence::kAll) return kNever;
  return std::max(due, world.cache.SilenceSince() + (silence == Silence::kMost ? kLongestPause : wait));
}

// An unpinned pod of a job that is starting may have landed on the seat, and will leave it.
bool IsTakenByMistake(const Pass& pass, const placement::NodeInfo& info) {
  return pass.world.cache.IsOvercommitted(info.node->name) &&
         std::ranges::any_of(info.holders, [&](const placement::Allocation* holder) {
           return holder->owner() != pass.job.meta.Key() && !IsRunning(*holder, pass.world);
         });
}

// Until when the node is waited for. Nothing if it is well, or will not be back.
std::optional<Time> ExpectedBy(const Pass& pass, const placement::NodeInfo& info) {
  const api::Node& node = *info.node;
  const bool closed = node.cordoned || info.shutting_down || info.draining || info.gpu_fault;
  if (info.presence != placement::Presence::kPresent || closed || IsAvoided(pass, node.name)) return std::nullopt;
  if (node.readiness != Readiness::kReady) return GiveUpTime(node, pass.world);
  // A node that is back keeps its taints for a moment, and offers no devices until its plugin has registered.
  const bool bare = pass.status.placement->count > 0 && pass.world.cache.DevicesIn(info.allocatable) == 0;
  const bool tainted = HasTaint(node, kUnreachableTaint) || HasTaint(node, "node.kubernetes.io/not-ready");
  if (!bare && !tainted && !IsTakenByMistake(pass, info)) return std::nullopt;
  const Time ended = pass.status.history.empty() ? Time() : pass.status.history.back().end_time;
  const api::InternalStatus& internal = pass.internal;
  const Time started = internal.attempt().value_or(api::Attempt()).started;
  return *std::max({std::optional(std::max(ended, started)), node.readiness_since, internal.backoff.not_before}) +
         pass.world.timings.unreachable_wait;
}

std::string Until(Time time) {
  return time == kNever ? "for as long as no node answers" : "until " + FormatTime(WholeSeconds(time));
}

}  // namespace

std::optional<Time> LossTime(const api::Worker& worker, const World& world) {
  const placement::NodeInfo* info = world.cache.Find(worker.node);
  if (info == nullptr) return std::nullopt;
  if (info->presence == placement::Presence::kDeleted) return world.now;
  const api::Node& node = *info->node;
  if (node.readiness == Readiness::kReady) return std::nullopt;
  if (node.readiness == Readiness::kUnreachable) return GiveUpTime(node, world);
  // Its kubelet is heard, and cannot start or stop containers. Those that run are left to.
  const auto asked = worker.started ? worker.deletion_deadline : worker.bound;
  return asked ? std::optional(std::max(GiveUpTime(node, world), *asked + world.timings.unreachable_wait))
               : std::nullopt;
}

bool IsLost(const api::Worker& worker, const World& world) {
  return LossTime(worker, world).value_or(kNever) <= world.now;
}

bool AwaitNodes(Pass& pass) {
  if (pass.internal.ran_on.empty()) return false;
  for (const api::PlannedNode& node : pass.internal.gang().nodes) {
    const placement::NodeInfo* info = pass.world.cache.FindPlanned(node);
    const auto until = info != nullptr ? ExpectedBy(pass, *info) : std::nullopt;
    if (!until || pass.Reached(*until)) continue;
    pass.Explain(reason::kNodeUnreachable,
                 fmt::format("{} takes no worker now; the job keeps its devices, and waits for that node {}", *node,
                             Until(*until)),
                 Notify::kWarning);
    return true;
  }
  return false;
}

void ReportOutage(Pass& pass) {
  if (pass.world.cache.silence() == Silence::kFew || pass.status.IsFinished()) return;
  for (const WorkerPtr& worker : pass.children.workers) {
    const auto lost = worker->terminal ? std::nullopt : LossTime(*worker, pass.world);
    if (!lost || *lost <= pass.now) continue;
    const api::Node& node = *pass.world.cache.Find(worker->node)->node;
    if (node.readiness != Readiness::kUnreachable || HasTaint(node, kUnreachableTaint, "NoExecute")) continue;
    return pass.Explain(reason::kNodeUnreachable,
                        fmt::format("most of the cluster's nodes are unreachable, which points to an outage of the "
                                    "control plane's network; the workers may well be running, and are left alone {}",
                                    Until(*lost)),
                        Notify::kWarning);
  }
}

}  // namespace shunter::lifecycle
