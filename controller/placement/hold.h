#pragma once

#include <optional>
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
  std::vector<std::string> spared;  // As in Demand.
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

  // One order over all holds, so that none waits for another in a circle.
  bool Outranks(const Hold& other) const {
    return std::tie(other.requester.priority, since, created, job) <
           std::tie(requester.priority, other.since, other.created, other.job);
  }

  // Whether a job with this end may be there when the nodes are needed.
  bool IsOutlastedBy(std::optional<Time> end) const { return !start || !end || *end > *start; }

  // Whether the job is sure to have left by the planned start, with no eviction.
  bool IsAfter(const Allocation& allocation) const {
    return start && allocation.terms.FreeBy() <= *start && (tier == api::Tier::kSpot || !allocation.terms.IsSpot());
  }
};

}  // namespace shunter::placement
