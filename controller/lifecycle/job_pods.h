#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lifecycle/step.h"

namespace shunter::lifecycle {

// The pods under a job's name, by what they are to the job.
struct JobPods {
  std::vector<WorkerPtr> current;       // By rank; null where there is none.
  std::vector<WorkerPtr> steps;         // Those that run before the job is placed.
  std::vector<WorkerPtr> stale;         // Of an earlier attempt.
  std::vector<WorkerPtr> predecessors;  // Of another job with this name.
  int seats = 0;                        // The ranks that the plan covers. Companions follow them.

  const WorkerPtr& At(int rank) const { return current[static_cast<size_t>(rank)]; }
  // Null if there is none.
  const WorkerPtr& Find(api::PodId pod) const;
  int size() const { return static_cast<int>(current.size()); }
};

JobPods SortWorkers(std::string_view job_uid, const api::TrainJobStatus& status, std::span<const WorkerPtr> workers);

}  // namespace shunter::lifecycle
