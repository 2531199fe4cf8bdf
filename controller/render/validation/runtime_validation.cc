#include "render/validation/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "api/worker.h"
#include "base/pattern.h"
#include "render/frameworks/framework.h"
#include "render/layout.h"
#include "render/roles.h"
#include "render/validation/checker.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxRoleLength = 32;
constexpr size_t kMaxRoles = 100;
// Of all the patterns in a runtime together. Each job compiles them.
constexpr size_t kMaxPatternBytes = 4096;

void CheckJobName(const api::JobSetSpec& job_set, const std::string& name, std::string_view path, Checker& check) {
  check.Require(FindJob(job_set, name).has_value(), path,
                fmt::format("there is no job \"{}\"; name one from replicatedJobs", name));
}

void CheckJobNames(const api::JobSetSpec& job_set, const std::vector<std::string>& names, std::string_view path,
                   Checker& check) {
  for (size_t i = 0; i < names.size(); ++i) CheckJobName(job_set, names[i], fmt::format("{}[{}]", path, i), check);
}

void CheckMlPolicy(const api::RuntimeSpec& runtime, Checker& check) {
  const api::MlPolicy& policy = runtime.ml_policy;
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  const std::array set = {policy.torch.has_value(), policy.mpi.has_value(), policy.jax.has_value(),
                          policy.xgboost.has_value(), policy.flux.has_value()};
  check.Require(std::ranges::count(set, true) <= 1, "spec.mlPolicy", "names several frameworks; keep one");
  check.Range(policy.num_nodes, "spec.mlPolicy.numNodes", 1, api::kMaxWorkers);
  if (policy.mpi) check.Range(policy.mpi->slots, "spec.mlPolicy.mpi.numProcPerNode", 1);
  if (!policy.torch) return;
  if (policy.torch->processes) check.Range(policy.torch->processes->number, "spec.mlPolicy.torch.numProcPerNode", 1);
  for (size_t i = 0; const auto& [job, containers] : policy.torch->env_injection) {
    const std::string path = fmt::format("spec.mlPolicy.torch.envInjection.targets[{}]", i++);
    CheckJobName(job_set, job, path + ".jobName", check);
    const auto index = FindJob(job_set, job);
    for (size_t n = 0; index && n < containers.size(); ++n) {
      const std::string name_path = fmt::format("{}.containerNames[{}]", path, n);
      check.Require(containers[n] != api::kTrainerContainer, name_path, "always gets the variables; remove it");
      check.Require(FindContainer(job_set.replicated_jobs[*index].job.spec.pod.spec, containers[n]) != nullptr,
                    name_path,
                    fmt::format("the job \"{}\" has no container \"{}\"; name one of its own", job, containers[n]));
    }
  }
}

size_t CountResourceKinds(const api::PodSpec& pod) {
  api::ResourceList all = pod.overhead;
  all.merge(pod.resources.Requested());
  for (const auto* containers : {&pod.init_containers, &pod.containers}) {
    for (const api::Container& container : *containers) all.merge(container.resources.Requested());
  }
  return all.size();
}

void CheckPod(const api::RuntimeSpec& runtime, size_t index, Checker& check) {
  const api::PodSpec& pod = runtime.job_set.spec.replicated_jobs[index].job.spec.pod.spec;
  const std::string path = PodPath(index);
  const bool is_trainer = index == FindTrainer(runtime);
  const bool trains = is_trainer || index == FindNodes(runtime) ||
                      (index == FindLauncher(runtime) && runtime.ml_policy.mpi->launcher_is_node);
  check.Require(!pod.containers.empty(), path + ".containers", "is empty; add a container");
  const auto found = FindMainContainer(runtime.job_set.spec, index);
  const api::Container* main = found ? &pod.containers[*found] : nullptr;
  const bool has_main = main != nullptr && std::ranges::count(pod.containers, main->name, &api::Container::name) == 1;
  check.Require(!trains || has_main, path + ".containers",
                "has several, so it needs one container named \"node\" or \"trainer\", which is the trainer");
  for (size_t i = 0; const api::Container& container : pod.containers) {
    const std::string container_path = fmt::format("{}.containers[{}]", path, i++);
    check.Resources(container.resources, container_path + ".resources");
    check.Require(!container.image.empty() || (is_trainer && &container == main), container_path + ".image",
                  "is missing, and a job sets only the trainer's; set it");
  }
  check.ResourceKinds(CountResourceKinds(pod), path);
  check.Require(!trains || pod.node_name.empty(), path + ".nodeName",
                "would bypass placement; use a nodeSelector on kubernetes.io/hostname");
}

