#pragma once

#include <vector>

#include "devices/offer.h"
#include "devices/request.h"

// Devices on nodes that an autoscaler has yet to add.
namespace shunter::devices {

// One offer for each model that the request may mean. Its access holds for a node with any cloud's labels.
std::vector<Offer> ExpectedOffers(const DeviceRequest& request, const Catalogue& catalogue);

}  // namespace shunter::devices
