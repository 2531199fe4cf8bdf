// The ResourceClaimTemplates and the ComputeDomain of an attempt.
#include "render/resource_claims.h"

#include "api/codec/codec.h"
#include "base/text.h"
#include "lifecycle/pass.h"
#include "lifecycle/start/seats.h"

namespace shunter::lifecycle {

bool SuitsComputeDomain(const Blueprint& blueprint, const placement::Plan& plan, const placement::ClusterCache& cache) {
  const render::Workload& workload = blueprint.workload;
  const auto has_channel = [&](const api::PlannedNode& node) {
    const placement::NodeInfo* info = cache.FindPlanned(node);
    if (info == nullptr || !info->node->labels.contains(devices::kCliqueLabel)) return false;
    int64_t free = info->Free(devices::kImexChannel);
    for (const placement::Allocation* holder : info->holders) {
      if (holder->owner() == workload.job.Key() || std::ranges::count(plan.victims, holder->key, &api::Victim::job) > 0)
        free += holder->On(*node).Get(devices::kImexChannel);
    }
    return free > 0;
  };
  return workload.compute_domain && workload.choices[static_cast<size_t>(plan.choice)].devices &&
         plan.nodes.size() > 1 && std::ranges::all_of(plan.nodes, has_channel) &&
         std::set(plan.nodes.begin(), plan.nodes.end()).size() == plan.nodes.size();
}

std::set<MountedObject> ClaimSourcesOf(const render::Workload& workload, const render::Choice& choice,
                                       std::span<const render::Seat> seats) {
  std::set<MountedObject> objects;
  const render::Seat* last = nullptr;
  for (const render::Seat& seat : seats) {
    if (!seat.access || (last != nullptr && last->access->claim == seat.access->claim)) continue;
    last = &seat;
    if (seat.imex) {
      const api::ComputeDomain domain = render::RenderComputeDomain(workload.job);
      objects.insert(
          {.kind = MountedObject::Kind::kComputeDomain, .name = domain.meta.name, .manifest = api::Encode(domain)});
    }
    if (!seat.access->claim || choice.devices->own_claim) continue;
    const api::OwnClaimTemplate claim =
        render::RenderClaimTemplate(workload, *seat.access->claim, choice.devices->count);
    objects.insert(
        {.kind = MountedObject::Kind::kClaimTemplate, .name = claim.meta.name, .manifest = api::Encode(claim)});
  }
  return objects;
}

std::optional<CreateRefusal> RefusalOfClaims(const Pass& pass, std::span<const WorkerPtr> unbound) {
  constexpr std::string_view kLead = "exceeded quota: ";
  for (const WorkerPtr& worker : unbound) {
    for (auto [entry, end] = pass.children.pod_events.equal_range(worker->uid); entry != end; ++entry) {
      if (entry->second.kind != api::PodEvent::Kind::kClaimRefused) continue;
      const std::string& said = entry->second.notice.message;
      const std::string quota = said.contains(kLead) ? said.substr(said.find(kLead) + kLead.size()) : "";
      return CreateRefusal{"the API server refused a worker's ResourceClaim: " + OneLine(said),
                           quota.substr(0, quota.find(','))};
    }
  }
  return std::nullopt;
}

}  // namespace shunter::lifecycle