void CheckReplicatedJob(const api::RuntimeSpec& runtime, size_t index, Checker& check) {
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  const api::ReplicatedJob& replicated = job_set.replicated_jobs[index];
  const api::JobSpec& spec = replicated.job.spec;
  const std::string path = JobPath(index);
  check.DnsLabel(replicated.name, path + ".name", kMaxRoleLength);
  check.Require(FindJob(job_set, replicated.name) == index, path + ".name", "repeats an earlier job's; rename one");
  check.Range(replicated.replicas, path + ".replicas", 1, api::kMaxWorkers);
  const bool single = replicated.job.meta.labels.contains(kAncestorLabel) || index == FindTrainer(runtime) ||
                      index == FindNodes(runtime) || index == FindLauncher(runtime);
  check.Require(!single || replicated.replicas == 1, path + ".replicas",
                "must be 1; numNodes sets the number of workers");
  for (size_t i = 0; const api::JobDependency& dependency : replicated.depends_on) {
    check.Require(FindJob(job_set, dependency.name).value_or(index) < index,
                  fmt::format("{}.dependsOn[{}].name", path, i++),
                  fmt::format("there is no earlier job \"{}\"; list it before this one", dependency.name));
  }
  check.Range(spec.parallelism, path + ".template.spec.parallelism", 0, api::kMaxWorkers);
  check.Range(spec.backoff_limit, path + ".template.spec.backoffLimit", 0);
  check.Range(spec.active_deadline_seconds, path + ".template.spec.activeDeadlineSeconds", 1);
  for (size_t i = 0; const api::PodFailureRule& rule : spec.pod_failure_rules) {
    check.Require(rule.exit_codes.has_value() == rule.conditions.empty(),
                  fmt::format("{}.template.spec.podFailurePolicy.rules[{}]", path, i++),
                  "needs either onExitCodes or onPodConditions");
  }
  CheckPod(runtime, index, check);
}

void CheckFailurePolicy(const api::JobSetSpec& job_set, Checker& check) {
  if (!job_set.failure_policy) return;
  check.Range(job_set.failure_policy->max_restarts, "spec.template.spec.failurePolicy.maxRestarts", 0);
  size_t pattern_bytes = 0;
  for (size_t i = 0; const api::FailureRule& rule : job_set.failure_policy->rules) {
    const std::string path = fmt::format("spec.template.spec.failurePolicy.rules[{}]", i++);
    CheckJobNames(job_set, rule.jobs, path + ".targetReplicatedJobs", check);
    for (size_t n = 0; const std::string& reason : rule.reasons) {
      const bool known = reason == "PodFailurePolicy" || reason == "BackoffLimitExceeded" ||
                         reason == "DeadlineExceeded" || reason == "FailedIndexes" ||
                         reason == "MaxFailedIndexesExceeded";
      check.Require(known, fmt::format("{}.onJobFailureReasons[{}]", path, n++),
                    "is no reason of a Job's; use one such as PodFailurePolicy or BackoffLimitExceeded");
    }
    for (size_t n = 0; const std::string& pattern : rule.message_patterns) {
      pattern_bytes += pattern.size();
      check.Require(pattern_bytes <= kMaxPatternBytes, path + ".onJobFailureMessagePatterns",
                    fmt::format("the runtime's patterns may have {} characters together", kMaxPatternBytes));
      if (check.error()) return;
      const auto tried = Search(pattern, "");
      check.Require(tried.has_value(), fmt::format("{}.onJobFailureMessagePatterns[{}]", path, n++),
                    tried ? "" : "is no RE2 expression: " + tried.error());
    }
  }
}

