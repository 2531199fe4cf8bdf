#include "lifecycle/clock.h"

#include <cmath>
#include "lifecycle/allocation.h"

namespace shunter::lifecycle {

bool IsClockRunning(const api::InternalStatus& internal) {
  return internal.IsPlaced() && internal.victims().empty() && placement::CountNodesToCome(internal.gang().nodes) == 0 &&
         !HasTrained(internal);
}

Duration TimeUsed(const api::InternalStatus& internal, Time now) {
  return internal.clock.offset + (IsClockRunning(internal) ? now - internal.admission.time : Duration());
}

int64_t PartsInUse(const api::TrainJobStatus& status, const devices::Catalogue& catalogue) {
  const std::optional<api::Placement>& placement = status.placement;
  if (!placement || !IsClockRunning(status.internal)) return 0;
  return placement::PartsOf(placement->accelerator, catalogue) * placement->count * placement->num_nodes;
}

int64_t DeviceMillisUsed(const api::TrainJobStatus& status, const devices::Catalogue& catalogue, Time now) {
  const double devices = static_cast<double>(PartsInUse(status, catalogue)) / placement::kDeviceParts;
  return status.internal.clock.device_millis +
         std::llround(devices * static_cast<double>((now - status.internal.admission.time).count()));
}

Duration TimeRun(const api::InternalStatus& internal, Time now) {
  const auto attempt = internal.attempt();
  const bool runs = attempt && attempt->running_since && IsClockRunning(internal);
  return internal.clock.ran + (runs ? now - *attempt->running_since : Duration());
}

std::optional<double> GoodputOf(const api::InternalStatus& internal, Time now) {
  const Duration held = internal.clock.earlier + TimeUsed(internal, now);
  if (held <= Duration() || TimeRun(internal, now) <= Duration()) return std::nullopt;
  return std::round(1000 * std::clamp(InHours(TimeRun(internal, now)) / InHours(held), 0.0, 1.0)) / 1000;
}

std::optional<TimeLimit> LimitOf(const render::Workload& workload, size_t choice, const api::Clock& clock,
                                 const api::Team* team) {
  constexpr int kMaxDoublings = 30;
  std::optional<Seconds> own = workload.choices[choice].time_limit;
  if (own) own = std::min(*own * (1 << std::min(clock.renewals, kMaxDoublings)), Seconds(INT32_MAX));
  const std::optional<int> longest = team != nullptr ? team->spec.max_time_limit_seconds : std::nullopt;
  if (longest && (!own || *own > Seconds(*longest))) return TimeLimit{Seconds(*longest)};
  return own ? std::optional(TimeLimit{*own, workload.fails_at_limit}) : std::nullopt;
}

std::optional<Time> ExpiryOf(const api::InternalStatus& internal) {
  const api::Admission& admission = internal.admission;
  if (!admission.time_limit || !internal.IsPlaced() || HasTrained(internal)) return std::nullopt;
  return admission.time + placement::GraceOf(internal.victims()) + *admission.time_limit - internal.clock.offset;
}

}  // namespace shunter::lifecycle
