#include "render/validation/validation.h"

#include <fmt/core.h>

#include <algorithm>

#include "render/frameworks/framework.h"
#include "render/roles.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxIgnored = 20;

using Notes = std::vector<std::string>;

void Note(Notes& notes, std::string_view path, std::string_view instead) {
  notes.push_back(fmt::format("the runtime's {}: {}", path, instead));
}

std::string_view InsteadOf(std::string_view field) {
  if (field == "ttlSecondsAfterFinished") return "pods stay with their job; set the TrainJob's ttlSecondsAfterFinished";
  if (field == "completionMode") return "every pod gets an index";
  if (field == "successPolicy") return "a Job succeeds when all its pods have";
  if (field == "backoffLimitPerIndex" || field == "maxFailedIndexes") return "failures count against maxRestarts";
  return "Shunter creates the pods itself, with no JobSet or Job";
}

void NoteFailurePolicy(const api::FailurePolicy& policy, Notes& notes) {
  if (policy.restart_strategy == "InPlaceRestart") {
    Note(notes, "spec.template.spec.failurePolicy.restartStrategy", "recovery.strategy decides how workers restart");
  }
  for (size_t i = 0; i < policy.rules.size(); ++i) {
    using enum api::FailureRule::Action;
    if (policy.rules[i].action != kRestartJob && policy.rules[i].action != kRestartJobFree) continue;
    Note(notes, fmt::format("spec.template.spec.failurePolicy.rules[{}].action", i),
         "recovery.strategy decides which pods restart");
  }
}

void NotePodFailureRule(const api::PodFailureRule& rule, const Role& role, const std::string& path, Notes& notes) {
  const auto is_unseen = [](const api::ConditionMatch& match) {
    return match.type != "DisruptionTarget" || match.status != "True";
  };
  if (std::ranges::any_of(rule.conditions, is_unseen)) {
    Note(notes, path + ".onPodConditions", "only DisruptionTarget with the status True can match");
  }
  if (!rule.exit_codes || !role.main || rule.exit_codes->container == role.Main().name) return;
  const auto& containers = role.pod.spec.containers;
  if (std::ranges::find(containers, rule.exit_codes->container, &api::Container::name) != containers.end()) {
    Note(notes, path + ".onExitCodes.containerName", "a sidecar's exit does not end its worker");
  }
}

}  // namespace

std::vector<std::string> IgnoredFields(const api::TrainJob& job, const api::RuntimeSpec& runtime,
                                       const Workload& workload) {
  Notes notes;
  for (size_t i = 0; workload.framework == Framework::kJax && i < job.spec.trainer.env.size(); ++i) {
    const std::string& name = job.spec.trainer.env[i].name;
    if (IsReserved(Framework::kJax, name))
      notes.push_back(fmt::format("spec.trainer.env[{}]: {} is set by Shunter", i, name));
  }
  if (runtime.ml_policy.torch && !runtime.ml_policy.torch->elastic.json.empty()) {
    Note(notes, "spec.mlPolicy.torch.elasticPolicy", "set the job's spec.trainer.elasticPolicy instead");
  }
  if (workload.move_up && workload.keep_choice) notes.emplace_back("spec.placement.moveUp: keepChoice forbids a move");
  if (!runtime.pod_group_policy.network_topology.json.empty()) {
    Note(notes, "spec.podGroupPolicy.volcano.networkTopology", "no PodGroup is made; use placement.sameTopology");
  }
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  for (const std::string& field : job_set.unread) Note(notes, "spec.template.spec." + field, InsteadOf(field));
  if (job_set.failure_policy) NoteFailurePolicy(*job_set.failure_policy, notes);
  for (size_t i = 0; i < job_set.replicated_jobs.size(); ++i) {
    const api::JobSpec& spec = job_set.replicated_jobs[i].job.spec;
    const std::string path = JobPath(i) + ".template.spec.";
    for (const std::string& field : spec.unread) Note(notes, path + field, InsteadOf(field));
    for (size_t n = 0; const api::PodFailureRule& rule : spec.pod_failure_rules) {
      NotePodFailureRule(rule, workload.roles[i], fmt::format("{}podFailurePolicy.rules[{}]", path, n++), notes);
    }
  }
  if (notes.size() > kMaxIgnored) {
    const size_t more = notes.size() - kMaxIgnored;
    notes.resize(kMaxIgnored);
    notes.push_back(fmt::format("and {} more", more));
  }
  return notes;
}

}  // namespace shunter::render
