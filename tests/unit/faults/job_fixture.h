#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "cluster/cluster.h"
#include "log/log.h"
#include "outputs.h"

namespace shunter::faults {

// Follows one job under the real reconciler, on the simulated clock and with no fault.
class JobFixture : public testing::Test {
 protected:
  JobFixture() { log::Configure(log::Level::kError, log::Format::kText); }
  void TearDown() override { EXPECT_THAT(cluster_.Breaches(), testing::IsEmpty()); }

  // Each worker fills a node. `more`, `placement` and `trainer` hold further members.
  static std::string Gang(int workers, const std::string& more = "", const std::string& placement = "",
                          const std::string& trainer = "") {
    return fmt::format("trainer: {{numNodes: {}, {}}}, placement: {{accelerators: [{{type: h100, count: 8}}], {}}}, {}",
                       workers, trainer, placement, more);
  }

  void Start(int nodes, int workers, const std::string& more = "") {
    cluster_.AddNodes("h100", nodes);
    cluster_.Submit(kJob, Gang(workers, more));
    AwaitAttempt(1);
  }
  void AwaitAttempt(int attempt) {
    cluster_.Await(kJob, "attempt", std::to_string(attempt));
    cluster_.Await(kJob, "phase", "Running");
    pods_ = cluster_.AwaitPods(kJob, std::stoul(Status("placement.numNodes")));
    cluster_.Wait(Seconds(1));
  }

  // The runtime that kOwnRuntime names. `pod` holds members of its pod's spec.
  void AddRuntime(const std::string& pod, const std::string& job = "") {
    cluster_.Create(fmt::format(R"({{kind: ClusterTrainingRuntime, metadata: {{name: own}}, spec: {{template: {{spec: {{
        replicatedJobs: [{{name: node, template: {{spec: {{template: {{spec: {{{}}}}}, {}}}}}}}]}}}}}}}})",
                                pod, job));
  }
  static constexpr const char* kOwnRuntime = "runtimeRef: {name: own}, ";
  static constexpr const char* kTrainer = "containers: [{name: node, image: train}], ";

  void FailUnderTorchrun(int rank, int code, const std::string& output = "") {
    const sim::Pod& pod = pods_.at(static_cast<size_t>(rank));
    cluster_.Exit(pod, ExitAfter(cluster_.server().logs[pod.name] = TorchrunLog(rank, code, output)));
  }

  std::string Status(const std::string& path) const { return cluster_.Status(kJob, path); }
  // Each ended attempt's cause, with "*" after those that were counted.
  std::string Causes() const {
    std::vector<std::string> causes;
    for (std::string at = "history.0"; !Status(at).empty(); at = fmt::format("history.{}", causes.size())) {
      causes.push_back(Status(at + ".cause") + (Status(at + ".counted") == "true" ? "*" : ""));
    }
    return Join(causes, " ");
  }
  std::set<std::string> NodesInUse() const {
    std::set<std::string> nodes;
    for (const sim::Pod& pod : pods_) nodes.insert(pod.node);
    return nodes;
  }
  // True if the pods of the last AwaitAttempt() are still there, and none is being deleted.
  bool PodsAreUntouched() {
    return std::ranges::all_of(pods_, [&](const sim::Pod& pod) {
      const sim::Pod latest = sim::Pod::From(cluster_.server().Find({"pods", pod.ns, pod.name}));
      return latest.uid == pod.uid && !latest.deleting;
    });
  }

  Cluster cluster_{0, std::nullopt, /*tracing=*/false};
  std::vector<sim::Pod> pods_;  // By rank.
};

}  // namespace shunter::faults
