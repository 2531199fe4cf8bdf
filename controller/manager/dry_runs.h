#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "manager/calls/calls.h"

namespace shunter::manager {

// Asks the API server what it would make of a job's pods, so that the job is planned as it will be admitted. Jobs with
// like pods share one answer. Where a function returns false, the job is woken when that may have changed. Use it on
// the loop thread.
class DryRuns {
 public:
  // All must outlive it.
  DryRuns(Calls& calls, ClusterState& state, kube::WorkQueue& queue) : calls_(calls), state_(state), queue_(queue) {}

  void BeginLeading();

  // Brings the job's blueprint up to date with the answers. Call it after ClusterState::Resolve().
  static void Apply(JobState& job);

  // Whether a job with a plan may be stepped.
  bool AllowStep(JobState& job, const lifecycle::Children& children);
  // Whether the decision that follows from the queue's verdict may be carried out. A plan with victims needs a dry run
  // of its very pods.
  bool AllowVerdict(JobState& job, const placement::Verdict& verdict, const lifecycle::Decision& decision);

 private:
  using Entries = std::vector<JobDryRuns::Entry>;

  void ListChoices(JobState& job);
  void ListPlan(JobState& job, const placement::Plan& plan) const;
  bool Refresh(JobState& job, Entries& entries, kube::Instant since);
  void Send(const JobState& job, const JobDryRuns::Entry& entry);
  void FindNeighbours(const JobState& job, const JobDryRuns::Entry& entry);
  void Finish(DryRun& run, bool settled);

  Calls& calls_;
  ClusterState& state_;
  kube::WorkQueue& queue_;
  std::map<std::string, std::weak_ptr<DryRun>> shared_;
  size_t sweep_at_size_ = 0;
  kube::Instant taken_over_at_;
};

}  // namespace shunter::manager
