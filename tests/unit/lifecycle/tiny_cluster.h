#pragma once

#include <string>
#include <vector>

#include "simulator/simulator.h"

namespace shunter::lifecycle {

// One job on the simulator. Every decision is checked against the rules that hold for any job.
class TinyCluster : private engine::Observer, public simulator::Simulator {
 public:
  // The nodes are "node-0", "node-1" and so on, and each worker takes a whole one. `more` holds members of the spec, in
  // YAML.
  TinyCluster(int nodes, int workers, const std::string& more = "");

  // Replaces the one-job torch runtime. `spec` holds the members of a runtime's spec, in YAML. Pods that take no seat
  // run on the node "aside".
  void UseRuntime(const std::string& spec);

  // The operator decides, one status is stored, and new pods are bound. False if nothing changed.
  bool Pass();
  // Passes until there is nothing left to do.
  void Settle();

  // Each does nothing for a pod that is not there.
  void Exit(api::PodId pod, int code);
  void Exit(int rank, int code) { Exit(api::PodId{rank}, code); }
  void Evict(api::PodId pod);
  void Evict(int rank) { Evict(api::PodId{rank}); }
  void Delete(api::PodId pod);
  void MakeReady(int rank);
  // Gives the pod this status, in YAML, through the real decoder. `metadata` holds further members.
  void Report(int rank, const std::string& status, const std::string& metadata = "");

  void SetReachable(const std::string& node, bool reachable);
  void EditSpec(const std::string& more);

  // The newest such pod, or null.
  WorkerPtr PodOf(api::PodId pod) const;
  WorkerPtr PodOf(int rank) const { return PodOf(api::PodId{rank}); }
  std::vector<WorkerPtr> pods() const { return PodsOf(kKey); }
  const api::TrainJobStatus& status() const { return store().jobs.at(kKey).status; }
  bool job_deleted() const { return !store().jobs.contains(kKey); }
  int stuck_workers() const { return snapshot().cluster.slots.at(kKey).stuck_workers; }

 private:
  static constexpr const char* kKey = "lab/train";

  bool Answers(const std::string& node) const;
  void OnDecision(const api::TrainJob& job, const Decision& decision) override;

  const int workers_;
  int reports_ = 0;
};

inline api::PodId StepPod(int rank) { return {rank, /*step=*/true}; }

}  // namespace shunter::lifecycle
