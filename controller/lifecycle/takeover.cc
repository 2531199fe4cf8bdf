#include "lifecycle/takeover.h"

namespace shunter::lifecycle {

using api::Phase;

std::optional<api::TrainJobStatus> InheritedOutcome(const api::TrainJob& job) {
  if (job.status.IsFinished()) return std::nullopt;
  for (const api::Condition& condition : job.status.conditions) {
    for (const Phase end : {Phase::kComplete, Phase::kFailed}) {
      if (condition.type != NameOf(end) || condition.status != "True") continue;
      api::TrainJobStatus status = job.status;
      status.phase = end;
      status.reason = condition.reason;
      status.message = condition.message;
      status.completion_time = condition.last_transition;
      status.observed_generation = job.meta.generation.value_or(0);
      status.internal = {};
      return status;
    }
  }
  return std::nullopt;
}

void TakeOver(api::TrainJobStatus& status, Time now) {
  if (status.phase == Phase::kSuspended || status.conditions.empty()) return;
  for (const api::Condition& condition : status.conditions) {
    if (condition.type != NameOf(Phase::kSuspended)) continue;
    status.internal.resumed = condition.status == "True" ? now : condition.last_transition;
  }
  // While there is any condition, Kubeflow's SDK never reports the job as running.
  status.conditions.clear();
}

}  // namespace shunter::lifecycle
