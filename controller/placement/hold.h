#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "placement/cache/node_info.h"
#include "placement/demand.h"

namespace shunter::placement {

// Nodes that are kept for a job that has waited too long. With a planned start, other jobs may use them until then.
// Without one, they drain.
struct Hold {
  std::string job;
  Flavor flavor;
  api::Tier tier = api::Tier::kGuaranteed;
  Requester requester;
  int choice = 0;
  std::vector<std::string> evicted_by;  // As in Demand.
  int64_t devices = 0;
  int64_t unreserved = 0;  // Those that its reservations do not cover.
  NodeAmounts nodes;
  std::optional<Time> start;
  Time since;
  Time created;  // The job.

  // While they drain, it takes more seats than its gang needs each time that it has come no closer for long.
  int64_t spare_seats = 0;
  int64_t least_lacking = INT64_MAX;  // Of what its best seats need.
  Time progressed;

  // It comes from the job's status, and has yet to be planned again. It keeps nobody out.
  bool IsRestored() const { return nodes.empty(); }

  // One order over all holds, so that none waits for another in a circle.
  bool Outranks(const Hold& other) const {
    return std::tie(other.requester.priority, since, created, job) <
           std::tie(requester.priority, other.since, other.created, other.job);
  }

  bool IsOnAnyOf(const api::NodePlan& plan) const {
    return std::ranges::any_of(plan, [&](const api::PlannedNode& node) { return node && nodes.contains(*node); });
  }

  // Whether a job with this end may be there when the nodes are needed.
  bool IsOutlastedBy(std::optional<Time> end) const { return !start || !end || *end > *start; }

  // Whether the job is sure to have left by the planned start, with no eviction.
  bool IsFreedInTime(const Allocation& allocation) const {
    return start && allocation.FreeFor(evicted_by) <= *start &&
           (tier == api::Tier::kSpot || !allocation.terms.IsSpot());
  }
};

// The job's, or null.
inline const Hold* FindHold(std::span<const Hold> holds, std::string_view job) {
  const auto found = std::ranges::find(holds, job, &Hold::job);
  return found == holds.end() ? nullptr : &*found;
}

// Whether the hold's job goes before this one. A Guaranteed job can evict Spot jobs, and a Spot job has no right to
// keep Guaranteed ones out.
inline bool GoesBefore(const Hold& hold, std::span<const Hold> holds, std::string_view job, const Requester& requester,
                       api::Tier tier) {
  if (hold.IsRestored() || hold.tier != tier || requester.Outranks(hold.requester)) return false;
  const Hold* own = FindHold(holds, job);
  return own == nullptr || hold.Outranks(*own);
}

}  // namespace shunter::placement
