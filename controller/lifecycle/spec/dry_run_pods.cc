#include "lifecycle/spec/dry_run_pods.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec/codec.h"
#include "base/digest.h"
#include "lifecycle/start/seats.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

const render::Choice& ChoiceOf(const render::Workload& workload, int choice) {
  return workload.choices[static_cast<size_t>(choice)];
}

// The first pod of each role that has one in an attempt.
std::vector<DryRunPod> FirstPods(const render::Workload& workload, int choice) {
  const render::Layout layout(workload, ChoiceOf(workload, choice).num_nodes);
  std::vector<DryRunPod> pods;
  for (size_t role = 0; role < workload.roles.size(); ++role) {
    const auto ranks = layout.RanksOf(role);
    if (ranks.empty()) continue;
    pods.push_back({choice, role, {.pod = {ranks.front()}, .tier = ChoiceOf(workload, choice).FirstTier()}});
  }
  return pods;
}

bool IsSeated(const render::Workload& workload, const DryRunPod& pod) {
  return workload.roles[pod.role].part == render::Part::kSeated;
}

}  // namespace

std::vector<DryRunPod> PodsOfChoices(const render::Workload& workload, const devices::Catalogue& catalogue) {
  std::vector<DryRunPod> pods;
  for (int choice = 0; choice < std::ssize(workload.choices); ++choice) {
    const auto& request = ChoiceOf(workload, choice).devices;
    for (DryRunPod& pod : FirstPods(workload, choice)) {
      if (!IsSeated(workload, pod)) continue;
      if (request) {
        devices::Access access = devices::AssumedAccess(*request, catalogue);
        pod.seat.access = {.resource = std::move(access.resource), .tolerations = std::move(access.tolerations)};
      }
      pods.push_back(std::move(pod));
    }
  }
  return pods;
}

std::vector<DryRunPod> PodsOfPlan(const Blueprint& blueprint, const placement::ClusterCache& cache,
                                  const placement::Plan& plan) {
  const placement::Option& option = blueprint.demand.options[static_cast<size_t>(plan.choice)];
  const SeatPlan seats(cache, option, plan.flavor, plan.nodes, plan.admission.tier, blueprint.pinnable);
  std::vector<DryRunPod> pods = FirstPods(blueprint.workload, plan.choice);
  for (DryRunPod& pod : pods) {
    if (IsSeated(blueprint.workload, pod)) pod.seat = seats.SeatOf(pod.seat.pod.rank);
  }
  return pods;
}

api::Pod RenderDryRun(const render::Workload& workload, const DryRunPod& pod) {
  api::Pod rendered = render::RenderWorker(workload, ChoiceOf(workload, pod.choice), pod.seat);
  rendered.meta.name = rendered.spec.hostname + "-dry";
  return rendered;
}

std::string CacheKeyOf(const render::Workload& workload, const DryRunPod& pod) {
  const render::Role& role = workload.roles[pod.role];
  const render::Choice& choice = ChoiceOf(workload, pod.choice);
  api::Pod common{role.pod.meta, render::CommonSpec(workload, choice, role)};
  common.spec.subdomain.clear();
  for (api::Container& container : common.spec.containers) {
    container.command.clear();
    container.args.clear();
    container.env.clear();
  }
  return Sha256(fmt::format("{}/{}/{}/{}/{}/{}/{}", workload.job.ns, choice.devices ? pod.seat.access->resource : "",
                            choice.devices ? choice.devices->count : 0, NameOf(choice.FirstTier()), role.has_agent,
                            role.exclusive_topology, api::Encode(common)));
}

std::optional<PodNeeds> NeedsChangedBy(const api::PodSpec& admitted, const render::Workload& workload,
                                       const DryRunPod& pod) {
  PodNeeds needs = NeedsOf(admitted);
  if (needs == NeedsOf(RenderDryRun(workload, pod).spec)) return std::nullopt;
  const auto& request = ChoiceOf(workload, pod.choice).devices;
  if (!request || !pod.seat.access) return needs;
  const std::string& resource = pod.seat.access->resource;
  for (api::Resources* amounts : {&needs.requests, &needs.limits})
    amounts->Add(resource, -std::min<int64_t>(request->count, amounts->Get(resource)));
  return needs;
}

}  // namespace shunter::lifecycle
