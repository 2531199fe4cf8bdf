#include "render/fairness.h"

#include <fmt/core.h>

#include <algorithm>

namespace shunter::render {

void CapGracePeriods(Workload& workload) {
  constexpr int64_t kMaxGraceSeconds = api::kMaxSpotGrace.count();
  if (std::ranges::find(workload.choices, api::RequestedTier::kSpot, &Choice::tier) == workload.choices.end()) return;
  bool capped = false;
  for (Role& role : workload.roles) {
    auto& seconds = role.pod.spec.grace_period_seconds;
    if (seconds <= kMaxGraceSeconds) continue;
    seconds = kMaxGraceSeconds;
    capped = true;
  }
  if (!capped) return;
  workload.ignored_fields.push_back(
      fmt::format("terminationGracePeriodSeconds above {}: a Spot job gets no longer to stop, as others may be waiting "
                  "for its devices",
                  kMaxGraceSeconds));
}

api::Resources UnplannedDevices(const Role& role, const devices::Catalogue& catalogue) {
  api::Resources devices;
  // The planned ones have been taken out of the pod.
  for (const auto& [resource, amount] : api::RequestsOf(role.pod.spec)) {
    if (catalogue.IsAccelerator(resource)) devices.Add(resource, amount);
  }
  return devices;
}

}  // namespace shunter::render
