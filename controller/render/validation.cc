#include "render/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "api/worker.h"
#include "base/pattern.h"
#include "base/text.h"
#include "devices/names.h"
#include "render/framework.h"
#include "render/layout.h"
#include "render/roles.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxNameLength = 63;
constexpr size_t kMaxRoleLength = 32;
constexpr size_t kMaxRoles = 100;
constexpr int64_t kMaxDeadlineSeconds = 3'153'600'000;  // A century.

constexpr size_t kMaxDependencies = 64;
constexpr size_t kMaxResourceKinds = 64;
// Of all the patterns in a runtime together. Each job compiles them.
constexpr size_t kMaxPatternBytes = 4096;

bool IsLabelKey(std::string_view key) {
  const auto is_word = [](std::string_view word) {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    return !word.empty() && is_plain(word.front()) && is_plain(word.back()) &&
           std::ranges::all_of(
               word, [&](char letter) { return is_plain(letter) || std::string_view("-_.").contains(letter); });
  };
  const auto parts = Split(key, '/');
  return !parts.empty() && parts.size() <= 2 && std::ranges::all_of(parts, is_word) &&
         parts.back().size() <= kMaxNameLength;
}

// Keeps the first rule that is broken.
class Checker {
 public:
  void Require(bool holds, std::string_view path, std::string_view text) {
    if (!holds && !error_) error_ = {std::string(path), std::string(text)};
  }

  void Range(std::optional<int64_t> value, std::string_view path, int64_t least, int64_t most = INT32_MAX) {
    if (!value) return;
    Require(*value >= least, path, fmt::format("must be at least {}, not {}", least, *value));
    Require(*value <= most, path, fmt::format("must be at most {}, not {}", most, *value));
  }

  void DnsLabel(std::string_view name, std::string_view path, size_t max_length) {
    const bool well_formed = !name.empty() && name[0] >= 'a' && name[0] <= 'z' && name.back() != '-' &&
                             name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
    Require(name.size() <= max_length, path, fmt::format("must be at most {} characters", max_length));
    Require(well_formed, path,
            "must start with a lower-case letter, end with a letter or digit, and hold only those and '-'");
  }

  void Env(const std::vector<api::EnvVar>& env, std::string_view path) {
    std::set<std::string_view> seen;
    for (size_t i = 0; i < env.size(); ++i) {
      const std::string name_path = fmt::format("{}[{}].name", path, i);
      Require(!env[i].name.empty(), name_path, "is missing");
      Require(seen.insert(env[i].name).second, name_path, "repeats an earlier variable; keep one");
    }
  }

  void ResourceKinds(size_t kinds, std::string_view path) {
    Require(kinds <= kMaxResourceKinds, path,
            fmt::format("names {} kinds of resource, and the most is {}", kinds, kMaxResourceKinds));
  }

  // No node offers a misspelt resource, so the job would wait for ever.
  void ResourceNames(const api::ResourceList& resources, std::string_view path) {
    ResourceKinds(resources.size(), path);
    for (const auto& [name, quantity] : resources) {
      const bool standard =
          name == api::kCpu || name == api::kMemory || name == "ephemeral-storage" || name.starts_with("hugepages-");
      Require(standard || devices::NormalizeResource(name).contains('/'), fmt::format("{}.{}", path, name),
              "is no resource; use cpu, memory, ephemeral-storage, or a vendor's name such as nvidia.com/gpu");
    }
  }

  void Resources(const api::ResourceRequirements& resources, const std::string& path) {
    ResourceNames(resources.requests, path + ".requests");
    ResourceNames(resources.limits, path + ".limits");
  }

  void Pools(const std::vector<std::string>& pools, const std::string& path) {
    Require(pools.size() <= api::kMaxPools, path, fmt::format("takes at most {} pools", api::kMaxPools));
    std::set<std::string_view> seen;
    for (size_t i = 0; i < pools.size(); ++i) {
      Require(!pools[i].empty(), fmt::format("{}[{}]", path, i), "is empty; name a pool from `shunter pools`");
      Require(seen.insert(pools[i]).second, fmt::format("{}[{}]", path, i), "repeats an earlier pool; remove it");
    }
  }

