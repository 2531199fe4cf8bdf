// `status.jobsStatus`, which counts the Jobs that JobSet would have made.
#include <algorithm>

#include "lifecycle/start/gates.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

using api::Phase;

// The pod under the new status, or null.
const api::Worker* CurrentPod(const Pass& pass, api::PodId id) {
  const WorkerPtr& pod = pass.pods.Find(id);
  return pod && pod->generation == pass.internal.GenerationOf(id) ? pod.get() : nullptr;
}

bool CountsAsSucceeded(const Pass& pass, api::PodId pod) {
  const api::InternalStatus& internal = pass.internal;
  if (pod.step) return internal.steps.done.contains(pod.rank);
  // Until the next attempt is placed, the set is that of the one that failed.
  const bool outdated =
      internal.Is<api::Stopping>() && internal.gang().WholeAttempt() == pass.status.attempt && !internal.IsFailing();
  return !outdated && internal.gang().succeeded.contains(pod.rank);
}

bool CountsAsActive(const Pass& pass, const Gates& gates, api::PodId pod) {
  if (pass.status.IsFinished()) return false;
  if (pod.step) return pass.internal.GenerationOf(pod).has_value();
  return pass.internal.IsPlaced() && (CurrentPod(pass, pod) != nullptr || gates.IsOpen(pod.rank));
}

bool IsBlamed(const Pass& pass, std::string_view role) {
  const auto& history = pass.status.history;
  if (history.empty() || history.back().failures.empty() || pass.blueprint()->workload.roles.size() == 1) return true;
  return history.back().failures.front().job == role;
}

void CountJob(const Pass& pass, const Gates& gates, const render::Layout::Pods& pods,
              api::ReplicatedJobStatus& counts) {
  const auto succeeded = [&](api::PodId pod) { return CountsAsSucceeded(pass, pod); };
  const auto ready = [&](api::PodId pod) {
    const api::Worker* worker = CurrentPod(pass, pod);
    return succeeded(pod) || (worker != nullptr && worker->ready);
  };
  if (pods.empty()) return;
  if (std::ranges::all_of(pods, succeeded)) {
    ++counts.succeeded;
  } else if (pass.status.phase == Phase::kFailed) {
    counts.failed += IsBlamed(pass, counts.name) ? 1 : 0;
  } else if (pass.status.phase == Phase::kSuspended) {
    ++counts.suspended;
  } else if (CountsAsActive(pass, gates, pods.front())) {
    ++counts.active;
    counts.ready += std::ranges::all_of(pods, ready) ? 1 : 0;
  }
}

// With no runtime the names stay, and only the phase can tell the rest.
void CountByPhase(Pass& pass) {
  const std::optional<Phase>& phase = pass.status.phase;
  for (api::ReplicatedJobStatus& counts : pass.status.jobs_status) {
    if (counts.succeeded > 0) continue;
    counts = {.name = counts.name,
              .succeeded = phase == Phase::kComplete ? 1 : 0,
              .failed = phase == Phase::kFailed ? 1 : 0,
              .active = pass.internal.IsPlaced() ? 1 : 0,
              .suspended = phase == Phase::kSuspended ? 1 : 0};
  }
}

}  // namespace

void CountJobs(Pass& pass) {
  if (pass.blueprint() == nullptr) return CountByPhase(pass);
  const render::Workload& workload = pass.blueprint()->workload;
  const auto& placement = pass.status.placement;
  const render::Layout layout(workload, placement ? placement->num_nodes : workload.choices.front().num_nodes);
  const Gates gates(pass, pass.internal.gang().succeeded);
  pass.status.jobs_status.clear();
  for (size_t index = 0; index < workload.roles.size(); ++index) {
    const render::Role& role = workload.roles[index];
    api::ReplicatedJobStatus& counts = pass.status.jobs_status.emplace_back(role.name);
    for (int replica = 0; replica < role.replicas; ++replica)
      CountJob(pass, gates, layout.PodsOf(index, replica), counts);
  }
}

}  // namespace shunter::lifecycle
