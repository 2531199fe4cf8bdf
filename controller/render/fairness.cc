#include "render/fairness.h"

#include <fmt/core.h>

namespace shunter::render {

void CapGracePeriods(Workload& workload) {
  constexpr int64_t kMaxGraceSeconds = 3600;
  bool capped = false;
  for (Role& role : workload.roles) {
    auto& seconds = role.pod.spec.grace_period_seconds;
    if (seconds <= kMaxGraceSeconds) continue;
    seconds = kMaxGraceSeconds;
    capped = true;
  }
  if (!capped) return;
  workload.ignored_fields.push_back(fmt::format(
      "terminationGracePeriodSeconds above {}: a pod gets no longer to stop, as others may be waiting for its devices",
      kMaxGraceSeconds));
}

const Role* FindUnplannedDevices(const Workload& workload, const devices::Catalogue& catalogue) {
  for (const Role& role : workload.roles) {
    // The planned ones have been taken out of the pod.
    for (const auto& [resource, amount] : api::RequestsOf(role.pod.spec)) {
      if (catalogue.IsAccelerator(resource)) return &role;
    }
  }
  return nullptr;
}

}  // namespace shunter::render
