#include "placement/admission/admission.h"

#include <algorithm>

#include "placement/registry.h"

namespace shunter::placement {

AdmissionRequest AdmissionRequest::Of(const FitRequest& fit) {
  const CacheView& view = fit.view;
  return {view.cache, view.now,       view.job,   view.requester, fit.demand,
          fit.option, fit.node_group, view.holds, view.memo,      view.preempted};
}

std::optional<Refusal> CheckAdmission(const AdmissionRequest& request) {
  for (const AdmissionCheck* check : AdmissionChecks()) {
    if (!check->applies(request.cache, request.demand, request.node_group.flavor)) continue;
    if (auto refusal = check->check(request)) return refusal;
  }
  return std::nullopt;
}

bool IsRationed(const ClusterCache& cache, const Demand& demand, const Flavor& flavor) {
  return std::ranges::any_of(AdmissionChecks(),
                             [&](const AdmissionCheck* check) { return check->applies(cache, demand, flavor); });
}

// Its devices on a node that is gone have counted against nothing since, and others may have used that room.
bool MayMove(const CacheView& view, const Demand& demand, const Option& option, const Flavor& flavor,
             const api::Admission& admission) {
  const NodeGroup node_group{flavor, view.cache.FindFlavor(flavor)};
  if (node_group.flavor_info == nullptr) return true;
  AdmissionRequest request = AdmissionRequest::Of({view, demand, option, node_group});
  request.holds = {};
  request.moving = &admission;
  return !CheckAdmission(request);
}

}  // namespace shunter::placement
