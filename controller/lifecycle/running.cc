// Watching over the workers of an attempt.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "lifecycle/agents.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "lifecycle/start/gates.h"
#include "lifecycle/start/held_nodes.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

std::optional<WorkerFailure> FailureOfRank(Pass& pass, const Gates& gates, int rank) {
  const WorkerPtr& live = pass.pods.At(rank);
  const WorkerPtr& worker = live ? live : pass.departed.At(rank);
  const bool running = pass.job.status.internal.Is<api::Running>();
  if (!worker) {
    if (!running || !gates.IsDue(rank)) return std::nullopt;
    // The cache may only be behind.
    if (!pass.children.absent.contains(rank)) {
      pass.out.actions.read.push_back(rank);
      return std::nullopt;
    }
    return FailureOf(Cause::kPodDeleted, rank, pass.NodeOf(rank).value_or(""), pass.now);
  }
  pass.Follow(*worker);
  auto failure = Diagnose(*worker, /*gone=*/!live, pass.world);
  if (!failure && live && DriveAgent(pass, live)) return FailureOf(Cause::kAgentLost, *live, std::nullopt, pass.now);
  if (!failure && !running && IsOnHeldDevices(pass, *worker)) {
    return FailureOf(Cause::kCapacityLost, *worker, std::nullopt, pass.now);
  }
  // Nobody has met a worker that never started, so it is simply created again.
  if (failure && failure->cause == Cause::kPodDeleted && !running && !worker->started) return std::nullopt;
  return failure;
}

}  // namespace

void RecordSuccesses(Pass& pass) {
  for (const JobPods* pods : {&pass.pods, &pass.departed}) {
    for (const WorkerPtr& worker : pods->current) {
      if (worker && (HasSucceeded(*worker, pass.world) || HasSucceededUnseen(pass, *worker))) {
        pass.gang().succeeded.insert(worker->rank);
      }
    }
  }
}

std::vector<WorkerFailure> FindFailures(Pass& pass) {
  std::vector<WorkerFailure> failures;
  const Gates gates(pass, pass.job.status.internal.gang().succeeded);
  for (int rank = 0; rank < pass.pods.size(); ++rank) {
    if (pass.internal.gang().succeeded.contains(rank)) continue;
    auto failure = FailureOfRank(pass, gates, rank);
    if (failure) failures.push_back(Judged(std::move(*failure), pass, pass.status.restarts));
  }
  return failures;
}

Duration RunningTime(const Pass& pass, std::span<const WorkerFailure> failures) {
  std::optional<Time> end = pass.now;
  for (const WorkerFailure& failure : failures) KeepEarliest(end, failure.record.time);
  return *end - pass.internal.attempt()->running_since.value_or(*end);
}

void StepRunning(Pass& pass) {
  pass.status.phase = api::Phase::kRunning;
  for (const WorkerPtr& worker : pass.pods.current) {
    const auto lost = worker && !worker->exit ? LossTime(*worker, pass.world) : std::nullopt;
    if (!lost || *lost == kNever) continue;
    return pass.Explain(
        reason::kNodeUnreachable,
        fmt::format("{}, which runs rank {}, is unreachable; unless it is back by {}, the job restarts at no cost",
                    worker->node, worker->rank, FormatTime(WholeSeconds(*lost))),
        Notify::kWarning);
  }
  const size_t succeeded = pass.internal.gang().succeeded.size();
  const Gates gates(pass, pass.internal.gang().succeeded);
  const auto running = std::ranges::count_if(std::views::iota(0, pass.pods.size()), [&](int rank) {
    return !pass.internal.gang().succeeded.contains(rank) && gates.IsDue(rank);
  });
  const api::Placement& placement = *pass.status.placement;
  std::string message = fmt::format("{} running{}", Plural(running, "worker"),
                                    placement.accelerator.empty() ? "" : " on " + pass.PlacedFlavor().ToString());
  if (placement.tier == api::Tier::kSpot) message += " as Spot";
  if (succeeded > 0) message += fmt::format(", {} succeeded", succeeded);
  if (const auto choice = pass.PlacedChoice()) {
    const render::Workload& workload = pass.blueprint()->workload;
    for (const std::string& warning : render::WarningsFor(workload, workload.choices[static_cast<size_t>(*choice)])) {
      message += "; " + warning;
    }
  }
  if (AwaitsAgents(pass)) {
    message +=
        "; these pods were made before the job asked for agents, so to give them one now, suspend and resume the job";
  }
  if (const auto unreachable = DescribeUnreachableAgents(pass)) {
    return pass.Explain(reason::kAgentUnreachable, message + "; " + *unreachable, Notify::kWarning);
  }
  pass.Explain(reason::kWorkersRunning, std::move(message));
}

}  // namespace shunter::lifecycle
