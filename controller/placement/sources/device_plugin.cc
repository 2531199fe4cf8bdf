// Devices that a device plugin advertises as extended resources of the node.
#include "devices/offer.h"

namespace shunter::placement {

std::vector<devices::Offer> DevicePluginOffers(const api::Node& node, const devices::Catalogue& catalogue) {
  return devices::OffersOf(node, catalogue);
}

}  // namespace shunter::placement
