#include "render/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/worker.h"
#include "base/text.h"
#include "devices/names.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxNameLength = 63;
constexpr size_t kMaxRoleLength = 32;
constexpr int64_t kMaxDeadlineSeconds = 3'153'600'000;  // A century.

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

  // No node offers a misspelt resource, so the job would wait for ever.
  void ResourceNames(const api::ResourceList& resources, std::string_view path) {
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
    }
    Range(placement.schedule_timeout_seconds, "spec.placement.scheduleTimeoutSeconds", 1);
  }

  void Recovery(const api::RecoverySpec& recovery) {
    Range(recovery.max_restarts, "spec.recovery.maxRestarts", 0);
    Range(recovery.reset_after_seconds, "spec.recovery.resetAfterSeconds", 1);
    for (size_t i = 0; const int code : recovery.fail_on_exit_codes.value_or(std::vector<int>())) {
      Range(code, fmt::format("spec.recovery.failOnExitCodes[{}]", i++), 1, 255);
    }
  }

  std::optional<api::FieldError> error() const { return error_; }

 private:
  std::optional<api::FieldError> error_;
};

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
  check.Range(spec.trainer.num_proc_per_node, "spec.trainer.numProcPerNode", 1);
  check.Env(spec.trainer.env, "spec.trainer.env");
  check.Resources(spec.trainer.resources_per_node, "spec.trainer.resourcesPerNode");
  check.Range(spec.active_deadline_seconds, "spec.activeDeadlineSeconds", 1, kMaxDeadlineSeconds);
  check.Range(spec.ttl_seconds_after_finished, "spec.ttlSecondsAfterFinished", 0);
  for (const auto& [key, value] : job.meta.annotations) {
    // Ignoring it would run the job with no GPUs.
    const bool misspelt = key != api::kAcceleratorsAnnotation &&
                          !Nearest(key, {std::string(api::kAcceleratorsAnnotation)}, 1).empty() &&
                          key.starts_with("shunter.");
    check.Require(!misspelt, "metadata.annotations." + key,
                  fmt::format("is unknown; did you mean {}?", api::kAcceleratorsAnnotation));
  }
  check.Placement(spec.placement);
  check.Recovery(spec.recovery);
  return check.error();
}

std::optional<api::FieldError> CheckRuntime(const api::Runtime& runtime) {
  if (!runtime.errors.empty()) return runtime.errors.front();
  const api::JobSetSpec& job_set = runtime.spec.job_set.spec;
  Checker check;
  check.Range(runtime.spec.ml_policy.num_nodes, "spec.mlPolicy.numNodes", 1, api::kMaxWorkers);
  check.Placement(runtime.spec.placement);
  check.Recovery(runtime.spec.recovery);
  check.Range(job_set.failure_policy.max_restarts, "spec.template.spec.failurePolicy.maxRestarts", 0);
  check.Require(job_set.replicated_jobs.size() == 1, "spec.template.spec.replicatedJobs",
                "must hold exactly one job, the trainer");
  if (check.error()) return check.error();

  const auto& [name, replicas, job] = job_set.replicated_jobs.front();
  const api::PodSpec& pod = job.spec.pod.spec;
  check.DnsLabel(name, "spec.template.spec.replicatedJobs[0].name", kMaxRoleLength);
  check.Require(replicas.value_or(1) == 1, "spec.template.spec.replicatedJobs[0].replicas",
                "must be 1; numNodes sets the number of workers");
  check.Range(job.spec.backoff_limit, "spec.template.spec.replicatedJobs[0].template.spec.backoffLimit", 0);
  check.Require(std::ranges::count(pod.containers, api::kTrainerContainer, &api::Container::name) == 1,
                fmt::format("{}.containers", kRuntimePodPath),
                "needs one container named \"node\", which is the trainer");
  for (size_t i = 0; const api::Container& container : pod.containers) {
    check.Resources(container.resources, fmt::format("{}.containers[{}].resources", kRuntimePodPath, i++));
  }
  check.Require(pod.node_name.empty(), fmt::format("{}.nodeName", kRuntimePodPath),
                "would bypass placement; use a nodeSelector on kubernetes.io/hostname");
  return check.error();
}

}  // namespace shunter::render
