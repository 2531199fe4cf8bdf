#pragma once

#include <string>
#include <vector>

#include "render/workload.h"

namespace shunter::render {

// The fields that are set and have no effect, each as its path and what happens instead.
std::vector<std::string> IgnoredFields(const api::TrainJob& job, const api::RuntimeSpec& runtime,
                                       const Workload& workload);

}  // namespace shunter::render
