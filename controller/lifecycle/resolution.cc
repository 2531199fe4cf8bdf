#include "lifecycle/resolution.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "base/digest.h"
#include "devices/tpu.h"
#include "lifecycle/reasons.h"
#include "render/objects.h"

namespace shunter::lifecycle {
namespace {

constexpr size_t kHashLength = 12;

bool UsesHostPorts(const render::Role& role, render::Framework framework) {
  const api::PodSpec& spec = role.pod.spec;
  const bool host_network = spec.host_network == true;
  // Under MPI, sshd has a port.
  if (host_network && (framework != render::Framework::kPlain || role.has_agent)) return true;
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

std::optional<api::NodeSelector> RequiredAffinity(const api::PodSpec& spec) {
  return spec.affinity && spec.affinity->node ? spec.affinity->node->required : std::nullopt;
}

// A launcher may take one of the seats, so each must be large enough for either.
std::vector<const render::Role*> SeatedRoles(const render::Workload& workload) {
  std::vector<const render::Role*> seated;
  for (const render::Role& role : workload.roles) {
    if (role.part == render::Part::kSeated) seated.push_back(&role);
  }
  return seated;
}

// The role whose selectors and tolerations the plan follows. A seated launcher may be the only pod.
const render::Role& PlannedRole(const render::Workload& workload) {
  const bool alone =
      std::ranges::all_of(workload.choices, [](const render::Choice& choice) { return choice.num_nodes == 1; });
  const render::Role* launcher = workload.launcher ? &workload.roles[*workload.launcher] : nullptr;
  return alone && launcher != nullptr && launcher->part == render::Part::kSeated ? *launcher : workload.Nodes();
}

placement::Option OptionFor(const render::Workload& workload, int index) {
  const render::Choice& choice = workload.choices[static_cast<size_t>(index)];
  placement::Option option{.choice = index,
                           .devices = choice.devices,
                           .workers = choice.num_nodes,
                           .tolerations = render::CommonSpec(workload, choice, PlannedRole(workload)).tolerations,
                           .tier = choice.tier,
                           .pools = choice.pools};
  for (const render::Role* role : SeatedRoles(workload)) {
    const api::PodSpec spec = render::CommonSpec(workload, choice, *role);
    api::Resources limits;
    for (const api::Container& container : spec.containers) limits.Add(api::Resources(container.resources.limits));
    option.requests.RaiseTo(api::RequestsOf(spec));
    option.limits.RaiseTo(limits);
  }
  if (!workload.same_topology.empty()) option.together_by.push_back(workload.same_topology);
  const bool spans_slice = choice.devices && !choice.devices->topology.empty() && choice.num_nodes > 1;
  if (spans_slice && workload.same_topology != devices::kTpuSliceLabel)
    option.together_by.emplace_back(devices::kTpuSliceLabel);
  return option;
}

bool SelectSameNodes(const api::PodSpec& first, const api::PodSpec& second) {
  return first.node_selector == second.node_selector && first.tolerations == second.tolerations &&
         RequiredAffinity(first) == RequiredAffinity(second);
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
  return {defect.unsupported ? reason::kUnsupportedRuntime : reason::kInvalidRuntime,
          fmt::format("{} \"{}\": {}", reference.kind, reference.name, defect.error.ToString())};
}

}  // namespace

Blueprint BlueprintFor(render::Workload workload) {
  const api::PodSpec& spec = PlannedRole(workload).pod.spec;
  Blueprint blueprint;
  placement::Demand& demand = blueprint.demand;
  for (int index = 0; index < std::ssize(workload.choices); ++index)
    demand.options.push_back(OptionFor(workload, index));
  demand.node_selector = spec.node_selector;
  demand.affinity = RequiredAffinity(spec);
  // With no devices there is nothing to pack, and the scheduler's spreading serves better.
  blueprint.pinnable = workload.choices.front().devices.has_value();
  for (const render::Role* role : SeatedRoles(workload)) {
    const api::PodSpec& seated = role->pod.spec;
    demand.one_per_node = demand.one_per_node || UsesHostPorts(*role, workload.framework);
    for (const api::Volume& volume : seated.volumes) {
      if (volume.claim) blueprint.volume_claims.push_back(volume.claim->claim_name);
    }
    blueprint.pinnable = blueprint.pinnable && !demand.one_per_node && !HasUnseenConstraints(seated) &&
                         role->exclusive_topology.empty() && SelectSameNodes(seated, spec);
  }
  blueprint.workload = std::move(workload);
  return blueprint;
}

Resolution Resolve(const api::TrainJob& job, std::shared_ptr<const api::Runtime> runtime,
                   const devices::Catalogue& catalogue, std::string_view agent_image) {
  Resolution resolution{.runtime = std::move(runtime)};
  resolution.recovery = render::ResolveRecovery(job, resolution.runtime.get());
  resolution.trainer_hash = Sha256(api::Encode(job.spec.trainer)).substr(0, kHashLength);
  if (!resolution.runtime) {
    resolution.blueprint = std::unexpected(MissingRuntime(job));
  } else if (auto workload = render::ResolveWorkload(job, *resolution.runtime, catalogue, agent_image)) {
    resolution.blueprint = std::make_shared<const Blueprint>(BlueprintFor(std::move(*workload)));
  } else {
    resolution.blueprint = std::unexpected(ProblemOf(workload.error(), job.spec.runtime_ref));
  }
  return resolution;
}

bool KeepsRuntime(const api::TrainJobStatus& status) {
  return status.internal.stage != api::Stage::kWaiting || !status.internal.ran_on.empty() || status.internal.steps_ran;
}

}  // namespace shunter::lifecycle
