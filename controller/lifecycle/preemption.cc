// Reservations that end, and Spot jobs that give way. A preemptor stores its plan with its victims. Each victim finds
// itself named there and withdraws, and the nomination becomes a plan once their pods are gone.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/allocation.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "placement/admission/admission.h"
#include "placement/preemption/victims.h"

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

// Null once the victim is out of the preemptor's way.
const placement::Allocation* Obstructing(const Pass& pass, const api::Victim& victim) {
  const placement::Allocation* allocation = pass.world.cache.FindAllocation(victim.job);
  if (allocation == nullptr || (!allocation->terms.leaving && !victim.Is(allocation->terms.admission))) return nullptr;
  const bool on_plan = std::ranges::any_of(pass.internal.gang().nodes, [&](const api::PlannedNode& node) {
    return node && allocation->footprint.nodes.contains(*node);
  });
  // One of its own team may go to make room in a reservation or under a limit, wherever it runs.
  return on_plan || allocation->footprint.awaited > 0 || (victim.guaranteed && !allocation->devices.empty())
             ? allocation
             : nullptr;
}

// A namespace may have moved since the plan was made.
bool IsOfOwnTeam(const Pass& pass, const placement::Allocation& other) {
  return std::ranges::count(pass.world.cache.teams().NamespacesWith(pass.job.meta.ns), other.ns()) > 0;
}

std::optional<std::string> FindLostSeat(const Pass& pass) {
  for (const api::PlannedNode& node : pass.internal.gang().nodes) {
    const placement::NodeInfo* info = pass.world.cache.FindPlanned(node);
    const bool usable = info != nullptr && info->presence == placement::Presence::kPresent && info->IsUsable();
    if (!usable && node) return node;
  }
  return std::nullopt;
}

void NoteEvictor(Pass& pass, const std::string& job) {
  std::vector<std::string>& evicted_by = pass.internal.clock.evicted_by;
  if (std::ranges::count(evicted_by, job) == 0) evicted_by.push_back(job);
}

// Always true. `terms` follows the job's name in the message.
bool Evict(Pass& pass, Beneficiary beneficiary, const std::string& job, std::string_view terms) {
  NoteEvictor(pass, job);
  pass.out.counts.eviction = beneficiary;
  Withdraw(pass, api::Cause::kEvicted,
           fmt::format("evicted at no cost, to make room for the Guaranteed job {}{}", job, terms));
  return true;
}

bool LeaveForMaintenance(Pass& pass, const placement::Allocation& own) {
  for (const auto& [node, amounts] : own.footprint.nodes) {
    const std::optional<Time>& from = pass.world.cache.Find(node)->maintenance_from;
    if (!from || !pass.Reached(*from)) continue;
    pass.out.counts.eviction = Beneficiary::kMaintenance;
    Withdraw(pass, api::Cause::kEvicted, "evicted at no cost, for the maintenance of the node " + node);
    return true;
  }
  return false;
}

// A job with a long grace period would delay the start, if it were evicted only once the other nodes were free.
bool LeaveForPlannedStart(Pass& pass, const placement::Allocation& own) {
  for (const placement::Hold& hold : pass.world.holds) {
    const auto is_held = [&](const auto& entry) { return hold.nodes.contains(entry.first); };
    if (hold.start && std::ranges::any_of(own.footprint.nodes, is_held) &&
        pass.Reached(*hold.start - own.terms.GraceIfEvicted()) && placement::IsInTheWay(own, hold, pass.world.cache))
      return Evict(pass, Beneficiary::kGuaranteedJob, hold.job, " at its planned start");
  }
  return false;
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

bool GiveWay(Pass& pass) {
  const placement::Allocation* own = pass.world.cache.FindAllocation(pass.job.meta.Key());
  const api::Admission& admission = pass.job.status.internal.admission;
  if (own == nullptr || HasTrained(pass.internal)) return false;
  const bool spot = admission.tier == api::Tier::kSpot && own->terms.IsSpot();
  const auto is_this = [&](const api::Victim& victim) {
    return victim.job == own->job && victim.Is(admission) && (spot || victim.guaranteed);
  };
  const api::TrainJob* first = nullptr;
  for (const placement::Allocation* allocation : pass.world.cache.PreemptorsOf(*own)) {
    const api::TrainJob* preemptor = pass.world.jobs.FindStored(allocation->job);
    if (preemptor == nullptr || preemptor->meta.deleted || preemptor->spec.suspend || !preemptor->status.placement ||
        std::ranges::none_of(preemptor->status.internal.victims(), is_this) ||
        !(spot || IsOfOwnTeam(pass, *allocation))) {
      continue;
    }
    NoteEvictor(pass, allocation->job);
    if (first == nullptr) first = preemptor;
  }
  if (first != nullptr && !spot)
    return Evict(pass, Beneficiary::kOwnTeam, first->meta.Key(),
                 ", which is of its own team and has a higher priority");
  if (first != nullptr) {
    const std::string& reservation = first->status.placement->reservation;
    return Evict(pass, reservation.empty() ? Beneficiary::kGuaranteedJob : Beneficiary::kReservation, first->meta.Key(),
                 reservation.empty() ? "" : " under the reservation " + reservation);
  }
  return spot && (LeaveForMaintenance(pass, *own) || LeaveForPlannedStart(pass, *own));
}

void AwaitVictims(Pass& pass) {
  constexpr size_t kMaxNamed = 5;
  if (const auto node = FindLostSeat(pass)) {
    return Withdraw(pass, api::Cause::kCapacityLost,
                    fmt::format("the node {}, which it waited for, takes no work now", *node));
  }
  const std::string kind = std::ranges::any_of(pass.internal.victims(), &api::Victim::guaranteed) ? "job" : "Spot job";
  std::vector<std::string> remaining;
  for (const api::Victim& victim : pass.internal.victims()) {
    const placement::Allocation* allocation = Obstructing(pass, victim);
    if (allocation == nullptr) continue;
    const placement::AllocationTerms& terms = allocation->terms;
    const api::TrainJob* stored = pass.world.jobs.FindStored(victim.job);
    const bool will_not_go = stored != nullptr && (stored->unreadable_status || HasTrained(stored->status.internal));
    const bool stays =
        !terms.leaving && ((!terms.IsSpot() && !(victim.guaranteed && IsOfOwnTeam(pass, *allocation))) || will_not_go);
    if (terms.stuck || stays) {
      return Withdraw(pass, api::Cause::kCapacityLost,
                      fmt::format("the job {}, which was to make room, does not stop", victim.job));
    }
    remaining.push_back(victim.job);
  }
  if (remaining.empty()) {
    pass.As<api::Starting>().victims.clear();
    pass.attempt().started = pass.now;
    return pass.Explain(reason::kStartingWorkers, fmt::format("the {}s have made room", kind));
  }
  const std::string jobs = Plural(std::ssize(remaining), kind);
  if (remaining.size() > kMaxNamed) {
    remaining.resize(kMaxNamed);
    remaining.emplace_back("...");
  }
  pass.Explain(reason::kEvictingSpotJobs, fmt::format("waiting for {} to stop: {}", jobs, Join(remaining, ", ")),
               Notify::kNormal);
}

}  // namespace shunter::lifecycle
