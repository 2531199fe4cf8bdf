// Watching over the workers of an attempt.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "lifecycle/agents.h"
#include "lifecycle/failure/failure_rules.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "lifecycle/start/gates.h"
#include "lifecycle/start/held_nodes.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;

std::optional<Trouble> TroubleOfRank(Pass& pass, const Gates& gates, int rank) {
  const WorkerPtr& live = pass.roster.At(rank);
  const WorkerPtr& worker = live ? live : pass.departed.At(rank);
  const bool running = pass.job.status.internal.Is<api::Running>();
  if (!worker) {
    if (!running || !gates.IsDue(rank)) return std::nullopt;
    // The cache may only be behind.
    if (!pass.children.absent.contains(rank)) {
      pass.out.actions.read.push_back(rank);
      return std::nullopt;
    }
    const auto node = rank < pass.roster.seats ? pass.internal.gang().nodes[static_cast<size_t>(rank)] : std::nullopt;
    return TroubleOf(Cause::kPodDeleted, rank, node.value_or(""), pass.now);
  }
  pass.Follow(*worker);
  auto trouble = Diagnose(*worker, /*gone=*/!live, pass.world);
  if (!trouble && live && DriveAgent(pass, live)) return TroubleOf(Cause::kAgentLost, *live, std::nullopt, pass.now);
  if (!trouble && !running && IsOnHeldDevices(pass, *worker)) {
    return TroubleOf(Cause::kCapacityLost, *worker, std::nullopt, pass.now);
  }
  // Nobody has met a worker that never started, so it is simply created again.
  if (trouble && trouble->cause == Cause::kPodDeleted && !running && !worker->started) return std::nullopt;
  return trouble;
}

}  // namespace

void RecordSuccesses(Pass& pass) {
  for (const Roster* roster : {&pass.roster, &pass.departed}) {
    for (const WorkerPtr& worker : roster->current) {
      if (worker && (HasSucceeded(*worker, pass.world) || HasSucceededUnseen(pass, *worker))) {
        pass.gang().succeeded.insert(worker->rank);
      }
    }
  }
}

std::vector<Trouble> FindTroubles(Pass& pass) {
  std::vector<Trouble> troubles;
  const Gates gates(pass, pass.job.status.internal.gang().succeeded);
  for (int rank = 0; rank < pass.roster.size(); ++rank) {
    if (pass.internal.gang().succeeded.contains(rank)) continue;
    auto trouble = TroubleOfRank(pass, gates, rank);
    if (trouble) troubles.push_back(Judged(std::move(*trouble), pass, pass.status.restarts));
  }
  return troubles;
}

Duration RunningTime(const Pass& pass, std::span<const Trouble> troubles) {
  std::optional<Time> end = pass.now;
  for (const Trouble& trouble : troubles) KeepEarliest(end, trouble.failure.time);
  return *end - pass.internal.attempt()->running_since.value_or(*end);
}

void StepRunning(Pass& pass) {
  pass.status.phase = api::Phase::kRunning;
  for (const WorkerPtr& worker : pass.roster.current) {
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
  const auto running = std::ranges::count_if(std::views::iota(0, pass.roster.size()), [&](int rank) {
    return !pass.internal.gang().succeeded.contains(rank) && gates.IsDue(rank);
  });
  const api::Placement& placement = *pass.status.placement;
  std::string message = fmt::format("{} running{}", Plural(running, "worker"),
                                    placement.accelerator.empty() ? "" : " on " + pass.PlacedSupply().ToString());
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
        "; these pods were made before strategy: InPlace and have no agent, so to apply it now, suspend and resume the "
        "job";
  }
  if (const auto unreachable = DescribeUnreachableAgents(pass)) {
    return pass.Explain(reason::kAgentUnreachable, message + "; " + *unreachable, Notify::kWarning);
  }
  pass.Explain(reason::kWorkersRunning, std::move(message));
}

}  // namespace shunter::lifecycle
