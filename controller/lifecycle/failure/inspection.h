#pragma once

#include "lifecycle/pass.h"

// What a pod's events and log add to its status.
namespace shunter::lifecycle {

// Shows each worker with all that is known of it.
JobPods Inspected(JobPods pods, const Children& children, Time now);

// Asks for what must be read before the workers that have ended can be judged.
void InspectEnded(Pass& pass);
// While an attempt's cause is not known, no pod goes with a log that has not been read. Call it last.
void KeepUnreadLogs(Pass& pass);

}  // namespace shunter::lifecycle
