#pragma once

#include <vector>

#include "placement/admission/admission.h"

namespace shunter::placement {

// What the job would draw from its namespace's reservations.
std::vector<api::Charge> ChargesFor(const AdmissionRequest& request);
// Whether those cover it wholly, which is stronger than another job's hold on nodes.
bool IsCovered(const AdmissionRequest& request);

int64_t TotalOf(const std::vector<api::Charge>& charges);

}  // namespace shunter::placement
