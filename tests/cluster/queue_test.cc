// Who waits, for what, and who goes first.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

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
