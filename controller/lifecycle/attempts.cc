// How an attempt begins and ends in the status.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/allocation.h"
#include "lifecycle/clock.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "lifecycle/resize.h"
#include "lifecycle/start/seats.h"
#include "placement/admission/admission.h"
#include "placement/fit/access.h"
#include "placement/fit/seating.h"
#include "placement/place.h"
#include "placement/unknown_names.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

using api::Phase;

constexpr size_t kMaxHistory = 10;

}  // namespace

std::string DescribePlacement(const api::Placement& placement) {
  std::string workers = Plural(placement.num_nodes, "worker");
  if (placement.accelerator.empty()) return workers;
  const std::string flavor = placement::Flavor{placement.pool, placement.accelerator}.ToString();
  return fmt::format("{} with {} x {}{}{}{}{}", workers, placement.count, placement.accelerator,
                     placement.num_nodes > 1 ? " each" : "", flavor.substr(placement.accelerator.size()),
                     placement.tier == api::Tier::kSpot ? ", as Spot" : "",
                     placement.reservation.empty() ? "" : ", under the reservation " + placement.reservation);
}

void TakePlan(Pass& pass, const placement::Plan& plan, api::JobState state) {
  api::TrainJobStatus& status = pass.status;
  api::InternalStatus& internal = pass.internal;
  const render::Choice& choice = pass.blueprint()->workload.choices[static_cast<size_t>(plan.choice)];
  const Duration used = TimeUsed(internal, pass.now);
  pass.Enter(std::move(state));
  api::Gang& gang = pass.gang();

  status.placement = {.choice = choice.position,
                      .accelerator = plan.flavor.accelerator,
                      .count = choice.devices ? choice.devices->count : 0,
                      .num_nodes = choice.num_nodes,
                      .pool = plan.flavor.pool};
  if (!status.start_time) status.start_time = WholeSeconds(pass.now);
  gang.choice_key = choice.key;
  gang.trainer_hash = pass.resolution.trainer_hash;
  gang.nodes = plan.nodes;
  gang.borrowed = choice.borrowed;
  // Settled once for the plan: its pods must be all pinned or all loose, whatever changes while they are created.
  gang.loose = HasUnboundClaim(pass.job, *pass.blueprint(), pass.world.related) ||
               placement::AwaitsAutoscaler(pass.world.cache, plan.flavor, plan.nodes);
  gang.companions = render::Layout(pass.blueprint()->workload, choice.num_nodes).companions();
  // Ranks that had succeeded gave their seats up, so they count as seated again only under a new plan.
  if (gang.WholeAttempt() == status.attempt) gang.succeeded.clear();
  // Pods that stay keep the claims that they have.
  if (gang.generation == status.attempt) gang.imex = SuitsComputeDomain(*pass.blueprint(), plan, pass.world.cache);
  internal.compute_domain = internal.compute_domain || gang.imex;

  if (std::exchange(internal.admission, plan.admission).number != plan.admission.number) {
    const auto limit =
        LimitOf(pass.blueprint()->workload, static_cast<size_t>(plan.choice), internal.clock, pass.team());
    if (limit)
      std::tie(internal.admission.time_limit, internal.admission.fails_at_limit) =
          std::tie(limit->length, limit->fails);
    internal.clock.notice = limit && used >= limit->length ? api::LimitNotice::kPassed : api::LimitNotice::kNone;
  }
  ShowTerms(pass);
}

void StartAttempt(Pass& pass, const placement::Plan& plan) {
  api::TrainJobStatus& status = pass.status;
  api::InternalStatus& internal = pass.internal;
  const bool restart = internal.Is<api::Stopping>();
  api::Gang gang = internal.gang();
  if (!restart) {
    // A restart that found no room has already taken its number.
    if (status.history.empty() ? status.attempt == 0 : status.history.back().attempt == status.attempt)
      ++status.attempt;
    gang.generation = status.attempt;
    pass.out.counts.queue_wait = pass.now - pass.As<api::Waiting>().since.value_or(pass.now);
  }
  status.phase = restart ? Phase::kRestarting : Phase::kStarting;
  TakePlan(pass, plan, api::Starting{std::move(gang), {pass.now}, plan.victims});

  internal.backoff.not_before.reset();
  std::erase_if(internal.avoid.nodes, [&](const api::AvoidedNode& node) { return node.until <= pass.now; });
  // A pool's second try opens a new round, in which the other pools that have cooled down get theirs.
  const auto is_placed = [&](const api::CoolDown& cool_down) { return placement::FlavorOf(cool_down) == plan.flavor; };
  if (std::ranges::any_of(internal.avoid.cool_downs, is_placed)) {
    std::erase_if(internal.avoid.cool_downs,
                  [&](const api::CoolDown& cool_down) { return cool_down.until <= pass.now; });
  }
  pass.Explain(reason::kStartingWorkers, "starting " + DescribePlacement(*status.placement));
  if (!internal.victims().empty()) AwaitVictims(pass);
}

