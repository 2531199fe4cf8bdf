// `status.jobsStatus`, which counts the Jobs that JobSet would have made.
#include <algorithm>

#include "lifecycle/pass.h"
#include "lifecycle/start/gates.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

using api::Phase;

class Counter {
 public:
  explicit Counter(const Pass& pass) : pass_(pass), gates_(pass, pass.internal.succeeded) {}

  void Add(const render::Role& role, render::Layout::Ranks ranks, api::ReplicatedJobStatus& counts) const {
    const auto all = [&](auto holds) { return std::ranges::all_of(ranks, holds); };
    const std::optional<Phase>& phase = pass_.status.phase;
    if (ranks.empty()) return;
    if (all([&](int rank) { return Succeeded(rank); })) {
      ++counts.succeeded;
    } else if (phase == Phase::kFailed) {
      counts.failed += IsBlamed(role) ? 1 : 0;
    } else if (phase == Phase::kSuspended) {
      ++counts.suspended;
    } else if (IsActive(ranks.front())) {
      ++counts.active;
      counts.ready += all([&](int rank) { return Succeeded(rank) || IsReady(rank); }) ? 1 : 0;
    }
  }

 private:
  // The pod of this rank under the new status, or null.
  const api::Worker* PodOf(int rank) const {
    const api::Worker* pod = rank >= 0 && rank < pass_.roster.size() ? pass_.roster.At(rank).get() : nullptr;
    for (size_t i = 0; rank < 0 && i < pass_.roster.steps.size(); ++i) {
      if (pass_.roster.steps[i]->rank == rank) pod = pass_.roster.steps[i].get();
    }
    return pod != nullptr && pod->generation == pass_.internal.GenerationOf(rank) ? pod : nullptr;
  }

  bool Succeeded(int rank) const {
    const api::InternalStatus& internal = pass_.internal;
    if (rank < 0) return internal.steps_done.contains(-rank);
    // Until the next attempt is placed, the set is that of the one that failed.
    const bool outdated = internal.stage == api::Stage::kStopping && internal.GangAttempt() == pass_.status.attempt &&
                          internal.sequel != api::Sequel::kFailure;
    return !outdated && internal.succeeded.contains(rank);
  }

  bool IsReady(int rank) const { return PodOf(rank) != nullptr && PodOf(rank)->ready; }

  bool IsActive(int rank) const {
    if (pass_.status.IsFinished()) return false;
    if (rank < 0) return pass_.internal.steps.contains(-rank);
    return pass_.internal.stage != api::Stage::kWaiting && (PodOf(rank) != nullptr || gates_.IsOpen(rank));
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
              .active = pass.internal.stage != api::Stage::kWaiting ? 1 : 0,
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
    for (int replica = 0; replica < role.replicas; ++replica) counter.Add(role, layout.RanksOf(index, replica), counts);
  }
}

}  // namespace shunter::lifecycle
