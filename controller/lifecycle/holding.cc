#include "lifecycle/holding.h"

#include <algorithm>

#include "lifecycle/roster.h"
#include "placement/fit.h"

namespace shunter::lifecycle {
namespace {

// The placed choice; or, if the job no longer lists it, as much of it as the status tells.
placement::Option PlacedOption(const api::TrainJobStatus& status, const Resolution& resolution) {
  if (resolution.blueprint) {
    const Blueprint& blueprint = **resolution.blueprint;
    const auto choice = FindChoice(blueprint, status.internal.choice_key);
    if (choice) return blueprint.demand.options[static_cast<size_t>(*choice)];
  }
  return {.devices = devices::DeviceRequest{.count = status.placement->count}};
}

}  // namespace

placement::NodeAmounts HoldingOfPods(std::span<const WorkerPtr> workers) {
  placement::NodeAmounts holding;
  for (const WorkerPtr& worker : workers) {
    if (worker->HoldsResources()) holding[worker->node].Add(worker->requests);
  }
  return holding;
}

placement::NodeAmounts HoldingOf(const api::TrainJob& job, const api::TrainJobStatus& status,
                                 const Resolution& resolution, std::span<const WorkerPtr> workers,
                                 const placement::Books& books, std::span<const int> vacated) {
  placement::NodeAmounts holding = HoldingOfPods(workers);
  const std::vector<std::string>& plan = status.internal.plan.nodes;
  if (plan.empty() || !status.placement || job.meta.deleted) return holding;

  const Roster roster = SortWorkers(job.meta.uid, status, workers);
  const placement::Option option = PlacedOption(status, resolution);
  const placement::Supply supply{status.placement->pool, status.placement->accelerator};
  placement::NodeAmounts gang;
  for (int rank = 0; rank < std::ssize(plan); ++rank) {
    const WorkerPtr& worker = roster.At(rank);
    if (worker && worker->HoldsResources()) {
      gang[worker->node].Add(worker->requests);
    } else if (!status.internal.succeeded.contains(rank) && !std::ranges::binary_search(vacated, rank)) {
      const std::string& node = plan[static_cast<size_t>(rank)];
      const placement::NodeBook* book = books.Find(node);
      if (book != nullptr) gang[node].Add(placement::FootprintOn(*book, option, supply));
    }
  }
  // A seat and the old pod that still fills it are the same devices.
  for (const auto& [node, amounts] : gang) {
    if (!amounts.empty()) holding[node].RaiseTo(amounts);
  }
  return holding;
}

}  // namespace shunter::lifecycle
