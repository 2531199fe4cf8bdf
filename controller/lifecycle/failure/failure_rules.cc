#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/pattern.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "render/roles.h"

namespace shunter::lifecycle {
namespace {

using PodAction = api::PodFailureRule::Action;
using JobAction = api::FailureRule::Action;

// How the Job controller would have reported the failure of the pod's Job. Users' patterns match its words.
struct JobFailure {
  std::string_view reason = "BackoffLimitExceeded";
  std::string message = "Job has reached the specified backoff limit";
  std::string field;  // What failed the Job at once. Empty when it would have been retried first.
};

std::optional<size_t> JobNamed(const Resolution& resolution, std::string_view name) {
  if (!resolution.runtime) return std::nullopt;
  const api::RuntimeSpec& runtime = resolution.runtime->spec;
  return name.empty() ? render::FindTrainer(runtime) : render::FindJob(runtime.job_set.spec, name);
}

template <typename T>
bool IsEmptyOrHas(const std::vector<T>& list, std::string_view value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

// The exit code of a pod that was told to stop says nothing, so only a condition can match that.
bool Matches(const api::PodFailureRule& rule, const WorkerFailure& failure) {
  if (!rule.exit_codes) {
    return failure.disrupted && std::ranges::any_of(rule.conditions, [](const api::ConditionMatch& match) {
             return match.type == "DisruptionTarget" && match.status == "True";
           });
  }
  const auto& [container, op, values] = *rule.exit_codes;
  const int code = failure.record.exit_code.value_or(0);
  if (failure.disrupted || code == 0 || (!container.empty() && container != failure.container)) return false;
  return failure.ExitedWith(values) == (op == api::ExitCodeMatch::Operator::kIn);
}

bool Matches(const api::FailureRule& rule, std::string_view job, const JobFailure& failure) {
  const auto found = [&](const std::string& pattern) { return Search(pattern, failure.message).value_or(false); };
  return IsEmptyOrHas(rule.jobs, job) && IsEmptyOrHas(rule.reasons, failure.reason) &&
         (rule.message_patterns.empty() || std::ranges::any_of(rule.message_patterns, found));
}

JobFailure FailureBy(PodAction action, size_t rule, const WorkerFailure& failure) {
  if (action == PodAction::kCount) return {};
  std::string field = fmt::format("podFailurePolicy.rules[{}]", rule);
  if (action == PodAction::kFailIndex) return {"FailedIndexes", "Job has failed indexes", std::move(field)};
  const std::string event = failure.disrupted ? fmt::format("Pod {} has condition DisruptionTarget", failure.pod)
                                              : fmt::format("Container {} for pod {} failed with exit code {}",
                                                            failure.container, failure.pod, *failure.record.exit_code);
  return {"PodFailurePolicy", fmt::format("{} matching FailJob rule at index {}", event, rule), std::move(field)};
}

Ruling Failing(std::string_view reason, std::string field) {
  return {Ruling::Kind::kFail, {std::string(reason), std::move(field)}};
}

Ruling RuleOnJob(const Resolution& resolution, size_t index, const JobFailure& failure, int restarts) {
  const api::JobSetSpec& job_set = resolution.runtime->spec.job_set.spec;
  const api::ReplicatedJob& job = job_set.replicated_jobs[index];
  const bool retried = failure.field.empty();
  const std::string field = fmt::format("{}.template.spec.{}", render::JobPath(index), failure.field);
  if (!job_set.failure_policy) return retried ? Ruling{Ruling::Kind::kCount} : Failing(reason::kFailedJobs, field);

  const auto& rules = job_set.failure_policy->rules;
  const auto rule = std::ranges::find_if(rules, [&](const auto& each) { return Matches(each, job.name, failure); });
  const JobAction action = rule == rules.end() ? JobAction::kRestart : rule->action;
  if (action == JobAction::kRestartFree || action == JobAction::kRestartJobFree) return {Ruling::Kind::kFree};
  if (action == JobAction::kFail && (!retried || restarts >= job.job.spec.backoff_limit.value_or(0))) {
    return Failing(reason::kFailurePolicy,
                   fmt::format("spec.template.spec.failurePolicy.rules[{}]", rule - rules.begin()));
  }
  // JobSet restarts a failed Job maxRestarts times, and by default that is never.
  if (!retried && resolution.recovery.limit_by_job) return Failing(reason::kReachedMaxRestarts, field);
  return {Ruling::Kind::kCount};
}

Ruling RuleOn(const WorkerFailure& failure, const Resolution& resolution, int restarts) {
  const auto index = JobNamed(resolution, failure.record.job);
  const bool crashed = failure.cause == api::Cause::kWorkerFailed;
  if (!index || (!crashed && !failure.disrupted)) return {};
  const api::JobSpec& job = resolution.runtime->spec.job_set.spec.replicated_jobs[*index].job.spec;
  if (failure.record.reason == "DeadlineExceeded" && job.active_deadline_seconds) {
    const JobFailure late{"DeadlineExceeded", "Job was active longer than specified deadline", "activeDeadlineSeconds"};
    return RuleOnJob(resolution, *index, late, restarts);
  }
  const auto& rules = job.pod_failure_rules;
  const auto rule = std::ranges::find_if(rules, [&](const auto& each) { return Matches(each, failure); });
  if (rule == rules.end()) return crashed ? RuleOnJob(resolution, *index, {}, restarts) : Ruling{};
  if (rule->action == PodAction::kIgnore) return {Ruling::Kind::kFree};
  const auto position = static_cast<size_t>(rule - rules.begin());
  return RuleOnJob(resolution, *index, FailureBy(rule->action, position, failure), restarts);
}

// In how many attempts before this one the like has happened. A long run shows that a node's faults are not the job's.
int TimesSeen(const api::Failure& failure, const Pass& pass) {
  const auto is_long = [&](Time start, Time end) {
    return failure.reason != kExceededRequest && end - start >= std::chrono::hours(1);
  };
  std::span earlier(pass.status.history);
  Time start = pass.internal.attempt().value_or(api::Attempt{pass.now}).started;
  if (pass.internal.Is<api::Stopping>()) {
    start = earlier.back().start_time;
    earlier = earlier.first(earlier.size() - 1);
  }
  if (is_long(start, failure.time.value_or(pass.now))) return 0;
  int times = 0;
  for (const api::AttemptRecord& record : earlier | std::views::reverse) {
    if (std::ranges::find(record.failures, failure.reason, &api::Failure::reason) != record.failures.end()) ++times;
    if (is_long(record.start_time, record.end_time)) break;
  }
  return times;
}

}  // namespace

WorkerFailure Judged(WorkerFailure failure, const Pass& pass, int restarts) {
  if (failure.free_times && TimesSeen(failure.record, pass) >= *failure.free_times) {
    failure.cause = api::Cause::kWorkerFailed;
    failure.disrupted = false;
  }
  failure.ruling = RuleOn(failure, pass.resolution, restarts);
  // As a rule it takes effect only once the attempt's pods are gone, by when the real cause has shown.
  if (failure.blame == Blame::kSymptom && failure.IsCounted() &&
      failure.ExitedWith(pass.resolution.recovery.fatal_exit_codes)) {
    failure.ruling = Failing(reason::kFatalExitCode, "spec.recovery.failOnExitCodes");
  }
  return failure;
}

int RestartLimit(const Resolution& resolution, std::string_view job) {
  if (!resolution.recovery.limit_by_job) return resolution.recovery.max_restarts;
  const auto index = JobNamed(resolution, job);
  const auto limit =
      index ? resolution.runtime->spec.job_set.spec.replicated_jobs[*index].job.spec.backoff_limit : std::nullopt;
  return limit.value_or(render::RecoveryPolicy().max_restarts);
}

}  // namespace shunter::lifecycle
