// The terms on which a job runs, and what becomes of them when its reservation ends.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "placement/admission/admission.h"

namespace shunter::lifecycle {
namespace {

using placement::Reservation;

// What the namespace's active reservations could take over of the job's charges, or nothing if not all of them.
std::optional<std::vector<api::Charge>> RenewedCharges(const Pass& pass) {
  const placement::ClusterCache& cache = pass.world.cache;
  const placement::FlavorInfo* flavor_info = cache.FindFlavor(pass.PlacedFlavor());
  if (flavor_info == nullptr) return std::nullopt;
  const int64_t devices = placement::TotalOf(pass.internal.admission.charges);
  auto charges = cache.timeline()
                     .AvailabilityOf(*flavor_info, pass.now, cache.FindAllocation(pass.job.meta.Key()))
                     .ChargesFor(pass.job.meta.ns, devices);
  return placement::TotalOf(charges) == devices ? std::optional(std::move(charges)) : std::nullopt;
}

}  // namespace

void ShowTerms(Pass& pass) {
  const api::Admission& admission = pass.internal.admission;
  std::vector<std::string> names;
  std::ranges::transform(admission.charges, std::back_inserter(names), &api::Charge::reservation);
  pass.status.placement->tier = admission.tier;
  pass.status.placement->reservation = Join(names, ",");
}

void FollowReservations(Pass& pass) {
  api::Admission& admission = pass.internal.admission;
  std::string what;
  for (api::Charge& charge : admission.charges) {
    const Reservation* reservation = pass.world.cache.timeline().Find(charge);
    if (reservation == nullptr) continue;
    // An extension that is not honoured must not keep the job on the next owner's devices.
    if (reservation->honoured_since) charge.end = reservation->object.spec.end;
    KeepEarliest(charge.end, reservation->object.spec.end);
    if (charge.end && pass.Reached(*charge.end)) {
      what = fmt::format("the reservation {} ended at {}", reservation->name(), FormatTime(*charge.end));
    }
  }
  if (what.empty()) return;
  if (auto charges = RenewedCharges(pass)) {
    admission.charges = std::move(*charges);
    ShowTerms(pass);
    return pass.Announce(Notify::kNormal, reason::kReservationRenewed,
                         fmt::format("{}; the job goes on under {}", what, pass.status.placement->reservation));
  }

  Demote(pass, what);
}

void Demote(Pass& pass, const std::string& why) {
  // Only a Guaranteed job may have others evicted.
  if (!pass.internal.victims().empty()) return Withdraw(pass, api::Cause::kCapacityLost, why);
  pass.internal.admission.charges.clear();
  pass.internal.admission.tier = api::Tier::kSpot;
  ShowTerms(pass);
  pass.Announce(Notify::kWarning, reason::kDemoted, why + "; the job runs on as Spot, and may be evicted");
}

}  // namespace shunter::lifecycle
