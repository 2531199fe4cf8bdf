#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "api/pool.h"

namespace shunter::api {

AcceleratorPool DecodePool(const nlohmann::json& object);
AcceleratorReservation DecodeReservation(const nlohmann::json& object);

// Each is the body of a status update, which the server takes only at the object's resource version.
std::string EncodeStatusUpdate(const ObjectMeta& pool, const PoolStatus& status);
std::string EncodeStatusUpdate(const ObjectMeta& reservation, const ReservationStatus& status);

}  // namespace shunter::api
