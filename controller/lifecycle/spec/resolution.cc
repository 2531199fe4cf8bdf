#include "lifecycle/spec/resolution.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/codec/codec.h"
#include "base/digest.h"
#include "devices/tpu.h"
#include "lifecycle/reasons.h"
#include "render/identity.h"
#include "render/layout.h"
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

// The role whose selectors and tolerations the plan follows. A seated launcher may be the only pod.
size_t PlannedRole(const render::Workload& workload) {
  const bool alone =
      std::ranges::all_of(workload.choices, [](const render::Choice& choice) { return choice.num_nodes == 1; });
  const bool seated = workload.launcher && workload.roles[*workload.launcher].part == render::Part::kSeated;
  return alone && seated ? *workload.launcher : workload.nodes;
}

// By role.
std::map<size_t, PodNeeds> NeedsOfSeats(const render::Workload& workload, int choice, const DryRunResults& dry_runs) {
  std::map<size_t, PodNeeds> needs;
  for (size_t role = 0; role < workload.roles.size(); ++role) {
    if (workload.roles[role].part != render::Part::kSeated) continue;
    const auto admitted = dry_runs.find({choice, role});
    needs[role] = admitted != dry_runs.end() && admitted->second.needs
                      ? *admitted->second.needs
                      : NeedsOf(render::CommonSpec(workload, workload.choices[static_cast<size_t>(choice)],
                                                   workload.roles[role]));
  }
  return needs;
}

// What the workers require of each other's nodes.
void RelateWorkers(const render::Workload& workload, placement::Option& option) {
  const api::PodSpec& spec = workload.Nodes().pod.spec;
  const auto ranks = render::Layout(workload, option.workers).RanksOf(workload.nodes);
  const std::vector<api::SpreadConstraint> spreads = api::RequiredSpreads(spec.topology_spread);
  for (const api::SpreadConstraint& spread : spreads)
    option.node_requirements.push_back({spread.term.topology_key, "Exists"});
  if (ranks.size() < 2 || (!spec.affinity && spreads.empty())) return;
  const api::ObjectMeta first = render::WorkerMeta(workload, option.workers, {ranks.front()}, 1);
  const api::ObjectMeta last = render::WorkerMeta(workload, option.workers, {ranks.back()}, 1);
  const auto add = [&](const api::PodAffinityTerm& term, std::vector<std::string>& labels) {
    if (Selects(term, first, last) && std::ranges::count(labels, term.topology_key) == 0)
      labels.push_back(term.topology_key);
  };
  for (const api::SpreadConstraint& spread : spreads) {
    if (spread.max_skew == 1 && spread.min_domains >= std::ssize(ranks)) add(spread.term, option.apart_by);
  }
  if (!spec.affinity) return;
  for (const api::PodAffinityTerm& term : api::RequiredTerms(spec.affinity->anti_pod)) add(term, option.apart_by);
  for (const api::PodAffinityTerm& term : api::RequiredTerms(spec.affinity->pod)) add(term, option.together_by);
}

placement::Option OptionFor(const render::Workload& workload, int index, const std::map<size_t, PodNeeds>& seats) {
  const render::Choice& choice = workload.choices[static_cast<size_t>(index)];
  const PodNeeds& planned = seats.at(PlannedRole(workload));
  placement::Option option{
      .choice = index,
      .devices = choice.devices,
      .workers = choice.num_nodes,
      .tolerations = planned.tolerations,
      .tier = choice.FirstTier(),
      .pools = choice.pools,
      .topology = {workload.segments, workload.preferred_topology, workload.unconstrained_topology},
      .own_scheduler = planned.own_scheduler};
  // A launcher may take one of the seats, so each must be large enough for either.
  for (const auto& [role, needs] : seats) {
    option.requests.RaiseTo(needs.requests);
    option.limits.RaiseTo(needs.limits);
    option.preempts_below = std::min(option.preempts_below, needs.preempts_below);
  }
  if (!workload.same_topology.empty()) option.together_by.push_back(workload.same_topology);
  const bool spans_slice = choice.devices && !choice.devices->topology.empty() && choice.num_nodes > 1;
  if (spans_slice && workload.same_topology != devices::kTpuSliceLabel)
    option.together_by.emplace_back(devices::kTpuSliceLabel);
  RelateWorkers(workload, option);
  return option;
}

bool SelectSameNodes(const PodNeeds& first, const PodNeeds& second) {
  return std::tie(first.node_selector, first.tolerations, first.affinity) ==
         std::tie(second.node_selector, second.tolerations, second.affinity);
}

