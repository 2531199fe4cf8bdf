#include <fmt/core.h>

#include <csignal>

#include "support/cluster_test.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kTrainer = "{name: node, image: train}";

class HarnessTest : public ClusterTest {
 protected:
  // Each test checks that the one before it left nothing.
  void SetUp() override {
    ClusterTest::SetUp();
    ASSERT_THAT(List("Node"), IsEmpty());
    ASSERT_THAT(api().List("Pod", ""), IsEmpty());
    ASSERT_FALSE(Get("PriorityClass", "urgent").exists());
    Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 10}");
    AddNode(Node("cpu").Resource("pods", "500"));
  }

  Pod AddPod(const std::string& name, int rank = 0, const std::string& containers = kTrainer) {
    Apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata:
  name: {}
  labels: {{{}: job, {}: "{}"}}
spec:
  restartPolicy: Never
  tolerations: [{{key: nvidia.com/gpu, operator: Exists}}]
  containers: [{}]
)",
                      name, sim::kJobLabel, sim::kRankLabel, rank, containers));
    return GetPod(name);
  }

  Value AwaitPodPhase(const std::string& name, const std::string& phase, Where where = Where::current()) {
    Eventually([&] { return GetPod(name).phase == phase; }, kPatience, where);
    return GetPod(name).object["status"];
  }

  // The status that the pod had when it went.
  Value AwaitGone(const std::string& name) {
    Eventually([&] { return !Get("Pod", name).exists(); });
    return pod_record().Events().back().pod.object["status"];
  }
};

TEST_F(HarnessTest, PodsRunOnNodesThatHaveTheirDevices) {
  AddGpuNodes("h100", 1);
  AddNode(Node("sliced").Gpus("a100-80gb", 1).MixedMig({{"3g.40gb", 2}}, 1));
  AddPod("slice", 1, "{name: node, image: train, resources: {limits: {nvidia.com/mig-3g.40gb: 1}}}");
  AddPod("whole", 0, "{name: node, image: train, resources: {limits: {nvidia.com/gpu: 8}}}");

  const std::vector<Pod> pods = AwaitReadyPods("job", 2);
  EXPECT_EQ(pods[0].node, "h100-0");
  EXPECT_EQ(pods[1].node, "sliced");
  EXPECT_NE(pods[0].object["status.podIP"].text(), pods[1].object["status.podIP"].text());
  EXPECT_THAT(Kubectl({"get", "pod", "whole"}).out, HasSubstr("1/1     Running"));
}

TEST_F(HarnessTest, UnknownFieldsAreRefused) {
  EXPECT_THAT(TryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}"), HasSubstr("unknown field"));
}

TEST_F(HarnessTest, SidecarKeepsThePodRunningUntilItsDeadline) {
  const Pod pod = AddPod("worker", 0, "{name: proxy, image: proxy}, {name: node, image: train}");
  EndContainer(pod, {.code = 3, .message = "CUDA error"});
  EXPECT_EQ(GetPod("worker").phase, "Running");
  EXPECT_FALSE(GetPod("worker").ready);

  Patch("Pod", "worker", "spec: {activeDeadlineSeconds: 1}");
  const Value status = AwaitPodPhase("worker", "Failed");
  EXPECT_EQ(status["reason"].text(), "DeadlineExceeded");
  EXPECT_EQ(status["containerStatuses.1.state.terminated.exitCode"].number(), 3);
  EXPECT_EQ(status["containerStatuses.1.state.terminated.message"].text(), "CUDA error");
}

TEST_F(HarnessTest, EvictionWaitsForAHeldDeletion) {
  kubelet().HoldDeletion({.rank = 0});
  kubelet().ExitOnSigterm(0, {.node = "cpu"});
  AddPod("worker");
  Evict(AwaitReadyPods("job", 1)[0]);
  Consistently([&] { return GetPod("worker").phase == "Running"; }, Duration(300));

  kubelet().ReleaseDeletion();
  const Value status = AwaitGone("worker");
  EXPECT_EQ(status["phase"].text(), "Succeeded");
  EXPECT_EQ(status["conditions"].Find("type", "DisruptionTarget")["reason"].text(), "EvictionByEvictionAPI");
}

TEST_F(HarnessTest, LostNodeFinishesADeletionOnlyWhenItReturns) {
  AddPod("worker");
  MarkDisrupted(AwaitReadyPods("job", 1)[0], "DeletionByTaintManager");
  MakeUnreachable("cpu");
  EXPECT_THAT(Kubectl({"get", "nodes"}).out, HasSubstr("NotReady"));
  Delete("Pod", "worker");
  Consistently([&] { return GetPod("worker").deleting; }, Duration(300));

  Recover("cpu");
  EXPECT_EQ(AwaitGone("worker")["containerStatuses.0.state.terminated.exitCode"].number(), 143);
  EXPECT_FALSE(Get("Node", "cpu")["spec.taints"].exists());
}

