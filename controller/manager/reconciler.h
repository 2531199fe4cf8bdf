#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kube/dispatcher.h"
#include "kube/event_loop.h"
#include "kube/event_recorder.h"
#include "kube/work_queue.h"
#include "manager/agents/agents.h"
#include "manager/calls/calls.h"
#include "manager/calls/executor.h"
#include "manager/calls/status_writer.h"
#include "manager/cluster_state.h"
#include "manager/config.h"
#include "manager/dry_runs.h"
#include "manager/metrics.h"
#include "manager/pool_statuses.h"
#include "manager/runtime_checks.h"

namespace shunter::manager {

// Steps the jobs that events have woken, walks the queue when more may fit, and hands the decisions to the status
// writer and the executor. Use it on the loop thread.
class Reconciler {
 public:
  // The references must outlive it. With no `make_channel`, agents are dialled over TCP.
  Reconciler(const Config& config, kube::EventLoop& loop, kube::Dispatcher& dispatcher, Metrics& metrics,
             const AgentChannelMaker& make_channel = {});

  ClusterState& state() { return state_; }

  // Does all the work that is due, and sets a timer for the next. The state must be synced.
  void RunDue();

  // For a standby, in place of RunDue(): forgets the names under which nothing is left.
  void DropUnusedSlots();
  // Wakes every job, for a process that begins to lead.
  void WakeAll();

  // Does the work that is due first, so that the books hold the events of this batch.
  Census TakeCensus();

 private:
  void Reconcile(const std::string& key);
  void AwaitUnseenPods(const std::string& key, JobSlot& slot);
  void ReconcileJob(const std::string& key, JobSlot& slot, const lifecycle::Children& children);
  void CarryOut(const std::string& key, JobSlot& slot, lifecycle::Decision decision);
  Duration DelayOfWrite(const std::string& key, JobSlot& slot, const lifecycle::Decision& decision);
  void UpdateHolding(const std::string& key, JobSlot& slot, const lifecycle::Children& children);
  void ServeQueue();
  bool Answer(const std::string& key, const placement::Verdict& verdict);
  void WakeAt(const std::string& key, std::optional<Time> time);
  void SweepSnapshotsSoon();
  void SetTimer();
  lifecycle::World World() const {
    return {state_.books, waiting_.holds(), state_.surroundings, state_, config_.timings, now_};
  }

  const Config& config_;
  kube::EventLoop& loop_;
  Metrics& metrics_;
  kube::WorkQueue queue_;
  ClusterState state_;
  kube::EventRecorder events_;
  Calls calls_;
  StatusWriter writer_;
  Executor executor_;
  RuntimeChecks runtime_checks_{calls_, state_};
  DryRuns dry_runs_{calls_, state_, queue_};
  Agents agents_;
  PoolStatuses pool_statuses_;
  placement::Queue waiting_;
  std::map<JobSlot::Start, int64_t> starts_;  // How many jobs are at each, but for kNone.

  // The time of this batch, on both clocks.
  Time now_;
  kube::Instant instant_;

  std::optional<kube::Instant> statuses_at_;
  std::optional<kube::Instant> sweep_at_;
  kube::EventLoop::Timer timer_;
};

}  // namespace shunter::manager