// What does not differ between the choices.
void AddCommonNeeds(const render::Workload& workload, const std::map<size_t, PodNeeds>& seats, Blueprint& blueprint) {
  const PodNeeds& planned = seats.at(PlannedRole(workload));
  placement::Demand& demand = blueprint.demand;
  demand.node_selector = planned.node_selector;
  demand.affinity = planned.affinity;
  blueprint.quota_scopes = planned.quota_scopes;
  // With no devices there is nothing to pack, and the scheduler's spreading serves better.
  blueprint.pinnable = workload.choices.front().devices.has_value();
  for (const auto& [index, needs] : seats) {
    const render::Role& role = workload.roles[index];
    demand.one_per_node = demand.one_per_node || UsesHostPorts(role, workload.framework);
    for (const api::Volume& volume : role.pod.spec.volumes) {
      if (!volume.claim) continue;
      blueprint.volume_claims.push_back(volume.claim->claim_name);
      if (index == workload.nodes) blueprint.shared_claims.push_back(volume.claim->claim_name);
    }
    blueprint.unseen_constraints = blueprint.unseen_constraints || needs.unseen_constraints ||
                                   (needs.has_claims && !workload.resource_claims.planned) ||
                                   !role.exclusive_topology.empty();
    blueprint.pinnable =
        blueprint.pinnable && !demand.one_per_node && !blueprint.unseen_constraints && SelectSameNodes(needs, planned);
  }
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

// For the fields that the CRD does not let a queued job change.
std::string_view HowToEdit(std::string_view path) {
  const auto is_under = [&](std::string_view field) { return path.starts_with(field); };
  if (std::ranges::any_of(std::array{"spec.runtimeRef", "spec.initializer", "spec.activeDeadlineSeconds"}, is_under))
    return ". That field cannot be edited, so submit the job again";
  if (std::ranges::any_of(std::array{"spec.runtimePatches", "spec.podTemplateOverrides", "spec.podSpecOverrides"},
                          is_under))
    return ". Submit the job again, or suspend it to edit that field";
  return "";
}

Problem ProblemOf(const render::Defect& defect, const api::RuntimeRef& reference) {
  if (!defect.in_runtime) return {reason::kInvalidSpec, defect.error.ToString().append(HowToEdit(defect.error.path))};
  return {defect.unsupported ? reason::kUnsupportedRuntime : reason::kInvalidRuntime,
          fmt::format("{} \"{}\": {}", reference.kind, reference.name, defect.error.ToString())};
}

}  // namespace

Blueprint BlueprintFor(render::Workload workload, const DryRunResults& dry_runs) {
  Blueprint blueprint;
  placement::Demand& demand = blueprint.demand;
  for (int index = 0; index < std::ssize(workload.choices); ++index) {
    const auto seats = NeedsOfSeats(workload, index, dry_runs);
    if (index == 0) AddCommonNeeds(workload, seats, blueprint);
    placement::Option& option = demand.options.emplace_back(OptionFor(workload, index, seats));
    demand.one_per_node = demand.one_per_node || !option.apart_by.empty();
    std::erase(option.apart_by, api::kHostLabel);
  }
  for (const render::Role& role : workload.roles) {
    if (role.part != render::Part::kCompanion) continue;
    const PodNeeds needs = NeedsOf(role.pod.spec);
    demand.companion_requests.Add(needs.requests, int64_t{role.replicas} * role.pods);
    demand.companion_limits.Add(needs.limits, int64_t{role.replicas} * role.pods);
  }
  for (const auto& [pod, result] : dry_runs) {
    placement::Option& option = demand.options[static_cast<size_t>(pod.first)];
    if (!result.refusal.empty()) option.refusal = result.refusal;
    option.node_requirements.insert(option.node_requirements.end(), result.node_requirements.begin(),
                                    result.node_requirements.end());
  }
  blueprint.workload = std::move(workload);
  return blueprint;
}

void Resolution::Admit(const DryRunResults& dry_runs) {
  blueprint = std::make_shared<const Blueprint>(BlueprintFor((*blueprint)->workload, dry_runs));
}

Resolution Resolve(const api::TrainJob& job, std::shared_ptr<const api::Runtime> runtime,
                   const devices::Catalogue& catalogue, std::string_view agent_image,
                   const render::ClaimLookup* claims) {
  Resolution resolution{.runtime = std::move(runtime)};
  resolution.recovery = render::ResolveRecovery(job, resolution.runtime.get());
  resolution.trainer_hash = Sha256(api::Encode(job.spec.trainer)).substr(0, kHashLength);
  if (!resolution.runtime) {
    resolution.blueprint = std::unexpected(MissingRuntime(job));
  } else if (auto workload = render::ResolveWorkload(job, *resolution.runtime, catalogue, agent_image)) {
    if (claims != nullptr) render::ReadResourceClaims(*claims, *workload);
    resolution.blueprint = std::make_shared<const Blueprint>(BlueprintFor(std::move(*workload)));
  } else {
    resolution.blueprint = std::unexpected(ProblemOf(workload.error(), job.spec.runtime_ref));
  }
  return resolution;
}

bool KeepsRuntime(const api::TrainJobStatus& status) {
  return status.internal.IsPlaced() || !status.internal.ran_on.empty() || status.internal.steps.ran;
}

}  // namespace shunter::lifecycle
