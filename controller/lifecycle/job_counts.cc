// `status.jobsStatus`, which counts the Jobs that JobSet would have made.
#include <algorithm>

#include "lifecycle/start/gates.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

using api::Phase;

class Counter {
 public:
  explicit Counter(const Pass& pass) : pass_(pass), gates_(pass, pass.internal.gang().succeeded) {}

  void Add(const render::Role& role, const render::Layout::Pods& pods, api::ReplicatedJobStatus& counts) const {
    const auto all = [&](auto holds) { return std::ranges::all_of(pods, holds); };
    const std::optional<Phase>& phase = pass_.status.phase;
    if (pods.empty()) return;
    if (all([&](api::PodId pod) { return Succeeded(pod); })) {
      ++counts.succeeded;
    } else if (phase == Phase::kFailed) {
      counts.failed += IsBlamed(role) ? 1 : 0;
    } else if (phase == Phase::kSuspended) {
      ++counts.suspended;
    } else if (IsActive(pods.front())) {
      ++counts.active;
      counts.ready += all([&](api::PodId pod) { return Succeeded(pod) || IsReady(pod); }) ? 1 : 0;
    }
  }

 private:
  // The pod under the new status, or null.
  const api::Worker* Find(api::PodId id) const {
    const WorkerPtr& pod = pass_.pods.Find(id);
    return pod && pod->generation == pass_.internal.GenerationOf(id) ? pod.get() : nullptr;
  }

  bool Succeeded(api::PodId pod) const {
    const api::InternalStatus& internal = pass_.internal;
    if (pod.step) return internal.steps.done.contains(pod.rank);
    // Until the next attempt is placed, the set is that of the one that failed.
    const bool outdated =
        internal.Is<api::Stopping>() && internal.gang().WholeAttempt() == pass_.status.attempt && !internal.IsFailing();
    return !outdated && internal.gang().succeeded.contains(pod.rank);
  }

  bool IsReady(api::PodId pod) const { return Find(pod) != nullptr && Find(pod)->ready; }

  bool IsActive(api::PodId pod) const {
    if (pass_.status.IsFinished()) return false;
    if (pod.step) return pass_.internal.GenerationOf(pod).has_value();
    return pass_.internal.IsPlaced() && (Find(pod) != nullptr || gates_.IsOpen(pod.rank));
  }

  bool IsBlamed(const render::Role& role) const {
    const auto& history = pass_.status.history;
    if (history.empty() || history.back().failures.empty() || pass_.blueprint()->workload.roles.size() == 1)
      return true;
    return history.back().failures.front().job == role.name;
  }

  const Pass& pass_;
  const Gates gates_;
};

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
  const Counter counter(pass);
  pass.status.jobs_status.clear();
  for (size_t index = 0; index < workload.roles.size(); ++index) {
    const render::Role& role = workload.roles[index];
    api::ReplicatedJobStatus& counts = pass.status.jobs_status.emplace_back(role.name);
    for (int replica = 0; replica < role.replicas; ++replica) counter.Add(role, layout.PodsOf(index, replica), counts);
  }
}

}  // namespace shunter::lifecycle