TEST_F(HarnessTest, PodsCanFailToStart) {
  kubelet().Reject({.name = "rejected"});
  AddPod("rejected", 0);
  AddPod("typo", 1, "{name: node, image: example.com/missing}");

  const Value status = AwaitPodPhase("rejected", "Failed");
  EXPECT_EQ(status["reason"].text(), "UnexpectedAdmissionError");
  EXPECT_FALSE(status["containerStatuses"].exists());
  Eventually([&] { return Kubectl({"get", "pod", "typo"}).out.contains("ImagePullBackOff"); });
  EXPECT_EQ(GetPod("typo").phase, "Pending");
}

TEST_F(HarnessTest, ReleasedPodsStartUnlessTheTestSetTheirStatus) {
  kubelet().HoldPending();
  AddPod("set", 0);
  AddPod("held", 1);
  Eventually([&] { return !GetPod("set").node.empty() && !GetPod("held").node.empty(); });
  Patch("Pod", "set/status", "status: {containerStatuses: [{name: node, state: {waiting: {reason: Odd}}}]}");
  EXPECT_EQ(GetPod("held").phase, "Pending");

  kubelet().ReleasePending();
  AwaitPodPhase("held", "Running");
  EXPECT_EQ(GetPod("set").object["status.containerStatuses.0.state.waiting.reason"].text(), "Odd");
}

TEST_F(HarnessTest, RecordNoticesASharedRank) {
  EndContainer(AddPod("first"), {.code = 1});
  AddPod("second");
  EXPECT_THAT(pod_record().TakeSharedRanks(), IsEmpty());
  AddPod("third");
  EXPECT_THAT(pod_record().TakeSharedRanks(), ElementsAre("third was created while second was live"));
}

TEST_F(HarnessTest, LargeGangStarts) {
  for (int rank = 0; rank < 200; ++rank) AddPod(fmt::format("worker-{}", rank), rank);
  EXPECT_EQ(AwaitReadyPods("job", 200).back().name, "worker-199");
  EXPECT_THAT(CreatedPods("job"), SizeIs(200));
}

TEST_F(HarnessTest, KubeletSchedulerAndControllersCarryOnAfterAnOutage) {
  control_plane().StopApiServer();
  EXPECT_NE(Kubectl({"get", "nodes"}).code, 0);
  // A pause stands for the long wait before a retry that several outages leave them in.
  for (const char* daemon : {"scheduler", "controller-manager"}) {
    ASSERT_EQ(kill(control_plane().ProcessOf(daemon), SIGSTOP), 0);
  }
  control_plane().StartApiServer();

  AddPod("worker");
  AwaitReadyPods("job", 1);
  Delete("ServiceAccount", "default");
  Eventually([&] { return Get("ServiceAccount", "default").exists(); });
}

TEST_F(HarnessTest, SimulatorProgramObeysAnnotationsAndVariables) {
  DeleteNode("cpu");
  Process simulator({SHUNTER_SIM_BINARY, "--kubeconfig", control_plane().kubeconfig(), "--nodes", "h100=2,a100-mig=1"});
  Eventually([&] { return simulator.out() == "Simulating 3 nodes\n"; });
  AddPod("brief", 0, "{name: node, image: train, env: [{name: SIM_RUN_SECONDS, value: '1'}]}");
  AddPod("doomed", 1);
  Kubectl({"annotate", "pod", "doomed", "sim.shunter.dev/exit=7", "sim.shunter.dev/message=out of memory"});

  AwaitPodPhase("brief", "Succeeded");
  const Value ended = AwaitPodPhase("doomed", "Failed")["containerStatuses.0.state.terminated"];
  EXPECT_EQ(ended["exitCode"].number(), 7);
  EXPECT_EQ(ended["message"].text(), "out of memory");
  simulator.Signal(SIGTERM);
  EXPECT_EQ(simulator.Wait(), 0);
}

TEST(FindMetricTest, SumsTheSeriesThatHaveTheLabels) {
  constexpr const char* kText = R"(# TYPE used gauge
used{pool="a",tier="spot"} 2
used{pool="b",tier="spot"} 3
used_total 9
)";
  EXPECT_EQ(FindMetric(kText, "used", {{"pool", "b"}}), 3);
  EXPECT_EQ(FindMetric(kText, "used", {{"tier", "spot"}}), 5);
  EXPECT_EQ(FindMetric(kText, "used", {{"pool", "c"}}), std::nullopt);
  EXPECT_EQ(FindMetric(kText, "used_total"), 9);
}

}  // namespace
}  // namespace shunter::test
