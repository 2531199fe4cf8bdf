#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>
#include "base/work_queue.h"
#include "engine/cluster_state.h"
#include "engine/commands.h"

namespace shunter::engine {

// Asks the API server what it would make of a job's pods, so that the job is planned as it will be admitted. Jobs with
// like pods share one answer. Where a function returns false, the job is woken when that may have changed.
class DryRuns {
 public:
  // All must outlive it.
  DryRuns(ClusterState& state, WorkQueue& queue, Commands& commands, const Now& now)
      : state_(state), queue_(queue), commands_(commands), now_(now) {}

  void BeginLeading();

  // Brings the job's blueprint up to date with the answers. Call it after ClusterState::Resolve().
  static void Apply(JobInfo& job);

  // Whether a job with a plan may be stepped.
  bool AllowStep(JobInfo& job, const lifecycle::Children& children);
  // Whether the decision that follows from the queue's verdict may be carried out. A plan with victims needs a dry run
  // of its very pods.
  bool AllowVerdict(JobInfo& job, const placement::Verdict& verdict, const lifecycle::Decision& decision);

  void Answer(const CheckPod& check, const PodCheck& result);

 private:
  using Entries = std::vector<JobDryRuns::Entry>;

  void ListChoices(JobInfo& job);
  void ListPlan(JobInfo& job, const placement::Plan& plan) const;
  bool Refresh(JobInfo& job, Entries& entries, Instant since);

  ClusterState& state_;
  WorkQueue& queue_;
  Commands& commands_;
  const Now& now_;
  std::map<std::string, std::weak_ptr<DryRun>> shared_;
  size_t sweep_at_size_ = 0;
  Instant pause_until_;  // After a takeover.
};

}  // namespace shunter::engine
