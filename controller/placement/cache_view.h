#pragma once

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

// How many planned starts and maintenance windows begin before a job's end. To a node, jobs with equal counts are
// alike, whatever their time limits.
struct Overlaps {
  int64_t if_started_now = 0;
  int64_t after_victims = 0;
  int64_t if_evicted_soon = 0;

  auto operator<=>(const Overlaps&) const = default;
};

// What the decisions of one round of the queue share. Its owner drops what a change has outdated.
struct Memo {
  // An option on a flavor, for a priority and an end, with or without regard to holds.
  using Question = std::tuple<const Option*, const FlavorInfo*, int, Overlaps, bool>;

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

  bool IsBehind(const Hold& hold, api::Tier tier) const {
    return GoesBefore(hold, holds, job, requester.priority, tier);
  }
  // Whether the hold keeps the job off its nodes, if the job is to start after `delay`.
  bool IsBoundBy(const Hold& hold, api::Tier tier, int choice, Duration delay = {}) const;
  // Whether the node goes into maintenance while the job may still need it.
  bool RunsIntoMaintenance(const NodeInfo& info, api::Tier tier, int choice, Duration delay = {}) const;
  Overlaps OverlapsOf(int choice) const;
};

}  // namespace shunter::placement