  void Order(const api::TrainJobSpec& spec) {
    Require(spec.after.size() <= kMaxDependencies, "spec.after",
            fmt::format("takes at most {} jobs", kMaxDependencies));
    std::set<std::string_view> seen;
    for (size_t i = 0; i < spec.after.size(); ++i) {
      const std::string path = fmt::format("spec.after[{}].name", i);
      DnsLabel(spec.after[i].name, path, kMaxNameLength);
      Require(seen.insert(spec.after[i].name).second, path, "repeats an earlier job; remove it");
    }
    if (!spec.concurrency) return;
    Require(!spec.concurrency->group.empty(), "spec.concurrency.group", "is missing; name the group");
    Range(spec.concurrency->limit, "spec.concurrency.limit", 1);
  }

  void Placement(const api::PlacementSpec& placement) {
    Require(placement.accelerators.size() <= api::kMaxChoices, "spec.placement.accelerators",
            fmt::format("takes at most {} choices", api::kMaxChoices));
    for (size_t i = 0; const api::AcceleratorChoice& choice : placement.accelerators) {
      const std::string path = fmt::format("spec.placement.accelerators[{}]", i++);
      Range(choice.count, path + ".count", 1);
      Range(choice.num_nodes, path + ".numNodes", 1, api::kMaxWorkers);
      Range(choice.wait_seconds, path + ".waitSeconds", 0);
      Env(choice.env, path + ".env");
      ResourceNames(choice.resources, path + ".resources");
      Pools(choice.pools, path + ".pools");
    }
    Range(placement.schedule_timeout_seconds, "spec.placement.scheduleTimeoutSeconds", 1);
    Pools(placement.pools, "spec.placement.pools");
    Require(placement.same_topology.empty() || IsLabelKey(placement.same_topology), "spec.placement.sameTopology",
            "must be the key of a node label, such as topology.kubernetes.io/zone");
  }

  void Recovery(const api::RecoverySpec& recovery) {
    Range(recovery.max_restarts, "spec.recovery.maxRestarts", 0);
    Range(recovery.reset_after_seconds, "spec.recovery.resetAfterSeconds", 1);
    Range(recovery.stall_seconds, "spec.recovery.stallSeconds", 1);
    for (size_t i = 0; const int code : recovery.fail_on_exit_codes.value_or(std::vector<int>())) {
      Range(code, fmt::format("spec.recovery.failOnExitCodes[{}]", i++), 1, 255);
    }
  }

  std::optional<api::FieldError> error() const { return error_; }

 private:
  std::optional<api::FieldError> error_;
};

