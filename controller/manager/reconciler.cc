#include "manager/reconciler.h"

#include <algorithm>

#include "log/log.h"
#include "manager/wall_clock.h"
#include "placement/pending.h"

namespace shunter::manager {
namespace {

using lifecycle::StatusChange;

constexpr Seconds kMaxRetryDelay{5};
// Between two writes of one job that change only words. A long queue stretches it, so that one change to a pool does
// not rewrite thousands of messages at once.
constexpr Seconds kCosmeticInterval{1};
constexpr Duration kCosmeticIntervalPerApplicant{50};
// After a change that frees nothing, a walk only refreshes the queue's messages.
constexpr Seconds kRefreshDelay{1};
// A pass looks at every worker, and each worker brings events. Pausing between a large gang's passes lets those gather,
// so that its start costs time in proportion to its size, not to the square.
constexpr size_t kLargeGang = 32;
constexpr std::chrono::microseconds kPauseForEachWorker{100};
// Jobs that follow one another share a snapshot, so it is not deleted between them.
constexpr Seconds kSweepDelay{30};
// Keeps far deadlines within the range of the monotonic clock, and bounds the harm of a step in the wall clock.
constexpr Duration kLongestSleep = std::chrono::hours(1);

void KeepEarliest(std::optional<kube::Instant>& earliest, std::optional<kube::Instant> instant) {
  if (instant && (!earliest || *instant < *earliest)) earliest = instant;
}

}  // namespace

Reconciler::Reconciler(const Config& config, kube::EventLoop& loop, kube::Dispatcher& dispatcher, Metrics& metrics)
    : config_(config),
      loop_(loop),
      metrics_(metrics),
      queue_(kMaxRetryDelay),
      state_(config.catalogue, [this](const std::string& key) { queue_.Add(key, kube::Clock::now()); }),
      events_(dispatcher, "shunter"),
      calls_(dispatcher, state_, queue_, metrics),
      writer_(calls_, state_, events_, metrics),
      executor_(calls_, state_, metrics) {}

void Reconciler::RunDue() {
  now_ = WallTime();
  instant_ = kube::Clock::now();
  // The queue is walked only after the woken jobs have brought their holdings up to date.
  while (const auto item = queue_.Pop(instant_)) {
    const kube::Instant start = kube::Clock::now();
    Reconcile(item->key);
    metrics_.ObservePass(item->waited, kube::Clock::now() - start);
  }
  WalkQueueIfDue();
  if (sweep_at_ && *sweep_at_ <= instant_) {
    sweep_at_.reset();
    executor_.SweepSnapshots();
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
  // A restart plans within its own step, so every job must be in the books before the first one.
  for (auto& [key, slot] : state_.slots) {
    if (slot.state) state_.Resolve(*slot.state);
    UpdateHolding(key, slot, state_.ChildrenOf(slot));
    state_.WakeJob(key);
  }
  if (!state_.snapshots.empty()) sweep_at_ = kube::Clock::now() + kSweepDelay;
}

void Reconciler::SetTimer() {
  std::optional<kube::Instant> next = queue_.NextDue();
  KeepEarliest(next, walk_at_);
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
  if (!slot.state || !slot.state->applicant) LeaveQueue(key, slot.state.get());
  if (instant_ < slot.next_pass) return queue_.AddAt(key, slot.next_pass);
  if (slot.workers.size() >= kLargeGang) slot.next_pass = instant_ + kPauseForEachWorker * std::ssize(slot.workers);
  if (slot.state) {
    writer_.Settle(*slot.state);
    state_.Resolve(*slot.state);
  }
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

void Reconciler::ReconcileJob(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  JobState& job = *slot.state;
  if (const auto& error = job.job->unreadable_status) {
    if (std::exchange(slot.last_error, error->path) != error->path) {
      log::Error("leaving a job alone", {{"job", key}, {"error", error->ToString()}});
    }
    return LeaveQueue(key, &job);
  }
  if (const auto next = executor_.CheckPendingPods(slot.state)) queue_.AddAt(key, *next);
  if (job.pending) return writer_.Resend(slot.state);

  if (job.verdict && job.verdict->retry_at && *job.verdict->retry_at <= now_) walk_at_ = instant_;
  const placement::Verdict* verdict = job.verdict ? &*job.verdict : nullptr;
  lifecycle::Decision decision = lifecycle::Step(*job.job, job.resolution, children, World(), verdict);
  if (!decision.applicant) {
    LeaveQueue(key, &job);
  } else if (verdict == nullptr || job.verdict_outdated || decision.applicant != job.applicant) {
    // The walk will step it again, so that a job that fits goes to Starting in one write.
    job.applicant = std::move(decision.applicant);
    job.verdict_outdated = true;
    applicants_.insert(key);
    walk_at_ = instant_;
    return;
  }
  CarryOut(key, slot, std::move(decision));
}

void Reconciler::CarryOut(const std::string& key, JobSlot& slot, lifecycle::Decision decision) {
  slot.stuck_workers = decision.stuck_workers;
  WakeAt(key, decision.wake_at);
  executor_.Run(key, slot, decision.actions);
  if (decision.change == StatusChange::kNone) return;
  if (decision.change == StatusChange::kCosmetic) {
    const Duration for_queue =
        decision.applicant ? kCosmeticIntervalPerApplicant * std::ssize(applicants_) : Duration(0);
    const kube::Instant due = slot.state->last_write + std::max<Duration>(kCosmeticInterval, for_queue);
    if (instant_ < due) return queue_.AddAt(key, due);
  }
  writer_.Write(slot.state, std::move(decision));
  UpdateHolding(key, slot, state_.ChildrenOf(slot));
}

void Reconciler::UpdateHolding(const std::string& key, JobSlot& slot, const lifecycle::Children& children) {
  if (!state_.UpdateHolding(key, slot, children)) return;
  auto devices = state_.books.DevicesBySupply(state_.books.HoldingOf(key));
  metrics_.MeterDevices(key.substr(0, key.find('/')), slot.metered, devices);
  slot.metered = std::move(devices);
}

void Reconciler::LeaveQueue(const std::string& key, JobState* job) {
  // It may have held nodes, or have been the first in line for a pool.
  if (applicants_.erase(key) > 0) KeepEarliest(walk_at_, held_.empty() ? instant_ + kRefreshDelay : instant_);
  if (job == nullptr) return;
  job->applicant.reset();
  job->verdict.reset();
}

void Reconciler::WalkQueueIfDue() {
  if (state_.books.gains() != walked_gains_) walk_at_ = instant_;
  if (walk_at_ && *walk_at_ <= instant_) {
    walk_at_.reset();
    walked_gains_ = state_.books.gains();
    walked_changes_ = state_.books.changes();
    WalkQueue();
  }
  if (state_.books.changes() != walked_changes_ && !applicants_.empty())
    KeepEarliest(walk_at_, instant_ + kRefreshDelay);
}

void Reconciler::WalkQueue() {
  const std::vector<std::string> keys(applicants_.begin(), applicants_.end());
  std::vector<placement::QueueEntry> entries;
  entries.reserve(keys.size());
  for (const std::string& key : keys) {
    const JobState& job = *state_.slots.at(key).state;
    entries.push_back({&*job.applicant, job.verdict && job.verdict->holds_nodes});
  }
  placement::QueueOutcome outcome = placement::WalkQueue(state_.books, entries, config_.hold_after, now_);
  held_ = std::move(outcome.held);

  for (const size_t index : outcome.order) {
    const std::string& key = keys[index];
    JobSlot& slot = state_.slots.at(key);
    JobState& job = *slot.state;
    const placement::Verdict& verdict = outcome.verdicts[index];
    if (!job.verdict_outdated && job.verdict == verdict) continue;
    // One that cannot write now has still kept its plan from later jobs, and asks for another walk when it can.
    const bool busy = job.pending || instant_ < slot.retry_at;
    job.verdict_outdated = busy;
    if (!verdict.plan) job.verdict = verdict;
    if (busy) continue;
    lifecycle::Decision decision =
        lifecycle::Step(*job.job, job.resolution, state_.ChildrenOf(slot), World(), &verdict);
    if (!decision.applicant) LeaveQueue(key, &job);
    CarryOut(key, slot, std::move(decision));
  }
}

Census Reconciler::TakeCensus() const {
  Census census{.pools = placement::TotalsBySupply(state_.books), .queue_depth = queue_.depth()};
  const Time now = WallTime();
  for (const auto& [name, node] : state_.books.nodes()) census.suspect_nodes += node->suspect_until > now ? 1 : 0;
  for (const auto& [key, slot] : state_.slots) {
    census.stuck_workers += slot.stuck_workers;
    if (!slot.state) continue;
    const JobState& job = *slot.state;
    ++census.jobs[job.job->meta.ns][job.job->status.phase.value_or(api::Phase::kQueued)];
    if (job.applicant && job.verdict && !job.verdict_outdated) {
      placement::AddPending(job.applicant->demand, *job.verdict, census.pending);
    }
  }
  return census;
}

}  // namespace shunter::manager
