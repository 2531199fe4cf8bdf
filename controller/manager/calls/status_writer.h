#pragma once

#include <memory>

#include "kube/event_recorder.h"
#include "manager/calls/calls.h"

namespace shunter::manager {

// Stores a job's status, and publishes the events, logs and counts that go with it.
class StatusWriter {
 public:
  StatusWriter(Calls& calls, ClusterState& state, kube::EventRecorder& events, Metrics& metrics)
      : calls_(calls), state_(state), events_(events), metrics_(metrics) {}

  void Write(const JobHandle& job);
  void Publish(const api::TrainJob& job, const engine::PendingStatus& stored);

 private:
  void OnReply(const JobHandle& job, const kube::Response& response);
  void ReadLive(const JobHandle& job);
  bool Adopt(const JobInfo& job, const kube::Response& response, bool live);

  Calls& calls_;
  ClusterState& state_;
  kube::EventRecorder& events_;
  Metrics& metrics_;
};

}  // namespace shunter::manager
