#include "lifecycle/takeover.h"

#include <fmt/core.h>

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
      status.internal = {.state = api::Finished{}};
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

std::optional<std::string> WhyLeftToTrainer(const api::TrainJob& job, Trainer trainer) {
  if (trainer == Trainer::kHasJob) return "it owns a JobSet, so Kubeflow Trainer has taken it";
  const api::TrainJobStatus& status = job.status;
  const bool begun = status.IsFinished() || status.attempt > 0 || !status.internal.steps.generations.empty();
  if (trainer == Trainer::kAbsent || begun || job.spec.managed_by == api::kShunterManager) return std::nullopt;
  return fmt::format(
      "Kubeflow Trainer's webhook configuration exists, so its controller may run the job; for Shunter to run it, "
      "submit it with spec.managedBy: {}, or remove Kubeflow Trainer and that configuration",
      api::kShunterManager);
}

void LeaveToTrainer(Pass& pass, const std::string& why) {
  constexpr api::Cause kCause = api::Cause::kLeftToTrainer;
  api::TrainJobStatus& status = pass.status;
  if (status.IsFinished()) return RemoveWorkers(WorkersToStop(pass.pods), pass.world, pass.out);
  const bool nothing_to_say = pass.children.trainer == Trainer::kHasJob || status.reason == NameOf(kCause);
  if (!status.phase && nothing_to_say) return;
  const std::string message = "Shunter leaves this job alone: " + why;
  EndAttempt(pass, kCause, message);
  ReleasePlan(pass);
  AbandonSteps(pass);
  status.phase.reset();
  status.ready.clear();

  pass.Explain(NameOf(kCause), message, Notify::kWarning);
}

}  // namespace shunter::lifecycle
