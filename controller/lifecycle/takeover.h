#pragma once

#include <optional>

#include "api/train_job.h"
#include "base/time.h"

// Jobs whose status Kubeflow Trainer's controller wrote. It speaks through conditions alone.
namespace shunter::lifecycle {

// The status, with its phase, of a job that the other controller finished. Nothing for any other job.
std::optional<api::TrainJobStatus> InheritedOutcome(const api::TrainJob& job);

// Clears what the other controller left on an unfinished job, and keeps the time from which its deadline counts.
void TakeOver(api::TrainJobStatus& status, Time now);

}  // namespace shunter::lifecycle
