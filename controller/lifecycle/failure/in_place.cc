#include <algorithm>

#include "lifecycle/agents.h"
#include "lifecycle/failure/recovery.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

bool CanStay(Pass& pass, const WorkerPtr& worker) {
  if (!worker || !worker->HasLiveAgent() || worker->deletion_deadline || worker->disruption) return false;
  if (worker->sidecar_failed) return false;
  // One that an earlier leader gave up is not waited for again.
  if (worker->detached && (!worker->agent || worker->agent->contact != api::Contact::kAnswers)) return false;
  if (IsOutOfTouch(pass, *worker)) return false;
  const placement::NodeInfo* node = pass.world.cache.Find(worker->node);
  if (node != nullptr && (node->presence == placement::Presence::kDeleted || !node->IsUsable())) return false;
  const auto is_broken = [&](const api::Failure& failure) {
    return failure.node == worker->node && failure.reason == kHardwareError;
  };
  return std::ranges::none_of(pass.status.history.back().failures, is_broken) &&
         RepeatOffender(pass.status) != worker->node;
}

}  // namespace

// The fence shows that the agent has heard this very kill, so no late start of an earlier attempt can revive it.
bool HasConfirmed(const api::Worker& worker, int attempt) {
  return worker.agent && worker.agent->fence >= attempt && !worker.agent->alive;
}

bool CanRestartInPlace(Pass& pass, std::span<const WorkerFailure> failures) {
  // A gang that is told to leave may need all its ranks, and their whole grace period, to save.
  return pass.resolution.recovery.strategy == api::Strategy::kInPlace &&
         std::ranges::none_of(failures, IsEviction, &WorkerFailure::cause) &&
         std::ranges::any_of(pass.pods.current, [&](const WorkerPtr& worker) { return CanStay(pass, worker); });
}

bool StopInPlace(Pass& pass) {
  const int attempt = pass.status.attempt;
  bool confirmed = true;
  for (int rank = 0; rank < pass.pods.size(); ++rank) {
    if (pass.gang().GenerationOf(rank) == attempt) continue;
    const WorkerPtr& worker = pass.pods.At(rank);
    const bool stays = CanStay(pass, worker);
    if (stays && HasConfirmed(*worker, attempt)) continue;
    confirmed = false;
    if (!stays || CallAgent(pass, worker, {channel::Verb::kKill, attempt})) pass.gang().replaced[rank] = attempt;
  }
  return confirmed;
}

}  // namespace shunter::lifecycle