void CheckJobSet(const api::JobSetSpec& job_set, Checker& check) {
  CheckFailurePolicy(job_set, check);
  CheckJobNames(job_set, job_set.success_policy.jobs, "spec.template.spec.successPolicy.targetReplicatedJobs", check);
  if (const std::string& subdomain = job_set.network.subdomain; !subdomain.empty()) {
    check.DnsLabel(subdomain, "spec.template.spec.network.subdomain", kMaxNameLength);
  }
  if (const auto& coordinator = job_set.coordinator) {
    CheckJobName(job_set, coordinator->job, "spec.template.spec.coordinator.replicatedJob", check);
  }
  std::set<std::string_view> names;
  for (size_t i = 0; i < job_set.claim_policies.size(); ++i) {
    for (size_t n = 0; const api::Claim& claim : job_set.claim_policies[i].templates) {
      const std::string path =
          fmt::format("spec.template.spec.volumeClaimPolicies[{}].templates[{}].metadata.name", i, n++);
      check.Require(!claim.meta.name.empty(), path, "is missing; name the volume that containers mount");
      check.Require(names.insert(claim.meta.name).second, path, "repeats an earlier template's; rename one");
    }
  }
}

void CheckCoordinator(const Workload& workload, const Choice& choice, Checker& check) {
  const auto& [name, replica, index] = *workload.coordinator;
  const auto role = std::ranges::find(workload.roles, name, &Role::name);
  const auto pods = Layout(workload, choice.num_nodes).PodsOf(static_cast<size_t>(role - workload.roles.begin()), 0);
  check.Range(replica, "spec.template.spec.coordinator.jobIndex", 0, role->replicas - 1);
  check.Range(index, "spec.template.spec.coordinator.podIndex", 0, static_cast<int64_t>(pods.size()) - 1);
}

}  // namespace

std::optional<api::FieldError> CheckRuntime(const api::Runtime& runtime) {
  if (!runtime.errors.empty()) return runtime.errors.front();
  const api::JobSetSpec& job_set = runtime.spec.job_set.spec;
  Checker check;
  check.Placement(runtime.spec.placement);
  check.Recovery(runtime.spec.recovery);
  check.Require(job_set.replicated_jobs.size() <= kMaxRoles, "spec.template.spec.replicatedJobs",
                fmt::format("takes at most {} jobs", kMaxRoles));
  check.Require(FindTrainer(runtime.spec).has_value(), "spec.template.spec.replicatedJobs",
                fmt::format("has no trainer; give one job's template the label {}: trainer", kAncestorLabel));
  if (check.error()) return check.error();

  for (size_t i = 0; i < job_set.replicated_jobs.size(); ++i) CheckReplicatedJob(runtime.spec, i, check);
  CheckMlPolicy(runtime.spec, check);
  CheckJobSet(job_set, check);
  return check.error();
}

std::optional<api::FieldError> CheckSupported(const api::RuntimeSpec& runtime) {
  const api::MlPolicy& policy = runtime.ml_policy;
  Checker check;
  check.Require(!policy.flux, "spec.mlPolicy.flux", "Shunter does not support Flux; use a runtime with mlPolicy.mpi");
  check.Require(!policy.mpi || policy.mpi->implementation == "OpenMPI", "spec.mlPolicy.mpi.mpiImplementation",
                "Shunter supports only OpenMPI");
  return check.error();
}

std::optional<Defect> CheckWorkload(const Workload& workload) {
  if (auto error = CheckFramework(workload)) return Defect{std::move(*error)};
  int64_t pods = std::ranges::max(workload.choices, {}, &Choice::num_nodes).num_nodes;
  bool can_succeed = false;
  for (const Role& role : workload.roles) {
    // A replica with no pods still has to be counted in each status.
    if (role.part != Part::kSeated) pods += int64_t{role.replicas} * std::max(role.pods, 1);
    can_succeed = can_succeed || (role.decides_success && role.part != Part::kStep);
  }
  Checker check;
  check.Require(pods <= api::kMaxWorkers, "spec.template.spec.replicatedJobs",
                fmt::format("make {} pods with the job's workers, and the most is {}", pods, api::kMaxWorkers));
  check.Require(can_succeed, "spec.template.spec.successPolicy.targetReplicatedJobs",
                "names only jobs that end before the trainer starts; add the trainer");
  for (const Choice& choice : workload.choices) {
    if (workload.coordinator && !check.error()) CheckCoordinator(workload, choice, check);
  }
  return check.error().transform([](api::FieldError error) { return Defect{std::move(error), true}; });
}

}  // namespace shunter::render