void AcceptVerdict(Pass& pass, const placement::Verdict& verdict) {
  const placement::Plan plan = AtLargestSize(pass, *verdict.plan);
  StartAttempt(pass, plan);
  if (!pass.status.placement) return;
  const render::Workload& workload = pass.blueprint()->workload;
  const auto position = [&](int choice) { return workload.choices[static_cast<size_t>(choice)].position; };
  std::string message = fmt::format("attempt {}: {}", pass.status.attempt, DescribePlacement(*pass.status.placement));
  if (plan.backfills) message += ", in the time before another job's planned start";
  pass.out.counts.backfill = plan.backfills;
  if (!verdict.rejections.empty()) message += ". Passed over " + verdict.Summary();
  pass.Announce(Notify::kNormal, reason::kPlaced, std::move(message));

  if (!verdict.rejections.empty() && position(verdict.rejections.front().choice) < position(plan.choice)) {
    pass.out.counts.fallback = verdict.rejections.front().reason();
  }
  // A typo in a later choice would otherwise show only on the day that the choice is needed.
  const placement::ClusterCache& cache = pass.world.cache;
  const std::string how_to_edit = "; to edit the job, suspend it first";
  std::set<std::string> pools;
  for (const render::Choice& choice : workload.choices) {
    if (choice.devices && !cache.scaling().discovered_pools) pools.insert(choice.pools.begin(), choice.pools.end());
    if (!choice.devices || !choice.devices->lookalikes || choice.borrowed > 0) continue;
    if (!placement::NodeGroupsFor(pass.world.cache, {.devices = choice.devices}).empty()) continue;
    pass.Announce(Notify::kWarning, NameOf(placement::reason::kUnknownAccelerator),
                  choice.devices->name + ": " +
                      placement::AbsentDevices::Of(*choice.devices, cache.flavor_infos()).Describe() + how_to_edit);
  }
  for (const std::string& pool : pools) {
    if (auto unknown = placement::UnknownPool::Find(pool, cache.flavor_infos(), cache.pools())) {
      pass.Announce(Notify::kWarning, NameOf(placement::reason::kUnknownPool), unknown->Describe() + how_to_edit);
    }
  }
  for (std::string& warning : render::WarningsFor(workload, workload.choices[static_cast<size_t>(plan.choice)])) {
    pass.Announce(Notify::kWarning, reason::kSharedMig, std::move(warning));
  }
}

void RecordEnd(Pass& pass, Time started, api::Cause cause, std::string message,
               std::span<const WorkerFailure> failures) {
  api::AttemptRecord record{.attempt = pass.status.attempt,
                            .start_time = WholeSeconds(started),
                            .end_time = WholeSeconds(pass.now),
                            .accelerator = pass.status.placement ? pass.status.placement->accelerator : "",
                            .cause = cause,
                            .counted = cause == api::Cause::kWorkerFailed,
                            .message = std::move(message)};
  for (const WorkerFailure& failure : failures.first(std::min(failures.size(), api::kMaxFailures))) {
    record.failures.push_back(failure.record);
  }
  auto& history = pass.status.history;
  history.push_back(std::move(record));
  if (history.size() > kMaxHistory) history.erase(history.begin());
}

void EndAttempt(Pass& pass, api::Cause cause, std::string message, std::span<const WorkerFailure> failures) {
  if (const auto attempt = pass.internal.attempt())
    RecordEnd(pass, attempt->started, cause, std::move(message), failures);
}

void ReleasePlan(Pass& pass, std::optional<Time> queued) {
  pass.status.placement.reset();
  if (queued) pass.status.phase = Phase::kQueued;
  pass.Enter(api::Waiting{queued});
}

void Withdraw(Pass& pass, api::Cause cause, const std::string& message) {
  EndAttempt(pass, cause, message);
  ReleasePlan(pass, pass.now);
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
  const api::Gang& gang = internal.gang();
  // The admission is what the last of its pods hold under.
  internal = {
      .state = api::Finished{{.companions = gang.companions,
                              .generation = gang.generation,
                              .replaced = gang.replaced,
                              .succeeded = gang.succeeded}},
      .compute_domain = internal.compute_domain,
      .admission = std::move(internal.admission),
      .clock = {internal.clock.offset, internal.clock.device_millis, internal.clock.earlier, internal.clock.ran},
      .steps = {std::move(internal.steps.generations), std::move(internal.steps.done)}};
}

