#include "lifecycle/resolution.h"

#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/reasons.h"
#include "render/objects.h"

namespace shunter::lifecycle {
namespace {

bool UsesHostPorts(const render::Workload& workload) {
  const api::PodSpec& spec = workload.pod.spec;
  const bool host_network = spec.host_network == true;
  if (host_network && workload.framework == render::Framework::kTorch) return true;
  return std::ranges::any_of(spec.containers, [&](const api::Container& container) {
    return std::ranges::any_of(container.ports, [&](const auto& port) { return host_network || port.host_port > 0; });
  });
}

bool HasUnseenConstraints(const api::PodSpec& spec) {
  const bool pod_affinity =
      spec.affinity && (!spec.affinity->pod.json.empty() || !spec.affinity->anti_pod.json.empty());
  const bool own_scheduler = !spec.scheduler_name.empty() && spec.scheduler_name != "default-scheduler";
  return pod_affinity || own_scheduler || !spec.topology_spread.json.empty() || !spec.resource_claims.json.empty() ||
         std::ranges::any_of(spec.volumes, [](const api::Volume& volume) { return !volume.ephemeral.json.empty(); });
}

placement::Option OptionFor(const render::Workload& workload, int index) {
  const render::Choice& choice = workload.choices[static_cast<size_t>(index)];
  api::PodSpec spec = render::CommonSpec(workload, choice);
  placement::Option option{.choice = index,
                           .devices = choice.devices,
                           .workers = choice.num_nodes,
                           .requests = api::RequestsOf(spec),
                           .tolerations = std::move(spec.tolerations)};
  for (const api::Container& container : spec.containers) option.limits.Add(api::Resources(container.resources.limits));
  return option;
}

Problem MissingRuntime(const api::TrainJob& job) {
  const api::RuntimeRef& reference = job.spec.runtime_ref;
  const bool namespaced = reference.kind == api::kRuntimeKind;
  return {
      reason::kRuntimeNotFound,
      fmt::format(
          "spec.runtimeRef: there is no {} \"{}\"{}; create it and the job starts, or resubmit the job with one from "
          "`kubectl get {}`, or with kind: {} for one of those",
          reference.kind, reference.name, namespaced ? " in this namespace" : "",
          namespaced ? "trainingruntimes" : "clustertrainingruntimes",
          namespaced ? api::kClusterRuntimeKind : api::kRuntimeKind)};
}

Problem ProblemOf(const render::Defect& defect, const api::RuntimeRef& reference) {
  if (!defect.in_runtime) return {reason::kInvalidSpec, defect.error.ToString()};
  return {reason::kInvalidRuntime,
          fmt::format("{} \"{}\": {}", reference.kind, reference.name, defect.error.ToString())};
}

}  // namespace

Blueprint BlueprintFor(render::Workload workload) {
  const api::PodSpec& spec = workload.pod.spec;
  Blueprint blueprint;
  placement::Demand& demand = blueprint.demand;
  for (int index = 0; index < std::ssize(workload.choices); ++index)
    demand.options.push_back(OptionFor(workload, index));
  demand.node_selector = spec.node_selector;
  if (spec.affinity && spec.affinity->node) demand.affinity = spec.affinity->node->required;
  demand.one_per_node = UsesHostPorts(workload);
  for (const api::Volume& volume : spec.volumes) {
    if (volume.claim) blueprint.volume_claims.push_back(volume.claim->claim_name);
  }
  // With no devices there is nothing to pack, and the scheduler's spreading serves better.
  blueprint.pinnable = workload.choices.front().devices && !demand.one_per_node && !HasUnseenConstraints(spec);
  blueprint.workload = std::move(workload);
  return blueprint;
}

Resolution Resolve(const api::TrainJob& job, std::shared_ptr<const api::Runtime> runtime,
                   const devices::Catalogue& catalogue) {
  Resolution resolution{.runtime = std::move(runtime)};
  resolution.recovery = render::ResolveRecovery(job, resolution.runtime.get());
  if (!resolution.runtime) {
    resolution.blueprint = std::unexpected(MissingRuntime(job));
  } else if (auto workload = render::ResolveWorkload(job, *resolution.runtime, catalogue)) {
    resolution.blueprint = std::make_shared<const Blueprint>(BlueprintFor(std::move(*workload)));
  } else {
    resolution.blueprint = std::unexpected(ProblemOf(workload.error(), job.spec.runtime_ref));
  }
  return resolution;
}

bool KeepsRuntime(const api::TrainJobStatus& status) {
  return status.internal.stage != api::Stage::kWaiting || !status.internal.ran_on.empty();
}

}  // namespace shunter::lifecycle
