// A Guaranteed job takes no device that is reserved for others during its life.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/admission/admission.h"

namespace shunter::placement {
namespace {

struct Reserved {
  int64_t need = 0;
  int64_t own = 0;  // Left in its namespace's reservations.
  int64_t spare = 0;
  std::optional<Time> from;  // Nothing for now.

  // The reservation that is in the way.
  std::string name;
  bool is_own = false;
  std::optional<Time> starts;  // Nothing once it has.
  int64_t missing = 0;

  std::string Describe() const {
    const std::string lack =
        fmt::format("needs {}, but {}{} unpromised{}", Plural(need, "device"),
                    own > 0 ? fmt::format("its namespace's reservations have {} left and ", own) : "",
                    spare == 1 ? "1 is" : fmt::format("{} are", spare), from ? " from " + FormatTime(*from) : "");
    if (!is_own) {
      return fmt::format("{} (reservation {}); {}", lack, name,
                         from ? "use tier Spot, or set a timeLimitSeconds that ends before then, with the grace period"
                              : "tier Spot may borrow them");
    }
    std::string state = starts ? "starts at " + FormatTime(*starts) : "is in use";
    if (missing > 0) state = fmt::format("lacks {} until nodes come back", Plural(missing, "device"));
    return fmt::format("{} (its own reservation {} {})", lack, name, state);
  }

  bool operator==(const Reserved&) const = default;
};

bool HasReservations(const ClusterCache& cache, const Demand& /*demand*/, const Flavor& flavor) {
  return cache.timeline().HasReservations(flavor);
}

// Null for a request that no reservation binds or serves. It may point to `afresh`.
const Availability* AvailabilityFor(const AdmissionRequest& request, Availability& afresh) {
  const ClusterCache& cache = request.cache;
  const FlavorInfo* flavor_info = request.node_group.flavor_info;
  if (request.tier() == api::Tier::kSpot || flavor_info == nullptr ||
      !cache.timeline().HasReservations(flavor_info->flavor))
    return nullptr;
  if (request.memo != nullptr) return &request.memo->AvailabilityOf(cache, *flavor_info, request.now, request.emptied);
  afresh = cache.timeline().AvailabilityOf(*flavor_info, request.now, cache.FindAllocation(request.job),
                                           request.emptied, request.preempted);
  return &afresh;
}

// A job that moves keeps its charges, and gets no new ones.
int64_t OwnRoom(const AdmissionRequest& request, const Availability& availability) {
  if (request.moving == nullptr) return availability.RoomFor(request.requester.ns);
  int64_t devices = 0;
  for (const api::Charge& charge : request.moving->charges) {
    const Reservation* reservation = request.cache.timeline().Find(charge);
    if (reservation != nullptr && reservation->flavor == request.node_group.flavor &&
        reservation->IsActive(request.now))
      devices += charge.devices;
  }
  return devices;
}

// Held nodes alone would not keep an overdue job's share of the devices that are not reserved.
int64_t HeldForOthers(const AdmissionRequest& request) {
  const auto found = std::ranges::find_if(request.holds, [&](const Hold& hold) {
    return hold.flavor == request.node_group.flavor && request.MustLeaveRoomFor(hold);
  });
  return found == request.holds.end() ? 0 : found->unreserved;
}

std::optional<Refusal> CheckReservations(const AdmissionRequest& request) {
  Availability afresh;
  const Availability* availability = AvailabilityFor(request, afresh);
  if (availability == nullptr) return std::nullopt;
  const int64_t need = request.devices();
  const int64_t own = OwnRoom(request, *availability);
  const Availability::Spare* spare = availability->SpareUntil(request.end().value_or(Time::max()));
  if (own >= need || spare == nullptr || need - own <= spare->devices - HeldForOthers(request)) return std::nullopt;
  if (need - own <= spare->devices)
    return Refusal(reason::kNodesHeld, Verbatim{"the unpromised devices are held for a job that has waited longer"});
  // The namespace's own says more than whichever is in force.
  const Reservation* lacking = availability->LackingFor(request.requester.ns);
  const Reservation& named = lacking != nullptr ? *lacking : *spare->reservation;
  const auto if_later = [&](Time time) { return time > request.now ? std::optional(time) : std::nullopt; };
  return Refusal(reason::kReserved,
                 Reserved{need, own, std::max<int64_t>(spare->devices, 0), if_later(spare->from), named.name(),
                          named.IsFor(request.requester.ns), if_later(named.start()), named.missing});
}

}  // namespace

extern const AdmissionCheck kReservationCheck{HasReservations, CheckReservations};

std::vector<api::Charge> ChargesFor(const AdmissionRequest& request) {
  Availability afresh;
  const Availability* availability = AvailabilityFor(request, afresh);
  return availability != nullptr ? availability->ChargesFor(request.requester.ns, request.devices())
                                 : std::vector<api::Charge>();
}

bool IsCovered(const AdmissionRequest& request) {
  Availability afresh;
  const Availability* availability = AvailabilityFor(request, afresh);
  return availability != nullptr && OwnRoom(request, *availability) >= request.devices();
}

int64_t TotalOf(const std::vector<api::Charge>& charges) {
  int64_t devices = 0;
  for (const api::Charge& charge : charges) devices += charge.devices;
  return devices;
}

}  // namespace shunter::placement
