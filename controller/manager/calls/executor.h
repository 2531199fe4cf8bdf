#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "kube/event_recorder.h"
#include "manager/calls/calls.h"

namespace shunter::manager {

// Makes a job's calls, each at most once at a time, and leaves what it learns in the job's JobInfo or JobSlot.
class Executor {
 public:
  Executor(Calls& calls, ClusterState& state, kube::EventRecorder& events, Metrics& metrics)
      : calls_(calls), state_(state), events_(events), metrics_(metrics) {}

  void Run(const engine::Act& act);
  void Run(engine::CreatePod create);
  void Run(const engine::ConfirmPod& confirm);
  void Run(const engine::WriteStatus& write);
  void Run(const engine::Publish& publish);

 private:
  struct Task;

  // executor.cc
  void ConfirmNodes(const std::string& key, JobSlot& slot);
  void StoreRuntime(const JobInfo& job);
  void ReadMissingPod(JobInfo& job, int rank);
  void DeletePod(const std::string& key, JobSlot& slot, const lifecycle::Deletion& deletion);
  // Once for each pod, which `sent` keeps track of.
  void PatchPod(const std::string& key, JobSlot& slot, std::set<std::string> JobSlot::* sent, const api::Worker& worker,
                kube::Request patch, std::string_view purpose);
  void DeleteJob(JobInfo& job);

  // inspector.cc
  void ReadEvents(JobInfo& job, std::span<const lifecycle::WorkerPtr> workers);
  void ReadLog(JobInfo& job, const api::Worker& worker);

  // mounted_objects.cc
  void CreateMounted(JobInfo& job, const engine::BlueprintPtr& blueprint, const lifecycle::MountedObject& mounted);
  void ReadMounted(const JobInfo& job, const Task& task, const kube::Response& refused);
  void DeleteComputeDomain(JobInfo& job);
  void DeleteOutdated(const JobInfo& job, const Task& task, const std::string& uid);

  // services.cc
  void CreateService(JobInfo& job, const render::Workload& workload);
  void ReadService(const JobInfo& job, const std::string& name, std::optional<lifecycle::CreateRefusal> refusal);
  void AdoptService(JobInfo& job, const api::JobService& service);
  void SetOwner(const JobInfo& job, const api::JobService& service);

  // status_writer.cc
  void OnStatusReply(JobInfo& job, const kube::Response& response);
  void ReadLiveJob(const JobInfo& job);
  bool TakeJobIn(const kube::Response& response, const JobInfo& job, bool live);

  Calls& calls_;
  ClusterState& state_;
  kube::EventRecorder& events_;
  Metrics& metrics_;
  std::set<std::string> storing_;  // The runtimes whose ConfigMaps are in flight.
};

}  // namespace shunter::manager
