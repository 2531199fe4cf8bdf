#pragma once

#include <map>

#include "api/pool.h"
#include "placement/cache/cluster_cache.h"
#include "placement/cache/totals.h"

// What pools and reservations should say of themselves. The cache must be settled.
namespace shunter::placement {

api::PoolStatus StatusOf(const Pool& pool, const ClusterCache& cache, const std::map<Flavor, Totals>& totals);
api::ReservationPhase PhaseOf(const Reservation& reservation, Time now);
api::ReservationStatus StatusOf(const Reservation& reservation, const ClusterCache& cache, Time now);

}  // namespace shunter::placement
