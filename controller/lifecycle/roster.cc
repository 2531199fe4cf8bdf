#include "lifecycle/roster.h"

#include <algorithm>
#include <utility>

namespace shunter::lifecycle {

const WorkerPtr& Roster::Find(api::PodId pod) const {
  static const WorkerPtr kNone;
  if (!pod.step) return pod.rank < size() ? At(pod.rank) : kNone;
  const auto found = std::ranges::find(steps, pod.rank, &api::Worker::rank);
  return found == steps.end() ? kNone : *found;
}

Roster SortWorkers(std::string_view job_uid, const api::TrainJobStatus& status, std::span<const WorkerPtr> workers) {
  Roster roster;
  if (status.placement) {
    roster.seats = std::clamp(status.placement->num_nodes, 0, api::kMaxWorkers);
    roster.current.resize(static_cast<size_t>(roster.seats) +
                          static_cast<size_t>(std::clamp(status.internal.gang().companions, 0, api::kMaxWorkers)));
  }
  for (WorkerPtr worker : workers) {
    if (worker->job_uid != job_uid) {
      roster.predecessors.push_back(std::move(worker));
      continue;
    }
    const bool of_this_generation = worker->generation == status.internal.GenerationOf(worker->id());
    if (worker->step) {
      (of_this_generation ? roster.steps : roster.stale).push_back(std::move(worker));
      continue;
    }
    if (worker->rank < roster.size() && of_this_generation) {
      // Someone may copy a worker's manifest. The original keeps the rank.
      WorkerPtr& seat = roster.current[static_cast<size_t>(worker->rank)];
      if (!seat || worker->created < seat->created) std::swap(seat, worker);
    }
    if (worker) roster.stale.push_back(std::move(worker));
  }
  return roster;
}

}  // namespace shunter::lifecycle
