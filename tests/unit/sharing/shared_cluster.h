#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manager/cluster_state.h"

namespace shunter::test {

// Many jobs, pools and reservations in memory, with a clock that moves only when told. It plays the API server, the
// scheduler and the kubelets around the operator's own state, queue and steps, and steps only the jobs that those wake.
// Pieces of manifests are the members of a YAML flow map, without its braces.
class SharedCluster {
 public:
  // What the API server holds.
  struct Store {
    std::map<std::string, api::TrainJob> jobs;  // By "namespace/name".
    std::map<std::string, api::Node> nodes;
    std::map<std::string, api::AcceleratorPool> pools;
    std::map<std::string, api::AcceleratorReservation> reservations;
    std::map<std::string, lifecycle::WorkerPtr> pods;  // By UID.
    lifecycle::Surroundings surroundings;
  };

  explicit SharedCluster(placement::Scaling scaling = {});

  // H100s, unless `labels` say otherwise.
  void AddNode(const std::string& name, const std::string& labels = "",
               const std::string& devices = "nvidia.com/gpu: 8");
  void SetNode(const api::Node& node);
  void RemoveNode(const std::string& name);
  void SetPool(const std::string& name, const std::string& spec);
  void RemovePool(const std::string& name);
  void SetReservation(const std::string& name, const std::string& spec);
  void RemoveReservation(const std::string& name);
  void SetPriorityClass(const std::string& name, int value);
  // No pod is scheduled while a claim has no volume.
  void SetClaim(const std::string& key, const std::string& volume);
  void Bind(const lifecycle::WorkerPtr& pod, const std::string& node);
  // An event for each unbound pod of the job.
  void Autoscale(const std::string& job, api::ScaleSignal signal);

  // Creates or edits the job "namespace/name".
  void Apply(const std::string& job, const std::string& spec);
  void Delete(const std::string& job);
  // Ends the job's running trainers, or with a code other than 0 the first of them.
  void Exit(const std::string& job, int code, std::optional<int> only_rank = std::nullopt);

  // Steps the woken jobs and serves the queue. The statuses that it decides on are not stored yet.
  bool RunOperator();
  // Each is false if it changed nothing.
  bool StoreStatuses();
  bool RunNodes();
  // All three in turn, until they rest.
  void Run();
  // Runs, then moves the clock, and runs again only at the times that the operator asked for.
  void Advance(Duration duration);
  // Forgets all that is not stored.
  void RestartOperator();
  // What a new operator would know.
  std::unique_ptr<manager::ClusterState> Rebuild(manager::ClusterState::Wake wake) const;

  const api::TrainJobStatus& Status(const std::string& job) const { return store_.jobs.at(job).status; }
  // Such as "Queued/Reserved".
  std::string StateOf(const std::string& job) const;
  const api::ReservationStatus& ReservationStatus(const std::string& name) const {
    return store_.reservations.at(name).status;
  }
  std::vector<lifecycle::WorkerPtr> PodsOf(const std::string& job) const;
  const render::Seat& SeatOf(const lifecycle::WorkerPtr& pod) const { return seats_.at(pod->uid); }
  // RFC 3339, for a manifest.
  std::string In(Duration duration) const { return "'" + FormatTime(now_ + duration) + "'"; }
  const Store& store() const { return store_; }
  const manager::ClusterState& state() const { return *state_; }
  const placement::Queue& queue() const { return *queue_; }
  Time now() const { return now_; }

  std::set<std::string> slow_nodes;    // Their kubelets end no deleted pod for now.
  std::set<std::string> refused_jobs;  // The server refuses their pods.
  int decisions = 0;
  std::function<void(const placement::Grant&)> on_grant;
  std::function<void(const api::TrainJob&, const lifecycle::Decision&)> on_decision;

 private:
  lifecycle::Decision Step(const std::string& key, const placement::Verdict* verdict);
  void Reconcile(const std::string& key);
  void CarryOut(const std::string& key, lifecycle::Decision decision);
  void UpdateHolding(const std::string& key);
  void Create(const api::TrainJob& job, int count, const render::Seat& seat);
  void Publish(api::TrainJob& job);
  void SetPod(const lifecycle::WorkerPtr& before, std::optional<api::Worker> after);
  std::string FindNodeFor(const api::Worker& pod) const;
  std::optional<Time> NextWake() const;
  api::ObjectMeta NewMeta(const std::string& name);

  const placement::Scaling scaling_;
  Time now_;
  Store store_;
  std::map<std::string, render::Seat> seats_;  // By pod UID.
  int serial_ = 0;

  // The operator's memory.
  std::unique_ptr<manager::ClusterState> state_;
  std::optional<placement::Queue> queue_;
  std::set<std::string> woken_;
  std::map<std::string, Time> wake_at_;
};

// "placement: {accelerators: [...], ...}" for `workers` with `count` H100s each.
std::string Wanting(int workers, int count, const std::string& more = "");

}  // namespace shunter::test
