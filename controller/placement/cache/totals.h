#pragma once

#include <cstdint>
#include <map>

#include "placement/cache/cluster_cache.h"

namespace shunter::placement {

// The devices of one flavor. Those in use on an unusable node stay in the capacity until they are released.
struct Totals {
  int64_t free = 0;
  int64_t committed = 0;
  int64_t foreign = 0;
  int64_t unavailable = 0;  // Unhealthy, or idle on a node that takes no work.
  int64_t maintenance = 0;  // The part of `unavailable` that is on nodes in maintenance.
  int64_t largest_free_block = 0;
  int64_t spot = 0;      // The part of `committed` that is only lent.
  int64_t awaited = 0;   // Planned on nodes to come, and so in no other figure.
  int64_t reserved = 0;  // Under a reservation now.
  int64_t reserved_used = 0;
  int64_t reserved_missing = 0;  // What the pool has lost of honoured reservations, whether or not they have started.
  int64_t upcoming = 0;          // Under honoured reservations that have not started.

  int64_t guaranteed() const { return committed - spot; }

  int64_t capacity() const { return free + committed + foreign; }
  bool operator==(const Totals&) const = default;
};

std::map<Flavor, Totals> TotalsByFlavor(const ClusterCache& cache, Time now);

}  // namespace shunter::placement
