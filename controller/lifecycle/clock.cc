#include "lifecycle/clock.h"

#include "lifecycle/allocation.h"

namespace shunter::lifecycle {

bool IsClockRunning(const api::InternalStatus& internal) {
  return internal.IsPlaced() && internal.victims().empty() && placement::CountNodesToCome(internal.gang().nodes) == 0 &&
         !HasTrained(internal);
}

Duration TimeUsed(const api::InternalStatus& internal, Time now) {
  return internal.clock.offset + (IsClockRunning(internal) ? now - internal.admission.time : Duration());
}

std::optional<Seconds> LimitOf(const render::Choice& choice, const api::Clock& clock) {
  constexpr int kMaxDoublings = 30;
  if (!choice.time_limit) return std::nullopt;
  return std::min(*choice.time_limit * (1 << std::min(clock.renewals, kMaxDoublings)), Seconds(INT32_MAX));
}

std::optional<Time> ExpiryOf(const api::InternalStatus& internal) {
  const api::Admission& admission = internal.admission;
  if (!admission.time_limit || !internal.IsPlaced() || HasTrained(internal)) return std::nullopt;
  return admission.time + placement::GraceOf(internal.victims()) + *admission.time_limit - internal.clock.offset;
}

}  // namespace shunter::lifecycle
