// A job with no plan.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lifecycle/clock.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"
#include "render/fairness.h"

namespace shunter::lifecycle {
namespace {

// While a withdrawn gang goes, or the job backs off, the reason stays what ended its last attempt.
void ExplainPause(Pass& pass, std::string_view what) {
  const auto& history = pass.status.history;
  if (history.empty() || history.back().cause == api::Cause::kSuspended ||
      history.back().cause == api::Cause::kLeftToTrainer) {
    pass.Explain(reason::kWaitingForCleanup, std::string(what));
  } else {
    pass.Explain(NameOf(history.back().cause), fmt::format("{}; {}", history.back().message, what));
  }
}

// The old estimate stands while a person would not care, but a planned start is never told as sooner than it is.
void TellEstimate(Pass& pass, const placement::Verdict& verdict) {
  constexpr Duration kNegligible = std::chrono::minutes(1);
  if (!verdict.estimated_start) return;
  const Time estimate = std::chrono::ceil<Seconds>(*verdict.estimated_start);
  const std::optional<Time>& told = pass.job.status.estimated_start;
  const bool stands =
      told && !(verdict.start_is_planned && estimate > *told) &&
      std::chrono::abs(estimate - *told) <= std::max(kNegligible, (std::min(estimate, *told) - pass.now) / 10);
  pass.status.estimated_start = stands ? told : estimate;
}

void ExplainVerdict(Pass& pass, const placement::Verdict& verdict) {
  const placement::Reason main_reason = verdict.MainReason();
  std::string message = verdict.Summary();
  if (verdict.holds_nodes) {
    message += ". It has waited long enough to hold nodes ";
    message += verdict.start_is_planned ? "for a planned start" : "against later jobs";
  }
  if (pass.internal.clock.notice == api::LimitNotice::kPassed && pass.out.queued->requester.time_left.empty() &&
      LimitOf(pass.blueprint()->workload, 0, pass.internal.clock, pass.team()))
    message += ". It has used up its time limit, so it asks as Spot";
  pass.As<api::Waiting>().holds_nodes = verdict.holds_nodes;
  TellEstimate(pass, verdict);
  const auto& history = pass.status.history;
  const api::Cause last = history.empty() ? api::Cause::kCompleted : history.back().cause;
  // The node that it keeps off rejected nothing.
  const std::string_view why = main_reason == placement::reason::kKubeletRejected && last == api::Cause::kGpuFault
                                   ? NameOf(last)
                                   : NameOf(main_reason);
  // These follow from the last attempt, whose record has the server's or the kubelet's own words.
  if (NameOf(last) == why || last == api::Cause::kCreateRefused || last == api::Cause::kStartTimeout)
    message += ". Last attempt: " + history.back().message;
  pass.Explain(why, std::move(message), main_reason.routine ? Notify::kNormal : Notify::kWarning);
  if (verdict.retry_at) pass.Reached(*verdict.retry_at);
}

// A budget, a reservation for others or a limit, any of which these requests could break outside a plan.
std::optional<Problem> FindRationing(const placement::ClusterCache& cache, const api::Resources& requests,
                                     const std::string& ns, Time now) {
  if (cache.teams().IsExhausted(ns))
    return Problem{NameOf(placement::reason::kBudgetExhausted), "pass the team's budget"};
  std::set<placement::Flavor> in_reach;
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    const auto is_requested = [&](const auto& resource) { return requests.Get(resource.first) > 0; };
    // Nodes that have yet to come may offer anything.
    if (flavor_info.resources().empty() || std::ranges::any_of(flavor_info.resources(), is_requested))
      in_reach.insert(flavor);
  }
  for (const auto& [name, reservation] : cache.timeline().reservations()) {
    if (in_reach.contains(reservation.flavor) && reservation.honoured_since && now < reservation.end() &&
        !reservation.IsFor(ns)) {
      return Problem{NameOf(placement::reason::kReserved), "take devices of the reservation " + name};
    }
  }
  for (const auto& [name, pool] : cache.pools()) {
    if (std::ranges::find(in_reach, name, &placement::Flavor::pool) == in_reach.end()) continue;
    for (const api::PoolLimit& limit : pool.spec().limits) {
      if (std::ranges::find(limit.namespaces, ns) == limit.namespaces.end()) continue;
      return Problem{NameOf(placement::reason::kPoolLimit), "pass the namespace's limit in the pool " + name};
    }
  }
  return std::nullopt;
}

// Whoever writes a TrainingRuntime could otherwise take any device, by asking for it outside the trainer's container.
// A ClusterTrainingRuntime is an administrator's, and a job that has started cannot change its runtime.
bool HoldUnplannedDevices(Pass& pass) {
  constexpr Seconds kLookAgain{30};
  if (pass.job.spec.runtime_ref.kind != api::kRuntimeKind || KeepsRuntime(pass.status)) return false;
  const placement::ClusterCache& cache = pass.world.cache;
  for (const render::Role& role : pass.blueprint()->workload.roles) {
    const api::Resources devices = render::UnplannedDevices(role, cache.catalogue());
    const auto rationing = devices.empty() ? std::nullopt : FindRationing(cache, devices, pass.job.meta.ns, pass.now);
    if (!rationing) continue;
    pass.Explain(rationing->reason,
                 fmt::format("the runtime's job {} asks for accelerators outside the workers' trainer container, which "
                             "could {}; move them there, or have an administrator make it a ClusterTrainingRuntime",
                             role.name, rationing->message),
                 Notify::kWarning);
    pass.Reached(pass.now + kLookAgain);
    return true;
  }
  return false;
}

}  // namespace

