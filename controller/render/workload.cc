#include "render/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "render/agent.h"
#include "render/choices.h"
#include "render/claims.h"
#include "render/fairness.h"
#include "render/frameworks/framework.h"
#include "render/roles.h"
#include "render/time_limit.h"
#include "render/topology.h"
#include "render/tpu.h"
#include "render/validation/validation.h"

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

std::string ResourcesPath(const Workload& workload, size_t role) {
  return fmt::format("{}.containers[{}].resources", PodPath(role), *workload.roles[role].main);
}

// Merges key by key, except that the job's accelerator replaces the runtime's whatever its name.
std::optional<Defect> MergeResources(const api::TrainJob& job, const devices::Catalogue& catalogue, size_t index,
                                     Workload& workload, ChoiceDefaults& defaults) {
  Role& role = workload.roles[index];
  api::ResourceRequirements& merged = role.MainIn(role.pod.spec).resources;
  api::ResourceRequirements own = job.spec.trainer.resources_per_node;
  const bool job_decides = MentionsAccelerator(own, catalogue);
  const DevicesOrError of_job = TakeDevices(own, catalogue);
  const DevicesOrError of_runtime = TakeDevices(merged, catalogue);
  if (!of_job) return Defect{{"spec.trainer.resourcesPerNode", of_job.error()}};
  if (!of_runtime) return Defect{{ResourcesPath(workload, index), of_runtime.error()}, true};
  // Every seat gets the same devices. Where a launcher and its nodes disagree, the nodes decide.
  if (!defaults.devices || (index == workload.nodes && *of_runtime)) {
    defaults.devices = job_decides ? *of_job : *of_runtime;
  }
  defaults.devices_from_job = of_job->has_value();

  for (const auto& [name, quantity] : own.requests) merged.requests[name] = quantity;
  for (const auto& [name, quantity] : own.limits) merged.limits[name] = quantity;
  // Kubernetes wants the request and limit of an extended resource equal, so the job's amount sets both.
  for (const auto& [name, quantity] : own.Requested()) {
    if (api::IsExtendedResource(name)) merged.requests[name] = merged.limits[name] = quantity;
  }
  if (!own.claims.empty()) merged.claims = own.claims;
  for (api::PodClaim claim : job.spec.trainer.claims_per_node) {
    if (claim.name.empty()) claim.name = claim.template_name;
    api::Upsert(merged.claims, {claim.name}, &api::ClaimUse::name);
    api::Upsert(role.pod.spec.resource_claims, std::move(claim), &api::PodClaim::name);
  }

  auto& init_containers = role.pod.spec.init_containers;
  for (size_t i = 0; i < init_containers.size(); ++i) {
    if (init_containers[i].restart_policy == "Always") continue;
    const DevicesOrError asked = TakeDevices(init_containers[i].resources, catalogue);
    if (!asked) return Defect{{fmt::format("{}.initContainers[{}].resources", PodPath(index), i), asked.error()}, true};
    if (*asked) role.device_init_containers.push_back(i);
  }
  return std::nullopt;
}

// The job may give one half and its runtime the other, so neither shows the mistake alone.
std::optional<Defect> CheckRequestsWithinLimits(const api::TrainJob& job, const Workload& workload, size_t role) {
  const api::ResourceRequirements& merged = workload.roles[role].Main().resources;
  for (const auto& request : merged.requests) {
    const std::string& name = request.first;
    const auto limit = merged.limits.find(name);
    const auto replaces_both = [&](const Choice& choice) { return choice.resources.contains(name); };
    if (limit == merged.limits.end() || request.second <= limit->second) continue;
    if (std::ranges::all_of(workload.choices, replaces_both)) continue;
    const bool in_runtime = !job.spec.trainer.resources_per_node.Requested().contains(name);
    return Defect{{in_runtime ? ResourcesPath(workload, role) : "spec.trainer.resourcesPerNode",
                   fmt::format("the request for {} ({}) is above its limit ({}); lower the request, or raise the limit",
                               name, request.second.ToString(), limit->second.ToString())},
                  in_runtime};
  }
  return std::nullopt;
}

std::optional<Defect> ApplyTrainer(const api::TrainJob& job, Workload& workload) {
  const api::TrainerSpec& spec = job.spec.trainer;
  Role& role = workload.roles[workload.trainer];
  api::Container& trainer = role.MainIn(role.pod.spec);
  if (workload.framework == Framework::kTorch) workload.torchtune = ReadTorchtune(job, trainer);
  if (!spec.image.empty()) trainer.image = spec.image;
  if (spec.command) trainer.command = *spec.command;
  if (spec.args) trainer.args = *spec.args;
  if (trainer.image.empty()) {
    return Defect{{"spec.trainer.image", "is missing, and the runtime names no image; set it"}};
  }
  if (const auto error = CheckReservedEnv(spec.env, workload.framework)) {
    return Defect{{"spec.trainer.env" + error->path, error->text}};
  }
  // Nodes get the variables of a launcher that is one of them.
  for (Role& other : workload.roles) {
    if (&other != &role && (other.part != Part::kSeated || role.part != Part::kSeated)) continue;
    for (const api::EnvVar& variable : spec.env) api::SetEnv(other.MainIn(other.pod.spec).env, variable);
  }
  return std::nullopt;
}

