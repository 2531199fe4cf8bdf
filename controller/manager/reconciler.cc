#include "manager/reconciler.h"

#include <algorithm>

#include "lifecycle/reasons.h"
#include "lifecycle/takeover.h"
#include "log/log.h"
#include "manager/pacing.h"
#include "placement/cache/statuses.h"

namespace shunter::manager {
namespace {

using lifecycle::StatusChange;
using Start = JobSlot::Start;

constexpr Seconds kMaxRetryDelay{5};
// Jobs that follow one another share a snapshot, so it is not deleted between them.
constexpr Seconds kSweepDelay{30};
// Keeps far deadlines within the range of the monotonic clock, and bounds the harm of a step in the wall clock.
constexpr Duration kLongestSleep = std::chrono::hours(1);

Start StartOf(const api::TrainJobStatus& status) {
  if (status.internal.stage != api::Stage::kStarting) return Start::kNone;
  return status.reason == lifecycle::reason::kStartingWorkers ? Start::kUnderWay : Start::kHeldUp;
}

}  // namespace

Reconciler::Reconciler(const Config& config, kube::EventLoop& loop, kube::Dispatcher& dispatcher, Metrics& metrics,
                       const AgentChannelMaker& make_channel)
    : config_(config),
      loop_(loop),
      metrics_(metrics),
      queue_(kMaxRetryDelay),
      state_(
          config.catalogue, [this](const std::string& key) { queue_.Add(key, kube::Clock::now()); }, config.scaling),
      events_(dispatcher, "shunter"),
      calls_(dispatcher, state_, queue_, metrics),
      writer_(calls_, state_, events_, metrics),
      executor_(calls_, state_, metrics),
      agents_(state_, make_channel ? make_channel : DialAgents(loop, config.timings.agent_timeout)),
      pool_statuses_(calls_, state_.books),
      waiting_(state_.books, config.hold_after) {
  state_.agent_image = config.agent_image;
}

void Reconciler::RunDue() {
  now_ = kube::WallTime();
  instant_ = kube::Clock::now();
  const uint64_t changes = state_.books.changes();
  state_.SettleBooks(now_);
  bool promises_moved = state_.books.changes() != changes;
  // The queue is served only after the woken jobs have brought their holdings up to date.
  while (const auto item = queue_.Pop(instant_)) {
    const kube::Instant start = kube::Clock::now();
    Reconcile(item->key);
    metrics_.ObservePass(item->waited, kube::Clock::now() - start);
  }
  runtime_checks_.Send();
  promises_moved = state_.books.Settle(now_) || promises_moved;
  ServeQueue();
  statuses_at_ = pool_statuses_.Update(now_, instant_, promises_moved);
  if (std::exchange(state_.snapshot_arrived, false)) SweepSnapshotsSoon();
  if (sweep_at_ && *sweep_at_ <= instant_) {
    sweep_at_.reset();
    // One that fails to go is met by the next sweep.
    if (executor_.SweepSnapshots()) SweepSnapshotsSoon();
  }
  SetTimer();
}

void Reconciler::DropUnusedSlots() {
  while (const auto item = queue_.Pop(kube::Clock::now())) {
    const auto slot = state_.slots.find(item->key);
    if (slot != state_.slots.end() && slot->second.IsUnused()) state_.slots.erase(slot);
  }
}

void Reconciler::WakeAll() {
  dry_runs_.BeginLeading();
  // A restart plans within its own step, so every job must be in the books before the first one.
  for (auto& [key, slot] : state_.slots) {
    if (slot.state) {
      state_.Resolve(*slot.state);
      // Held for a read, it would lose its turn to any job that needs none.
      slot.state->runtime_check = JobState::RuntimeCheck::kDone;
    }
    UpdateHolding(key, slot, state_.ChildrenOf(slot));
    state_.WakeJob(key);
  }
}

void Reconciler::SetTimer() {
  std::optional<kube::Instant> next = queue_.NextDue();
  if (const auto round = waiting_.next_round())
    KeepEarliest(next, instant_ + std::clamp(*round - now_, Duration(1), kLongestSleep));
  KeepEarliest(next, statuses_at_);
  KeepEarliest(next, sweep_at_);
  loop_.Cancel(timer_);
  // The loop calls RunDue() after every batch, so the timer only has to make one.
  if (next) timer_ = loop_.After(*next - kube::Clock::now(), [] {});
}

void Reconciler::WakeAt(const std::string& key, std::optional<Time> time) {
  if (time) queue_.AddAt(key, instant_ + std::clamp(*time - now_, Duration(1), kLongestSleep));
}

void Reconciler::SweepSnapshotsSoon() { KeepEarliest(sweep_at_, instant_ + kSweepDelay); }

void Reconciler::Reconcile(const std::string& key) {
  const auto found = state_.slots.find(key);
  if (found == state_.slots.end()) return;
  JobSlot& slot = found->second;
  // A job whose calls fail keeps neither devices nor its turn from the others.
  if (!slot.state || (instant_ < slot.retry_at && !slot.state->pending)) waiting_.Remove(key);
  if (slot.state && instant_ < slot.retry_at) slot.state->grant.reset();
  // What follows from a stored status has nothing to wait for.
  const bool just_stored = slot.state && slot.state->pending && slot.state->pending->stored;
  if (instant_ < slot.next_pass && !just_stored) return queue_.AddAt(key, slot.next_pass);
  slot.next_pass = instant_ + PauseBetweenPasses(std::ssize(slot.workers), !slot.linked.empty());
  if (slot.start != Start::kNone) --starts_[slot.start];
  slot.start = slot.state ? StartOf(slot.state->Intended()) : Start::kNone;
  if (slot.start != Start::kNone) ++starts_[slot.start];
  AwaitUnseenPods(key, slot);
  if (slot.state) {
    writer_.Settle(*slot.state);
    state_.Resolve(*slot.state);
    DryRuns::Apply(*slot.state);
  }
  agents_.Follow(key, slot, now_);
  const lifecycle::Children children = state_.ChildrenOf(slot);
  UpdateHolding(key, slot, children);
  if (!state_.snapshots.empty() && (!slot.state || slot.state->job->status.IsFinished())) SweepSnapshotsSoon();

  if (slot.IsUnused()) {
    queue_.Forget(key);
    state_.slots.erase(found);
  } else if (instant_ < slot.retry_at) {
    queue_.AddAt(key, slot.retry_at);
  } else if (slot.state) {
    ReconcileJob(key, slot, children);
  } else {
    CarryOut(key, slot, lifecycle::StepOrphans(children, slot.deleted_uid, World()));
  }
}

void Reconciler::AwaitUnseenPods(const std::string& key, JobSlot& slot) {
  if (slot.unseen_until && *slot.unseen_until <= instant_) slot.unseen.clear();
  if (slot.unseen.empty()) return slot.unseen_until.reset();
  if (!slot.unseen_until) slot.unseen_until = instant_ + kWatchPatience;
  queue_.AddAt(key, *slot.unseen_until);
}

void Reconciler::ReconcileJob(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  JobState& job = *slot.state;
  if (const auto& error = job.job->unreadable_status) {
    if (std::exchange(slot.last_error, error->path) != error->path) {
      log::Error("leaving a job alone", {{"job", key}, {"error", error->ToString()}});
    }
    job.grant.reset();
    return waiting_.Remove(key);
  }
  if (const auto next = executor_.CheckPendingPods(slot.state)) queue_.AddAt(key, *next);
  if (job.pending) return writer_.Resend(slot.state);
  // The queue may still have a deleted job of this name.
  if (runtime_checks_.Holds(slot.state)) return waiting_.Remove(key);
  if (!dry_runs_.AllowStep(job, children)) return;

  const auto step = [&](const placement::Verdict* verdict) {
    return lifecycle::Step(*job.job, job.resolution, children, World(), verdict);
  };
  if (auto grant = std::exchange(job.grant, std::nullopt)) {
    if (const auto applicant = step(nullptr).applicant; applicant && grant->Answers(*applicant)) {
      if (!Answer(key, grant->verdict)) job.grant = std::move(grant);
      return;
    }
    UpdateHolding(key, slot, children);
  }
  const std::optional<placement::Verdict> verdict = waiting_.VerdictOf(key);
  lifecycle::Decision decision = step(verdict ? &*verdict : nullptr);
  if (!decision.applicant) waiting_.Remove(key);
  // The round will step it again, so that a job that fits goes to Starting in one write.
  if (decision.applicant && (waiting_.Set(*decision.applicant) || !dry_runs_.AllowVerdict(job, *verdict, decision)))
    return;
  CarryOut(key, slot, std::move(decision));
}

void Reconciler::CarryOut(const std::string& key, JobSlot& slot, lifecycle::Decision decision) {
  if (std::exchange(slot.stuck_workers, decision.stuck_workers) != decision.stuck_workers) state_.WakeJob(key);
  WakeAt(key, decision.wake_at);
  executor_.Run(key, slot, decision.actions);
  for (const lifecycle::AgentCall& call : decision.actions.calls) agents_.Call(slot, call, now_);
  if (!slot.state) return;
  if (decision.change == StatusChange::kNone) {
    slot.state->told_verdict = decision.applicant.has_value();
    return slot.state->words_outdated.reset();
  }
  if (const Duration delay = DelayOfWrite(key, slot, decision); delay > Duration::zero())
    return queue_.AddAt(key, instant_ + delay);
  slot.state->told_verdict = decision.applicant.has_value();
  slot.state->words_outdated.reset();
  writer_.Write(slot.state, std::move(decision));
  UpdateHolding(key, slot, state_.ChildrenOf(slot));
}

Duration Reconciler::DelayOfWrite(const std::string& key, JobSlot& slot, const lifecycle::Decision& decision) {
  JobState& job = *slot.state;
  const auto since = [&](kube::Instant then) { return std::chrono::floor<Duration>(instant_ - then); };
  const bool new_verdict =
      decision.applicant && job.told_verdict && decision.status.internal == job.job->status.internal;
  if (new_verdict && !waiting_.IsAmongFirst(key, kFrontOfQueue)) {
    if (!job.words_outdated) job.words_outdated = instant_;
    return RewordingDelay(std::ssize(waiting_)) - since(*job.words_outdated);
  }
  if (decision.change == StatusChange::kDecisive) return {};
  Crowd crowd{.workers = std::ssize(slot.workers)};
  if (decision.applicant) {
    crowd.waiting_jobs = std::ssize(waiting_);
  } else {
    (slot.start == Start::kUnderWay ? crowd.starting_jobs : crowd.waiting_jobs) = starts_[slot.start];
  }
  return CosmeticDelay(crowd, since(job.last_write));
}

void Reconciler::UpdateHolding(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  state_.UpdateHolding(key, slot, children);
  // Nobody pays for a claim, or for nodes that have not come.
  Metrics::Devices devices;
  const placement::Holding* holding = state_.books.FindHolding(key);
  if (holding != nullptr && !holding->tenure.IsClaim()) {
    devices = holding->devices;
    placement::AddTo(devices, holding->tenure.supply, -holding->awaited());
  }
  const api::Tier tier = holding != nullptr ? holding->tenure.admission.tier : slot.metered_tier;
  if (devices == slot.metered && tier == slot.metered_tier) return;
  const std::string ns(api::NamespaceOf(key));
  metrics_.MeterDevices(ns, std::exchange(slot.metered_tier, tier), slot.metered, -1);
  metrics_.MeterDevices(ns, tier, devices, 1);
  slot.metered = std::move(devices);
}

void Reconciler::ServeQueue() {
  placement::Round round = waiting_.Serve(now_);
  for (placement::Grant& grant : round.grants) {
    const std::string key = grant.applicant.job;
    JobSlot& slot = state_.slots.at(key);
    const bool busy = slot.state->pending || instant_ < slot.retry_at;
    if (busy) state_.WakeJob(key);
    if (busy || !Answer(key, grant.verdict)) slot.state->grant = std::move(grant);
  }
  for (const std::string& key : round.answered) {
    // One that cannot write now reads its verdict in its next pass.
    const JobSlot& slot = state_.slots.at(key);
    if (!slot.state->pending && instant_ >= slot.retry_at) Answer(key, *waiting_.VerdictOf(key));
  }
}

// False if it must wait for a dry run.
bool Reconciler::Answer(const std::string& key, const placement::Verdict& verdict) {
  JobSlot& slot = state_.slots.at(key);
  JobState& job = *slot.state;
  lifecycle::Decision decision = lifecycle::Step(*job.job, job.resolution, state_.ChildrenOf(slot), World(), &verdict);
  if (!dry_runs_.AllowVerdict(job, verdict, decision)) return false;
  if (!decision.applicant) waiting_.Remove(key);
  CarryOut(key, slot, std::move(decision));
  return true;
}

Census Reconciler::TakeCensus() {
  const size_t depth = queue_.depth();
  RunDue();
  const Time now = now_;
  const placement::Books& books = state_.books;
  Census census{.pools = placement::TotalsBySupply(books, now), .pending = waiting_.Pending(), .queue_depth = depth};
  census.node_outage = books.silence() != placement::Silence::kFew;
  for (const auto& [supply, stock] : books.stocks()) {
    if (stock.price) census.prices[supply] = *stock.price;
    if (state_.surroundings.OutOfStockUntil(supply, now)) census.out_of_stock.insert(supply);
  }
  for (const auto& [name, promise] : books.forward().promises())
    ++census.reservations[placement::PhaseOf(promise, now)];
  for (const auto& [name, node] : state_.books.nodes()) census.suspect_nodes += node->suspect_until > now ? 1 : 0;
  for (const auto& [key, slot] : state_.slots) {
    census.stuck_workers += slot.stuck_workers;
    if (!slot.state) continue;
    const JobState& job = *slot.state;
    if (lifecycle::WhyLeftToTrainer(*job.job, state_.TrainerFor(*job.job))) continue;
    ++census.jobs[job.job->meta.ns][job.job->status.phase.value_or(api::Phase::kQueued)];
  }
  return census;
}

}  // namespace shunter::manager
