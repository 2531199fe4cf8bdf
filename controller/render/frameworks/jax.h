#pragma once

#include <string_view>

#include "render/workload.h"

namespace shunter::render {

bool IsSetForJax(std::string_view variable);

// One process in each worker, which takes all of its devices.
void ConfigureJax(const Workload& workload, const Choice& choice, api::Container& trainer);

}  // namespace shunter::render