// With no mlPolicy, the trainer's Job says how many pods it has.
int DefaultNumNodes(const api::TrainJob& job, const api::MlPolicy& policy, const Workload& workload) {
  return FirstOf(job.spec.trainer.num_nodes, policy.num_nodes)
      .value_or(policy.present ? 1 : std::max(1, workload.Nodes().pods));
}

std::optional<Defect> ResolveSeats(const api::TrainJob& job, const api::Runtime& runtime,
                                   const devices::Catalogue& catalogue, Workload& workload) {
  std::vector<size_t> seated;
  for (size_t i = 0; i < workload.roles.size(); ++i) {
    if (workload.roles[i].part == Part::kSeated) seated.push_back(i);
  }
  ChoiceDefaults defaults{
      .num_nodes = DefaultNumNodes(job, runtime.spec.ml_policy, workload),
      .own_num_nodes = job.spec.trainer.elastic ? std::nullopt : job.spec.trainer.num_nodes,
      .elastic = job.spec.trainer.elastic,
      .framework = workload.framework,
      .pools = job.spec.placement.pools.empty() ? runtime.spec.placement.pools : job.spec.placement.pools};
  for (const size_t role : seated) {
    if (auto defect = MergeResources(job, catalogue, role, workload, defaults)) return defect;
  }
  auto choices = ResolveChoices(job, runtime, std::move(defaults), catalogue);
  if (!choices) return choices.error();
  workload.choices = std::move(*choices);
  RecognizeTpuSlice(workload);
  if (const auto& elastic = job.spec.trainer.elastic) AddElasticSizes(*elastic, workload.choices);
  for (const size_t role : seated) {
    if (auto defect = CheckRequestsWithinLimits(job, workload, role)) return defect;
  }
  return std::nullopt;
}

Workload WorkloadOf(const api::TrainJob& job, const api::RuntimeSpec& runtime) {
  const api::MlPolicy& policy = runtime.ml_policy;
  const api::JobSetSpec& job_set = runtime.job_set.spec;
  const auto processes =
      FirstOf(job.spec.trainer.num_proc_per_node, policy.torch.value_or(api::TorchPolicy()).processes);
  Workload workload{.job = {.name = job.meta.name, .ns = job.meta.ns, .uid = job.meta.uid},
                    .network = job_set.network,
                    .coordinator = job_set.coordinator,
                    .framework = FrameworkOf(policy),
                    .processes = processes.value_or(api::ProcessCount()),
                    .mpi = policy.mpi.value_or(api::MpiPolicy())};
  if (workload.network.subdomain.empty()) workload.network.subdomain = job.meta.name;
  if (const auto seconds = runtime.pod_group_policy.schedule_timeout_seconds; seconds > 0) {
    workload.schedule_timeout = Seconds(*seconds);
  }
  CastRoles(runtime, workload);
  return workload;
}

void ApplyPlacement(const api::PlacementSpec& own, const api::PlacementSpec& defaults, Workload& workload) {
  if (const auto timeout = FirstOf(own.schedule_timeout_seconds, defaults.schedule_timeout_seconds)) {
    workload.schedule_timeout = Seconds(*timeout);
  }
  if (const auto timeout = FirstOf(own.start_timeout_seconds, defaults.start_timeout_seconds)) {
    workload.start_timeout = Seconds(*timeout);
  }
  workload.keep_choice = FirstOf(own.keep_choice, defaults.keep_choice).value_or(false);
  workload.move_up = FirstOf(own.move_up, defaults.move_up).value_or(false);
  if (const auto settle = FirstOf(own.settle_seconds, defaults.settle_seconds)) workload.settle = Seconds(*settle);
  workload.same_topology = own.same_topology.empty() ? defaults.same_topology : own.same_topology;
  workload.compute_domain = FirstOf(own.compute_domain, defaults.compute_domain).value_or(true);
  workload.priority_class = own.priority_class_name.empty() ? defaults.priority_class_name : own.priority_class_name;
}

}  // namespace

std::optional<int> Workload::DevicesOf(const Choice& choice) const {
  if (choice.devices) return choice.devices->count;
  return resource_claims.gpus > 0 ? std::optional(resource_claims.gpus) : std::nullopt;
}

int Workload::SmallestOf(int choice) const {
  while (choices[static_cast<size_t>(choice)].borrowed > 0) --choice;
  return choice;
}

