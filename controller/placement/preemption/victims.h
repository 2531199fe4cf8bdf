#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "placement/fit/fit.h"

// Who may be evicted, and what that costs. The search in eviction.cc finds the victims that cost least.
namespace shunter::placement {

// Whether this gang may evict anyone.
bool MayEvict(const FitRequest& fit);
// Whether the Spot job may go for it, now or once its pool no longer protects it.
bool MayEverBeEvicted(const Allocation& allocation, const FitRequest& fit);
bool MayBeEvicted(const Allocation& allocation, const FitRequest& fit);

// Whether the Spot job must leave for the planned start. Where not all on a node must, the newest go first.
bool IsInTheWay(const Allocation& spot, const Hold& hold, const ClusterCache& cache);

// Their pods are not pinned, and the scheduler would give them whatever an eviction frees. So they go too.
std::vector<const Allocation*> OthersAwaitingNodes(const FitRequest& fit);

struct PossibleVictim {
  const Allocation* allocation = nullptr;
  bool going = false;  // It is leaving already, so that taking its place costs nothing.
  int priority = 0;
  int64_t devices = 0;   // What its eviction costs, wherever they are.
  int64_t standing = 0;  // Its team's, in hundredths of an hour.

  static PossibleVictim Of(const Allocation& allocation, const ClusterCache& cache);
  Duration Age() const { return -allocation->terms.admission.time.time_since_epoch(); }
  auto FirstToGo() const {
    return std::tuple<bool, int, int64_t, int64_t, Duration, const std::string&>(!going, priority, devices, -standing,
                                                                                 Age(), allocation->key);
  }
};

// What a set of victims loses. The least is best.
struct EvictionCost {
  int priority = INT32_MIN;  // The highest.
  int64_t devices = 0;
  int64_t entitlement = INT64_MIN;  // The negative of the lowest standing.
  Duration age = Duration::min();   // Of the oldest.
  int jobs = 0;

  EvictionCost With(const PossibleVictim& victim) const {
    if (victim.going) return *this;
    return {std::max(priority, victim.priority), devices + victim.devices, std::max(entitlement, -victim.standing),
            std::max(age, victim.Age()), jobs + 1};
  }
  auto operator<=>(const EvictionCost&) const = default;
};

}  // namespace shunter::placement
