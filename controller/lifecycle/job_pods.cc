#include "lifecycle/job_pods.h"

#include <algorithm>
#include <utility>

namespace shunter::lifecycle {

const WorkerPtr& JobPods::Find(api::PodId pod) const {
  static const WorkerPtr kNone;
  if (!pod.step) return pod.rank < size() ? At(pod.rank) : kNone;
  const auto found = std::ranges::find(steps, pod.rank, &api::Worker::rank);
  return found == steps.end() ? kNone : *found;
}

JobPods SortWorkers(std::string_view job_uid, const api::TrainJobStatus& status, std::span<const WorkerPtr> workers) {
  JobPods pods;
  if (status.placement) {
    pods.seats = std::clamp(status.placement->num_nodes, 0, api::kMaxWorkers);
    pods.current.resize(static_cast<size_t>(pods.seats) +
                        static_cast<size_t>(std::clamp(status.internal.gang().companions, 0, api::kMaxWorkers)));
  }
  for (WorkerPtr worker : workers) {
    if (worker->job_uid != job_uid) {
      pods.predecessors.push_back(std::move(worker));
      continue;
    }
    const bool of_this_generation = worker->generation == status.internal.GenerationOf(worker->id());
    if (worker->step) {
      (of_this_generation ? pods.steps : pods.stale).push_back(std::move(worker));
      continue;
    }
    if (worker->rank < pods.size() && of_this_generation) {
      // Someone may copy a worker's manifest. The original keeps the rank.
      WorkerPtr& seat = pods.current[static_cast<size_t>(worker->rank)];
      if (!seat || worker->created < seat->created) std::swap(seat, worker);
    }
    if (worker) pods.stale.push_back(std::move(worker));
  }
  return pods;
}

}  // namespace shunter::lifecycle
