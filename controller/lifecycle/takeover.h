#pragma once

#include <optional>
#include <string>

#include "lifecycle/pass.h"

// Jobs that Kubeflow Trainer's controller runs, or ran. It speaks through conditions alone.
namespace shunter::lifecycle {

// The status, with its phase, of a job that the other controller finished. Nothing for any other job.
std::optional<api::TrainJobStatus> InheritedOutcome(const api::TrainJob& job);

// Clears what the other controller left on an unfinished job, and keeps the time from which its deadline counts.
void TakeOver(api::TrainJobStatus& status, Time now);

// Nothing for a job that is Shunter's to run.
std::optional<std::string> WhyLeftToTrainer(const api::TrainJob& job, Trainer trainer);

// Withdraws what Shunter has started, and says why once. The rest of the status is the other controller's.
void LeaveToTrainer(Pass& pass, const std::string& why);

}  // namespace shunter::lifecycle
