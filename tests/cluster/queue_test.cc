// Who waits, for what, and who goes first.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using QueueTest = SubmissionTest;

TEST_F(QueueTest, SmallJobsPassAJobThatFitsNoSingleNode) {
  for (const std::string& node : AddGpuNodes("h100", 4)) Occupy("on-" + node, node, "nvidia.com/gpu: 6");
  Operator& shunter = StartOperator();
  Submit("large", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("large", "InsufficientCapacity")["message"].text(), HasSubstr("the largest free block is 2"));

  Submit("small", Gang(1, "{type: h100, count: 1}"));
  AwaitPhase("small", "Running");
  EXPECT_THAT(CreatedPods("large"), IsEmpty());
  Eventually([&] { return shunter.Metric("shunter_pool_committed_devices") == 1; });
  EXPECT_EQ(shunter.Metric("shunter_pool_foreign_devices"), 24);
}

TEST_F(QueueTest, StreamOfSmallJobsCannotStarveALargeOne) {
  AddGpuNodes("h100", 1);
  StartOperator({.config = "holdAfterSeconds: 1"});
  Submit("first", Gang(1, "{type: h100}"));
  AwaitPhase("first", "Running");
  Submit("large", Gang(1, kEightH100));
  AwaitMessage("large", "hold nodes");
  Submit("second", Gang(1, "{type: h100}"));
  AwaitMessage("second", "held for a job that has waited longer");

  Complete("first");
  AwaitPhase("large", "Running");
  EXPECT_THAT(CreatedPods("second"), IsEmpty());
  Complete("large");
  AwaitPhase("second", "Running");
}

TEST_F(QueueTest, OfTwoGangsThatCannotBothFitOneRunsWholeAndTheOtherHoldsNothing) {
  AddGpuNodes("h100", 4);
  Submit("a", Gang(3, kEightH100));
  Submit("b", Gang(3, kEightH100));
  StartOperator();

  AwaitPhase("a", "Running");
  AwaitMessage("b", "h100: needs 3 nodes with 8 free, 1 has them");
  EXPECT_THAT(CreatedPods("b"), IsEmpty());
  Complete("a");
  EXPECT_EQ(AwaitPhase("b", "Running")["attempt"].number(), 1);
  EXPECT_THAT(CreatedPods("a"), SizeIs(3));
  EXPECT_THAT(CreatedPods("b"), SizeIs(3));
}

TEST_F(QueueTest, GangThatAQuotaCutsShortIsWithdrawnAndStartsWhenItIsRaised) {
  AddGpuNodes("h100", 4);
  Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 16}}}");
  Eventually([&] { return Get("ResourceQuota", "gpus")["status.used"].exists(); });
  StartOperator();
  Submit("train", Gang(4, kEightH100) + ", recovery: {maxRestarts: 0}");

  EXPECT_THAT(AwaitReason("train", "QuotaExceeded")["message"].text(), HasSubstr("exceeded quota: gpus"));
  AwaitMessage("train", "too little requests.nvidia.com/gpu");
  EXPECT_THAT(Status("train")["message"].text(), HasSubstr("exceeded quota: gpus"));
  EXPECT_THAT(Pods("train"), IsEmpty());

  Patch("ResourceQuota", "gpus", "spec: {hard: {requests.nvidia.com/gpu: 32}}");
  EXPECT_EQ(AwaitPhase("train", "Running")["restarts"].number(), 0);
}

TEST_F(QueueTest, DevicesStayTakenUntilTheirPodsAreGone) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(std::string(kTrainer) + "terminationGracePeriodSeconds: 120"));
  Operator& shunter = StartOperator();
  Submit("leaving", kOwnRuntime + Gang(1, kEightH100));
  const Pod pod = AwaitReadyPods("leaving", 1)[0];
  kubelet().HoldDeletion();
  SetSuspended("leaving", true);
  Eventually([&] { return GetPod(pod.name).deleting; });
  EXPECT_EQ(GetPod(pod.name).object["metadata.deletionGracePeriodSeconds"].number(), 120);

  Submit("next", Gang(1, kEightH100));
  EXPECT_EQ(AwaitReason("next", "InsufficientCapacity")["attempt"].number(), 0);
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices"), 8);
  EXPECT_THAT(CreatedPods("next"), IsEmpty());
  kubelet().ReleaseDeletion();
  EXPECT_EQ(AwaitPhase("next", "Running")["attempt"].number(), 1);
}

