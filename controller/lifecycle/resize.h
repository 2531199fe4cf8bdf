#pragma once

#include <string>
#include <vector>

#include "lifecycle/pass.h"

// Elastic sizes and `moveUp`. Each change is a free restart. The new plan is stored before the old pods are told to
// stop, so its devices are the job's all along.
namespace shunter::lifecycle {

// The plan for an elastic job's `minNodes`, with as many more workers as fit on idle devices that nobody waits for.
placement::Plan AtLargestSize(const Pass& pass, placement::Plan plan);

// From when a job may grow or move up. Nothing unless it runs.
std::optional<Time> SettledAt(const api::TrainJobStatus& status, Seconds settle);

// For a job that runs. True if it has begun to restart.
bool GrowOrMoveUp(Pass& pass);

// Restarts at the largest size for which these ranks' nodes suffice. They are sorted, and fewer than the gang's. False
// if there is none. `why` is for the message.
bool ShrinkTo(Pass& pass, const std::vector<int>& staying, const std::string& why);

// For a job with borrowed workers whose `vacant` ranks must be seated again: it drops those that have lost their
// nodes, as far as its least allows. False if none has.
bool ShrinkToNodesLeft(Pass& pass, const std::vector<int>& vacant);

}  // namespace shunter::lifecycle
