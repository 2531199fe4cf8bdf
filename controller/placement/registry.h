#pragma once

#include <span>
#include <vector>

#include "placement/admission/admission.h"
#include "placement/cache/node_info.h"
#include "placement/queue/order.h"

namespace shunter::placement {

// The kinds of device that a node has by one mechanism, and how a pod asks for each.
using DeviceSource = std::vector<devices::Offer>(const NodeInfo& info, const devices::Catalogue& catalogue);

std::span<const OrderTerm* const> OrderTerms();
std::span<const AdmissionCheck* const> AdmissionChecks();
std::span<DeviceSource* const> DeviceSources();

}  // namespace shunter::placement
