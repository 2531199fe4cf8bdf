#pragma once

#include <span>

#include "lifecycle/pass.h"

// From a worker's failure to the next attempt.
namespace shunter::lifecycle {

// True while the failures only follow from another, and the worker that failed first may be about to show.
bool AwaitCause(Pass& pass, std::span<const WorkerFailure> failures);
void Recover(Pass& pass, std::vector<WorkerFailure> failures);
void StepStopping(Pass& pass);
// Delays the next attempt if this is not the first restart of a series.
void BackOff(Pass& pass);

// inspection.cc: what a pod's events and log add to its status.

// Shows each worker with all that is known of it.
JobPods Inspected(JobPods pods, const Children& children, Time now);
// Asks for what must be read before the workers that have ended can be judged.
void InspectEnded(Pass& pass);
// While an attempt's cause is not known, no pod goes with a log that has not been read. Call it last.
void KeepUnreadLogs(Pass& pass);

// failure_rules.cc: a runtime's `podFailurePolicy`, `failurePolicy` and `backoffLimit`.

// The failure with what the job's history and the runtime's rules make of it, after this many counted restarts.
WorkerFailure Judged(WorkerFailure failure, const Pass& pass, int restarts);
// How many counted restarts the failures of this replicated job allow. An empty name is the trainer's.
int RestartLimit(const Resolution& resolution, std::string_view job);

// avoidance.cc: the nodes that a job keeps away from for a while.

// One that is not `excluded` is still used when there is no other.
void AvoidNode(Pass& pass, const std::string& node, bool excluded);
// Those that the failures of the attempt which has just ended point to.
void AvoidFailingNodes(Pass& pass, std::span<const WorkerFailure> failures);
bool IsAvoided(const Pass& pass, std::string_view node, bool only_excluded = false);
// Tells which nodes the failures of the attempt that is stopping point to.
void ReportNodeFaults(Pass& pass);
// The node that failed first in each of the last three attempts, if one did.
std::optional<std::string> RepeatOffender(const api::TrainJobStatus& status);

// in_place.cc: the stop of a restart that keeps its pods.

// Whether the attempt that these failures ended can be followed by one in the same pods.
bool CanRestartInPlace(Pass& pass, std::span<const WorkerFailure> failures);
// Whether its agent has killed every process from before this attempt.
bool HasConfirmed(const api::Worker& worker, int attempt);
// Kills the old processes in the pods that stay, and makes stale each pod that cannot stay. True once all that stay
// have confirmed that their processes are dead.
bool StopInPlace(Pass& pass);

}  // namespace shunter::lifecycle
