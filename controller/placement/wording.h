#pragma once

#include <string>

#include "placement/fit/fit.h"

// Why a gang does not fit, in words that tell the user what to change.
namespace shunter::placement {

// Such as "needs 4 nodes with 8 free, 3 have them (1 node cordoned)".
std::string DescribeShortage(const Inquiry& inquiry, const Survey& survey);

// For devices that no node offers, or none in these pools: the likely names, and what there is.
std::string DescribeAbsence(const devices::DeviceRequest& request, const Books& books,
                            const std::vector<std::string>& pools = {});

}  // namespace shunter::placement
