// How an attempt begins and ends in the status.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/holding.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "placement/place.h"
#include "placement/wording.h"

namespace shunter::lifecycle {
namespace {

using api::Phase;
using api::Stage;

constexpr size_t kMaxHistory = 10;

std::string DescribePlacement(const api::Placement& placement) {
  std::string workers = Plural(placement.num_nodes, "worker");
  if (placement.accelerator.empty()) return workers;
  return fmt::format("{} with {} x {}{}", workers, placement.count, placement.accelerator,
                     placement.num_nodes > 1 ? " each" : "");
}

}  // namespace

void StartAttempt(Pass& pass, const placement::Plan& plan) {
  api::TrainJobStatus& status = pass.status;
  api::InternalStatus& internal = pass.internal;
  const render::Choice& choice = pass.blueprint()->workload.choices[static_cast<size_t>(plan.choice)];
  const bool restart = internal.stage == Stage::kStopping;
  if (!restart) {
    // A restart that found no room has already taken its number.
    if (status.history.empty() ? status.attempt == 0 : status.history.back().attempt == status.attempt)
      ++status.attempt;
    internal.generation = status.attempt;
    pass.out.tally.queue_wait = pass.now - internal.waiting_since.value_or(pass.now);
  }
  status.phase = restart ? Phase::kRestarting : Phase::kStarting;
  status.placement = {.choice = plan.choice,
                      .accelerator = plan.supply.accelerator,
                      .count = choice.devices ? choice.devices->count : 0,
                      .num_nodes = choice.num_nodes,
                      .pool = plan.supply.pool};
  if (!status.start_time) status.start_time = WholeSeconds(pass.now);
  internal.stage = Stage::kStarting;
  internal.choice_key = choice.key;
  internal.plan = {plan.nodes};
  // Ranks that had succeeded gave their seats up, so they count as seated again only under a new plan.
  if (internal.generation == status.attempt) internal.succeeded.clear();
  internal.attempt_started = pass.now;
  internal.sequel.reset();
  internal.waiting_since.reset();
  internal.not_before.reset();
  std::erase_if(internal.avoided_nodes, [&](const api::AvoidedNode& node) { return node.until <= pass.now; });
  // A pool's second try opens a new round, in which the other pools that have cooled down get theirs.
  const auto is_placed = [&](const api::CoolDown& cool_down) { return placement::SupplyOf(cool_down) == plan.supply; };
  if (std::ranges::any_of(internal.cool_downs, is_placed)) {
    std::erase_if(internal.cool_downs, [&](const api::CoolDown& cool_down) { return cool_down.until <= pass.now; });
  }
  pass.Explain(reason::kStartingWorkers, "starting " + DescribePlacement(*status.placement));
}

void AcceptVerdict(Pass& pass, const placement::Verdict& verdict) {
  const placement::Plan& plan = *verdict.plan;
  StartAttempt(pass, plan);
  std::string message = fmt::format("attempt {}: {}", pass.status.attempt, DescribePlacement(*pass.status.placement));
  if (!verdict.findings.empty()) message += ". Passed over " + verdict.Summary();
  pass.Announce(Notify::kNormal, reason::kPlaced, std::move(message));

  if (!verdict.findings.empty() && verdict.findings.front().choice < plan.choice) {
    pass.out.tally.fallback = verdict.findings.front().refusal;
  }
  // A typo in a later choice would otherwise show only on the day that the choice is needed.
  const render::Workload& workload = pass.blueprint()->workload;
  for (const render::Choice& choice : workload.choices) {
    if (!choice.devices || !choice.devices->lookalikes) continue;
    if (!placement::SitesFor(pass.world.books, {.devices = choice.devices}).empty()) continue;
    pass.Announce(Notify::kWarning, NameOf(placement::Refusal::kUnknownAccelerator),
                  choice.devices->name + ": " + placement::DescribeAbsence(*choice.devices, pass.world.books));
  }
  for (std::string& warning : render::WarningsFor(workload, workload.choices[static_cast<size_t>(plan.choice)])) {
    pass.Announce(Notify::kWarning, reason::kSharedMig, std::move(warning));
  }
}

void EndAttempt(Pass& pass, api::Cause cause, std::string message, std::span<const Trouble> troubles) {
  api::InternalStatus& internal = pass.internal;
  if (!internal.attempt_started) return;
  api::AttemptRecord record{.attempt = pass.status.attempt,
                            .start_time = WholeSeconds(*internal.attempt_started),
                            .end_time = WholeSeconds(pass.now),
                            .accelerator = pass.status.placement ? pass.status.placement->accelerator : "",
                            .cause = cause,
                            .counted = cause == api::Cause::kWorkerFailed,
                            .message = std::move(message)};
  for (const Trouble& trouble : troubles.first(std::min(troubles.size(), api::kMaxFailures))) {
    record.failures.push_back(trouble.failure);
  }
  auto& history = pass.status.history;
  history.push_back(std::move(record));
  if (history.size() > kMaxHistory) history.erase(history.begin());
  internal.attempt_started.reset();
  internal.running_since.reset();
}

void ReleasePlan(Pass& pass) {
  api::InternalStatus& internal = pass.internal;
  pass.status.placement.reset();
  internal.stage = Stage::kWaiting;
  internal.sequel.reset();
  internal.choice_key.clear();
  internal.plan = {};
  internal.generation = 0;
  internal.replaced.clear();
  internal.succeeded.clear();
}

void Withdraw(Pass& pass, api::Cause cause, const std::string& message) {
  EndAttempt(pass, cause, message);
  ReleasePlan(pass);
  pass.status.phase = Phase::kQueued;
  pass.internal.waiting_since = pass.now;
  pass.Explain(NameOf(cause), message);
  pass.Announce(Notify::kWarning, NameOf(cause), message);
}

void SetOnlyCondition(Pass& pass, Phase phase) {
  api::TrainJobStatus& status = pass.status;
  status.phase = phase;
  status.conditions = {{std::string(NameOf(phase)), "True", status.reason, status.message, WholeSeconds(pass.now)}};
}

void Finish(Pass& pass, Phase phase, std::string_view reason, std::string message) {
  api::InternalStatus& internal = pass.internal;
  pass.Explain(reason, std::move(message), phase == Phase::kComplete ? Notify::kNormal : Notify::kWarning);
  SetOnlyCondition(pass, phase);
  pass.status.completion_time = WholeSeconds(pass.now);
  // Only the generations remain of use, to tell the pods to keep from stale ones.
  internal = {.generation = internal.generation, .replaced = std::move(internal.replaced)};
}

placement::Ledger LedgerWithout(const Pass& pass, std::span<const int> vacated) {
  const placement::Books& books = pass.world.books;
  placement::Ledger ledger{
      .books = books,
      .now = pass.now,
      .taken = HoldingOf(pass.job, pass.job.status, pass.resolution, pass.children.workers, books, vacated),
      .held = pass.world.held};
  for (const auto& [node, amounts] : books.HoldingOf(pass.job.meta.Key())) ledger.taken[node].Add(amounts, -1);
  return ledger;
}

std::optional<placement::Plan> ReseatRanks(const Pass& pass, int choice, const std::vector<int>& movable) {
  const placement::Demand demand =
      CurrentDemand(pass.job, pass.internal, *pass.blueprint(), pass.world.surroundings, pass.now);
  auto nodes = placement::Reseat(LedgerWithout(pass, movable), demand, demand.options[static_cast<size_t>(choice)],
                                 pass.PlacedSupply(), pass.internal.plan.nodes, movable);
  if (!nodes) return std::nullopt;
  return placement::Plan{choice, pass.PlacedSupply(), std::move(*nodes)};
}

}  // namespace shunter::lifecycle
