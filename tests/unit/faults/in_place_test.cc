// Turns of events under agents that take minutes, or an exact order, with the real reconciler and no fault.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/cluster.h"
#include "log/log.h"

namespace shunter::faults {
namespace {

class InPlaceTest : public testing::Test {
 protected:
  void Start(const std::string& recovery = "", const std::string& more = "") {
    log::Configure(log::Level::kError, log::Format::kText);
    cluster_.AddNodes("h100", 4);
    cluster_.Submit(kJob,
                    "trainer: {command: [train], numNodes: 2}, placement: {accelerators: [{type: h100, count: 8}]}, "
                    "recovery: {strategy: InPlace, " +
                        recovery + "}, " + more);
    cluster_.Await(kJob, "phase", "Running");
    pods_ = cluster_.AwaitPods(kJob, first_pods_);
    cluster_.Wait(Seconds(1));
  }
  // Its runtime has the job "node" with these further containers, and then these further jobs.
  void StartWithRuntime(const std::string& containers, const std::string& jobs, const std::string& recovery = "") {
    cluster_.Create(R"({kind: ClusterTrainingRuntime, metadata: {name: own}, spec: {template: {spec: {replicatedJobs: [
        {name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
         spec: {template: {spec: {containers: [{name: node, image: train}, )" +
                    containers + "]}}}}}, " + jobs + "]}}}}");
    Start(recovery, "runtimeRef: {name: own}");
  }
  void ExitTrainer(int rank, int code) {
    cluster_.agents().ExitTrainer(pods_.at(rank), code);
    cluster_.Wait(Duration(100));
  }
  // The second restart in a row waits a second, with every kill confirmed.
  void EnterBackOff() {
    ExitTrainer(1, 1);
    cluster_.Await(kJob, "phase", "Running");
    ExitTrainer(1, 1);
    cluster_.Await(kJob, "reason", "BackingOff");
  }
  void ExpectEnd(const std::string& phase, const std::string& history, size_t pods_created) {
    Outcome outcome = cluster_.Finish();
    EXPECT_EQ(outcome.end_state["TrainJob llama: phase"], phase);
    EXPECT_EQ(outcome.end_state["TrainJob llama: history"], history);
    EXPECT_EQ(outcome.created.size(), pods_created);
    EXPECT_THAT(cluster_.Breaches(), testing::IsEmpty());
  }

  Cluster cluster_{0, std::nullopt, /*tracing=*/false};
  size_t first_pods_ = 2;
  std::vector<sim::Pod> pods_;
};

class FinishedRankTest : public InPlaceTest, public testing::WithParamInterface<std::string> {};

TEST_P(FinishedRankTest, RestartsNothingWhateverBefallsIt) {
  Start();
  ExitTrainer(1, 0);
  if (GetParam() == "LostNode") cluster_.LoseNode(pods_[1].node);
  if (GetParam() == "GpuFault") cluster_.Label(pods_[1].node, "gpu-fault");
  if (GetParam() == "FrozenAgent") cluster_.agents().Freeze(pods_[1]);
  if (GetParam() == "Eviction") cluster_.Evict(pods_[1]);
  cluster_.Wait(Seconds(300));
  ExitTrainer(0, 0);
  ExpectEnd("Complete", "1 Completed false", 2);
}

INSTANTIATE_TEST_SUITE_P(Each, FinishedRankTest, testing::Values("LostNode", "GpuFault", "FrozenAgent", "Eviction"),
                         [](const auto& event) { return event.param; });

TEST_F(InPlaceTest, JobThatKeepsShowingLifeNeverStalls) {
  Start("stallSeconds: 30");
  ExpectEnd("Running", "", 2);
}

TEST_F(InPlaceTest, StallUnderAnotherStrategyRecreatesThePods) {
  Start("stallSeconds: 30");
  cluster_.Edit(kJob, "recovery: {strategy: Recreate}");
  cluster_.agents().Stall();
  ExpectEnd("Running", "1 Stalled true", 4);
}

TEST_F(InPlaceTest, EvictionAfterTheKillRefundsNoCrash) {
  Start();
  EnterBackOff();
  cluster_.Evict(pods_[0]);
  ExpectEnd("Running", "1 WorkerFailed true, 2 WorkerFailed true", 3);
}

TEST_F(InPlaceTest, PodThatEndsBeforeItsStartHasNotSucceeded) {
  Start();
  EnterBackOff();
  cluster_.agents().Freeze(pods_[0]);
  cluster_.Await(kJob, "internal.stage", "Starting");
  cluster_.Exit(pods_[0], 0);
  ExpectEnd("Running", "1 WorkerFailed true, 2 WorkerFailed true, 3 AgentLost false", 3);
}

TEST_F(InPlaceTest, StalledFollowUpRestartsAlone) {
  const std::string pod = "template: {spec: {template: {spec: {containers: [{name: node, image: a, command: [a]}]}}}}";
  first_pods_ = 3;
  StartWithRuntime(
      "", "{name: helper, " + pod + "}, {name: upload, dependsOn: [{name: node, status: Complete}], " + pod + "}",
      "stallSeconds: 30");
  for (const sim::Pod& worker : pods_) {
    if (worker.name.contains("node")) cluster_.agents().ExitTrainer(worker, 0);
  }
  cluster_.Wait(Seconds(5));
  cluster_.agents().Stall();
  ExpectEnd("Running", "1 Stalled true", 5);
}

TEST_F(InPlaceTest, PodWithAFailedSidecarIsReplaced) {
  StartWithRuntime("{name: cache, image: cache}", "");
  cluster_.nodes().Exit(pods_[1], 1, "cache");
  cluster_.Wait(Seconds(1));
  ExitTrainer(1, 1);
  ExpectEnd("Running", "1 WorkerFailed true", 3);
}

}  // namespace
}  // namespace shunter::faults
