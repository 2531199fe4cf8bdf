#pragma once

#include <optional>

#include "render/workload.h"

// A TrainJob's changes to its runtime's jobs. The errors are the TrainJob's.
namespace shunter::render {

// Also reads what the JobSet's and the Jobs' annotations ask for, since a patch may set those.
std::optional<api::FieldError> ApplyOverrides(const api::Overrides& overrides, const api::JobSetTemplate& job_set,
                                              Workload& workload);

std::optional<api::FieldError> ApplyInitializers(const api::Initializers& initializers, const api::JobSetSpec& job_set,
                                                 Workload& workload);

}  // namespace shunter::render
