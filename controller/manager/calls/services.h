#pragma once

#include <memory>
#include <optional>
#include <string>

#include "manager/calls/calls.h"

namespace shunter::manager {

// Gives each job its headless Service.
class Services {
 public:
  Services(Calls& calls, ClusterState& state) : calls_(calls), state_(state) {}

  void Create(const JobHandle& job);
  // Makes the job the owner of a Service that has none, unless it selects someone else's live pod.
  void Adopt(const JobHandle& job, const api::JobService& service);

 private:
  void Read(const JobHandle& job, const std::string& name, std::optional<lifecycle::CreateRefusal> refusal);
  void SetOwner(const JobHandle& job, const api::JobService& service);

  Calls& calls_;
  ClusterState& state_;
};

}  // namespace shunter::manager
