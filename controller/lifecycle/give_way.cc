// A job that others need gone. It shrinks if that is enough, and else withdraws.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lifecycle/allocation.h"
#include "lifecycle/pass.h"
#include "lifecycle/resize.h"
#include "placement/preemption/victims.h"

namespace shunter::lifecycle {
namespace {

using placement::Allocation;

// Who needs an allocation gone.
struct Claimant {
  Beneficiary beneficiary;
  std::string job;
  std::string purpose;  // For the message.
  std::set<std::string> nodes;
  bool needs_all = false;  // It may count on a limit, a quota or a reservation too, and not only on those nodes.
};

std::string RoomFor(const std::string& job, std::string_view terms) {
  return fmt::format("to make room for the Guaranteed job {}{}", job, terms);
}

void AddPreemptors(const Pass& pass, const Allocation& own, bool spot, std::vector<Claimant>& claimants) {
  const auto is_this = [&](const api::Victim& victim) {
    return victim.job == own.job && victim.Is(pass.job.status.internal.admission) && (spot || victim.guaranteed);
  };
  for (const Allocation* allocation : pass.world.cache.PreemptorsOf(own.job)) {
    const api::TrainJob* preemptor = pass.world.jobs.FindStored(allocation->job);
    if (preemptor == nullptr || preemptor->meta.deleted || preemptor->spec.suspend || !preemptor->status.placement ||
        std::ranges::none_of(preemptor->status.internal.victims(), is_this) || !(spot || pass.IsOfOwnTeam(*allocation)))
      continue;
    const std::string& job = allocation->job;
    const std::string& reservation = preemptor->status.placement->reservation;
    Claimant claimant{Beneficiary::kGuaranteedJob, job, RoomFor(job, "")};
    if (!reservation.empty())
      claimant = {Beneficiary::kReservation, job, RoomFor(job, " under the reservation " + reservation)};
    if (!spot)
      claimant = {Beneficiary::kOwnTeam, job, RoomFor(job, ", which is of its own team and has a higher priority")};
    for (const auto& [node, amounts] : allocation->footprint.nodes) claimant.nodes.insert(node);
    const placement::Pool* pool = placement::FindIn(pass.world.cache.pools(), own.terms.flavor.pool);
    const auto covers_both = [&](const api::PoolLimit& limit) {
      return std::ranges::count(limit.namespaces, own.ns()) > 0 &&
             std::ranges::count(limit.namespaces, allocation->ns()) > 0;
    };
    claimant.needs_all =
        !spot || own.footprint.awaited > 0 ||
        (own.ns() == allocation->ns() && pass.blueprint() != nullptr && !DemandOf(pass).quotas.empty()) ||
        (pool != nullptr && std::ranges::any_of(pool->spec().limits, covers_both));
    claimants.push_back(std::move(claimant));
  }
}

void AddMaintenance(Pass& pass, const Allocation& own, std::vector<Claimant>& claimants) {
  for (const auto& [node, amounts] : own.footprint.nodes) {
    const std::optional<Time>& from = pass.world.cache.Find(node)->maintenance_from;
    if (from && pass.Reached(*from))
      claimants.push_back({Beneficiary::kMaintenance, "", "for the maintenance of the node " + node, {node}});
  }
}

// A job with a long grace period would delay the start, if it were evicted only once the other nodes were free.
void AddPlannedStarts(Pass& pass, const Allocation& own, std::vector<Claimant>& claimants) {
  for (const placement::Hold& hold : pass.world.holds) {
    const auto is_held = [&](const auto& entry) { return hold.nodes.contains(entry.first); };
    if (!hold.start || std::ranges::none_of(own.footprint.nodes, is_held) ||
        !pass.Reached(*hold.start - own.terms.GraceIfEvicted()) || !placement::IsInTheWay(own, hold, pass.world.cache))
      continue;
    const auto nodes = std::views::keys(hold.nodes);
    claimants.push_back({Beneficiary::kGuaranteedJob,
                         hold.job,
                         RoomFor(hold.job, " at its planned start"),
                         {nodes.begin(), nodes.end()}});
  }
}

std::vector<Claimant> ClaimantsOf(Pass& pass, const std::string& key) {
  std::vector<Claimant> claimants;
  const Allocation* own = pass.world.cache.FindAllocation(key);
  if (own == nullptr) return claimants;
  const bool spot =
      own->terms.IsSpot() && (own->owner() != key || pass.job.status.internal.admission.tier == api::Tier::kSpot);
  AddPreemptors(pass, *own, spot, claimants);
  if (spot) AddMaintenance(pass, *own, claimants);
  if (spot) AddPlannedStarts(pass, *own, claimants);
  return claimants;
}

void Evict(Pass& pass, const std::vector<Claimant>& claimants) {
  std::vector<std::string>& evicted_by = pass.internal.clock.evicted_by;
  for (const Claimant& claimant : claimants) {
    if (!claimant.job.empty() && std::ranges::count(evicted_by, claimant.job) == 0) evicted_by.push_back(claimant.job);
  }
  pass.out.counts.eviction = claimants.front().beneficiary;
  Withdraw(pass, api::Cause::kEvicted, "evicted at no cost, " + claimants.front().purpose);
}

}  // namespace

bool GiveWay(Pass& pass) {
  if (HasTrained(pass.internal)) return false;
  const std::string key = pass.job.meta.Key();
  const std::vector<Claimant> of_job = ClaimantsOf(pass, key);
  std::vector<Claimant> all = ClaimantsOf(pass, placement::BorrowedKeyOf(key));
  all.insert(all.begin(), of_job.begin(), of_job.end());
  if (all.empty()) return false;

  const api::Gang& gang = pass.internal.gang();
  const auto size = static_cast<int>(gang.nodes.size());
  std::vector<int> staying;
  for (int rank = 0; rank < size; ++rank) {
    const auto needs_it = [&](const Claimant& claimant) {
      return claimant.needs_all || claimant.nodes.contains(pass.NodeOf(rank).value_or(""));
    };
    if (std::ranges::none_of(rank < size - gang.borrowed ? of_job : all, needs_it)) staying.push_back(rank);
  }
  // Only pods that are going already are in the way.
  if (std::ssize(staying) == size && (of_job.empty() || FollowsResizeOrMove(pass.status))) return false;
  if (std::ssize(staying) == size || !ShrinkTo(pass, staying, all.front().purpose)) Evict(pass, all);
  return true;
}

}  // namespace shunter::lifecycle
