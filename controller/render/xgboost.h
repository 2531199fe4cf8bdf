#pragma once

#include <string_view>

#include "render/workload.h"

namespace shunter::render {

bool IsReservedByXgboost(std::string_view variable);

// One for each device. With none, one process uses every core.
int XgboostWorkersPerNode(const Choice& choice);

// The tracker runs in rank 0.
void ConfigureXgboost(const Workload& workload, const Choice& choice, api::Container& trainer);

}  // namespace shunter::render
