#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/start/gates.h"

namespace shunter::lifecycle {
namespace {

constexpr Duration kBlockedTimeout = Seconds(300);
constexpr Duration kFirstBackoff = Seconds(10);
constexpr Duration kMaxStartBackoff = std::chrono::hours(1);
constexpr int kMaxStartDoublings = 10;

// Only another pod could do better.
bool CannotClear(const api::Notice& error) {
  return error.reason == "InvalidImageName" || error.reason == "ErrImageNeverPull" ||
         error.message.contains("has runAsNonRoot") || error.message.contains("breaks non-root policy") ||
         error.message.contains("no command specified");
}

std::string Describe(const Pass& pass, const api::Worker& worker, Duration timeout) {
  const std::string rank = NameOfRank(worker.id(), worker.role);
  const std::string within =
      fmt::format("within {} (spec.placement.startTimeoutSeconds{})", FormatDuration(timeout),
                  pass.internal.backoff.start_timeouts > 1 ? ", doubled after each timeout" : "");
  if (worker.gated) return fmt::format("the scheduling gate of {} was not lifted {}", rank, within);
  if (!worker.blocked)
    return fmt::format("{} on {} {} {}", rank, worker.node, worker.started ? "was not ready" : "did not start", within);
  const auto& [why, message] = *worker.blocked;
  return fmt::format("{} on {} cannot start: {}: {}{}", rank, worker.node, OneLine(why), OneLine(message),
                     why.contains("Image") ? "; " + AdviseOnImage(pass, worker) : "");
}

bool IsOverdue(Pass& pass, const api::Worker& worker, Duration timeout) {
  if (worker.gated) return pass.Reached(worker.created + Seconds(1) + timeout);
  if (worker.blocked && CannotClear(*worker.blocked)) return true;
  // A node that does not work is given up instead.
  if (worker.initializing || LossTime(worker, pass.world)) return false;
  Time since = worker.bound + worker.init_time;
  // A pod that restarts in place was bound long ago.
  if (worker.started) since = std::max(since, pass.attempt().started);
  // A kubelet that is back must have time to report what has started meanwhile.
  const placement::NodeInfo* info = pass.world.cache.Find(worker.node);
  if (info != nullptr && info->node->readiness_since > worker.created)
    since = std::max(since, *info->node->readiness_since);
  // The time of a binding is rounded down to the second.
  timeout += Seconds(1);
  return pass.Reached(since + (worker.blocked ? std::min(timeout, kBlockedTimeout) : timeout));
}

}  // namespace

std::string AdviseOnImage(const Pass& pass, const api::Worker& worker) {
  const auto layout = LayoutOf(pass);
  if (!layout) return "check the image and the pull secrets";
  const render::Workload& workload = pass.blueprint()->workload;
  if (worker.wrapped && worker.blocked->message.contains(workload.agent_image))
    return "that is the agent's image, so check the operator's agentImage and the pull secrets";
  const render::Role& role = layout->At(worker.rank).role;
  if (&role != &workload.roles[workload.trainer])
    return fmt::format("check the image of the runtime's job {}, and the pull secrets", role.name);
  return "check the pull secrets, or correct spec.trainer.image while the job is queued or suspended";
}

bool WithdrawUnstarted(Pass& pass, const Gates& gates, bool gated) {
  api::InternalStatus& internal = pass.internal;
  const Seconds first =
      pass.blueprint() != nullptr ? pass.blueprint()->workload.start_timeout : render::Workload{}.start_timeout;
  const Duration timeout = Doubled(first, internal.backoff.start_timeouts, kMaxStartDoublings);
  for (const WorkerPtr& worker : pass.pods.current) {
    if (!worker || (worker->node.empty() && !worker->gated) || worker->exit || worker->deletion_deadline) continue;
    const bool awaited = worker->started ? gated && !worker->ready : !worker->HasLiveAgent();
    // Withdrawing the gang for a follow-up would throw away what has been trained.
    if (!awaited || gates.IsFollowUp(worker->rank) || !IsOverdue(pass, *worker, timeout)) continue;
    internal.backoff.not_before =
        pass.now +
        std::min(kMaxStartBackoff, Doubled(kFirstBackoff, internal.backoff.start_timeouts++, kMaxStartDoublings));
    if (!worker->gated) AvoidNode(pass, worker->node, /*excluded=*/false);
    Withdraw(pass, api::Cause::kStartTimeout, Describe(pass, *worker, timeout));
    return true;
  }
  return false;
}

}  // namespace shunter::lifecycle
