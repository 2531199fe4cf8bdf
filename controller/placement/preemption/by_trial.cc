// These victims may stand in the way of a reservation, a limit or a quota, or hold partitions that overlap the job's.
// No sum tells what they free, so the whole placement is tried without them.
#include "placement/preemption/by_trial.h"

#include <algorithm>
#include <ranges>

#include "placement/place.h"
#include "placement/preemption/victims.h"

namespace shunter::placement {
namespace {

using Allocations = std::vector<const Allocation*>;

Allocations FirstToGo(std::vector<PossibleVictim> possible) {
  std::ranges::sort(possible, {}, &PossibleVictim::FirstToGo);
  const auto allocations = std::views::transform(possible, &PossibleVictim::allocation);
  return {allocations.begin(), allocations.end()};
}

Allocations OnPartitionedNodes(const CacheView& view, const Demand& demand) {
  std::set<const Allocation*> spot;
  for (const auto& [name, info] : view.cache.partitioned()) {
    for (const Allocation* holder : info->holders) {
      if (MayBeEvicted(*holder, {view, demand, demand.options.front(), {}})) spot.insert(holder);
    }
  }
  std::vector<PossibleVictim> possible;
  possible.reserve(spot.size());
  for (const Allocation* allocation : spot) possible.push_back(PossibleVictim::Of(*allocation, view.cache));
  return FirstToGo(std::move(possible));
}

// In the namespaces that share a quota or a pool's limit with the job.
Allocations Borrowed(const CacheView& view, const Demand& demand) {
  std::set<std::string> namespaces = {view.requester.ns};
  for (const auto& [name, pool] : view.cache.pools()) {
    for (const api::PoolLimit& limit : pool.spec().limits) {
      if (std::ranges::count(limit.namespaces, view.requester.ns) > 0)
        namespaces.insert(limit.namespaces.begin(), limit.namespaces.end());
    }
  }
  std::vector<PossibleVictim> possible;
  for (const std::string& ns : namespaces) {
    for (const Allocation* allocation : view.cache.AllocationsIn(ns)) {
      if (allocation->IsBorrowed() && MayBeEvicted(*allocation, {view, demand, demand.options.front(), {}}))
        possible.push_back(PossibleVictim::Of(*allocation, view.cache));
    }
  }
  return FirstToGo(std::move(possible));
}

Allocations OfOwnTeam(const CacheView& view, const Demand& demand) {
  std::vector<PossibleVictim> possible;
  for (const std::string& ns : view.cache.teams().NamespacesWith(view.requester.ns)) {
    for (const Allocation* allocation : view.cache.AllocationsIn(ns)) {
      const AllocationTerms& terms = allocation->terms;
      const bool lower = terms.admission.PriorityInTeam() < view.requester.PriorityInTeam() &&
                         terms.admission.priority <= view.requester.priority;
      const bool evictable = lower && terms.admission.number > 0 && terms.protected_until <= view.now &&
                             std::ranges::count(demand.evicted_by, allocation->key) == 0;
      if (terms.IsSpot() || terms.IsPreempting() || terms.stuck || allocation->key == view.job ||
          allocation->devices.empty())
        continue;
      if (!evictable && !terms.leaving) continue;
      possible.emplace_back(PossibleVictim::Of(*allocation, view.cache)).priority = terms.admission.PriorityInTeam();
    }
  }
  return FirstToGo(std::move(possible));
}

std::optional<Plan> PlaceWithout(const Allocations& gone, CacheView view, const Demand& demand) {
  Seconds wait{};
  for (const Allocation* allocation : gone) {
    view.taken.Add(allocation->footprint, -1);
    wait = std::max(wait, allocation->terms.GraceIfEvicted());
  }
  for (auto& [choice, left] : view.requester.time_left) left += wait;
  view.on_trial = true;
  view.memo = nullptr;
  view.preempted = gone;
  return Place(view, demand).plan;
}

std::optional<Plan> PlaceWithoutFewest(Allocations open, const CacheView& view, const Demand& demand) {
  if (open.empty()) return std::nullopt;
  Demand guaranteed = demand;
  std::erase_if(guaranteed.options, [&](const Option& option) {
    return option.tier != api::Tier::kGuaranteed || !demand.MayDisplace(option);
  });
  Allocations needed;
  const auto place = [&](size_t count) {
    Allocations gone = needed;
    gone.insert(gone.end(), open.begin(), open.begin() + static_cast<std::ptrdiff_t>(count));
    return PlaceWithout(gone, view, guaranteed);
  };
  if (guaranteed.options.empty() || !place(open.size())) return std::nullopt;
  // The last of the fewest that suffice is needed. Those after it are not.
  std::optional<Plan> plan = place(0);
  for (; !plan && !open.empty(); plan = place(0)) {
    const auto counts = std::views::iota(size_t{1}, open.size());
    const auto too_few =
        std::ranges::partition_point(counts, [&](size_t count) { return !place(count); }) - counts.begin();
    needed.push_back(open[static_cast<size_t>(too_few)]);
    open.resize(static_cast<size_t>(too_few));
  }
  if (plan) std::ranges::transform(needed, std::back_inserter(plan->victims), &Allocation::AsVictim);
  return plan;
}

}  // namespace

std::optional<Plan> PreemptByTrial(const CacheView& view, const Demand& demand, bool over_limit) {
  auto plan = PlaceWithoutFewest(OnPartitionedNodes(view, demand), view, demand);
  if (!plan && over_limit) plan = PlaceWithoutFewest(Borrowed(view, demand), view, demand);
  return plan || !view.requester.preempts ? plan : PlaceWithoutFewest(OfOwnTeam(view, demand), view, demand);
}

}  // namespace shunter::placement
