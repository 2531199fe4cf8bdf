#pragma once

#include <string>
#include <vector>

#include "lifecycle/spec/resolution.h"
#include "placement/cache/cluster_cache.h"
#include "placement/verdict.h"
#include "render/objects.h"

// The pods that are sent as dry runs, to learn what a LimitRange, a RuntimeClass or a webhook makes of a job's.
namespace shunter::lifecycle {

// It stands for all pods of one role under one choice.
struct DryRunPod {
  int choice = 0;
  size_t role = 0;
  render::Seat seat;
};

// For the seats of every choice, wherever they may be.
std::vector<DryRunPod> PodsOfChoices(const render::Workload& workload, const devices::Catalogue& catalogue);
// For all that the plan would create, as it would.
std::vector<DryRunPod> PodsOfPlan(const Blueprint& blueprint, const placement::ClusterCache& cache,
                                  const placement::Plan& plan);

// Under a name that no real pod has.
api::Pod RenderDryRun(const render::Workload& workload, const DryRunPod& pod);

// The same for the pods of a namespace that differ only in their names, commands and variables.
std::string CacheKeyOf(const render::Workload& workload, const DryRunPod& pod);

// What the pod needs as it came back, without its devices. Nothing if that is what it needed as it was sent.
std::optional<PodNeeds> NeedsChangedBy(const api::PodSpec& admitted, const render::Workload& workload,
                                       const DryRunPod& pod);

}  // namespace shunter::lifecycle
