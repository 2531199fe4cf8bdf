#pragma once

#include <vector>

#include "lifecycle/pass.h"

// The scheduler sees only pods, so to it the seats of a job that is restarting are free. These keep unpinned pods off
// them, and off the nodes that their own job avoids.
namespace shunter::lifecycle {

class OffLimits {
 public:
  // For the pods of a role. One that is seated needs the choice that the job was placed on.
  OffLimits(const Pass& pass, const render::Role& role);

  // What a pod's node must be like. Its own seat is always allowed.
  api::NodeSelectorTerm Term(const api::PlannedNode& planned_node = {}) const;
  bool empty() const { return nodes_.empty(); }

 private:
  std::vector<const api::Node*> nodes_;
};

// True for a pod that waits for a node while it keeps off some that are no longer held. It must be made again, since
// its affinity cannot be edited.
bool AvoidsInVain(Pass& pass, const api::Worker& worker, const render::Role& role);

// Whether the scheduler has put the worker on a restarting job's seat all the same.
bool IsOnHeldDevices(const Pass& pass, const api::Worker& worker);

}  // namespace shunter::lifecycle
