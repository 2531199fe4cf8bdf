// One pass over one job: from what is known of it to a step, and from the step to commands.
#include <utility>

#include "engine/engine.h"
#include "engine/pacing.h"
#include "lifecycle/reasons.h"
#include "render/identity.h"

namespace shunter::engine {
namespace {

using lifecycle::StatusChange;
using Start = JobSlot::Start;

Start StartOf(const api::TrainJobStatus& status) {
  if (!status.internal.Is<api::Starting>()) return Start::kNone;
  return status.reason == lifecycle::reason::kStartingWorkers ? Start::kUnderWay : Start::kHeldUp;
}

}  // namespace

void Engine::Reconcile(const std::string& key) {
  const auto found = state_.slots.find(key);
  if (found == state_.slots.end()) return;
  JobSlot& slot = found->second;
  upgrades_.erase(key);
  const bool backing_off = now_.steady < slot.retry_at;
  // A job whose calls fail keeps neither devices nor its turn from the others.
  if (!slot.info || (backing_off && !slot.info->pending)) waiting_.Remove(key);
  if (!slot.info || backing_off) waiting_.SetBorrower(key, std::nullopt);
  if (slot.info && backing_off) slot.info->grant.reset();
  // What follows from a stored status has nothing to wait for.
  const bool just_stored = slot.info && slot.info->pending && slot.info->pending->stored;
  if (now_.steady < slot.next_pass && !just_stored) return queue_.AddAt(key, slot.next_pass);
  slot.next_pass = now_.steady + PauseBetweenPasses(std::ssize(slot.workers), !slot.linked.empty());
  if (slot.start != Start::kNone) --starts_[slot.start];
  slot.start = slot.info ? StartOf(slot.info->Intended()) : Start::kNone;
  if (slot.start != Start::kNone) ++starts_[slot.start];
  AwaitUnseenPods(key, slot);
  if (slot.info) {
    SettleStatus(*slot.info);
    state_.Resolve(*slot.info);
    DryRuns::Apply(*slot.info);
  }
  FollowAgents(key, slot);
  const lifecycle::Children children = state_.ChildrenOf(slot);
  UpdateAllocation(key, slot, children);
  if (!state_.stored_runtimes.empty() && (!slot.info || slot.info->job->status.IsFinished())) SweepSoon();
  if (slot.IsUnused()) {
    queue_.Forget(key);
    state_.slots.erase(found);
  } else if (backing_off) {
    queue_.AddAt(key, slot.retry_at);
  } else if (slot.info) {
    ReconcileJob(key, slot, children);
  } else {
    CarryOut(key, slot, lifecycle::StepOrphans(children, slot.deleted_uid, World()));
  }
}

void Engine::ReconcileJob(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  JobInfo& job = *slot.info;
  if (const auto& error = job.job->unreadable_status) {
    if (std::exchange(slot.last_error, error->path) != error->path) observer_.OnUnreadable(key, *error);
    job.grant.reset();
    return waiting_.Remove(key);
  }
  FollowPendingPods(key, slot.info);
  if (job.pending) return SendStatus(slot.info);
  // The queue may still have a deleted job of this name.
  if (runtime_checks_.Holds(slot.info)) return waiting_.Remove(key);
  if (!dry_runs_.AllowStep(job, children)) return;
  const auto step = [&](const placement::Verdict* verdict) {
    return lifecycle::Step(*job.job, job.resolution, children, World(), verdict);
  };
  if (auto grant = std::exchange(job.grant, std::nullopt)) {
    if (const auto queued = step(nullptr).queued; queued && grant->Answers(*queued)) {
      if (!Answer(key, grant->verdict)) job.grant = std::move(grant);
      return;
    }
    UpdateAllocation(key, slot, children);
  }
  const std::optional<placement::Verdict> verdict = waiting_.VerdictOf(key);
  lifecycle::Decision decision = step(verdict ? &*verdict : nullptr);
  if (!decision.queued) waiting_.Remove(key);
  waiting_.SetBorrower(key, std::move(decision.borrower));
  // The step has recorded it, or has found that the job has moved on.
  if (std::exchange(job.promotion, std::nullopt)) state_.WakeJob(key);
  // The round will step it again, so that a job that fits goes to Starting in one write.
  if (decision.queued && (waiting_.Set(*decision.queued) || !dry_runs_.AllowVerdict(job, *verdict, decision))) return;
  CarryOut(key, slot, std::move(decision));
}

// False if it must wait for a dry run.
bool Engine::Answer(const std::string& key, const placement::Verdict& verdict) {
  JobSlot& slot = state_.slots.at(key);
  JobInfo& job = *slot.info;
  lifecycle::Decision decision = lifecycle::Step(*job.job, job.resolution, state_.ChildrenOf(slot), World(), &verdict);
  if (!dry_runs_.AllowVerdict(job, verdict, decision)) return false;
  if (!decision.queued) waiting_.Remove(key);
  CarryOut(key, slot, std::move(decision));
  return true;
}

void Engine::FollowAgents(const std::string& key, JobSlot& slot) {
  bool any = !slot.linked.empty();
  for (auto& [uid, worker] : slot.workers) {
    if (!slot.NeedsLink(*worker)) continue;
    any = true;
    // Its time runs even with no key, so that a job whose Secret cannot be read falls back too.
    if (!worker->agent) EditAgent(worker).silent_since = now_.wall;
  }
  if (any) commands_.emplace_back(LinkAgents{key});
}

// Reads the pods whose create has no certain outcome.
void Engine::FollowPendingPods(const std::string& key, const JobHandle& job) {
  std::optional<Instant> next;
  for (auto& [id, pod] : job->creating) {
    if (pod.state == PendingPod::State::kAccepted && pod.check_at > now_.steady) {
      KeepEarliest(next, pod.check_at);
    } else if (std::exchange(pod.state, PendingPod::State::kBusy) != PendingPod::State::kBusy) {
      commands_.emplace_back(ConfirmPod{job, id});
    }
  }
  if (next) queue_.AddAt(key, *next);
}

void Engine::AwaitUnseenPods(const std::string& key, JobSlot& slot) {
  if (slot.unseen_until && *slot.unseen_until <= now_.steady) slot.unseen.clear();
  if (slot.unseen.empty()) return slot.unseen_until.reset();
  if (!slot.unseen_until) slot.unseen_until = now_.steady + kWatchTimeout;
  queue_.AddAt(key, *slot.unseen_until);
}

void Engine::CarryOut(const std::string& key, JobSlot& slot, lifecycle::Decision decision) {
  if (slot.info) observer_.OnDecision(*slot.info->job, decision);
  if (std::exchange(slot.stuck_workers, decision.stuck_workers) != decision.stuck_workers) state_.WakeJob(key);
  if (decision.wake_at) queue_.AddAt(key, InstantOf(*decision.wake_at));
  for (const auto& [node, fault] : decision.node_faults) fault_memory_.Note(node, fault);
  if (!decision.upgrades.empty()) {
    upgrades_[key] = std::move(decision.upgrades);
    offered_after_.reset();
  }
  Order(key, slot, std::move(decision.actions));
  if (!slot.info) return;
  JobInfo& job = *slot.info;
  const bool changes = decision.change != StatusChange::kNone;
  if (const Duration delay = changes ? DelayOfWrite(key, slot, decision) : Duration(); delay > Duration())
    return queue_.AddAt(key, now_.steady + delay);
  job.told_verdict = decision.queued.has_value();
  job.words_outdated.reset();
  if (!changes) return;
  job.pending = {std::move(decision.status), job.job->meta.resource_version, std::move(decision.events),
                 decision.counts};
  job.last_write = now_.steady;
  SendStatus(slot.info);
  UpdateAllocation(key, slot, state_.ChildrenOf(slot));
}

// Notes at once what the next step must know to be under way.
void Engine::Order(const std::string& key, JobSlot& slot, lifecycle::Actions actions) {
  for (const auto& [worker, call] : actions.calls) {
    api::AgentSight& agent = EditAgent(slot.workers.at(worker->uid));
    agent.call = call;
    agent.called = now_.wall;
  }
  if (std::exchange(actions.retry_refused, false)) {
    if (CallFailed(key)) observer_.OnRefused(key, *slot.info->refusal);
    slot.info->refusal.reset();
  }
  actions.delete_job = actions.delete_job && !stored_usage_.Awaits(key);
  const auto choice = static_cast<size_t>(actions.create_choice);
  std::vector<render::Seat> seats = std::exchange(actions.create, {});
  const BlueprintPtr blueprint = slot.info ? slot.info->resolution.blueprint.value_or(nullptr) : nullptr;
  commands_.emplace_back(Act{key, std::move(actions), blueprint});
  for (render::Seat& seat : seats) {
    const render::Workload& workload = blueprint->workload;
    std::string name = render::PodName(workload, workload.choices[choice].num_nodes, seat.pod, seat.generation);
    slot.info->creating[seat.pod] = {.name = name};
    commands_.emplace_back(CreatePod{slot.info, blueprint, choice, std::move(seat), std::move(name)});
  }
}

Duration Engine::DelayOfWrite(const std::string& key, JobSlot& slot, const lifecycle::Decision& decision) {
  if (!settings_.paced) return {};
  JobInfo& job = *slot.info;
  const auto since = [&](Instant then) { return std::chrono::floor<Duration>(now_.steady - then); };
  const bool new_verdict = decision.queued && job.told_verdict &&
                           decision.status.internal == job.job->status.internal &&
                           decision.status.estimated_start == job.job->status.estimated_start;
  if (new_verdict && !waiting_.IsAmongFirst(key, kFrontOfQueue)) {
    if (!job.words_outdated) job.words_outdated = now_.steady;
    return RewordingDelay(std::ssize(waiting_)) - since(*job.words_outdated);
  }
  if (decision.change == StatusChange::kDecisive) return {};
  if (decision.change == StatusChange::kProgress)
    return ProgressDelay(std::ssize(state_.cache.allocations()), job.job->status.trainer_status.json.empty(),
                         since(job.last_write));
  Crowd crowd{.workers = std::ssize(slot.workers)};
  if (decision.queued) {
    crowd.waiting_jobs = std::ssize(waiting_);
  } else {
    (slot.start == Start::kUnderWay ? crowd.starting_jobs : crowd.waiting_jobs) = starts_[slot.start];
  }
  return CosmeticDelay(crowd, since(job.last_write));
}

// The resource version makes it safe to send a status again.
void Engine::SendStatus(const JobHandle& job) {
  if (!std::exchange(job->pending->in_flight, true)) commands_.emplace_back(WriteStatus{job});
}

void Engine::StatusWritten(JobInfo& job, Written outcome) {
  job.pending->in_flight = false;
  job.pending->stored = outcome == Written::kStored;
  // A status that the server will not take must not keep devices, or a turn in the queue, from other jobs.
  if (outcome == Written::kRefused) job.pending.reset();
}

// Closes the pending status once the job's version has moved on.
void Engine::SettleStatus(JobInfo& job) {
  if (!job.pending || job.pending->in_flight) return;
  if (!job.pending->stored && job.job->meta.resource_version == job.pending->base_version) return;
  PendingStatus pending = *std::exchange(job.pending, std::nullopt);
  // The reply may have been lost although the write was not.
  if (!pending.stored && job.job->status != pending.status) return;
  commands_.emplace_back(Publish{job.job, std::move(pending)});
}

void Engine::UpdateAllocation(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  state_.UpdateAllocation(key, slot, children);
  // Nobody pays for a nomination, or for nodes that have not come.
  std::map<api::Tier, Observer::Devices> devices;
  for (const std::string& part : placement::AllocationKeysOf(key)) {
    const placement::Allocation* allocation = state_.cache.FindAllocation(part);
    if (allocation == nullptr || allocation->terms.IsPreempting()) continue;
    Observer::Devices& in_tier = devices[allocation->terms.admission.tier];
    for (const auto& [flavor, count] : allocation->devices) placement::AddTo(in_tier, flavor, count);
    placement::AddTo(in_tier, allocation->terms.flavor, -allocation->footprint.awaited);
  }
  if (devices == slot.metered) return;
  const std::string ns(api::NamespaceOf(key));
  for (const auto& [tier, before] : slot.metered) observer_.OnDevices(ns, tier, before, -1);
  for (const auto& [tier, after] : devices) observer_.OnDevices(ns, tier, after, 1);
  slot.metered = std::move(devices);
}

}  // namespace shunter::engine
