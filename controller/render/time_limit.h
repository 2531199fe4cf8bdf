#pragma once

#include "render/workload.h"

namespace shunter::render {

// Gives each choice its time limit. The first of these decides: a choice that the job lists, the job's placement, its
// annotation, Kueue's label, a choice that the runtime lists, and the runtime's placement.
std::optional<Defect> ApplyTimeLimit(const api::TrainJob& job, const api::PlacementSpec& of_runtime,
                                     Workload& workload);

}  // namespace shunter::render
