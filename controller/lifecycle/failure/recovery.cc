// From a failure to the next attempt. One status write records the cause, the count and the new attempt. The count
// stays provisional until the old pods are gone, since peers often exit before the real cause shows.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "lifecycle/failure/evidence.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "lifecycle/resize.h"
#include "lifecycle/start/gates.h"
#include "placement/place.h"

namespace shunter::lifecycle {
namespace {

using api::AfterStop;
using api::Cause;
using api::Phase;

// An attempt that has run this long ends a series of rapid restarts.
constexpr Duration kSteadyRun = std::chrono::minutes(5);
constexpr Duration kMaxBackoff = Seconds(60);

// A failed worker's peers can end before it does.
constexpr Seconds kWaitForCause{10};

// Without the peers' symptoms, unless those are all there is.
std::span<const WorkerFailure> Causes(std::span<const WorkerFailure> sorted) {
  const auto symptom = std::ranges::find(sorted, Blame::kSymptom, &WorkerFailure::blame);
  return symptom == sorted.begin() ? sorted : std::span(sorted.begin(), symptom);
}

// The failure that names the attempt's cause: any that is not the trainer's own excuses the rest.
const WorkerFailure& Decisive(std::span<const WorkerFailure> sorted) {
  return *std::ranges::min_element(Causes(sorted), {}, [](const WorkerFailure& failure) {
    return std::pair(failure.IsCounted(), failure.cause == Cause::kPodDeleted);
  });
}

const WorkerFailure* FindRuledFatal(std::span<const WorkerFailure> failures) {
  const auto found =
      std::ranges::find(failures, Ruling::Kind::kFail, [](const WorkerFailure& each) { return each.ruling.kind; });
  return found == failures.end() ? nullptr : &*found;
}

// That of the job whose pod failed first in the attempt that has ended.
int CurrentLimit(const Pass& pass) {
  const auto& failures = pass.status.history.back().failures;
  return RestartLimit(pass.resolution, failures.empty() ? std::string_view() : failures.front().job);
}

// A follow-up that fails must not undo the training before it.
bool RestartsAlone(const Pass& pass, const std::vector<WorkerFailure>& failures) {
  const Gates gates(pass, pass.internal.gang().succeeded);
  return pass.resolution.recovery.strategy == api::Strategy::kReplaceWorker ||
         std::ranges::all_of(failures,
                             [&](const WorkerFailure& failure) { return gates.IsFollowUp(failure.record.rank); });
}

AfterStop AfterStopFor(const Pass& pass, Cause cause) {
  const bool whole_gang = pass.internal.gang().generation == pass.status.attempt;
  return whole_gang && (cause == Cause::kEvicted || cause == Cause::kPreempted) ? AfterStop::kBestChoice
                                                                                : AfterStop::kSamePlacement;
}

bool IsInPlace(const Pass& pass) {
  return pass.internal.gang().in_place == pass.status.attempt && !pass.internal.IsFailing();
}

void ReplaceEveryPod(Pass& pass) {
  api::Gang& gang = pass.gang();
  gang.generation = pass.status.attempt;
  gang.replaced.clear();
  gang.in_place.reset();
}

// Takes the next attempt's number, and makes stale the pods that it will not keep: with no failures given, all.
void OpenNextAttempt(Pass& pass, const std::vector<WorkerFailure>& failures) {
  auto& [gang, next, fatal_rule] = pass.As<api::Stopping>();
  const api::AttemptRecord& record = pass.status.history.back();
  const int attempt = ++pass.status.attempt;
  if (record.counted) ++pass.status.restarts;
  if (!failures.empty() && RestartsAlone(pass, failures)) {
    for (const WorkerFailure& failure : failures) gang.replaced[failure.record.rank] = attempt;
  } else if (!failures.empty() && CanRestartInPlace(pass, failures)) {
    gang.in_place = attempt;
    for (const WorkerFailure& failure : failures) {
      if (failure.cause == Cause::kAgentLost) gang.replaced[failure.record.rank] = attempt;
    }
    StopInPlace(pass);
  } else {
    ReplaceEveryPod(pass);
  }
  next = AfterStopFor(pass, record.cause);
  fatal_rule.reset();
  int& rapid_restarts = pass.internal.backoff.rapid_restarts;
  if (record.cause == Cause::kKubeletRejected) rapid_restarts = std::max(rapid_restarts, 1);
  BackOff(pass);
}

void ExplainStopping(Pass& pass) {
  const api::AttemptRecord& record = pass.status.history.back();
  std::string next = "restarting at no cost";
  if (const auto& rule = pass.As<api::Stopping>().fatal_rule) {
    next = fmt::format("{} fails the job, so its workers are being stopped", NameOfRule(*rule));
  } else if (pass.internal.IsFailing()) {
    next = "no restarts are left, so its workers are being stopped";
  } else if (record.counted) {
    next = fmt::format("restart {} of {}", pass.status.restarts, CurrentLimit(pass));
  }
  if (IsInPlace(pass)) {
    const auto replaced = std::ranges::count(pass.internal.gang().replaced | std::views::values, pass.status.attempt);
    next += replaced == 0 ? ", in place" : fmt::format(", in place, replacing {}", Plural(replaced, "pod"));
  }
  pass.Explain(NameOf(record.cause), fmt::format("{}; {}", record.message, next));
}

void AnnounceFailure(Pass& pass) {
  ExplainStopping(pass);
  pass.Announce(Notify::kWarning, pass.status.reason, pass.status.message);
}

// The pods of the attempt that ended, gone ones included.
std::vector<WorkerPtr> EndedWorkers(const Pass& pass) {
  std::vector<WorkerPtr> ended;
  for (const JobPods* pods : {&pass.pods, &pass.departed}) {
    ended.insert(ended.end(), pods->stale.begin(), pods->stale.end());
    if (pass.internal.IsFailing() || IsInPlace(pass))
      ended.insert(ended.end(), pods->current.begin(), pods->current.end());
  }
  std::erase_if(ended, [](const WorkerPtr& worker) { return !worker || worker->step; });
  return ended;
}

void AddFailure(api::AttemptRecord& record, const api::Failure& failure) {
  auto& failures = record.failures;
  // The kubelet may give its reason only after the exit.
  const auto is_bare = [](const api::Failure& one) { return one.reason == "Error"; };
  if (const auto known = std::ranges::find(failures, failure.rank, &api::Failure::rank); known != failures.end()) {
    if (!is_bare(*known) || is_bare(failure) || !record.counted) return;
    failures.erase(known);
  }
  const auto order = [](const api::Failure& one) { return std::pair(BlameOf(one), one.time); };
  failures.insert(std::ranges::upper_bound(failures, order(failure), {}, order), failure);
  if (failures.size() > api::kMaxFailures) failures.pop_back();
}

void Excuse(Pass& pass, const WorkerFailure& excuse) {
  api::AttemptRecord& record = pass.status.history.back();
  // TimesSeen() goes by the stored reason, so that replaces a bare one.
  if (excuse.free_times) AddFailure(record, excuse.record);
  record.counted = false;
  record.cause = excuse.cause;
  record.message = excuse.Describe();
  AddFailure(record, excuse.record);
  if (pass.internal.IsFailing()) {
    OpenNextAttempt(pass, {});
  } else {
    pass.status.restarts = std::max(0, pass.status.restarts - 1);
    pass.As<api::Stopping>().next = AfterStopFor(pass, record.cause);
  }
  AnnounceFailure(pass);
}

// What has come to light since the failure was recorded.
struct LateEvidence {
  std::vector<WorkerFailure> crashes;  // That were not caused by the stop itself.
  std::vector<WorkerFailure> excuses;
};

LateEvidence GatherLateEvidence(Pass& pass, bool pods_remain) {
  LateEvidence evidence;
  // The rules see the count as it was when the attempt ended.
  const int restarts = pass.status.restarts - (pass.internal.IsFailing() ? 0 : 1);
  const auto add = [&](WorkerFailure failure) {
    failure = Judged(std::move(failure), pass, restarts);
    (failure.IsCounted() ? evidence.crashes : evidence.excuses).push_back(std::move(failure));
  };
  const bool cause_unknown = BlameIn(pass.status.history.back()) > Blame::kOwn;
  const std::vector<WorkerPtr>& unread = pass.out.actions.read_logs;
  for (const WorkerPtr& worker : EndedWorkers(pass)) {
    if (std::ranges::find(unread, worker) != unread.end()) continue;
    auto failure = Diagnose(*worker, /*gone=*/false, pass.world);
    // By now a deletion may be Shunter's own, so it excuses nothing. Nor does what befalls a pod after its kill.
    if (failure && !failure->IsCounted() && failure->cause != Cause::kPodDeleted &&
        !HasConfirmed(*worker, pass.status.attempt)) {
      // Once the pods are gone, only what they showed themselves says anything of the attempt.
      const bool of_pod = worker->disruption || worker->pod_failure || worker->rebooted || failure->free_times ||
                          failure->cause == Cause::kKubeletRejected;
      if (pods_remain || of_pod) add(std::move(*failure));
    } else if (failure && failure->IsCounted() && worker->pod_failure && !worker->deadline_expedited) {
      add(std::move(*failure));
    } else if (auto crash = CrashOf(*worker, pass.now)) {
      // torchrun writes a summary for a script that has failed, and none when it is only told to stop.
      const bool had_failed = cause_unknown && crash->blame == Blame::kOwn && SummaryIn(crash->record.log_tail);
      if (worker->exit->unprompted || had_failed) add(std::move(*crash));
    }
  }
  // Under ReplaceWorker the others run on, and those that fail meanwhile join this restart.
  if (!pass.internal.IsFailing() && pass.internal.gang().WholeAttempt() != pass.status.attempt) {
    RecordSuccesses(pass);
    for (WorkerFailure& failure : FindFailures(pass)) {
      pass.gang().replaced[failure.record.rank] = pass.status.attempt;
      if (failure.cause != Cause::kPodDeleted) add(std::move(failure));
    }
  }
  SortCauseFirst(evidence.crashes);
  SortCauseFirst(evidence.excuses);
  return evidence;
}

// For a job that fails after its restart was recorded. The crashed pods that are left stay, for `kubectl logs`.
void CallOffRestart(Pass& pass) {
  pass.status.restarts = std::max(0, pass.status.restarts - 1);
  for (const auto* workers : {&pass.pods.stale, &pass.pods.current}) {
    for (const WorkerPtr& worker : *workers) {
      if (worker && worker->exit && !worker->step && worker->rank < pass.pods.size()) {
        pass.As<api::Finished>().gang.replaced[worker->rank] = worker->generation;
      }
    }
  }
}

void WeighLateEvidence(Pass& pass, bool pods_remain) {
  LateEvidence evidence = GatherLateEvidence(pass, pods_remain);
  api::AttemptRecord& record = pass.status.history.back();
  const bool had_only_symptoms = BlameIn(record) == Blame::kSymptom;
  for (const WorkerFailure& crash : evidence.crashes | std::views::take(api::kMaxFailures)) {
    AddFailure(record, crash.record);
    if (record.counted && record.failures.front() == crash.record) record.message = crash.Describe();
  }
  AvoidFailingNodes(pass, evidence.excuses);
  if (!record.counted) return;
  if (BlameIn(record) != Blame::kSymptom) {
    for (auto* failures : {&evidence.crashes, &evidence.excuses}) {
      std::erase_if(*failures, [](const WorkerFailure& failure) { return failure.blame == Blame::kSymptom; });
    }
    if (had_only_symptoms) pass.As<api::Stopping>().fatal_rule.reset();
  }
  if (!evidence.excuses.empty()) return Excuse(pass, evidence.excuses.front());
  const bool charged = !pass.internal.IsFailing();
  if (const WorkerFailure* fatal = FindRuledFatal(evidence.crashes);
      fatal != nullptr && !pass.As<api::Stopping>().fatal_rule) {
    FailByRule(pass, fatal->ruling.rule, fatal->Describe());
  }
  if (pass.status.IsFinished() || FailOnFatalCode(pass, evidence.crashes)) {
    if (charged) CallOffRestart(pass);
    return;
  }
  // Its user may raise maxRestarts at any time.
  if (!charged && !pass.As<api::Stopping>().fatal_rule && pass.status.restarts < CurrentLimit(pass)) {
    OpenNextAttempt(pass, {});
  }
}

void Requeue(Pass& pass) {
  const api::AttemptRecord& record = pass.status.history.back();
  ReleasePlan(pass, pass.now);
  pass.Explain(NameOf(record.cause), record.message + "; returning to the queue");
}

// A restarting job does not queue for the devices that it still holds.
void PlaceAgain(Pass& pass) {
  if (pass.blueprint() == nullptr) return Requeue(pass);
  const bool whole_gang = pass.internal.gang().WholeAttempt() == pass.status.attempt;
  std::vector<int> vacant;
  for (int rank = 0; rank < pass.pods.seats; ++rank) {
    if (!pass.pods.At(rank) && (whole_gang || !pass.internal.gang().succeeded.contains(rank))) vacant.push_back(rank);
  }
  const auto choice = pass.PlacedChoice();
  if (choice && pass.As<api::Stopping>().next == AfterStop::kSamePlacement) {
    const auto plan = ReseatRanks(pass, *choice, vacant);
    // Borrowed workers wait for no node, and take none that another job waits for.
    const bool shrinks = pass.internal.gang().borrowed > 0 &&
                         (!plan || placement::CountNodesToCome(plan->nodes) > 0 || pass.world.is_wanted(plan->flavor));
    if (shrinks && ShrinkToNodesLeft(pass, vacant)) return;
    if (plan) return StartAttempt(pass, *plan);
    if (AwaitNodes(pass)) return;
  }
  // One attempt never mixes accelerators, so workers that still run must go before the job can move.
  if (IsInPlace(pass)) return ReplaceEveryPod(pass);
  if (!whole_gang) return Requeue(pass);
  const auto queued =
      QueuedJobFor(pass.job, pass.internal, *pass.blueprint(), pass.world.related, pass.world.cache.teams(), pass.now);
  if (!queued) return Requeue(pass);
  placement::CacheView view = ViewWithout(pass, vacant);
  view.requester = queued->requester;
  placement::Verdict verdict = placement::Place(view, queued->demand);
  // Evictions are the queue's to order.
  if (!verdict.plan || !verdict.plan->victims.empty()) {
    if (!AwaitNodes(pass)) Requeue(pass);
    return;
  }
  verdict.plan->admission.number = queued->admissions + 1;
  AcceptVerdict(pass, verdict);
}

}  // namespace

void BackOff(Pass& pass) {
  if (const int repeats = pass.internal.backoff.rapid_restarts++; repeats > 0) {
    pass.internal.backoff.not_before = pass.now + std::min(kMaxBackoff, Doubled(Seconds(1), repeats - 1, 6));
  }
}

bool AwaitCause(Pass& pass, std::span<const WorkerFailure> failures) {
  const auto only_follows = [](const WorkerFailure& failure) { return failure.blame > Blame::kOwn; };
  const auto runs = [](const WorkerPtr& worker) { return worker && worker->started && !worker->exit; };
  if (failures.empty() || !std::ranges::all_of(failures, only_follows) || std::ranges::none_of(pass.pods.current, runs))
    return false;
  std::optional<Time>& since = pass.attempt().cause_awaited_since;
  if (!since) since = pass.now;
  return !pass.Reached(*since + kWaitForCause);
}

void Recover(Pass& pass, std::vector<WorkerFailure> failures) {
  api::InternalStatus& internal = pass.internal;
  SortCauseFirst(failures);
  const WorkerFailure& decisive = Decisive(failures);
  if (RunningTime(pass, failures) >= kSteadyRun) internal.backoff.rapid_restarts = 0;
  EndAttempt(pass, decisive.cause, decisive.Describe(), failures);
  pass.status.history.back().counted = decisive.IsCounted();
  if (decisive.IsCounted() && FailOnFatalCode(pass, failures)) return;

  AvoidFailingNodes(pass, failures);
  pass.status.phase = Phase::kRestarting;
  pass.Enter(api::Stopping{pass.gang()});
  if (!internal.backoff.restarting_since) internal.backoff.restarting_since = pass.now;
  const WorkerFailure* fatal = decisive.IsCounted() ? FindRuledFatal(Causes(failures)) : nullptr;
  if (fatal != nullptr) pass.As<api::Stopping>().fatal_rule = fatal->ruling.rule;
  if (fatal != nullptr || (decisive.IsCounted() && pass.status.restarts >= CurrentLimit(pass))) {
    pass.As<api::Stopping>().next = AfterStop::kFailure;
  } else {
    OpenNextAttempt(pass, failures);
  }
  AnnounceFailure(pass);
}

void StepStopping(Pass& pass) {
  api::InternalStatus& internal = pass.internal;
  std::vector<WorkerPtr> doomed = pass.pods.stale;
  bool in_doubt = false;
  if (internal.IsFailing()) {
    // The failed pods stay, for `kubectl logs`. Peers that were told to stop are waited for until they are gone.
    std::vector<WorkerPtr> peers = WorkersToStop(pass.pods);
    RemoveWorkers(peers, pass.world, pass.out);
    doomed.insert(doomed.end(), peers.begin(), peers.end());
    for (const WorkerPtr& worker : pass.pods.current) {
      if (!worker || !IsExitInDoubt(*worker, pass.world)) continue;
      in_doubt = true;
      pass.Follow(*worker);
    }
  }
  const bool processes_remain = IsInPlace(pass) && !StopInPlace(pass);
  const bool pods_remain = in_doubt || processes_remain || CountLingering(doomed, pass.world) > 0 ||
                           !pass.children.creating.empty() || !pass.out.actions.read_logs.empty();
  WeighLateEvidence(pass, pods_remain);
  if (pass.status.IsFinished()) return;
  ExplainStopping(pass);
  // What the evidence changed is stored before anything builds on it.
  const api::TrainJobStatus& stored = pass.job.status;
  if (pods_remain || internal != stored.internal || pass.status.history != stored.history) return;

  const api::AttemptRecord& record = pass.status.history.back();
  if (const auto& rule = std::get<api::Stopping>(stored.internal.state).fatal_rule)
    return FailByRule(pass, *rule, record.message);
  if (internal.IsFailing()) return FailForRestarts(pass, CurrentLimit(pass), record.message);
  if (internal.backoff.not_before && !pass.Reached(*internal.backoff.not_before)) {
    return pass.Explain(reason::kBackingOff, fmt::format("{}, at {}", pass.status.message,
                                                         FormatTime(WholeSeconds(*internal.backoff.not_before))));
  }
  const Cause cause = record.cause;
  if (const auto node = RepeatOffender(pass.status); node && !IsAvoided(pass, *node)) {
    AvoidNode(pass, *node, /*excluded=*/false);
  }
  PlaceAgain(pass);
  if (!internal.Is<api::Stopping>()) pass.out.counts.restart = cause;
}

}  // namespace shunter::lifecycle
