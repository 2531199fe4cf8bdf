#include "render/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/worker.h"
#include "render/choices.h"
#include "render/validation.h"

namespace shunter::render {
namespace {

using DevicesOrError = std::expected<std::optional<devices::DeviceRequest>, std::string>;

template <typename T>
std::optional<T> FirstOf(const std::optional<T>& preferred, const std::optional<T>& otherwise) {
  return preferred ? preferred : otherwise;
}

// Removes the accelerators from a container's resources, and returns the one it asked for.
DevicesOrError TakeDevices(api::ResourceRequirements& resources, const devices::Catalogue& catalogue) {
  const auto is_accelerator = [&](const auto& entry) {
    return catalogue.IsAccelerator(devices::NormalizeResource(entry.first));
  };
  api::ResourceList asked;
  for (api::ResourceList* list : {&resources.limits, &resources.requests}) {
    for (const auto& entry : *list) {
      if (!is_accelerator(entry)) continue;
      const auto [known, added] = asked.emplace(devices::NormalizeResource(entry.first), entry.second);
      if (known->second != entry.second)
        return Error(fmt::format("gives two amounts of {}; make them equal", known->first));
    }
    std::erase_if(*list, is_accelerator);
  }
  std::erase_if(asked, [](const auto& entry) { return entry.second.milli() == 0; });
  if (asked.empty()) return std::nullopt;
  const auto& [name, quantity] = *asked.begin();
  if (asked.size() > 1) {
    return Error(fmt::format(
        "asks for both {} and {}, but a container gets one kind of accelerator; keep one, or list them as choices in "
        "spec.placement.accelerators",
        name, std::next(asked.begin())->first));
  }
  if (!quantity.IsWhole() || quantity.RoundedUp() > INT32_MAX) {
    return Error(fmt::format("{} must be a whole number of devices, not {}", name, quantity.ToString()));
  }
  return devices::RequestForResource(name, static_cast<int>(quantity.RoundedUp()));
}

bool MentionsAccelerator(const api::ResourceRequirements& resources, const devices::Catalogue& catalogue) {
  return std::ranges::any_of(resources.Requested(), [&](const auto& entry) {
    return catalogue.IsAccelerator(devices::NormalizeResource(entry.first));
  });
}

// Merges key by key, except that the job's accelerator replaces the runtime's whatever its name.
std::optional<Defect> MergeResources(const api::TrainJob& job, const devices::Catalogue& catalogue, Workload& workload,
                                     ChoiceDefaults& defaults) {
  api::ResourceRequirements& merged = workload.pod.spec.containers[workload.trainer].resources;
  api::ResourceRequirements own = job.spec.trainer.resources_per_node;
  const bool job_decides = MentionsAccelerator(own, catalogue);
  const DevicesOrError of_job = TakeDevices(own, catalogue);
  const DevicesOrError of_runtime = TakeDevices(merged, catalogue);
  if (!of_job) return Defect{{"spec.trainer.resourcesPerNode", of_job.error()}};
  if (!of_runtime) {
    return Defect{{fmt::format("{}.containers[{}].resources", kRuntimePodPath, workload.trainer), of_runtime.error()},
                  true};
  }
  defaults.devices = job_decides ? *of_job : *of_runtime;
  defaults.devices_from_job = of_job->has_value();

  for (const auto& [name, quantity] : own.requests) merged.requests[name] = quantity;
  for (const auto& [name, quantity] : own.limits) merged.limits[name] = quantity;
  // Kubernetes wants the request and limit of an extended resource equal, so the job's amount sets both.
  for (const auto& [name, quantity] : own.Requested()) {
    if (api::IsExtendedResource(name)) merged.requests[name] = merged.limits[name] = quantity;
  }
  if (!own.claims.json.empty()) merged.claims = own.claims;

  auto& init_containers = workload.pod.spec.init_containers;
  for (size_t i = 0; i < init_containers.size(); ++i) {
    if (init_containers[i].restart_policy == "Always") continue;
    const DevicesOrError asked = TakeDevices(init_containers[i].resources, catalogue);
    if (!asked)
      return Defect{{fmt::format("{}.initContainers[{}].resources", kRuntimePodPath, i), asked.error()}, true};
    if (*asked) workload.device_init_containers.push_back(i);
  }
  return std::nullopt;
}

// The job may give one half and its runtime the other, so neither shows the mistake alone.
std::optional<Defect> CheckRequestsWithinLimits(const api::TrainJob& job, const Workload& workload) {
  const api::ResourceRequirements& merged = workload.pod.spec.containers[workload.trainer].resources;
  for (const auto& request : merged.requests) {
    const std::string& name = request.first;
    const auto limit = merged.limits.find(name);
    const auto replaces_both = [&](const Choice& choice) { return choice.resources.contains(name); };
    if (limit == merged.limits.end() || request.second <= limit->second) continue;
    if (std::ranges::all_of(workload.choices, replaces_both)) continue;
    const bool in_runtime = !job.spec.trainer.resources_per_node.Requested().contains(name);
    return Defect{{in_runtime ? fmt::format("{}.containers[{}].resources", kRuntimePodPath, workload.trainer)
                              : "spec.trainer.resourcesPerNode",
                   fmt::format("the request for {} ({}) is above its limit ({}); lower the request, or raise the limit",
                               name, request.second.ToString(), limit->second.ToString())},
                  in_runtime};
  }
  return std::nullopt;
}

void ApplyTrainer(const api::TrainerSpec& spec, api::Container& trainer) {
  if (!spec.image.empty()) trainer.image = spec.image;
  if (spec.command) trainer.command = *spec.command;
  if (spec.args) trainer.args = *spec.args;
  for (const api::EnvVar& variable : spec.env) api::SetEnv(trainer.env, variable);
}

void ApplyPlacement(const api::PlacementSpec& own, const api::PlacementSpec& defaults, Workload& workload) {
  if (const auto timeout = FirstOf(own.schedule_timeout_seconds, defaults.schedule_timeout_seconds)) {
    workload.schedule_timeout = Seconds(*timeout);
  }
  workload.keep_choice = FirstOf(own.keep_choice, defaults.keep_choice).value_or(false);
  workload.priority_class = own.priority_class_name.empty() ? defaults.priority_class_name : own.priority_class_name;
}

}  // namespace

std::expected<Workload, Defect> ResolveWorkload(const api::TrainJob& job, const api::Runtime& runtime,
                                                const devices::Catalogue& catalogue) {
  if (auto error = CheckJob(job)) return std::unexpected(Defect{std::move(*error)});
  if (auto error = CheckRuntime(runtime)) return std::unexpected(Defect{std::move(*error), true});

  const api::TrainerSpec& trainer = job.spec.trainer;
  const api::ReplicatedJob& replicated = runtime.spec.job_set.spec.replicated_jobs.front();
  Workload workload{.job = {.name = job.meta.name, .ns = job.meta.ns, .uid = job.meta.uid},
                    .role = replicated.name,
                    .framework = runtime.spec.ml_policy.torch ? Framework::kTorch : Framework::kPlain,
                    .processes_per_node = trainer.num_proc_per_node,
                    .pod = replicated.job.spec.pod};
  auto& containers = workload.pod.spec.containers;
  const auto container = std::ranges::find(containers, api::kTrainerContainer, &api::Container::name);
  workload.trainer = static_cast<size_t>(container - containers.begin());
  ApplyTrainer(trainer, *container);
  ApplyPlacement(job.spec.placement, runtime.spec.placement, workload);
  if (container->image.empty()) {
    return std::unexpected(Defect{{"spec.trainer.image", "is missing, and the runtime names no image; set it"}});
  }
  if (const auto error = CheckReservedEnv(trainer.env, workload.framework)) {
    return std::unexpected(Defect{{"spec.trainer.env" + error->path, error->text}});
  }

  ChoiceDefaults defaults{.num_nodes = FirstOf(trainer.num_nodes, runtime.spec.ml_policy.num_nodes).value_or(1),
                          .framework = workload.framework};
  if (auto defect = MergeResources(job, catalogue, workload, defaults)) return std::unexpected(std::move(*defect));
  auto choices = ResolveChoices(job, runtime, defaults, catalogue);
  if (!choices) return std::unexpected(choices.error());
  workload.choices = std::move(*choices);
  if (auto defect = CheckRequestsWithinLimits(job, workload)) return std::unexpected(std::move(*defect));
  return workload;
}

RecoveryPolicy ResolveRecovery(const api::TrainJob& job, const api::Runtime* runtime) {
  api::RecoverySpec defaults;
  if (runtime != nullptr) {
    const api::JobSetSpec& job_set = runtime->spec.job_set.spec;
    defaults = runtime->spec.recovery;
    defaults.max_restarts = FirstOf(defaults.max_restarts, job_set.failure_policy.max_restarts);
    for (const api::ReplicatedJob& replicated : job_set.replicated_jobs) {
      defaults.max_restarts = FirstOf(defaults.max_restarts, replicated.job.spec.backoff_limit);
    }
  }
  const api::RecoverySpec& own = job.spec.recovery;
  RecoveryPolicy policy;
  policy.strategy = FirstOf(own.strategy, defaults.strategy).value_or(policy.strategy);
  policy.max_restarts = FirstOf(own.max_restarts, defaults.max_restarts).value_or(policy.max_restarts);
  if (const auto seconds = FirstOf(own.reset_after_seconds, defaults.reset_after_seconds)) {
    policy.reset_after = Seconds(*seconds);
  }
  if (auto codes = FirstOf(own.fail_on_exit_codes, defaults.fail_on_exit_codes))
    policy.fatal_exit_codes = std::move(*codes);
  return policy;
}

}  // namespace shunter::render
