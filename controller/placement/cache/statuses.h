#pragma once

#include <map>

#include "api/pool.h"
#include "placement/cache/books.h"
#include "placement/cache/totals.h"

// What pools and reservations should say of themselves. The books must be settled.
namespace shunter::placement {

api::PoolStatus StatusOf(const Pool& pool, const Books& books, const std::map<Supply, Totals>& totals);
api::ReservationPhase PhaseOf(const Promise& promise, Time now);
api::ReservationStatus StatusOf(const Promise& promise, const Books& books, Time now);

}  // namespace shunter::placement
