#pragma once

#include <expected>

#include "placement/reservations/timeline.h"

namespace shunter::placement {

// The flavor that a reservation's pool, accelerator and profile name. Among several, `so_far` is kept.
std::expected<Flavor, Unresolved> ReservedFlavor(const api::AcceleratorReservation& reservation,
                                                 const std::string& so_far, const FlavorInfos& flavor_infos,
                                                 const Pools& pools, const devices::Catalogue& catalogue);

}  // namespace shunter::placement
