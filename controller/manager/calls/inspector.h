#pragma once

#include <memory>
#include <span>

#include "manager/calls/calls.h"

namespace shunter::manager {

// Reads the events and the logs of workers that have ended. What it learns goes into the job's state.
class Inspector {
 public:
  Inspector(Calls& calls, ClusterState& state) : calls_(calls), state_(state) {}

  // The watch of events may be behind that of pods. One read serves all the workers.
  void ReadEvents(const JobHandle& job, std::span<const lifecycle::WorkerPtr> workers);
  // It is tried once, since the node may not answer.
  void ReadLog(const JobHandle& job, const lifecycle::WorkerPtr& worker);

 private:
  Calls& calls_;
  ClusterState& state_;
};

}  // namespace shunter::manager