Seconds Workload::Grace() const {
  int64_t longest = 0;
  for (const Role& role : roles)
    longest = std::max(longest, role.pod.spec.grace_period_seconds.value_or(api::kDefaultGrace.count()));
  return Seconds(std::min<int64_t>(longest, INT32_MAX));
}

std::expected<Workload, Defect> ResolveWorkload(const api::TrainJob& job, const api::Runtime& runtime,
                                                const devices::Catalogue& catalogue, std::string_view agent_image) {
  if (auto error = CheckJob(job)) return std::unexpected(Defect{std::move(*error)});
  if (auto error = CheckRuntime(runtime)) return std::unexpected(Defect{std::move(*error), true});

  if (auto error = CheckSupported(runtime.spec)) return std::unexpected(Defect{std::move(*error), true, true});

  const api::JobSetTemplate& job_set = runtime.spec.job_set;
  Workload workload = WorkloadOf(job, runtime.spec);
  auto error = ApplyOverrides(job.spec.overrides, job_set, workload);
  if (!error) error = ApplyInitializers(job.spec.initializers, job_set.spec, workload);
  if (error) return std::unexpected(Defect{std::move(*error)});
  AddClaims(job_set.spec.claim_policies, workload);
  ApplyPlacement(job.spec.placement, runtime.spec.placement, workload);
  workload.sdk_choices = job.meta.annotations.contains(api::kAcceleratorsAnnotation) ||
                         (job.spec.placement.accelerators.empty() && !runtime.spec.placement.accelerators.empty());

  auto defect = ApplyTrainer(job, workload);
  if (!defect) defect = ResolveSeats(job, runtime, catalogue, workload);
  if (!defect) defect = ApplyTimeLimit(job, runtime.spec.placement, workload);
  if (!defect) defect = ApplyTopology(job, runtime.spec.placement, workload);
  if (!defect) defect = CheckWorkload(workload);
  if (defect) return std::unexpected(std::move(*defect));
  workload.ignored_fields = IgnoredFields(job, runtime.spec, workload);
  CapGracePeriods(workload);
  if (const Choice& first = workload.choices.front();
      !first.devices && !first.pools.empty() && workload.Nodes().Main().resources.claims.empty()) {
    workload.ignored_fields.emplace_back(
        "spec.placement.pools: the job asks for no device, so any node will do; add spec.placement.accelerators");
  }
  for (const Role& role : workload.roles) {
    const auto asks = [&](const api::Container& container) {
      return MentionsAccelerator(container.resources, catalogue);
    };
    if (role.part == Part::kSeated || std::ranges::none_of(role.pod.spec.containers, asks)) continue;
    workload.ignored_fields.push_back(
        fmt::format("the accelerators of the runtime's job {} in the plan: the scheduler finds them, outside pools' "
                    "limits and reservations",
                    role.name));
  }
  PlanAgents(job, ResolveRecovery(job, &runtime), agent_image, workload);
  return workload;
}

RecoveryPolicy ResolveRecovery(const api::TrainJob& job, const api::Runtime* runtime) {
  api::RecoverySpec defaults;
  std::optional<int> backoff_limit;
  if (runtime != nullptr) {
    const api::JobSetSpec& job_set = runtime->spec.job_set.spec;
    defaults = runtime->spec.recovery;
    if (const auto& set = job_set.failure_policy)
      defaults.max_restarts = FirstOf(defaults.max_restarts, set->max_restarts);
    if (const auto trainer = FindTrainer(runtime->spec)) {
      backoff_limit = job_set.replicated_jobs[*trainer].job.spec.backoff_limit;
    }
  }
  const api::RecoverySpec& own = job.spec.recovery;
  RecoveryPolicy policy;
  policy.strategy = FirstOf(own.strategy, defaults.strategy).value_or(policy.strategy);
  const auto max_restarts = FirstOf(own.max_restarts, defaults.max_restarts);
  policy.max_restarts = FirstOf(max_restarts, backoff_limit).value_or(policy.max_restarts);
  policy.limit_by_job = !max_restarts;
  if (const auto seconds = FirstOf(own.reset_after_seconds, defaults.reset_after_seconds)) {
    policy.reset_after = Seconds(*seconds);
  }
  // A runtime's limit is for its own strategy, and is no mistake of a job that chooses another.
  const auto stall = policy.strategy == api::Strategy::kInPlace || !own.strategy
                         ? FirstOf(own.stall_seconds, defaults.stall_seconds)
                         : own.stall_seconds;
  if (stall) policy.stall = Seconds(*stall);
  if (auto codes = FirstOf(own.fail_on_exit_codes, defaults.fail_on_exit_codes))
    policy.fatal_exit_codes = std::move(*codes);
  return policy;
}

}  // namespace shunter::render
