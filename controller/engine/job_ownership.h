#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/cluster_state.h"

namespace shunter::engine {

// Stands before a ClusterState, and keeps from it the jobs that are meant for another controller. Their pods reach it
// as foreign ones. Jobs and pods may come in any order, and a job may change hands. It does no I/O.
class JobOwnership {
 public:
  // `state` must outlive it.
  JobOwnership(ClusterState& state, bool manage_all_jobs) : state_(state), manage_all_jobs_(manage_all_jobs) {}

  // As ClusterState's.
  void SetJob(JobPtr job);
  void RemoveJob(const api::TrainJob& job);
  void ChangePod(const api::ObservedPod* before, const api::ObservedPod* after, const api::ObservedPod* last);

  // Why Shunter leaves the job alone. Nothing if it is Shunter's.
  std::optional<std::string> WhyLeftAlone(const api::TrainJob& job) const;
  // The job "namespace/name" if it is left alone, or null.
  const api::TrainJob* FindLeftAlone(std::string_view key) const { return placement::ValueIn(left_alone_, key).get(); }

 private:
  void GiveUp(const api::TrainJob& job);
  void TakeBack(const api::TrainJob& job);
  void AddStray(const lifecycle::WorkerPtr& worker);
  // False if it is no stray.
  bool RemoveStray(const std::string& pod_uid);

  ClusterState& state_;
  const bool manage_all_jobs_;
  std::map<std::string, JobPtr, std::less<>> left_alone_;
  // By UID, the workers that Shunter made for a job which it now leaves alone.
  std::map<std::string, lifecycle::WorkerPtr> strays_;
};

}  // namespace shunter::engine