void CheckInitializer(const std::optional<api::InitializerSpec>& initializer, const std::string& path, Checker& check) {
  if (!initializer) return;
  const std::string uri = initializer->storage_uri.value_or("");
  check.Require(uri.empty() || Search("^[A-Za-z][A-Za-z0-9+.-]*://.+$", uri).value_or(false), path + ".storageUri",
                "must be a URI such as hf://owner/name or s3://bucket/path");
  check.Env(initializer->env, path + ".env");
}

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
  for (size_t i = 0; const auto& [job, containers] : policy.torch->env_injection.targets) {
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
  check.Require(!trains || std::ranges::count(pod.containers, api::kTrainerContainer, &api::Container::name) == 1,
                path + ".containers", "needs one container named \"node\", which is the trainer");
  check.Require(!pod.containers.empty(), path + ".containers", "is empty; add a container");
  for (size_t i = 0; const api::Container& container : pod.containers) {
    const std::string container_path = fmt::format("{}.containers[{}]", path, i++);
    check.Resources(container.resources, container_path + ".resources");
    check.Require(!container.image.empty() || (is_trainer && container.name == api::kTrainerContainer),
                  container_path + ".image", "is missing, and a job sets only the trainer's; set it");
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
  for (size_t i = 0; const api::PodFailureRule& rule : spec.pod_failure_policy.rules) {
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
  const auto pods = Layout(workload, choice.num_nodes).RanksOf(static_cast<size_t>(role - workload.roles.begin()), 0);
  check.Range(replica, "spec.template.spec.coordinator.jobIndex", 0, role->replicas - 1);
  check.Range(index, "spec.template.spec.coordinator.podIndex", 0, static_cast<int64_t>(pods.size()) - 1);
}

}  // namespace

std::optional<api::FieldError> CheckJob(const api::TrainJob& job) {
  if (!job.errors.empty()) return job.errors.front();
  const api::TrainJobSpec& spec = job.spec;
  Checker check;
  check.DnsLabel(job.meta.name, "metadata.name", kMaxNameLength);
  check.Require(!spec.runtime_ref.name.empty(), "spec.runtimeRef.name", "is empty; name a runtime");
  check.Require(spec.runtime_ref.api_group == api::kTrainerGroup, "spec.runtimeRef.apiGroup",
                "must be trainer.kubeflow.org");
  check.Require(spec.runtime_ref.kind == api::kRuntimeKind || spec.runtime_ref.kind == api::kClusterRuntimeKind,
                "spec.runtimeRef.kind", "must be ClusterTrainingRuntime or TrainingRuntime");
  check.Range(spec.trainer.num_nodes, "spec.trainer.numNodes", 1, api::kMaxWorkers);
  if (const auto& count = spec.trainer.num_proc_per_node) check.Range(count->number, "spec.trainer.numProcPerNode", 1);
  CheckInitializer(spec.initializers.dataset, "spec.initializer.dataset", check);
  CheckInitializer(spec.initializers.model, "spec.initializer.model", check);
  for (const api::JobPatch& patch : spec.overrides.patches) {
    check.Require(!patch.jobs.empty(), patch.spec_path, "changes no job; name one in targetJobs");
    check.Range(patch.pod.spec.grace_period_seconds, patch.spec_path + ".terminationGracePeriodSeconds", 0, INT64_MAX);
  }
  const auto at_most = [&](size_t size, std::string_view path, size_t limit, std::string_view unit) {
    check.Require(size <= limit, path, fmt::format("takes at most {} {}", limit, unit));
  };
  at_most(spec.trainer.image.size(), "spec.trainer.image", 500, "characters");
  at_most(spec.trainer.env.size(), "spec.trainer.env", 128, "variables");
  at_most(spec.trainer.command ? spec.trainer.command->size() : 0, "spec.trainer.command", 128, "words");
  at_most(spec.trainer.args ? spec.trainer.args->size() : 0, "spec.trainer.args", 128, "words");
  check.Env(spec.trainer.env, "spec.trainer.env");
  check.Resources(spec.trainer.resources_per_node, "spec.trainer.resourcesPerNode");
  check.Range(spec.active_deadline_seconds, "spec.activeDeadlineSeconds", 1, kMaxDeadlineSeconds);
  check.Range(spec.ttl_seconds_after_finished, "spec.ttlSecondsAfterFinished", 0);
  check.Require(
      !api::NamesThirdManager(spec) || (spec.managed_by.contains('/') && !spec.managed_by.starts_with("shunter")),
      "spec.managedBy", "must be shunter.dev/controller, or another controller's name in that form");
  for (const auto& [key, value] : job.meta.annotations) {
    if (!key.starts_with("shunter.")) continue;
    // Ignoring it would run the job with no GPUs, or in the wrong tier.
    const bool means_tier = Lower(key).contains("/tier");
    const std::string meant(means_tier ? api::kTierAnnotation : api::kAcceleratorsAnnotation);
    check.Require(key == meant || (!means_tier && Nearest(key, {meant}, 1).empty()), "metadata.annotations." + key,
                  fmt::format("is unknown; did you mean {}?", meant));
  }
  check.Order(spec);
  check.Placement(spec.placement);
  check.Recovery(spec.recovery);
  return check.error();
}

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
