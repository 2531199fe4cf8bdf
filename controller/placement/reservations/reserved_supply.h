#pragma once

#include <expected>

#include "placement/reservations/forward.h"

namespace shunter::placement {

// The supply that a reservation's pool, accelerator and profile name. Among several, `so_far` is kept.
std::expected<Supply, Unresolved> ReservedSupply(const api::AcceleratorReservation& reservation,
                                                 const std::string& so_far, const Stocks& stocks, const Pools& pools,
                                                 const devices::Catalogue& catalogue);

}  // namespace shunter::placement
