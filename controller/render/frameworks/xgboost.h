#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "render/workload.h"

namespace shunter::render {

bool IsReservedByXgboost(std::string_view variable);

// The tracker waits for every worker that is counted, and no launcher starts them. So it is one, unless the job's
// numProcPerNode says that its program starts more, and then at most one for each device.
int XgboostWorkersPerNode(const Workload& workload, const Choice& choice);

// A warning for an XGBoost job that has several devices in a pod and does not say how many workers use them.
std::optional<std::string> DescribeIdleXgboostDevices(const Workload& workload, const Choice& choice);

// The tracker runs in rank 0.
void ConfigureXgboost(const Workload& workload, const Choice& choice, api::Container& trainer);

}  // namespace shunter::render
