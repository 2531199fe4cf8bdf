#include "lifecycle/samples.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec.h"
#include "base/digest.h"
#include "lifecycle/seats.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

const render::Choice& ChoiceOf(const render::Workload& workload, int choice) {
  return workload.choices[static_cast<size_t>(choice)];
}

// The first pod of each role that has one in an attempt.
std::vector<Sample> FirstPods(const render::Workload& workload, int choice) {
  const render::Layout layout(workload, ChoiceOf(workload, choice).num_nodes);
  std::vector<Sample> samples;
  for (size_t role = 0; role < workload.roles.size(); ++role) {
    const auto ranks = layout.RanksOf(role);
    if (ranks.empty() || ranks.front() < 0) continue;
    samples.push_back({choice, role, {.rank = ranks.front(), .tier = ChoiceOf(workload, choice).tier}});
  }
  return samples;
}

bool IsSeated(const render::Workload& workload, const Sample& sample) {
  return workload.roles[sample.role].part == render::Part::kSeated;
}

}  // namespace

std::vector<Sample> SamplesOfChoices(const render::Workload& workload, const devices::Catalogue& catalogue) {
  std::vector<Sample> samples;
  for (int choice = 0; choice < std::ssize(workload.choices); ++choice) {
    const auto& request = ChoiceOf(workload, choice).devices;
    for (Sample& sample : FirstPods(workload, choice)) {
      if (!IsSeated(workload, sample)) continue;
      if (request) {
        devices::Access access = devices::AssumedAccess(*request, catalogue);
        sample.seat.access = {.resource = std::move(access.resource), .tolerations = std::move(access.tolerations)};
      }
      samples.push_back(std::move(sample));
    }
  }
  return samples;
}

std::vector<Sample> SamplesOfPlan(const Blueprint& blueprint, const placement::Books& books,
                                  const placement::Plan& plan) {
  const placement::Option& option = blueprint.demand.options[static_cast<size_t>(plan.choice)];
  const SeatPlan seats(books, option, plan.supply, plan.nodes, plan.admission.tier, blueprint.pinnable);
  std::vector<Sample> samples = FirstPods(blueprint.workload, plan.choice);
  for (Sample& sample : samples) {
    if (IsSeated(blueprint.workload, sample)) sample.seat = seats.SeatOf(sample.seat.rank);
  }
  return samples;
}

api::Pod RenderSample(const render::Workload& workload, const Sample& sample) {
  api::Pod pod = render::RenderWorker(workload, ChoiceOf(workload, sample.choice), sample.seat);
  pod.meta.name = pod.spec.hostname + "-dry";
  return pod;
}

std::string LikenessOf(const render::Workload& workload, const Sample& sample) {
  const render::Role& role = workload.roles[sample.role];
  const render::Choice& choice = ChoiceOf(workload, sample.choice);
  api::Pod pod{role.pod.meta, render::CommonSpec(workload, choice, role)};
  pod.spec.subdomain.clear();
  for (api::Container& container : pod.spec.containers) {
    container.command.clear();
    container.args.clear();
    container.env.clear();
  }
  return Sha256(fmt::format("{}/{}/{}/{}/{}/{}/{}", workload.job.ns, choice.devices ? sample.seat.access->resource : "",
                            choice.devices ? choice.devices->count : 0, NameOf(choice.tier), role.has_agent,
                            role.exclusive_topology, api::Encode(pod)));
}

std::optional<PodNeeds> NeedsChangedBy(const api::PodSpec& admitted, const render::Workload& workload,
                                       const Sample& sample) {
  PodNeeds needs = NeedsOf(admitted);
  if (needs == NeedsOf(RenderSample(workload, sample).spec)) return std::nullopt;
  const auto& request = ChoiceOf(workload, sample.choice).devices;
  if (!request || !sample.seat.access) return needs;
  const std::string& resource = sample.seat.access->resource;
  for (api::Resources* amounts : {&needs.requests, &needs.limits})
    amounts->Add(resource, -std::min<int64_t>(request->count, amounts->Get(resource)));
  return needs;
}

}  // namespace shunter::lifecycle
