#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lifecycle/failure/diagnosis.h"
#include "lifecycle/job_pods.h"
#include "lifecycle/step.h"

// The inside of Step(): one pass over one job, and the moves that its stages share.
namespace shunter::lifecycle {

// Whether a new reason also earns an event.
enum class Notify : uint8_t { kNobody, kNormal, kWarning };

struct Pass {
  Pass(const api::TrainJob& job, const Resolution& resolution, const Children& children, const World& world);
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  // Sets the reason and message. The last call of a pass stands.
  void Explain(std::string_view reason, std::string message, Notify notify = Notify::kNobody);
  void Announce(Notify notify, std::string_view reason, std::string message);
  // True once `time` has come. Until then, asks to be woken at it.
  bool Reached(Time time);
  // Asks to be woken when time alone may change the worker's diagnosis.
  void Follow(const api::Worker& worker);

  // The job's state, which must be of this type. A reference to it or into it is valid until the next Enter().
  template <typename S>
  S& As() {
    return std::get<S>(internal.state);
  }
  void Enter(api::JobState state) { internal.state = std::move(state); }
  // For a job that is placed.
  api::Gang& gang();
  // For one that is starting or running.
  api::Attempt& attempt() {
    return internal.Is<api::Running>() ? As<api::Running>().attempt : As<api::Starting>().attempt;
  }

  // Null for a namespace in no Team.
  const api::Team* team() const { return world.cache.teams().Find(job.meta.ns); }
  // A namespace may have moved since a plan was made.
  bool IsOfOwnTeam(const placement::Allocation& other) const;
  // Null while the job has a Problem.
  const Blueprint* blueprint() const { return resolution.blueprint ? resolution.blueprint->get() : nullptr; }
  // Nothing if the job no longer lists the choice it was placed on.
  std::optional<int> PlacedChoice() const;
  // Nothing for a companion, or for a node to come.
  api::PlannedNode NodeOf(int rank) const;
  placement::Flavor PlacedFlavor() const { return {status.placement->pool, status.placement->accelerator}; }

  const api::TrainJob& job;
  const Resolution& resolution;
  const Children& children;
  const World& world;
  const Time now;
  // Both as of the stored status.
  const JobPods pods;
  const JobPods departed;

