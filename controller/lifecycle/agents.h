#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/pass.h"

// Workers whose trainer runs under an agent. These go by the pods and not by the job's strategy, which may be edited.
namespace shunter::lifecycle {

// Shows each worker as its agent tells of it: one whose trainer has failed has exited, and one that has yet to begin
// the attempt has not started. Exit 0 shows only once the pod ends, since until then the gang may still restart.
JobPods SeenThroughAgents(JobPods pods, const api::TrainJobStatus& status);

// Whether the operator has stopped waiting for the worker's agent.
bool IsOutOfTouch(Pass& pass, const api::Worker& worker);
// Its trainer has exited 0, and its node or its agent has failed before the pod could end and show that.
bool HasSucceededUnseen(Pass& pass, const api::Worker& worker);
// Makes the call, unless it is under way. True once its time has run out.
bool CallAgent(Pass& pass, const WorkerPtr& worker, channel::Call call);

// Starts the attempt in the pod, if that is left from an earlier one. True if the agent has failed the attempt: it does
// not start it, or it is frozen.
bool DriveAgent(Pass& pass, const WorkerPtr& worker);

// Every running worker, quietest first, if the job has opted in and none has shown life for that long.
std::vector<WorkerFailure> FindStall(Pass& pass);

// Puts the latest report of any trainer into the status. True if that changed it.
bool TakeProgress(Pass& pass);

// Whether the job was edited to have agents after a pod was made.
bool AwaitsAgents(const Pass& pass);
// Why some workers would not be restarted in place, and the fix.
std::optional<std::string> DescribeUnreachableAgents(Pass& pass);

// Gets the job's key, lets agents end whose work is over, and detaches those that cannot be reached.
void TendAgents(Pass& pass);

}  // namespace shunter::lifecycle