void FailForRestarts(Pass& pass, int limit, std::string_view what) {
  Finish(pass, Phase::kFailed, reason::kReachedMaxRestarts,
         fmt::format("{}; spec.recovery.maxRestarts ({}) is used up, so submit the job again", what, limit));
}

bool FailOnFatalCode(Pass& pass, std::span<const WorkerFailure> failures) {
  const auto& fatal = pass.resolution.recovery.fatal_exit_codes;
  const auto found = std::ranges::find_if(failures, [&](const WorkerFailure& failure) {
    return failure.blame != Blame::kSymptom && failure.ExitedWith(fatal);
  });
  if (found == failures.end()) return false;
  Finish(pass, Phase::kFailed, reason::kFatalExitCode,
         found->Describe() + "; that code is in spec.recovery.failOnExitCodes");
  return true;
}

std::string NameOfRule(const api::FatalRule& rule) {
  return rule.reason == reason::kFatalExitCode ? rule.field : "the runtime's " + rule.field;
}

void FailByRule(Pass& pass, const api::FatalRule& rule, std::string_view what) {
  Finish(pass, Phase::kFailed, rule.reason, fmt::format("{}; {} fails the job for that", what, NameOfRule(rule)));
}

placement::Demand DemandOf(const Pass& pass) {
  return CurrentDemand(pass.job, pass.internal, *pass.blueprint(), pass.world.related, pass.now);
}

placement::CacheView ViewOf(const Pass& pass) {
  placement::Requester requester = RequesterOf(pass.job, pass.internal);
  const std::optional<Time> expiry = ExpiryOf(pass.internal);
  if (const auto choice = expiry > pass.now ? pass.PlacedChoice() : std::nullopt)
    requester.time_left[*choice] = *expiry - pass.now;
  return {pass.world.cache, pass.now, pass.job.meta.Key(), std::move(requester), {}, pass.world.holds};
}

placement::CacheView ViewWithout(const Pass& pass, std::span<const int> vacated) {
  placement::CacheView view = ViewOf(pass);
  view.taken = FootprintOf(pass.job, pass.job.status, pass.resolution, pass.children.workers, view.cache, vacated);
  view.GiveBackOwn();
  return view;
}

std::optional<placement::Plan> ReseatRanks(const Pass& pass, int choice, const std::vector<int>& movable) {
  // A companion that restarts alone needs no seat, and the pool may have shrunk to nothing since the workers ended.
  if (movable.empty())
    return placement::Plan{choice, pass.PlacedFlavor(), pass.internal.gang().nodes, pass.internal.admission};
  const placement::Demand demand = DemandOf(pass);
  const placement::CacheView view = ViewWithout(pass, movable);
  const api::InternalStatus& internal = pass.internal;
  placement::Option option = demand.options[static_cast<size_t>(choice)];
  if (internal.gang().imex) option.requests.Add(devices::kImexChannel, 1);
  // A job keeps its seats against a nomination, but a rank that succeeded has given its seat up.
  std::set<int> displaced;
  for (const int rank : movable) {
    const placement::NodeInfo* info = pass.world.cache.FindPlanned(pass.NodeOf(rank));
    const auto is_preempting = [](const placement::Allocation* holder) { return holder->terms.IsPreempting(); };
    if (info != nullptr && internal.gang().succeeded.contains(rank) &&
        std::ranges::any_of(info->holders, is_preempting))
      displaced.insert(rank);
  }
  auto nodes = placement::Reseat(view, demand, option, pass.PlacedFlavor(), internal.gang().nodes, movable, displaced);
  if (!nodes) return std::nullopt;
  // With a node lost, the idle ones may be all that a reservation has left. That the node has come back since changes
  // nothing.
  const bool lost_node = internal.Is<api::Stopping>() && pass.status.history.back().cause == api::Cause::kNodeLost;
  const bool moves = lost_node || *nodes != internal.gang().nodes;
  option.workers -= internal.gang().borrowed;
  if (moves && !placement::MayMove(view, demand, option, pass.PlacedFlavor(), internal.admission)) return std::nullopt;
  return placement::Plan{choice, pass.PlacedFlavor(), std::move(*nodes), internal.admission};
}

}  // namespace shunter::lifecycle