  Decision out;
  api::TrainJobStatus& status = out.status;
  api::InternalStatus& internal = out.status.internal;
  Notify reason_notify = Notify::kNobody;
};

// attempts.cc

// Enters a state that has a gang, and gives that the plan.
void TakePlan(Pass& pass, const placement::Plan& plan, api::JobState state);
// Records the plan, from which the next pass creates the pods.
void StartAttempt(Pass& pass, const placement::Plan& plan);
// StartAttempt() after a walk from the first choice, which may have been a fallback.
void AcceptVerdict(Pass& pass, const placement::Verdict& verdict);
// Adds to the history an attempt, or a run of a step, that began at `started`.
void RecordEnd(Pass& pass, Time started, api::Cause cause, std::string message,
               std::span<const WorkerFailure> failures);
// The same for the attempt that is under way, if one is. The caller then leaves that state.
void EndAttempt(Pass& pass, api::Cause cause, std::string message, std::span<const WorkerFailure> failures = {});
// Drops the plan, which makes every pod stale. With `queued`, the job waits for capacity from then on.
void ReleasePlan(Pass& pass, std::optional<Time> queued = std::nullopt);
// Gives up the gang at no cost, and returns the job to the queue.
void Withdraw(Pass& pass, api::Cause cause, const std::string& message);
void Finish(Pass& pass, api::Phase phase, std::string_view reason, std::string message);
// `what` is the failure in words.
void FailForRestarts(Pass& pass, int limit, std::string_view what);
// Such as "the runtime's podFailurePolicy.rules[0]".
std::string NameOfRule(const api::FatalRule& rule);
void FailByRule(Pass& pass, const api::FatalRule& rule, std::string_view what);
// True if one of them exited with a fatal code, and so failed the job. A peer's symptom does not count.
bool FailOnFatalCode(Pass& pass, std::span<const WorkerFailure> failures);
void SetOnlyCondition(Pass& pass, api::Phase phase);
// The job must have a blueprint.
placement::Demand DemandOf(const Pass& pass);
placement::CacheView ViewOf(const Pass& pass);
// The view in which the job may take again the seats of the `vacated` ranks, which are sorted.
placement::CacheView ViewWithout(const Pass& pass, std::span<const int> vacated);
// The job's plan, with the `movable` ranks seated again in its pool.
std::optional<placement::Plan> ReseatRanks(const Pass& pass, int choice, const std::vector<int>& movable);

// reservations.cc

// Shows the job's admission in `status.placement`.
void ShowTerms(Pass& pass);
// Moves a job whose reservation has ended to another of its namespace, or else to the Spot tier.
void FollowReservations(Pass& pass);
// Makes the job Spot where it runs. `why` is for the event.
void Demote(Pass& pass, const std::string& why);

// give_way.cc
// True if it gave up the job's devices, or some: for a job that is preempting it, a planned start or maintenance.
bool GiveWay(Pass& pass);
// Whether it counts toward a quota or a pool's limit that binds the namespace.
bool SharesALimit(const placement::Allocation& allocation, std::string_view ns, const World& world);

// victims.cc
// For a job whose plan is a nomination.
void AwaitVictims(Pass& pass);

// tiers.cc

// Demotes a Guaranteed job whose team has used up its budget.
void FollowBudget(Pass& pass);
// Records a promotion that the queue has made, or asks for one.
void SeekPromotion(Pass& pass);

// time_limit.cc

// Warns, and then demotes the job or fails it. True if it failed the job.
bool FollowTimeLimit(Pass& pass);
// Carries the time used over whatever else the pass has changed, so it comes last.
void KeepClock(Pass& pass);

// dependencies.cc

// Records the dependencies that are met. True if one never can be, which fails the job.
bool FollowDependencies(Pass& pass);
// True while the job must wait for another, which it then explains.
bool AwaitDependencies(Pass& pass);
// Whether another job has yet to record how this one ended.
bool IsAwaited(const Pass& pass);

// schedule_deadline.cc

// How long the attempt's pods may stay unscheduled.
struct ScheduleDeadline {
  Time until;
  std::string words;  // Such as "within 2m".
  bool autoscaled = false;
  std::optional<api::StockOut> stock_out;
  std::string autoscaler_said;
};
// `unbound` is not empty.
ScheduleDeadline ScheduleDeadlineOf(Pass& pass, std::span<const WorkerPtr> unbound);

// start_timeout.cc

class Gates;
// True if it gave the gang up, for a worker that has a node and does not start. With `gated`, some pod waits for the
// others to be ready, so a worker has not started until it is.
bool WithdrawUnstarted(Pass& pass, const Gates& gates, bool gated);
// What to do for a worker that is blocked on an image.
std::string AdviseOnImage(const Pass& pass, const api::Worker& worker);

// preparation.cc

// Creates the job's claims and runs its steps. True once it may enter the queue.
bool Prepare(Pass& pass);
void RecordSteps(Pass& pass);
// Makes the pods of unfinished steps stale, so that they go, and are created again when the job next prepares.
void AbandonSteps(Pass& pass);
// Stops what should no longer run of the steps' pods, which otherwise stay for their logs.
void TendSteps(Pass& pass);

// resource_claims.cc
// Such a pod is created all the same, and then never scheduled.
std::optional<CreateRefusal> RefusalOfClaims(const Pass& pass, std::span<const WorkerPtr> unbound);

// restore.cc

// True while the job's Service has no owner, which it then explains.
bool AwaitService(Pass& pass);
void AdoptService(Pass& pass);

// job_counts.cc
void CountJobs(Pass& pass);
// waiting.cc
void StepWaiting(Pass& pass, const placement::Verdict* verdict);
// starting.cc
void StepStarting(Pass& pass);
// running.cc
void RecordSuccesses(Pass& pass);
std::vector<WorkerFailure> FindFailures(Pass& pass);
// How long the attempt has run, or had at the first of its failures, which may have gone unseen for long.
Duration RunningTime(const Pass& pass, std::span<const WorkerFailure> failures);
void StepRunning(Pass& pass);

// node_loss.cc

// True while a job that has run should keep its plan, since one of its nodes is likely to be back. It explains that.
bool AwaitNodes(Pass& pass);
// Says why nothing is done about the job's unreachable nodes, while most of the cluster's are.
void ReportOutage(Pass& pass);

// removal.cc

// Deletes the pods, by force where their node is lost, and reports those that are stuck.
void RemoveWorkers(std::span<const WorkerPtr> workers, const World& world, Decision& out);
// The same for pods that are someone else's to delete: only those already terminating on a lost node are touched.
void WatchOverRemoval(std::span<const WorkerPtr> workers, const World& world, Decision& out);
// Ends a kept pod whose sidecars outlive its main container.
void StopSidecars(const WorkerPtr& worker, Decision& out);
// How many of the pods a new attempt must wait for.
int CountLingering(std::span<const WorkerPtr> workers, const World& world);
// The current pods that are not kept for their logs: those whose trainer has not ended, or that are already going.
std::vector<WorkerPtr> WorkersToStop(const JobPods& pods);
// Names a pod that has far outlived its grace period, if there is one.
std::optional<std::string> DescribeStuck(std::span<const WorkerPtr> workers, const World& world);

}  // namespace shunter::lifecycle
