#pragma once

#include <string_view>

#include "lifecycle/pass.h"

// A runtime's `podFailurePolicy`, `failurePolicy` and `backoffLimit`, as they bear on the one recovery mechanism.
namespace shunter::lifecycle {

// The failure with what the job's history and the runtime's rules make of it, after this many counted restarts.
WorkerFailure Judged(WorkerFailure failure, const Pass& pass, int restarts);

// How many counted restarts the failures of this replicated job allow. An empty name is the trainer's.
int RestartLimit(const Resolution& resolution, std::string_view job);

}  // namespace shunter::lifecycle
