#pragma once

#include <span>

#include "lifecycle/pass.h"

// The stop of a restart that keeps its pods.
namespace shunter::lifecycle {

// Whether the attempt that these failures ended can be followed by one in the same pods.
bool CanRestartInPlace(Pass& pass, std::span<const WorkerFailure> failures);

// Whether its agent has killed every process from before this attempt.
bool HasConfirmed(const api::Worker& worker, int attempt);

// Kills the old processes in the pods that stay, and makes stale each pod that cannot stay. True once all that stay
// have confirmed that their processes are dead.
bool StopInPlace(Pass& pass);

}  // namespace shunter::lifecycle
