#include "lifecycle/step.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/agents.h"
#include "lifecycle/allocation.h"
#include "lifecycle/clock.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "lifecycle/resize.h"
#include "lifecycle/start/gates.h"
#include "lifecycle/takeover.h"

namespace shunter::lifecycle {
namespace {

using api::Cause;
using api::Phase;

// Anyone who may write the status can break it, and the stages index by rank.
bool IsCoherent(const api::TrainJobStatus& status) {
  const api::InternalStatus& internal = status.internal;
  if (!internal.IsPlaced()) return true;
  if (!status.placement || internal.gang().nodes.empty() ||
      std::ssize(internal.gang().nodes) != status.placement->num_nodes ||
      internal.gang().borrowed >= status.placement->num_nodes)
    return false;
  if (!internal.gang().succeeded.empty() &&
      *internal.gang().succeeded.rbegin() >= status.placement->num_nodes + internal.gang().companions)
    return false;
  return !internal.Is<api::Stopping>() || !status.history.empty();
}

// An edit may be the fix for what the job was backing off from.
void ForgetSetbacks(api::TrainJobStatus& status) {
  api::InternalStatus& internal = status.internal;
  if (!status.history.empty() && status.history.back().cause == Cause::kKubeletRejected) internal.avoid.nodes.clear();
  internal.backoff.restarting_since.reset();
  internal.backoff.not_before.reset();
  internal.avoid.cool_downs.clear();
  internal.backoff.setbacks = 0;
  internal.backoff.start_timeouts = 0;
}

// It can be edited while the job is suspended, and the operator may have seen neither that nor the resumption.
bool WithdrawEditedTrainer(Pass& pass) {
  const std::string& hash = pass.internal.gang().trainer_hash;
  if (hash.empty() || pass.blueprint() == nullptr || hash == pass.resolution.trainer_hash) return false;
  ForgetSetbacks(pass.status);
  Withdraw(pass, Cause::kSpecChanged, "spec.trainer was edited");
  return true;
}

void TrackSpec(Pass& pass) {
  api::InternalStatus& internal = pass.internal;
  const int64_t generation = pass.job.meta.generation.value_or(0);
  const std::string& hash = pass.resolution.runtime ? pass.resolution.runtime->hash : internal.runtime_hash;
  if (hash != internal.runtime_hash && KeepsRuntime(pass.status)) {
    pass.Announce(
        Notify::kWarning, reason::kRuntimeSnapshotLost,
        "the ConfigMap with the runtime that this job started with is gone; new workers use the runtime as it is now");
  }
  if (!internal.IsPlaced() && (generation != pass.status.observed_generation || hash != internal.runtime_hash)) {
    ForgetSetbacks(pass.status);
  }
  if (hash != internal.runtime_hash) AbandonSteps(pass);
  internal.runtime_hash = hash;
  if (pass.blueprint() == nullptr || pass.blueprint()->workload.ignored_fields == pass.status.ignored_fields) return;
  pass.status.ignored_fields = pass.blueprint()->workload.ignored_fields;
  for (const std::string& field : pass.status.ignored_fields) {
    pass.Announce(Notify::kWarning, reason::kFieldIgnored, "ignoring " + field);
  }
}

void Resume(Pass& pass) {
  pass.status.conditions.clear();
  pass.status.phase = Phase::kQueued;
  pass.internal.resumed = pass.now;
}

std::string DescribeSuspension(const api::TrainJob& job) {
  constexpr std::string_view kKueueLabel = "kueue.x-k8s.io/queue-name";
  const std::string_view queue = api::ValueOf(job.meta.labels, kKueueLabel);
  if (queue.empty()) return "spec.suspend is true; set it to false to resume";
  return fmt::format(
      "spec.suspend is true, and the job is labelled for Kueue's queue {}. Shunter does not ask Kueue to admit it; to "
      "use Shunter's own queue, remove the label {} and set spec.suspend to false",
      queue, kKueueLabel);
}

void Suspend(Pass& pass) {
  api::InternalStatus& internal = pass.internal;
  pass.Explain(reason::kSuspended, DescribeSuspension(pass.job), Notify::kNormal);
  if (pass.status.phase == Phase::kSuspended) return;
  EndAttempt(pass, Cause::kSuspended, "the job was suspended");
  ReleasePlan(pass);
  AbandonSteps(pass);
  SetOnlyCondition(pass, Phase::kSuspended);

  internal.backoff.restarting_since.reset();
  internal.backoff.not_before.reset();
  internal.backoff.rapid_restarts = 0;
}

std::string DescribeWait(const Pass& pass) {
  if (pass.internal.Is<api::Running>() || pass.internal.Is<api::Stopping>()) return "";
  const std::string state =
      pass.internal.ran_on.empty() ? " before the job ever ran" : " while the job waited to run again";
  return pass.status.reason.empty() ? state
                                    : fmt::format("{} ({}: {})", state, pass.status.reason, pass.status.message);
}

// True if it failed the job. The deadline counts from creation or the latest resume, and not while suspended.
bool FailAtDeadline(Pass& pass) {
  const auto deadline = DeadlineOf(pass.job, pass.internal);
  if (!deadline || pass.job.spec.suspend || !pass.Reached(*deadline)) return false;
  const std::string message = fmt::format("spec.activeDeadlineSeconds ({}) ran out{}",
                                          *pass.job.spec.active_deadline_seconds, DescribeWait(pass));
  EndAttempt(pass, Cause::kDeadlineExceeded, message);
  Finish(pass, Phase::kFailed, reason::kDeadlineExceeded, message);
  return true;
}

// True if it failed the job.
bool FailIfCancelled(Pass& pass) {
  if (api::ValueOf(pass.job.meta.annotations, api::kCancelAnnotation) != "true") return false;
  const std::string message = "the job was cancelled";
  EndAttempt(pass, Cause::kCancelled, message);
  Finish(pass, Phase::kFailed, NameOf(Cause::kCancelled), message);
  return true;
}

void ClearCountAfterSteadyRun(Pass& pass, std::span<const WorkerFailure> failures) {
  const auto& after = pass.resolution.recovery.reset_after;
  const auto& since = pass.attempt().running_since;
  if (!after || !since || pass.status.restarts == 0 || !pass.Reached(*since + *after)) return;
  if (RunningTime(pass, failures) >= *after) pass.status.restarts = 0;
}

void StepAttempt(Pass& pass) {
  if (!pass.out.actions.read_events.empty() || !pass.out.actions.read_logs.empty()) return;
  std::vector<WorkerFailure> failures = FindFailures(pass);
  // A rank that turns out to be missing excuses its peers' exits, so they are not judged before it has been looked for.
  if (!failures.empty() && !pass.out.actions.read.empty()) return;
  if (AwaitCause(pass, failures)) return;
  if (failures.empty()) failures = FindStall(pass);
  ClearCountAfterSteadyRun(pass, failures);
  if (!failures.empty()) return Recover(pass, std::move(failures));
  WatchOverRemoval(pass.pods.current, pass.world, pass.out);
  // A follow-up may need the devices that a finished worker's sidecar keeps.
  if (HasTrained(pass.internal)) {
    for (int rank = 0; rank < pass.pods.seats; ++rank) StopSidecars(pass.pods.At(rank), pass.out);
  }
  if (pass.internal.Is<api::Starting>()) return StepStarting(pass);
  if (!GrowOrMoveUp(pass)) StepRunning(pass);
}

void StepUnfinished(Pass& pass, const placement::Verdict* verdict) {
  api::InternalStatus& internal = pass.internal;
  if (!IsCoherent(pass.status))
    return Withdraw(pass, Cause::kSpecChanged, "the job's status was edited, and its plan is lost");
  TakeOver(pass.status, pass.now);
  TrackSpec(pass);
  InspectEnded(pass);
  RecordSteps(pass);
  if (pass.status.phase == Phase::kSuspended && !pass.job.spec.suspend) Resume(pass);
  if (internal.attempt()) {
    RecordSuccesses(pass);
    if (MeetsSuccessPolicy(pass)) {
      std::string message = Plural(std::ssize(internal.gang().succeeded), "worker") + " succeeded";
      if (std::ssize(internal.gang().succeeded) < pass.pods.size())
        message += ", which meets the runtime's successPolicy";
      EndAttempt(pass, Cause::kCompleted, message);
      return Finish(pass, Phase::kComplete, reason::kAllJobsCompleted, message);
    }
    OpenFollowUps(pass);
  }
  if (FailIfCancelled(pass) || FailAtDeadline(pass) || FollowDependencies(pass)) return;
  // Suspending a job that has used up its restarts does not give it another.
  if (pass.job.spec.suspend && !internal.IsFailing()) return Suspend(pass);
  if (!internal.IsPlaced()) return StepWaiting(pass, verdict);
  if (!internal.IsFailing() && (WithdrawEditedTrainer(pass) || FollowTimeLimit(pass) || GiveWay(pass))) return;
  FollowReservations(pass);
  if (internal.IsPlaced()) FollowBudget(pass);
  if (!internal.IsPlaced()) return;
  SeekPromotion(pass);
  // Its allocation changes then.
  if (const auto until = ProtectedUntil(pass.status, pass.world.cache)) pass.Reached(*until);
  internal.Is<api::Stopping>() ? StepStopping(pass) : StepAttempt(pass);
}

// Pods whose trainer has ended stay for `kubectl logs`.
void StepFinished(Pass& pass) {
  RemoveWorkers(WorkersToStop(pass.pods), pass.world, pass.out);
  for (const WorkerPtr& worker : pass.pods.current) StopSidecars(worker, pass.out);
  pass.out.actions.delete_compute_domain = pass.internal.compute_domain;
  const auto& ttl = pass.job.spec.ttl_seconds_after_finished;
  const auto& finished = pass.status.completion_time;
  if (ttl && finished && pass.Reached(*finished + Seconds(*ttl)) && !IsAwaited(pass))
    pass.out.actions.delete_job = true;
}

void KeepSupportingObjects(Pass& pass) {
  if (pass.status.IsFinished()) return;
  const bool has_pods = pass.internal.IsPlaced() || !pass.internal.steps.generations.empty();
  pass.out.actions.create_service =
      has_pods && pass.blueprint() != nullptr && pass.children.service == ServiceState::kMissing;
  AdoptService(pass);
  pass.out.actions.store_runtime =
      KeepsRuntime(pass.status) && pass.resolution.runtime && !pass.children.runtime_stored;
}

void ReportStuckWorkers(Pass& pass) {
  if (pass.out.stuck_workers == 0 || pass.status.IsFinished()) return;
  for (const auto* workers : {&pass.pods.stale, &pass.pods.current, &pass.pods.predecessors}) {
    if (auto message = DescribeStuck(*workers, pass.world))
      return pass.Explain(reason::kWorkerStuck, std::move(*message), Notify::kWarning);
  }
}

void CountWorkers(Pass& pass) {
  api::TrainJobStatus& status = pass.status;
  // Pods that are kept stay ready to the kubelet while their trainers are dead.
  const bool killed = pass.internal.Is<api::Stopping>() && pass.internal.gang().in_place == status.attempt;
  const bool active = pass.internal.IsPlaced() && !killed;
  const auto ready = !active ? 0 : std::ranges::count_if(pass.pods.current, [&](const WorkerPtr& worker) {
    return worker && worker->ready && worker->rank < pass.pods.seats &&
           worker->generation == pass.internal.GenerationOf(worker->id());
  });
  const Blueprint* blueprint = pass.blueprint();
  if (status.IsFinished()) {
    status.ready.clear();
  } else if (status.placement) {
    status.ready = fmt::format("{}/{}", ready, status.placement->num_nodes);
  } else {
    status.ready = blueprint != nullptr ? fmt::format("0/{}", blueprint->workload.choices.front().num_nodes) : "";
  }
  CountJobs(pass);
}

StatusChange ChangeBetween(const api::TrainJobStatus& before, const api::TrainJobStatus& after) {
  const auto decisive = [](const api::TrainJobStatus& status) {
    return std::tie(status.phase, status.reason, status.placement, status.attempt, status.restarts, status.history,
                    status.observed_generation, status.ignored_fields, status.conditions, status.internal);
  };
  if (decisive(before) != decisive(after)) return StatusChange::kDecisive;
  return before == after ? StatusChange::kNone : StatusChange::kCosmetic;
}

void StepOwnJob(Pass& pass, const placement::Verdict* verdict) {
  const api::TrainJob& job = pass.job;
  job.status.IsFinished() ? StepFinished(pass) : StepUnfinished(pass, verdict);
  pass.status.observed_generation = job.meta.generation.value_or(0);
  TendAgents(pass);
  ReportNodeFaults(pass);
  KeepSupportingObjects(pass);
  if (!job.status.IsFinished()) CountWorkers(pass);
}

}  // namespace

bool IsRunning(const placement::Allocation& holder, const World& world) {
  const api::TrainJob* job = world.jobs.FindStored(holder.owner());
  return job != nullptr && job->status.internal.Is<api::Running>();
}

Decision Step(const api::TrainJob& job, const Resolution& resolution, const Children& children, const World& world,
              const placement::Verdict* verdict) {
  if (job.meta.deleted) {
    const bool orphaning = std::ranges::find(job.meta.finalizers, "orphan") != job.meta.finalizers.end();
    Decision decision = StepOrphans(children, orphaning ? "" : job.meta.uid, world);
    decision.status = job.status;
    return decision;
  }
  if (auto outcome = children.trainer == Trainer::kHasJob ? std::nullopt : InheritedOutcome(job)) {
    return {.status = std::move(*outcome), .change = StatusChange::kDecisive};
  }
  Pass pass(job, resolution, children, world);
  const auto left = WhyLeftToTrainer(job, children.trainer);
  pass.status.estimated_start.reset();
  left ? LeaveToTrainer(pass, *left) : StepOwnJob(pass, verdict);
  KeepClock(pass);
  RemoveWorkers(pass.pods.stale, world, pass.out);
  WatchOverRemoval(pass.pods.predecessors, world, pass.out);
  TendSteps(pass);
  KeepUnreadLogs(pass);
  if (!left) {
    ReportStuckWorkers(pass);
    ReportOutage(pass);
  }

  if (pass.reason_notify != Notify::kNobody && pass.status.reason != job.status.reason) {
    pass.Announce(pass.reason_notify, pass.status.reason, pass.status.message);
  }
  pass.out.change = ChangeBetween(job.status, pass.status);
  if (!left && TakeProgress(pass) && pass.out.change == StatusChange::kNone) pass.out.change = StatusChange::kProgress;
  if (pass.out.change != StatusChange::kNone) {
    pass.status.device_seconds =
        std::max<int64_t>(DeviceMillisUsed(pass.status, world.cache.catalogue(), world.now), 0) / 1000;
    pass.status.goodput = GoodputOf(pass.internal, world.now);
  }
  if (pass.out.change == StatusChange::kDecisive) pass.out.actions = {};
  return std::move(pass.out);
}

Decision StepOrphans(const Children& children, std::string_view deleted_uid, const World& world) {
  Decision decision;
  for (const WorkerPtr& worker : children.workers) {
    (worker->job_uid == deleted_uid ? RemoveWorkers : WatchOverRemoval)({&worker, 1}, world, decision);
  }
  return decision;
}

bool StillMatters(const api::Worker& departed, const api::TrainJob& job) {
  const api::InternalStatus& internal = job.status.internal;
  if (departed.job_uid != job.meta.uid) return false;
  const bool current = departed.generation == internal.GenerationOf(departed.id());
  if (departed.step) return current && !internal.steps.done.contains(departed.rank);
  return internal.Is<api::Stopping>() || (internal.IsPlaced() && current);
}

}  // namespace shunter::lifecycle
