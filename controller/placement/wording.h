#pragma once

#include <string>

#include "placement/fit.h"

// Why a gang does not fit, in words that tell the user what to change.
namespace shunter::placement {

// Such as "needs 4 nodes with 8 free, 3 have them (1 node cordoned)".
std::string DescribeShortage(const Option& option, const Survey& survey);

// For devices that no node offers: the likely names, and what the cluster does have.
std::string DescribeAbsence(const devices::DeviceRequest& request, const Books& books);

}  // namespace shunter::placement
