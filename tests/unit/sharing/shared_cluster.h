#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "simulator/simulator.h"

namespace shunter::test {

// The simulator, for tests of many jobs, pools and reservations. Pieces of manifests are the members of a YAML flow
// map, without its braces.
class SharedCluster : private engine::Observer, public simulator::Simulator {
 public:
  explicit SharedCluster(placement::Scaling scaling = {});
  // They must outlive it.
  explicit SharedCluster(const engine::Settings* settings);

  // H100s, unless `labels` say otherwise.
  void AddNode(const std::string& name, const std::string& labels = "",
               const std::string& devices = "nvidia.com/gpu: 8");
  void SetPool(const std::string& name, const std::string& spec);
  void SetReservation(const std::string& name, const std::string& spec);
  void Bind(const lifecycle::WorkerPtr& pod, const std::string& node);
  // An event for each unbound pod of the job.
  void Autoscale(const std::string& job, api::ScaleSignal signal);

  using Simulator::Apply;
  // Creates or edits the job "namespace/name".
  void Apply(const std::string& job, const std::string& spec);
  // Ends the job's running trainers, or with a code other than 0 the first of them.
  void Exit(const std::string& job, int code, std::optional<int> only_rank = std::nullopt);
  bool RunNodes();

  const api::TrainJobStatus& Status(const std::string& job) const { return store().jobs.at(job).status; }
  // Such as "Queued/Reserved".
  std::string StateOf(const std::string& job) const;
  const api::ReservationStatus& ReservationStatus(const std::string& name) const {
    return store().reservations.at(name).status;
  }
  // By rank.
  std::vector<lifecycle::WorkerPtr> PodsOf(const std::string& job) const;
  // RFC 3339, for a manifest.
  std::string In(Duration duration) const { return "'" + FormatTime(now() + duration) + "'"; }
  const engine::ClusterState& state() const { return snapshot().cluster; }
  const placement::Queue& queue() const { return snapshot().queue; }

  std::function<void(const placement::Grant&)> on_grant = [](const auto& /*grant*/) {};
  std::function<void(const api::TrainJob&, const lifecycle::Decision&)> on_decision = [](const auto&... /*any*/) {};

 private:
  void OnGrant(const placement::Grant& grant) override { on_grant(grant); }
  void OnDecision(const api::TrainJob& job, const lifecycle::Decision& decision) override {
    on_decision(job, decision);
  }
};

// "placement: {accelerators: [...], ...}" for `workers` with `count` H100s each.
std::string Wanting(int workers, int count, const std::string& more = "");

}  // namespace shunter::test
