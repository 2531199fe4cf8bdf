#include "lifecycle/start_timeout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/avoidance.h"

namespace shunter::lifecycle {
namespace {

constexpr Duration kBlockedTimeout = Seconds(300);
constexpr Duration kFirstBackoff = Seconds(10);
constexpr Duration kMaxBackoff = std::chrono::hours(1);
constexpr int kMaxDoublings = 10;

// Only another pod could do better.
bool CannotClear(const api::Notice& error) {
  return error.reason == "InvalidImageName" || error.reason == "ErrImageNeverPull" ||
         error.message.contains("has runAsNonRoot") || error.message.contains("breaks non-root policy") ||
         error.message.contains("no command specified");
}

std::string Describe(const api::Worker& worker, Duration timeout) {
  const std::string subject = fmt::format("{} on {}", NameOfRank(worker.rank, worker.role), worker.node);
  if (!worker.blocked) {
    return fmt::format("{} {} within {} (spec.placement.startTimeoutSeconds)", subject,
                       worker.started ? "was not ready" : "did not start", FormatDuration(timeout));
  }
  const auto& [why, message] = *worker.blocked;
  return fmt::format("{} cannot start: {}: {}{}", subject, OneLine(why), OneLine(message),
                     why.contains("Image") ? "; correct spec.trainer.image or the pull secrets" : "");
}

bool IsOverdue(Pass& pass, const api::Worker& worker, Duration timeout) {
  if (worker.blocked && CannotClear(*worker.blocked)) return true;
  // A node that does not work is given up instead.
  if (worker.initializing || LossTime(worker, pass.world)) return false;
  Time since = worker.bound + worker.init_time;
  // A pod that restarts in place was bound long ago.
  if (worker.started) since = std::max(since, *pass.internal.attempt_started);
  // A kubelet that is back must have time to report what has started meanwhile.
  const placement::NodeBook* book = pass.world.books.Find(worker.node);
  if (book != nullptr && book->node->readiness_since > worker.created)
    since = std::max(since, *book->node->readiness_since);
  // The time of a binding is rounded down to the second.
  timeout += Seconds(1);
  return pass.Reached(since + (worker.blocked ? std::min(timeout, kBlockedTimeout) : timeout));
}

}  // namespace

bool WithdrawUnstarted(Pass& pass, const Gates& gates, bool gated) {
  api::InternalStatus& internal = pass.internal;
  const Seconds first =
      pass.blueprint() != nullptr ? pass.blueprint()->workload.start_timeout : render::Workload{}.start_timeout;
  const Duration timeout = Doubled(first, internal.start_timeouts, kMaxDoublings);
  for (const WorkerPtr& worker : pass.roster.current) {
    if (!worker || worker->node.empty() || worker->exit || worker->deletion_deadline) continue;
    const bool awaited = worker->started ? gated && !worker->ready : !worker->HasLiveAgent();
    // Withdrawing the gang for a follow-up would throw away what has been trained.
    if (!awaited || gates.IsFollowUp(worker->rank) || !IsOverdue(pass, *worker, timeout)) continue;
    internal.not_before =
        pass.now + std::min(kMaxBackoff, Doubled(kFirstBackoff, internal.start_timeouts++, kMaxDoublings));
    AvoidNode(pass, worker->node, /*excluded=*/false);
    Withdraw(pass, api::Cause::kStartTimeout, Describe(*worker, timeout));
    return true;
  }
  return false;
}

}  // namespace shunter::lifecycle
