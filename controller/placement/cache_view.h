#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>

#include "placement/cache/cluster_cache.h"
#include "placement/demand.h"
#include "placement/refusal.h"

namespace shunter::placement {

// Nodes that drain for a job that has waited too long.
struct Hold {
  std::string job;
  Flavor flavor;
  api::Tier tier = api::Tier::kGuaranteed;
  int priority = 0;
  int64_t devices = 0;
  NodeAmounts nodes;
  Time created;  // The job.

  // It takes more seats than its gang needs each time that it has come no closer for long.
  int64_t spare_seats = 0;
  int64_t least_lacking = INT64_MAX;  // Of what its best seats need.
  Time progressed;

  // One order over all holds, so that none waits for another in a circle.
  bool Outranks(const Hold& other) const {
    return std::tie(other.priority, created, job) < std::tie(priority, other.created, other.job);
  }
};

// What the decisions of one round of the queue share. Its owner drops what a change has outdated.
struct Memo {
  // An option on a flavor, for a priority, with or without regard to holds.
  using Question = std::tuple<const Option*, const FlavorInfo*, int, bool>;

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

  // A Guaranteed job has no need to keep Spot jobs out, and a Spot job has no right to keep Guaranteed ones out.
  bool IsBoundBy(const Hold& hold, api::Tier tier) const {
    if (hold.tier != tier || hold.priority < requester.priority) return false;
    const auto own = std::ranges::find(holds, job, &Hold::job);
    return own == holds.end() || hold.Outranks(*own);
  }
};

}  // namespace shunter::placement
