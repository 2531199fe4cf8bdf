#pragma once

#include "cli/convert/conversion.h"

namespace shunter::cli {

// The container that the Training Operator takes for the trainer. The pod must have one.
api::Container& PyTorchContainerOf(api::Pod& pod);

// Every rank has the same pod, so `worker` also takes on what only the master has. What it cannot is noted.
void AbsorbMaster(api::Pod master, api::Pod& worker, std::vector<api::FieldError>& notes);

}  // namespace shunter::cli
