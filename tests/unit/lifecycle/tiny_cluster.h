#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lifecycle/step.h"

namespace shunter::lifecycle {

// One job, its nodes and its pods in memory, with a clock that moves only when told. It plays the API server, the
// scheduler, the kubelets and the operator's loop around Step(). Every pass checks the rules that hold for any job.
class TinyCluster {
 public:
  // The nodes are "node-0", "node-1" and so on, and each worker takes a whole one. `more` holds members of the spec, in
  // YAML.
  TinyCluster(int nodes, int workers, const std::string& more = "");
  // Replaces the one-job torch runtime. `spec` holds the members of a runtime's spec, in YAML. Pods that take no seat
  // run on the node "aside".
  void UseRuntime(const std::string& spec);

  // One pass of the operator. False if it changed nothing.
  bool Pass();
  // Passes until there is nothing left to do.
  void Settle();
  // Starts new pods and ends deleted ones, on the nodes that answer. False if it changed nothing.
  bool RunKubelets();
  // The operator and the kubelets in turn, until both rest.
  void Run();
  // Runs, then moves the clock, and runs again only at the times that the operator asked for.
  void Advance(Duration duration);
  // Moves the clock with nobody watching.
  void Skip(Duration duration) { now_ += duration; }
  // Forgets all that is not stored in the cluster.
  void RestartOperator();

  // Each does nothing for a rank that has no pod.
  void Exit(int rank, int code);
  void Evict(int rank);
  void Delete(int rank);
  void MakeReady(int rank) { Find(rank)->ready = true; }
  // Gives the pod this status, in YAML, through the real decoder. `metadata` holds further members.
  void Report(int rank, const std::string& status, const std::string& metadata = "");

  void SetReachable(const std::string& node, bool reachable);
  void EditSpec(const std::string& more);

  // The rank's newest pod, or null.
  const api::Worker* PodOf(int rank) const;
  const std::vector<api::Worker>& pods() const { return pods_; }
  const api::TrainJobStatus& status() const { return job_.status; }
  bool job_deleted() const { return job_deleted_; }
  int stuck_workers() const { return stuck_workers_; }
  Time now() const { return now_; }

  std::set<std::string> rejecting;    // Nodes whose kubelet refuses new pods.
  std::set<std::string> never_stops;  // Nodes whose kubelet ends no deleted pod.
  int sigterm_exit_code = 143;
  std::set<int> never_ready;  // Ranks that start and stay unready.

 private:
  api::Worker* Find(int rank) { return const_cast<api::Worker*>(PodOf(rank)); }
  bool Answers(const std::string& node) const {
    return !nodes_.contains(node) || nodes_.at(node).readiness == api::Readiness::kReady;
  }
  Decision Decide();
  void CheckRules(const Decision& decision) const;
  void CarryOut(const Actions& actions);
  void Create(const render::Seat& seat);
  void End(api::Worker& pod, int code);
  void BeginDeletion(api::Worker& pod, bool force);
  void Collect();

  const int workers_;
  Time now_;
  api::TrainJob job_;
  bool job_deleted_ = false;
  std::shared_ptr<const api::Runtime> runtime_;
  std::map<std::string, api::Node> nodes_;
  std::vector<api::Worker> pods_;  // Oldest first.
  int serial_ = 0;

  // The operator's memory.
  Resolution resolution_;
  std::optional<placement::Books> books_;
  Children children_;
  std::optional<Time> wake_at_;
  int stuck_workers_ = 0;
};

}  // namespace shunter::lifecycle
