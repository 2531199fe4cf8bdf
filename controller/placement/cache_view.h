#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "placement/cache/cluster_cache.h"
#include "placement/demand.h"
#include "placement/hold.h"
#include "placement/refusal.h"

namespace shunter::placement {

// A Spot job is not started on nodes that it would have to leave within this time.
inline constexpr Seconds kLeastSpotRun{60};

// All that the nodes tell of who asks, so jobs with one demand and one key fit in the same places.
struct RequesterKey {
  int priority = 0;
  // Only while its team holds nodes.
  std::string team;
  int priority_in_team = 0;
  // How many planned starts and maintenance windows begin before its end.
  int64_t if_started_now = 0;
  int64_t after_victims = 0;
  int64_t if_evicted_soon = 0;

  auto operator<=>(const RequesterKey&) const = default;
};

// What the decisions of one round of the queue share. Its owner drops what a change has outdated.
struct Memo {
  // An option on a flavor, for one kind of requester; whether it heeds holds, and whether it draws on a reservation.
  using Question = std::tuple<const Option*, const FlavorInfo*, RequesterKey, bool, bool>;

  // Why a gang does not fit the nodes, whoever asks.
  struct Shortage {
    Refusal refusal;
    bool too_large = false;  // For the empty pool.
  };

  std::map<std::pair<const FlavorInfo*, bool>, Availability> availabilities;
  std::map<Question, Shortage> shortages;

  const Availability& AvailabilityOf(const ClusterCache& cache, const FlavorInfo& flavor_info, Time now,
                                     bool emptied = false) {
    const auto [known, added] = availabilities.try_emplace({&flavor_info, emptied});
    if (added) known->second = cache.timeline().AvailabilityOf(flavor_info, now, nullptr, emptied);
    return known->second;
  }
};

// The cache as one decision sees it.
struct CacheView {
  const ClusterCache& cache;
  Time now;
  std::string job;  // The one that asks. What it already holds counts against no reservation or limit.
  Requester requester;
  Footprint taken;  // Beyond the cache. Negative for what the job may use again.
  std::span<const Hold> holds;
  Memo* memo = nullptr;  // Only for a job that holds nothing.
  // Jobs that would go for it. `taken` has given their footprints back.
  std::span<const Allocation* const> preempted;
  bool on_trial = false;                          // PreemptByTrial() asks.
  std::function<bool(const Flavor&)> gang_waits;  // Set by the queue.

  // Lets the job use again all that the cache holds for it.
  void GiveBackOwn();

  bool IsBehind(const Hold& hold, api::Tier tier) const { return GoesBefore(hold, holds, job, requester, tier); }
  // Whether the hold keeps the job off its nodes, if the job is to start after `delay`.
  bool IsBoundBy(const Hold& hold, api::Tier tier, int choice, Duration delay = {}) const;
  // Whether the node goes into maintenance while the job may still need it.
  bool RunsIntoMaintenance(const NodeInfo& info, api::Tier tier, int choice, Duration delay = {}) const;
  RequesterKey KeyFor(int choice) const;
};

}  // namespace shunter::placement