TEST_F(QueueTest, PodFarPastItsGracePeriodIsReportedAndKeepsItsDevices) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(std::string(kTrainer) + "terminationGracePeriodSeconds: 1"));
  Operator& shunter = StartOperator({.config = "stuckAfterSeconds: 1"});
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  const Pod pod = AwaitReadyPods("train", 1)[0];
  kubelet().HoldDeletion();
  SetSuspended("train", true);

  EXPECT_THAT(AwaitReason("train", "WorkerStuck")["message"].text(), HasSubstr(pod.name));
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices"), 8);
}

TEST_F(QueueTest, HigherPriorityGoesFirstAndIsNotCopiedToPods) {
  AddGpuNodes("h100", 1);
  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: research}, value: 100}");
  StartOperator();
  Submit("busy", Gang(1, kEightH100));
  AwaitPhase("busy", "Running");
  Submit("early", Gang(1, kEightH100));
  Submit("urgent", Gang(1, kEightH100, "priorityClassName: research"));
  Submit("typo", Gang(1, kEightH100, "priorityClassName: reserch"));
  for (const char* job : {"early", "urgent"}) AwaitReason(job, "InsufficientCapacity");
  EXPECT_THAT(AwaitReason("typo", "PriorityClassNotFound")["message"].text(), HasSubstr("reserch"));

  Complete("busy");
  EXPECT_FALSE(AwaitReadyPods("urgent", 1)[0].object["spec.priorityClassName"].exists());
  EXPECT_THAT(CreatedPods("early"), IsEmpty());
}

TEST_F(QueueTest, NamespaceThatHoldsFewerDevicesGoesBeforeAnOlderJob) {
  AddGpuNodes("h100", 1);
  StartOperator();
  const std::string greedy = ns();
  Submit("busy", Gang(1, kEightH100));
  AwaitPhase("busy", "Running");
  Submit("early", Gang(1, kEightH100));
  AwaitReason("early", "InsufficientCapacity");
  UseNamespace(NewNamespace());
  Submit("late", Gang(1, kEightH100));
  AwaitReason("late", "InsufficientCapacity");

  AddNode(Node("new").Gpus("h100"));
  AwaitPhase("late", "Running");
  UseNamespace(greedy);
  EXPECT_THAT(CreatedPods("early"), IsEmpty());
}

TEST_F(QueueTest, RestartThatAQuotaDelaysKeepsItsDevices) {
  AddGpuNodes("h100", 1);
  Operator& shunter = StartOperator();
  Submit("train", Gang(1, kEightH100));
  const Pod first = AwaitReadyPods("train", 1)[0];
  Submit("rival", Gang(1, kEightH100));
  AwaitReason("rival", "InsufficientCapacity");
  Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {pods: 0}}}");
  Eventually(
      [&] { return Kubectl({"run", "probe", "--image=probe", "--dry-run=server"}).err.contains("exceeded quota"); });

  EndContainer(first, {.code = 1});
  Eventually([&] { return shunter.Log().contains("exceeded quota: none"); });
  Delete("ResourceQuota", "none");
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 2);
  EXPECT_EQ(Status("rival")["attempt"].number(), 0);
}

TEST_F(QueueTest, FreshOperatorCountsEveryJobBeforeItReplansOne) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("a100-80gb", 1);
  Operator& first = StartOperator();
  Submit("z-last", Gang(1, kEightH100));
  AwaitPhase("z-last", "Running");
  Submit("a-first", Gang(1, kH100ThenA100));
  const Pod evicted = AwaitReadyPods("a-first", 1)[0];
  kubelet().HoldDeletion();
  Evict(evicted);
  AwaitPhase("a-first", "Restarting");
  first.Kill();
  kubelet().ReleaseDeletion();
  Eventually([&] { return Pods("a-first").empty(); });

  StartOperator();
  EXPECT_EQ(AwaitAccelerator("a-first"), "a100-80gb");
  EXPECT_EQ(Status("a-first")["attempt"].number(), 2);
  EXPECT_THAT(Events("a-first"),
              testing::Each(testing::Field(&JobEvent::message, testing::Not(HasSubstr("8 x h100")))));
}

TEST_F(QueueTest, GangThatAdmissionEnlargesIsLeftToTheScheduler) {
  for (const char* name : {"a", "b"}) AddNode(Node(name).Gpus("h100").Cpu("8"));
  Apply(
      "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: heavy, overhead: {podFixed: "
      "{cpu: 100m}}}");
  Apply(Runtime(std::string(kTrainer) + "runtimeClassName: heavy"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(2, "{type: h100, resources: {cpu: 4}}"));
  EXPECT_EQ(AwaitPhase("train", "Running")["restarts"].number(), 0);
}

}  // namespace
}  // namespace shunter::test
