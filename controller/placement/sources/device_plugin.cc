// Devices that a device plugin advertises as extended resources of the node.
#include "devices/offer.h"
#include "placement/registry.h"

namespace shunter::placement {

std::vector<devices::Offer> DevicePluginOffers(const NodeInfo& info, const devices::Catalogue& catalogue) {
  std::vector<devices::Offer> offers = devices::OffersOf(*info.node, catalogue);
  std::erase_if(offers, [&](const devices::Offer& offer) { return info.IsFromDra(offer.access.resource); });
  return offers;
}

}  // namespace shunter::placement
