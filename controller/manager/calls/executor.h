#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "manager/calls/calls.h"
#include "manager/calls/inspector.h"
#include "manager/calls/mounted_objects.h"
#include "manager/calls/services.h"

namespace shunter::manager {

// Carries out the actions of a step, each at most once at a time, and leaves what it learns in the job's state.
class Executor {
 public:
  Executor(Calls& calls, ClusterState& state, Metrics& metrics) : calls_(calls), state_(state), metrics_(metrics) {}

  void Run(const std::string& key, const lifecycle::Actions& actions);
  void CreatePod(engine::CreatePod create);
  void ConfirmPod(const JobHandle& job, api::PodId id);

 private:
  void ConfirmNodes(const std::string& key, JobSlot& slot);
  void StoreRuntime(const JobHandle& job);
  void ReadMissingPod(const JobHandle& job, int rank);
  void DeletePod(const std::string& key, JobSlot& slot, const lifecycle::Deletion& deletion);
  // Once for each pod, which `sent` keeps track of.
  void PatchPod(const std::string& key, JobSlot& slot, std::set<std::string> JobSlot::* sent, const api::Worker& worker,
                kube::Request patch, std::string_view purpose);
  void DeleteJob(const JobHandle& job);

  Calls& calls_;
  ClusterState& state_;
  Metrics& metrics_;
  MountedObjects mounted_objects_{calls_};
  Services services_{calls_, state_};
  Inspector inspector_{calls_, state_};
  std::set<std::string> storing_;  // Snapshots in flight.
};

}  // namespace shunter::manager
