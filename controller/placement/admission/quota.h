#pragma once

#include <functional>
#include <optional>
#include <string>

#include "placement/fit/fit.h"

namespace shunter::placement {

// Names the ResourceQuota that would refuse some of the gang's pods, if one would. The namespace's jobs for which
// `gone` holds are taken to have left.
std::optional<std::string> FindExceededQuota(const Inquiry& inquiry, const std::function<bool(const Holding&)>& gone);

}  // namespace shunter::placement
