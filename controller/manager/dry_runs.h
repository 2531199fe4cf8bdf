#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "manager/calls.h"

namespace shunter::manager {

// Asks the API server what it would make of a job's pods, so that the job is planned as it will be admitted. Jobs with
// like pods share one answer. Where a function returns false, the job is woken when that may have changed. Use it on
// the loop thread.
class DryRuns {
 public:
  // All must outlive it.
  DryRuns(Calls& calls, ClusterState& state, kube::WorkQueue& queue) : calls_(calls), state_(state), queue_(queue) {}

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
  void Send(const JobState& job, const JobDryRuns::Entry& entry, bool of_plan);
  void FindNeighbours(const JobState& job, const JobDryRuns::Entry& entry);
  void Finish(DryRun& run, bool answered, bool settled);

  Calls& calls_;
  ClusterState& state_;
  kube::WorkQueue& queue_;
  std::map<std::string, std::weak_ptr<DryRun>> by_likeness_;
  size_t sweep_at_size_ = 0;
  std::optional<kube::Instant> first_verdict_;
};

}  // namespace shunter::manager
