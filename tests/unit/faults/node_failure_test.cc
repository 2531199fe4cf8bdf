// Nodes that fall silent, alone or together, and what a restarting job keeps meanwhile.
#include "job_fixture.h"

namespace shunter::faults {
namespace {

using std::chrono::minutes;
using testing::HasSubstr;

class NodeFailureTest : public JobFixture {
 protected:
  void SetReady(int from, int to, const std::string& ready) {
    for (int index = from; index < to; ++index) cluster_.SetReady(fmt::format("h100-{}", index), ready);
  }
  void Taint(const std::string& node, const std::string& taint) {
    cluster_.EditNode(node, "spec: {taints: [" + taint + "]}");
  }
};

TEST_F(NodeFailureTest, NothingIsGivenUpWhileNoNodeAnswers) {
  Start(6, 2);
  SetReady(0, 6, "Unknown");
  cluster_.Wait(std::chrono::hours(3));
  EXPECT_TRUE(PodsAreUntouched());
  EXPECT_EQ(Status("phase") + " " + Status("reason"), "Running NodeUnreachable");
  EXPECT_THAT(Status("message"), HasSubstr("most of the cluster's nodes are unreachable"));
  SetReady(0, 6, "True");
  cluster_.Await(kJob, "reason", "WorkersRunning");
  EXPECT_TRUE(PodsAreUntouched());
}

TEST_F(NodeFailureTest, WaitStartsAgainWhenTheOutageEndsEvenForANewLeader) {
  Start(6, 2);
  SetReady(0, 6, "Unknown");
  cluster_.Wait(minutes(30));
  SetReady(1, 6, "True");
  cluster_.ReplaceOperator();
  cluster_.Wait(Seconds(55));
  EXPECT_TRUE(PodsAreUntouched());
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Causes(), "NodeLost");
  AwaitAttempt(2);
}

TEST_F(NodeFailureTest, PauseLastsFifteenMinutesIfANodeAnswers) {
  Start(6, 2);
  SetReady(0, 4, "Unknown");
  cluster_.Wait(minutes(15) - Seconds(5));
  EXPECT_TRUE(PodsAreUntouched());
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Causes(), "NodeLost");
  AwaitAttempt(2);
}

TEST_F(NodeFailureTest, HalfOfTheNodesAreNoOutage) {
  Start(4, 2);
  SetReady(0, 2, "Unknown");
  cluster_.Wait(Seconds(65));
  EXPECT_EQ(Causes(), "NodeLost");
}

class OutageTest : public NodeFailureTest, public testing::WithParamInterface<std::string> {};

TEST_P(OutageTest, DoesNotShieldANodeThatIsKnownToBeGone) {
  Start(6, 1);
  SetReady(0, 6, "Unknown");
  if (GetParam().empty()) {
    cluster_.server().Delete({"nodes", "", pods_[0].node});
  } else {
    Taint(pods_[0].node, "{key: node.kubernetes.io/" + GetParam() + ", effect: NoExecute}");
  }
  cluster_.Wait(Seconds(65));
  EXPECT_EQ(Causes(), "NodeLost");
  EXPECT_FALSE(PodsAreUntouched());
}
INSTANTIATE_TEST_SUITE_P(Signs, OutageTest, testing::Values("", "unreachable", "out-of-service"));

// What befalls a node for a moment, and what mends it.
class BlipTest : public NodeFailureTest, public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(BlipTest, CostsARestartingJobNoDevice) {
  Start(4, 4);
  cluster_.Submit(kOther, Gang(1));
  cluster_.nodes().time_to_stop[pods_[0].uid] = Seconds(5);
  cluster_.Exit(pods_[3], 1);
  cluster_.Wait(Seconds(3));
  cluster_.EditNode(pods_[3].node, GetParam().first);
  cluster_.Wait(Seconds(30));
  EXPECT_EQ(Status("phase") + " " + Status("reason"), "Restarting NodeUnreachable");
  cluster_.EditNode(pods_[3].node, GetParam().second);
  AwaitAttempt(2);
  EXPECT_EQ(cluster_.Status(kOther, "attempt"), "0");
}
constexpr const char* kReady = "status: {conditions: [{type: Ready, status: 'True'}]}";
INSTANTIATE_TEST_SUITE_P(
    Blips, BlipTest,
    testing::Values(
        std::pair("status: {conditions: [{type: Ready, status: Unknown}]}", kReady),
        std::pair("status: {conditions: [{type: Ready, status: 'False'}]}", kReady),
        std::pair("spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}", "spec: {taints: []}"),
        std::pair("status: {allocatable: {nvidia.com/gpu: '0'}}", "status: {allocatable: {nvidia.com/gpu: '8'}}")));

TEST_F(NodeFailureTest, RestartingJobLetsGoAfterTheWait) {
  Start(4, 4);
  cluster_.Submit(kOther, Gang(1));
  cluster_.nodes().time_to_stop[pods_[0].uid] = Seconds(5);
  cluster_.Exit(pods_[3], 1);
  cluster_.Wait(Seconds(3));
  cluster_.LoseNode(pods_[3].node);
  cluster_.Wait(Seconds(55));
  EXPECT_EQ(cluster_.Status(kOther, "phase"), "Queued");
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(cluster_.Status(kOther, "phase"), "Running");
}