void StepWaiting(Pass& pass, const placement::Verdict* verdict) {
  api::InternalStatus& internal = pass.internal;
  pass.status.phase = api::Phase::kQueued;
  const bool held_nodes = std::exchange(pass.As<api::Waiting>().holds_nodes, false);
  const auto refuse = [&](const Problem& problem) { pass.Explain(problem.reason, problem.message, Notify::kWarning); };
  if (pass.blueprint() == nullptr) return refuse(pass.resolution.blueprint.error());
  if (AwaitDependencies(pass) || HoldUnplannedDevices(pass) || AwaitService(pass)) return;
  if (!Prepare(pass)) return;

  const int lingering =
      CountLingering(pass.pods.stale, pass.world) + CountLingering(pass.pods.predecessors, pass.world);
  const bool claims_linger = pass.children.holds_claims && !pass.status.history.empty() &&
                             !pass.Reached(pass.status.history.back().end_time + pass.internal.admission.grace +
                                           pass.world.timings.stuck_after);
  if (lingering > 0 || claims_linger || !pass.children.creating.empty())
    return ExplainPause(pass, "waiting for the earlier workers to stop");
  if (internal.backoff.not_before && !pass.Reached(*internal.backoff.not_before)) {
    return ExplainPause(pass, "trying again at " + FormatTime(WholeSeconds(*internal.backoff.not_before)));
  }

  std::erase_if(internal.clock.evicted_by, [&](const std::string& key) {
    const api::TrainJob* other = pass.world.jobs.FindStored(key);
    return other == nullptr || other->status.IsFinished();
  });
  auto queued =
      QueuedJobFor(pass.job, internal, *pass.blueprint(), pass.world.related, pass.world.cache.teams(), pass.now);
  if (!queued && queued.error().reason == NameOf(api::Cause::kTimeLimitExceeded))
    return Finish(pass, api::Phase::kFailed, queued.error().reason, queued.error().message);
  if (!queued) return refuse(queued.error());
  queued->demand.needs_service = pass.children.service == ServiceState::kMissing;
  if (!internal.first_queued) internal.first_queued = pass.now;
  if (auto& since = pass.As<api::Waiting>().since; !since) since = pass.now;
  if (verdict != nullptr && verdict->plan) {
    if (const auto& told = pass.job.status.estimated_start; told && held_nodes)
      pass.out.counts.past_planned_start =
          std::max(pass.now + placement::GraceOf(verdict->plan->victims) - *told, Duration());
    return AcceptVerdict(pass, *verdict);
  }
  queued->holds_nodes = held_nodes;
  if (held_nodes) queued->planned_start = pass.job.status.estimated_start;
  pass.out.queued = std::move(*queued);
  if (verdict != nullptr) ExplainVerdict(pass, *verdict);
}

}  // namespace shunter::lifecycle
