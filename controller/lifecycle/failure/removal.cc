// Deleting pods, and waiting for them to go.
#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/pass.h"

namespace shunter::lifecycle {
namespace {

std::optional<Time> StuckTime(const api::Worker& worker, const World& world) {
  if (!worker.deletion_deadline) return std::nullopt;
  return *worker.deletion_deadline + world.timings.stuck_after;
}

bool IsStuck(const api::Worker& worker, const World& world) {
  return StuckTime(worker, world).value_or(kNever) <= world.now;
}

// A job that has turned Spot has the pods of a Guaranteed one, and whoever deletes a pod may name any grace period.
bool KeepsOthersWaiting(const api::Worker& worker, const World& world) {
  if (worker.grace_period <= api::kMaxSpotGrace) return false;
  const placement::NodeInfo* node = world.cache.Find(worker.node);
  return std::ranges::any_of(placement::AllocationKeysOf(worker.JobKey()), [&](const std::string& key) {
    const placement::Allocation* allocation = world.cache.FindAllocation(key);
    return !world.cache.PreemptorsOf(key).empty() ||
           (allocation != nullptr && allocation->terms.IsSpot() && node != nullptr && node->in_maintenance);
  });
}

}  // namespace

void RemoveWorkers(std::span<const WorkerPtr> workers, const World& world, Decision& out) {
  for (const WorkerPtr& worker : workers) {
    // Only a kubelet can confirm that a process has ended, so force is for nodes that will not.
    const bool force = IsLost(*worker, world);
    if (!force && KeepsOthersWaiting(*worker, world)) {
      out.actions.remove.push_back({.worker = worker, .grace_period = api::kMaxSpotGrace});
    } else if (force ? !worker->forced : !worker->deletion_deadline) {
      out.actions.remove.push_back({worker, force});
    }
    if (IsStuck(*worker, world)) ++out.stuck_workers;
    for (const auto& time : {LossTime(*worker, world), StuckTime(*worker, world)}) {
      if (time > world.now) KeepEarliest(out.wake_at, time);
    }
  }
}

void WatchOverRemoval(std::span<const WorkerPtr> workers, const World& world, Decision& out) {
  for (const WorkerPtr& worker : workers) {
    if (worker && worker->deletion_deadline) RemoveWorkers({&worker, 1}, world, out);
  }
}

void StopSidecars(const WorkerPtr& worker, Decision& out) {
  const bool held_by_sidecar = worker && worker->exit && !worker->terminal && worker->sidecar_alive;
  if (held_by_sidecar && !worker->deadline_expedited && !worker->deletion_deadline) {
    out.actions.stop_sidecars.push_back(worker);
  }
}

int CountLingering(std::span<const WorkerPtr> workers, const World& world) {
  return static_cast<int>(std::ranges::count_if(workers, [&](const WorkerPtr& worker) {
    // Someone else's finalizer can keep a pod whose processes are over. That must not hold up the job for ever.
    const bool over = worker->terminal || worker->node.empty() || (worker->forced && IsLost(*worker, world));
    return !over || !IsStuck(*worker, world);
  }));
}

std::vector<WorkerPtr> WorkersToStop(const JobPods& pods) {
  std::vector<WorkerPtr> workers;
  std::ranges::copy_if(pods.current, std::back_inserter(workers), [](const WorkerPtr& worker) {
    if (!worker || worker->deletion_deadline) return worker != nullptr;
    // Until its agent is heard, it may be the one that failed. An agent that is never heard gets detached.
    const bool unheard = worker->HasLiveAgent() && !worker->detached && (!worker->agent || worker->agent->attempt == 0);
    return !worker->exit && !unheard;
  });
  return workers;
}

std::optional<std::string> DescribeStuck(std::span<const WorkerPtr> workers, const World& world) {
  for (const WorkerPtr& worker : workers) {
    if (!worker || !IsStuck(*worker, world) || CountLingering({&worker, 1}, world) == 0) continue;
    return fmt::format(
        "pod {} should have ended by {} and is still there; check the kubelet on {}, and once its processes "
        "are dead run `kubectl delete pod {} --force`",
        worker->name, FormatTime(*worker->deletion_deadline), worker->node, worker->name);
  }
  return std::nullopt;
}

}  // namespace shunter::lifecycle