TEST_F(NodeFailureTest, PodThatIsBoundToANodeThatStaysNotReadyMovesOn) {
  cluster_.AddNodes("h100", 3);
  cluster_.nodes().silent.insert("h100-1");
  cluster_.Submit(kJob, Gang(2, "recovery: {maxRestarts: 0}"));
  cluster_.Wait(Seconds(5));
  cluster_.SetReady("h100-1", "False");
  cluster_.Wait(Seconds(55));
  EXPECT_EQ(Causes(), "");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "NodeLost");
  EXPECT_THAT(NodesInUse(), testing::ElementsAre("h100-0", "h100-2"));
}

TEST_F(NodeFailureTest, WorkerRunsOnWhereTheNodeIsNotReadyAndIsForcedOnlyAfterItsGracePeriod) {
  Start(3, 2);
  cluster_.SetReady(pods_[1].node, "False");
  cluster_.Wait(minutes(10));
  EXPECT_TRUE(PodsAreUntouched());
  cluster_.Exit(pods_[0], 1);
  cluster_.Wait(Seconds(85));
  EXPECT_TRUE(cluster_.server().Find({"pods", "nlp", pods_[1].name}).exists());
  AwaitAttempt(2);
}

TEST_F(NodeFailureTest, NodeThatIsOnlyToBeReplacedKeepsItsWorkerAndTakesNoOther) {
  AddRuntime(std::string(kTrainer) + "tolerations: [{operator: Exists}]");
  Start(3, 2, kOwnRuntime);
  cluster_.EditNode(pods_[0].node, "metadata: {labels: {karpenter.sh/capacity-type: on-demand}}");
  Taint(pods_[0].node, "{key: karpenter.sh/disrupted, effect: NoSchedule}");
  Taint(pods_[1].node, "{key: aws-node-termination-handler/rebalance-recommendation, effect: NoSchedule}");
  cluster_.Wait(minutes(30));
  EXPECT_TRUE(PodsAreUntouched());
  cluster_.Exit(pods_[0], 1);
  cluster_.Await(kJob, "phase", "Queued");
  EXPECT_EQ(Causes(), "WorkerFailed*");
}

// The simulated scheduler takes the first node that a pod may have, which is the one that the restart has emptied.
class HeldNodeTest : public NodeFailureTest {
 protected:
  void BeginSlowRestart() {
    AddRuntime(std::string(kTrainer) +
               "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname}]");
    Start(3, 2);
    cluster_.nodes().time_to_stop[pods_[1].uid] = Seconds(25);
    cluster_.Exit(pods_[0], 1);
    cluster_.Wait(Seconds(2));
  }
};

TEST_F(HeldNodeTest, UnpinnedPodsKeepOffIt) {
  BeginSlowRestart();
  cluster_.Submit(
      kOther, std::string(kOwnRuntime) + "trainer: {numNodes: 2}, placement: {accelerators: [{type: h100, count: 4}]}");
  for (const sim::Pod& pod : cluster_.AwaitPods(kOther, 2)) EXPECT_EQ(pod.node, "h100-2");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "WorkerFailed*");
}

TEST_F(HeldNodeTest, StepKeepsOffItAndGetsItOnceTheRestartIsOver) {
  BeginSlowRestart();
  cluster_.nodes().unschedulable = {"h100-2"};
  cluster_.Create(R"({kind: ClusterTrainingRuntime, metadata: {name: steps}, spec: {template: {spec: {replicatedJobs: [
      {name: fetch, template: {spec: {template: {spec: {containers: [
        {name: fetch, image: fetch, resources: {limits: {nvidia.com/gpu: 1}}}]}}}}},
      {name: node, dependsOn: [{name: fetch, status: Complete}],
       template: {spec: {template: {spec: {containers: [{name: node, image: train}]}}}}}]}}}})");
  cluster_.Submit(kOther, "runtimeRef: {name: steps}");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "WorkerFailed*");
  cluster_.Wait(Seconds(10));
  for (const sim::Pod& pod : pods_) cluster_.Exit(pod, 0);
  EXPECT_EQ(cluster_.AwaitPods(kOther, 1)[0].node, "h100-0");
}

TEST_F(HeldNodeTest, PodThatWaitsForKarpenterNamesNoNode) {
  cluster_.Create(R"({kind: AcceleratorPool, metadata: {name: cloud}, spec: {nodeSelector: {kubernetes.io/os: linux},
                      autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 9}}})");
  BeginSlowRestart();
  cluster_.nodes().unschedulable = {"h100-0", "h100-1", "h100-2"};
  const auto names_nodes = [&](const std::string& job) {
    cluster_.Submit(job, Gang(2));
    return cluster_.AwaitPods(job, 2, "Pending")[0].object["spec.affinity"].exists();
  };
  EXPECT_TRUE(names_nodes("vision/before"));
  cluster_.Label("h100-2", "karpenter.sh/registered");
  cluster_.Wait(Seconds(1));
  EXPECT_FALSE(names_nodes("vision/after"));
}

TEST_F(HeldNodeTest, PodThatLandsThereAllTheSameMakesWay) {
  cluster_.Create(R"({kind: AcceleratorPool, metadata: {name: cloud}, spec: {nodeSelector: {kubernetes.io/os: linux},
                      autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 3}}})");
  Start(2, 2);
  cluster_.Submit(kOther, Gang(1));
  cluster_.Await(kOther, "reason", "WaitingForNodes");
  cluster_.nodes().time_to_stop[pods_[1].uid] = Seconds(25);
  cluster_.Exit(pods_[0], 1);
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "WorkerFailed*");
  EXPECT_EQ(cluster_.Status(kOther, "history.0.cause"), "CapacityLost");
}

}  // namespace
}  // namespace shunter::faults
