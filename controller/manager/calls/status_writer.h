#pragma once

#include <memory>

#include "kube/event_recorder.h"
#include "manager/calls/calls.h"

namespace shunter::manager {

// Stores a job's status, one write at a time, and then publishes the events, logs and counts that go with it.
class StatusWriter {
 public:
  StatusWriter(Calls& calls, ClusterState& state, kube::EventRecorder& events, Metrics& metrics)
      : calls_(calls), state_(state), events_(events), metrics_(metrics) {}

  // The job must have no pending status.
  void Write(const std::shared_ptr<JobState>& job, lifecycle::Decision decision);

  // Closes the pending status if the job's version has moved on.
  void Settle(JobState& job);

  // Sends a pending status again, unless it is in flight. The resource version makes that safe.
  void Resend(const std::shared_ptr<JobState>& job);

 private:
  void OnReply(const std::shared_ptr<JobState>& job, const kube::Response& response);
  void ReadLive(const std::shared_ptr<JobState>& job);
  bool Adopt(const JobState& job, const kube::Response& response, bool live);
  void Publish(const api::TrainJob& job, const PendingStatus& stored);

  Calls& calls_;
  ClusterState& state_;
  kube::EventRecorder& events_;
  Metrics& metrics_;
};

}  // namespace shunter::manager
