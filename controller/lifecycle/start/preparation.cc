// What comes before a job enters the queue: its own claims, then its steps. It holds no seat meanwhile.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/reasons.h"
#include "lifecycle/start/held_nodes.h"
#include "render/layout.h"

namespace shunter::lifecycle {
namespace {

// There is no gang to withdraw, so the create is simply tried again. Its refusal stays in the status meanwhile.
void ExplainCreating(Pass& pass, std::string message) {
  const api::TrainJobStatus& stored = pass.job.status;
  if (const auto& refusal = pass.children.refusal) {
    pass.out.actions.retry_refused = true;
    pass.Explain(NameOf(refusal->cause()), refusal->message + "; trying again", Notify::kWarning);
  } else if (stored.reason != NameOf(api::Cause::kCreateRefused) &&
             stored.reason != NameOf(api::Cause::kQuotaExceeded)) {
    pass.Explain(reason::kInitializing, std::move(message), Notify::kNormal);
  }
}

// True if the job may use the claim. One that is retained is meant to be found again.
bool PrepareClaim(Pass& pass, const render::OwnClaim& own, size_t index) {
  const std::string& name = own.claim.meta.name;
  const api::VolumeClaim* found = pass.world.related.FindClaim(pass.job.meta.ns, name);
  if (found == nullptr) {
    const MountedObject claim{MountedObject::Kind::kClaim, name, index};
    if (!pass.children.refusal && !pass.children.mounted_ready.contains(claim))
      pass.out.actions.create_mounted.push_back(claim);
    ExplainCreating(pass, "creating the PersistentVolumeClaim " + name);
    return false;
  }
  const api::VolumeClaim& claim = *found;
  const bool kept = own.retained || (pass.internal.restored && claim.former_job == pass.job.meta.name);
  if (!claim.deleting && (claim.job_uid == pass.job.meta.uid || (kept && claim.job_uid.empty()))) return true;
  if (claim.deleting || !claim.job_uid.empty()) {
    pass.Explain(
        reason::kWaitingForCleanup,
        fmt::format("waiting for the PersistentVolumeClaim {} to go: it is being deleted, or is another job's", name));
  } else {
    pass.Explain(reason::kVolumeClaimTaken,
                 fmt::format("a PersistentVolumeClaim named {} exists and is not this job's; delete it, submit the job "
                             "under another name, or use a runtime whose retentionPolicy is Retain",
                             name),
                 Notify::kWarning);
  }
  return false;
}

// A step has no peers, so it is run again alone, and its failure is final as soon as its cause is sure.
void RecoverStep(Pass& pass, const api::Worker& step, int index, const WorkerFailure& failure) {
  api::InternalStatus& internal = pass.internal;
  const std::string message = failure.Describe();
  WorkerFailure recorded = failure;
  recorded.record.rank = index;
  RecordEnd(pass, step.created, failure.cause, message, {&recorded, 1});
  const bool counted = pass.status.history.back().counted = failure.IsCounted();
  const int limit = RestartLimit(pass.resolution, step.role);
  if (counted && FailOnFatalCode(pass, {&failure, 1})) return;
  if (failure.ruling.kind == Ruling::Kind::kFail) return FailByRule(pass, failure.ruling.rule, message);
  if (counted && pass.status.restarts >= limit) return FailForRestarts(pass, limit, message);

  if (counted) ++pass.status.restarts;
  ++internal.steps.generations[step.rank];
  // The scheduler would choose the same node again, and a kubelet's refusal is about this pod alone.
  if (!step.pod_failure) AvoidFailingNodes(pass, {&failure, 1});
  BackOff(pass);
  const std::string next =
      counted ? fmt::format("restart {} of {}", pass.status.restarts, limit) : "restarting at no cost";
  pass.Announce(Notify::kWarning, NameOf(failure.cause), fmt::format("{}; {}", message, next));
}

// False if it failed the job.
bool WatchSteps(Pass& pass, const render::Layout& layout) {
  for (const api::PodId pod : layout.steps()) {
    const WorkerPtr& live = pass.pods.Find(pod);
    const WorkerPtr& step = live ? live : pass.departed.Find(pod);
    if (!step || pass.internal.steps.done.contains(pod.rank)) continue;
    if (step->generation != pass.internal.GenerationOf(pod)) continue;
    pass.Follow(*step);
    auto failure = Diagnose(*step, /*gone=*/!live, pass.world);
    if (!failure || (failure->IsCounted() && IsExitInDoubt(*step, pass.world))) continue;
    RecoverStep(pass, *step, layout.At(pod).index, Judged(std::move(*failure), pass, pass.status.restarts));
    if (pass.status.IsFinished()) return false;
  }
  return true;
}

// The steps whose turn has come, and that have not succeeded.
std::vector<api::PodId> StepsUnderWay(const Pass& pass, const render::Layout& layout) {
  const auto is_done = [&](api::PodId pod) { return pod.step && pass.internal.steps.done.contains(pod.rank); };
  const auto is_met = [&](const render::Role::Dependency& dependency) {
    return std::ranges::all_of(layout.PodsOf(dependency.role), is_done);
  };
  std::vector<api::PodId> steps;
  for (const api::PodId pod : layout.steps()) {
    if (!is_done(pod) && std::ranges::all_of(layout.At(pod).role.depends_on, is_met)) steps.push_back(pod);
  }
  return steps;
}

void CreateSteps(Pass& pass, const render::Layout& layout, const std::vector<api::PodId>& missing) {
  const Children& children = pass.children;
  if (children.refusal || children.service != ServiceState::kPresent) return;
  if (CountLingering(pass.pods.stale, pass.world) + CountLingering(pass.pods.predecessors, pass.world) > 0) return;
  if (pass.internal.backoff.not_before && !pass.Reached(*pass.internal.backoff.not_before)) return;
  for (const api::PodId pod : missing) {
    const int generation = *pass.internal.GenerationOf(pod);
    if (children.creating.contains(pod)) continue;
    pass.out.actions.create.emplace_back(pod, generation, generation).avoidance =
        OffLimits(pass, layout.At(pod).role).Term();
  }
}

// True if it had something to say.
bool ExplainHeldUp(Pass& pass, const api::Worker& step) {
  const auto& notice = step.blocked ? step.blocked : step.unschedulable;
  if (!notice) return false;
  std::string_view why = reason::kUnschedulable;
  if (step.blocked) why = notice->reason.contains("Image") ? reason::kImagePullFailed : reason::kContainerBlocked;
  pass.Explain(why,
               fmt::format("{} cannot start: {}: {}", step.role, OneLine(notice->reason), OneLine(notice->message)),
               Notify::kWarning);
  return true;
}

void RunSteps(Pass& pass, const render::Layout& layout, const std::vector<api::PodId>& steps) {
  std::vector<api::PodId> missing;
  std::vector<std::string> names;
  bool explained = false;
  for (const api::PodId pod : steps) {
    int& generation = pass.internal.steps.generations.emplace(pod.rank, 1).first->second;
    const WorkerPtr& step = pass.pods.Find(pod);
    if (!step) missing.push_back(pod);
    if (step && AvoidsInVain(pass, *step, layout.At(pod).role)) generation = step->generation + 1;
    explained = explained || (step && ExplainHeldUp(pass, *step));
    const std::string& name = layout.At(pod).role.name;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  CreateSteps(pass, layout, missing);
  std::string message =
      fmt::format("waiting for {} to complete; the job holds no devices meanwhile", Join(names, " and "));
  if (!pass.status.history.empty()) message += ". Earlier, " + pass.status.history.back().message;
  if (pass.children.refusal || (!explained && !missing.empty())) return ExplainCreating(pass, std::move(message));
  if (!explained) pass.Explain(reason::kInitializing, std::move(message), Notify::kNormal);
}

}  // namespace

bool Prepare(Pass& pass) {
  const render::Workload& workload = pass.blueprint()->workload;
  for (size_t index = 0; index < workload.claims.size(); ++index) {
    if (!PrepareClaim(pass, workload.claims[index], index)) return false;
  }
  const render::Layout layout(workload, workload.choices.front().num_nodes);
  if (!WatchSteps(pass, layout)) return false;
  if (const auto steps = StepsUnderWay(pass, layout); !steps.empty()) {
    RunSteps(pass, layout, steps);
    return false;
  }
  if (!layout.steps().empty() && pass.status.attempt == 0) {
    pass.internal.backoff.rapid_restarts = 0;
    if (pass.resolution.recovery.limit_by_job) pass.status.restarts = 0;
  }
  return true;
}

void RecordSteps(Pass& pass) {
  for (const JobPods* pods : {&pass.pods, &pass.departed}) {
    for (const WorkerPtr& step : pods->steps) {
      if (step->generation != pass.internal.GenerationOf(step->id())) continue;
      pass.internal.steps.ran = pass.internal.steps.ran || step->started;
      if (HasSucceeded(*step, pass.world)) pass.internal.steps.done.insert(step->rank);
    }
  }
}

void AbandonSteps(Pass& pass) {
  for (auto& [step, generation] : pass.internal.steps.generations) {
    if (!pass.internal.steps.done.contains(step)) ++generation;
  }
}

void TendSteps(Pass& pass) {
  const bool finished = pass.status.IsFinished();
  for (const WorkerPtr& step : pass.pods.steps) {
    (finished && !step->exit ? RemoveWorkers : WatchOverRemoval)({&step, 1}, pass.world, pass.out);
    if (finished || pass.internal.steps.done.contains(step->rank)) StopSidecars(step, pass.out);
  }
}

}  // namespace shunter::lifecycle
