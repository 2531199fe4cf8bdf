#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/work_queue.h"
#include "engine/change.h"
#include "engine/cluster_state.h"
#include "engine/commands.h"
#include "engine/dry_runs.h"
#include "engine/fault_memory.h"
#include "engine/job_ownership.h"
#include "engine/pool_statuses.h"
#include "engine/runtime_checks.h"
#include "engine/settings.h"
#include "engine/stored_usage.h"

namespace shunter::engine {

// The jobs, the queue and the pools. It is valid until the engine is next changed, and whole only after a tick.
struct Snapshot {
  const ClusterState& cluster;
  const JobOwnership& ownership;
  const placement::Queue& queue;
  lifecycle::World world;
  size_t woken = 0;  // The jobs that awaited the last tick.
};

// A waiting job's turn in the queue.
struct Turn {
  placement::QueuedJob queued;
  placement::Verdict verdict;
  int position = 0;                // From 1.
  std::vector<std::string> order;  // The terms that put it there.
};
using Turns = std::map<std::string, Turn, std::less<>>;

// Hears what happens within a tick, for metrics, logs and tests. It must not change the engine.
class Observer {
 public:
  using Devices = std::map<placement::Flavor, int64_t>;

  virtual ~Observer() = default;
  virtual void OnPass(Instant::duration /*waited*/) {}
  virtual void OnGrant(const placement::Grant& /*grant*/) {}
  // Only for a decision that is carried out.
  virtual void OnDecision(const api::TrainJob& /*job*/, const lifecycle::Decision& /*decision*/) {}
  // One job of the namespace holds the devices from now on, or with -1 no longer.
  virtual void OnDevices(const std::string& /*ns*/, api::Tier /*tier*/, const Devices& /*devices*/, int /*sign*/) {}
  virtual void OnUnreadable(const std::string& /*job*/, const api::FieldError& /*error*/) {}
  // The job backs off, and then creates its objects again.
  virtual void OnRefused(const std::string& /*job*/, const lifecycle::CreateRefusal& /*refusal*/) {}
};

// Every decision of the operator, with no I/O and no clock. A driver applies the cluster's changes, calls Tick(),
// carries out the commands, tells their outcomes, and ticks again after any of those and at next_tick(). Not
// thread-safe.
class Engine {
 public:
  // Both must outlive it.
  Engine(const Settings& settings, Observer& observer);

  // What follows happens at this time.
  void SetTime(Now now);
  void Apply(const Change& change);
  // For a job from a live list. False if it has a plan, and its watch has yet to show it.
  bool Refresh(const JobPtr& job);

  // Call it once every object has been applied, before the first tick.
  void BeginLeading();
  // Steps the jobs that are due, and serves the queue.
  Commands Tick(Now now);
  std::optional<Instant> next_tick() const;
  // For a standby, in place of a tick: forgets the names under which nothing is left.
  void StandBy();
  // For a reader, in place of leading: what the queue would tell each waiting job. Nothing changes hands.
  // The first jobs get an estimated start, and so do those that `needs_estimate`, which takes long in a long queue.
  using JobFilter = std::function<bool(std::string_view key)>;
  Turns Preview(const JobFilter& needs_estimate = [](std::string_view /*key*/) { return false; });

  Snapshot snapshot() const { return {state_, ownership_, waiting_, World(), woken_}; }

  // The outcomes of commands. Those with no function here are noted in cluster().
  enum class Written : uint8_t { kStored, kUnknown, kRefused };
  static void StatusWritten(JobInfo& job, Written outcome);
  void PodChecked(const CheckPod& check, const PodCheck& result) { dry_runs_.Answer(check, result); }
  // Null if the read failed.
  void RuntimeRead(const std::string& key, RuntimePtr runtime) { runtime_checks_.Answer(key, std::move(runtime)); }
  void PoolStatusFailed(const std::string& uid) { pool_statuses_.Retry(uid); }
  // With the stored object's metadata, or nothing if the write failed.
  void UsageWritten(std::optional<api::ObjectMeta> stored);
  // As FaultMemory::Written().
  void NodeFaultWritten(const std::string& node, std::optional<api::NodeFault> stored) {
    fault_memory_.Written(node, std::move(stored), now_.wall);
  }
  // Delays the job's next commands. False if they were delayed already, since many calls fail together.
  bool CallFailed(const std::string& key);
  // Wakes the job.
  void CallEnded(const std::string& key, bool ok);
  ClusterState& cluster() { return state_; }

 private:
  // engine.cc
  void ServeQueue();
  void OfferIdleDevices();
  void SweepStoredRuntimes();
  void SweepSoon();
  Instant InstantOf(Time time) const;
  lifecycle::World World() const;

  // engine_jobs.cc
  void Reconcile(const std::string& key);
  void ReconcileJob(const std::string& key, JobSlot& slot, const lifecycle::Children& children);
  void FollowAgents(const std::string& key, JobSlot& slot);
  void FollowPendingPods(const std::string& key, const JobHandle& job);
  void AwaitUnseenPods(const std::string& key, JobSlot& slot);
  void SettleStatus(JobInfo& job);
  void SendStatus(const JobHandle& job);
  bool Answer(const std::string& key, const placement::Verdict& verdict);
  void CarryOut(const std::string& key, JobSlot& slot, lifecycle::Decision decision);
  void Order(const std::string& key, JobSlot& slot, lifecycle::Actions actions);
  Duration DelayOfWrite(const std::string& key, JobSlot& slot, const lifecycle::Decision& decision);
  void UpdateAllocation(const std::string& key, JobSlot& slot, const lifecycle::Children& children);

  const Settings& settings_;
  Observer& observer_;
  Now now_;
  Commands commands_;  // Of the tick that is under way.
  WorkQueue queue_;
  ClusterState state_;
  JobOwnership ownership_{state_, settings_.manage_all_jobs};
  RuntimeChecks runtime_checks_{state_, commands_};
  DryRuns dry_runs_{state_, queue_, commands_, now_};
  PoolStatuses pool_statuses_{state_.cache, commands_};
  StoredUsage stored_usage_{state_, commands_};
  FaultMemory fault_memory_{state_.cache, commands_, settings_.timings.fault_memory};
  placement::Queue waiting_{state_.cache, {.hold_after = settings_.hold_after, .explains = settings_.explains}};
  std::map<JobSlot::Start, int64_t> starts_;                        // How many jobs are at each, but for kNone.
  std::map<std::string, std::vector<placement::Option>> upgrades_;  // As each job's last decision gave them.
  std::optional<std::pair<uint64_t, uint64_t>> offered_after_;      // The changes to the cache and to the queue.
  Instant next_offer_;
  size_t woken_ = 0;
  std::optional<Instant> statuses_at_;
  std::optional<Instant> usage_at_;
  std::optional<Instant> faults_at_;
  std::optional<Instant> offer_at_;
  std::optional<Instant> round_at_;
  std::optional<Instant> sweep_at_;
};

}  // namespace shunter::engine
