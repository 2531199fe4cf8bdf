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

// A job, a planned start or a maintenance that needs an allocation gone.
struct Preemptor {
  Beneficiary beneficiary;
  std::string job;
  std::string purpose;  // For the message.
  std::set<std::string> nodes;
  bool needs_all = false;  // It may count on a limit or a quota too, and not only on those nodes.
};

std::string RoomFor(const std::string& job, std::string_view terms) {
  return fmt::format("to make room for the Guaranteed job {}{}", job, terms);
}

void AddJobs(const Pass& pass, const Allocation& own, bool spot, std::vector<Preemptor>& preemptors) {
  const auto is_this = [&](const api::Victim& victim) {
    return victim.job == own.key && victim.Is(pass.job.status.internal.admission) && (spot || victim.guaranteed);
  };
  for (const Allocation* allocation : pass.world.cache.PreemptorsOf(own.key)) {
    const api::TrainJob* stored = pass.world.jobs.FindStored(allocation->key);
    if (stored == nullptr || stored->meta.deleted || stored->spec.suspend || !stored->status.placement ||
        std::ranges::none_of(stored->status.internal.victims(), is_this) || !(spot || pass.IsOfOwnTeam(*allocation)))
      continue;
    const std::string& job = allocation->key;
    const std::string& reservation = stored->status.placement->reservation;
    Preemptor one{Beneficiary::kGuaranteedJob, job, RoomFor(job, "")};
    if (!reservation.empty())
      one = {Beneficiary::kReservation, job, RoomFor(job, " under the reservation " + reservation)};
    if (!spot) one = {Beneficiary::kOwnTeam, job, RoomFor(job, ", which is of its own team and has a higher priority")};
    for (const auto& [node, amounts] : allocation->footprint.nodes) one.nodes.insert(node);
    one.needs_all = !spot || own.footprint.awaited > 0 || SharesALimit(own, allocation->ns(), pass.world);
    preemptors.push_back(std::move(one));
  }
}

void AddMaintenance(Pass& pass, const Allocation& own, std::vector<Preemptor>& preemptors) {
  for (const auto& [node, amounts] : own.footprint.nodes) {
    const std::optional<Time>& from = pass.world.cache.Find(node)->maintenance_from;
    if (from && pass.Reached(*from))
      preemptors.push_back({Beneficiary::kMaintenance, "", "for the maintenance of the node " + node, {node}});
  }
}

// A job with a long grace period would delay the start, if it were evicted only once the other nodes were free.
void AddPlannedStarts(Pass& pass, const Allocation& own, std::vector<Preemptor>& preemptors) {
  for (const placement::Hold& hold : pass.world.holds) {
    const auto is_held = [&](const auto& entry) { return hold.nodes.contains(entry.first); };
    if (!hold.start || std::ranges::none_of(own.footprint.nodes, is_held) ||
        !pass.Reached(*hold.start - own.terms.GraceIfEvicted()) || !placement::IsInTheWay(own, hold, pass.world.cache))
      continue;
    const auto nodes = std::views::keys(hold.nodes);
    preemptors.push_back({Beneficiary::kGuaranteedJob,
                          hold.job,
                          RoomFor(hold.job, " at its planned start"),
                          {nodes.begin(), nodes.end()}});
  }
}

std::vector<Preemptor> PreemptorsOfAllocation(Pass& pass, const std::string& key) {
  std::vector<Preemptor> preemptors;
  const Allocation* own = pass.world.cache.FindAllocation(key);
  if (own == nullptr) return preemptors;
  const bool spot =
      own->terms.IsSpot() && (own->IsBorrowed() || pass.job.status.internal.admission.tier == api::Tier::kSpot);
  AddJobs(pass, *own, spot, preemptors);
  if (spot) AddMaintenance(pass, *own, preemptors);
  if (spot) AddPlannedStarts(pass, *own, preemptors);
  return preemptors;
}

void Evict(Pass& pass, const std::vector<Preemptor>& preemptors) {
  std::vector<std::string>& evicted_by = pass.internal.clock.evicted_by;
  for (const Preemptor& one : preemptors) {
    if (!one.job.empty() && std::ranges::count(evicted_by, one.job) == 0) evicted_by.push_back(one.job);
  }
  pass.out.counts.eviction = preemptors.front().beneficiary;
  Withdraw(pass, api::Cause::kEvicted, "evicted at no cost, " + preemptors.front().purpose);
}

}  // namespace

bool SharesALimit(const Allocation& allocation, std::string_view ns, const World& world) {
  const std::string prefix = api::KeyOf(ns, "");
  const auto quota = world.related.quotas.lower_bound(prefix);
  if (allocation.ns() == ns && quota != world.related.quotas.end() && quota->first.starts_with(prefix)) return true;
  const placement::Pool* pool = placement::FindIn(world.cache.pools(), allocation.terms.flavor.pool);
  return pool != nullptr && std::ranges::any_of(pool->spec().limits, [&](const api::PoolLimit& limit) {
           return std::ranges::count(limit.namespaces, allocation.ns()) > 0 &&
                  std::ranges::count(limit.namespaces, ns) > 0;
         });
}

bool GiveWay(Pass& pass) {
  if (HasTrained(pass.internal)) return false;
  const std::string key = pass.job.meta.Key();
  const std::vector<Preemptor> of_job = PreemptorsOfAllocation(pass, key);
  std::vector<Preemptor> all = PreemptorsOfAllocation(pass, placement::BorrowedKeyOf(key));
  all.insert(all.begin(), of_job.begin(), of_job.end());
  if (all.empty()) return false;

  const api::Gang& gang = pass.internal.gang();
  const auto size = static_cast<int>(gang.nodes.size());
  std::vector<int> staying;
  for (int rank = 0; rank < size; ++rank) {
    const auto needs_it = [&](const Preemptor& one) {
      return one.needs_all || one.nodes.contains(pass.NodeOf(rank).value_or(""));
    };
    if (std::ranges::none_of(rank < size - gang.borrowed ? of_job : all, needs_it)) staying.push_back(rank);
  }
  // Only pods that are going already are in the way.
  if (std::ssize(staying) == size && (of_job.empty() || MayHavePodsOffItsPlan(pass.job, pass.status))) return false;
  if (std::ssize(staying) == size || !ShrinkTo(pass, staying, all.front().purpose)) Evict(pass, all);
  return true;
}

}  // namespace shunter::lifecycle
