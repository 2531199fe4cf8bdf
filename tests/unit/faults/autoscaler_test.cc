// What the events of autoscalers make of a gang that waits for nodes, and how long a gate may keep it.
#include "queue_fixture.h"

namespace shunter::faults {
namespace {

using testing::HasSubstr;

constexpr const char* kWaiting = "Starting/WaitingForNodes";
constexpr const char* kWithdrawn = "Queued/ScheduleTimeout";

class AutoscalerTest : public QueueFixture {
 protected:
  AutoscalerTest() {
    cluster_.Create(
        "{kind: AcceleratorPool, metadata: {name: cloud}, spec: {nodeSelector: {site: cloud}, autoscaling: "
        "{accelerator: h100, devicesPerNode: 8, maxNodes: 9}}}");
    Submit(kJob, {});
  }
  void Emit(const std::string& ns, const std::string& object, const std::string& source, const std::string& reason,
            const std::string& message) {
    cluster_.Create(fmt::format(R"({{kind: Event, metadata: {{namespace: {}, name: event-{}}}, involvedObject: {{{}}},
                                     source: {{component: {}}}, reason: {}, message: '{}'}})",
                                ns, cluster_.server().changes().size(), object, source, reason, message));
    cluster_.Wait(Seconds(1));
  }
  void Tell(const std::string& source, const std::string& reason, const std::string& message = "") {
    const sim::Pod pod = cluster_.AwaitPods(kJob, 1, "Pending")[0];
    Emit(pod.ns, fmt::format("kind: Pod, namespace: {}, name: {}", pod.ns, pod.name), source, reason, message);
  }
  void FailNodeClaim(const std::string& ns) {
    Tell("karpenter", "Nominated", "Pod should schedule on: nodeclaim/gpu-1");
    Emit(ns, "kind: NodeClaim, name: gpu-1", "karpenter", "InsufficientCapacityError", "none left");
  }
  std::string StateAfter(Seconds wait) {
    cluster_.Wait(wait);
    return Status("history").empty() ? StateOf(kJob) : kWithdrawn;
  }
  std::string StateOfNewJob(const std::string& job) {
    Submit(job, {});
    return StateOf(job);
  }
};

TEST_F(AutoscalerTest, FailedNodeClaimIsFinalOnlyOnceKarpenterCouldHaveNamedAnother) {
  FailNodeClaim("default");
  EXPECT_EQ(StateAfter(Seconds(120)), kWaiting);
  EXPECT_EQ(StateAfter(Seconds(10)), kWithdrawn);
}

TEST_F(AutoscalerTest, FailedNodeClaimAndARefusalCloseThePoolToEveryone) {
  FailNodeClaim("default");
  Tell("karpenter", "FailedScheduling", "no instance type has the required offering");
  EXPECT_EQ(StateAfter(Seconds(10)), kWithdrawn);
  EXPECT_EQ(StateOfNewJob("vision/other"), "Queued/OutOfStock");
}

TEST_F(AutoscalerTest, StockOutThatTheJobsUserCouldHaveWrittenClosesThePoolOnlyToThatNamespace) {
  Tell("cluster-autoscaler", "FailedScaleUp");
  EXPECT_EQ(StateAfter(Seconds(10)), kWithdrawn);
  EXPECT_EQ(StateOfNewJob("nlp/other"), "Queued/OutOfStock");
  EXPECT_EQ(StateOfNewJob("vision/other"), kWaiting);
}

TEST_F(AutoscalerTest, NodeClaimsEventInTheJobsOwnNamespaceProvesNothing) {
  FailNodeClaim("nlp");
  EXPECT_EQ(StateAfter(Seconds(130)), kWithdrawn);
  EXPECT_EQ(StateOfNewJob("vision/other"), kWaiting);
}

TEST_F(AutoscalerTest, OneJobsSetbacksDoNotLengthenTheClosure) {
  for (const char* attempt : {"0", "1", "2"}) {
    Tell("cluster-autoscaler", "FailedScaleUp");
    cluster_.Await(kJob, fmt::format("history.{}.cause", attempt), "ScheduleTimeout");
    cluster_.Wait(Seconds(1));
  }
  EXPECT_EQ(StateOfNewJob("nlp/other"), "Queued/OutOfStock");
  cluster_.Wait(Seconds(60));
  EXPECT_EQ(StateOf("nlp/other"), kWaiting);
  EXPECT_EQ(StateOf(kJob), kWithdrawn);
}

TEST_F(AutoscalerTest, BackoffOfSomeNodeGroupMovesTheJobOnAndClosesNothing) {
  Tell("cluster-autoscaler", "NotTriggerScaleUp", "1 in backoff after failed scale-up");
  EXPECT_EQ(StateAfter(Seconds(10)), kWithdrawn);
  EXPECT_EQ(StateOfNewJob("nlp/other"), kWaiting);
}

TEST_F(AutoscalerTest, KarpentersPassingComplaintIsNoRefusalAndEksAutoModesLastingOneIs) {
  Tell("karpenter", "FailedScheduling", "all available instance types exceed limits for nodepool");
  EXPECT_EQ(StateAfter(Seconds(60)), kWaiting);
  Tell("eks-auto-mode/compute", "FailedScheduling", "incompatible requirements");
  EXPECT_EQ(StateAfter(Seconds(10)), kWithdrawn);
}

TEST_F(AutoscalerTest, OneAutoscalersRefusalDoesNotCancelAnothersScaleUp) {
  Tell("cluster-autoscaler", "TriggeredScaleUp");
  Tell("karpenter", "FailedScheduling", "incompatible requirements");
  EXPECT_EQ(StateAfter(Seconds(600)), kWaiting);
}

class SchedulingGateTest : public QueueFixture {
 protected:
  SchedulingGateTest() {
    cluster_.AddNodes("h100", 1);
    Submit(kJob, {}, "", Overriding("schedulingGates: [{name: example.com/gate}]"));
  }
};

TEST_F(SchedulingGateTest, ScheduleTimeoutStartsWhenTheGateLifts) {
  cluster_.Wait(Seconds(1000));
  EXPECT_EQ(StateOf(kJob), "Starting/SchedulingGated");
  cluster_.nodes().unschedulable.insert("h100-0");
  const sim::Pod pod = cluster_.AwaitPods(kJob, 1, "Pending")[0];
  cluster_.server().Patch({"pods", pod.ns, pod.name}, R"({"spec":{"schedulingGates":null}})");
  cluster_.Wait(Seconds(30));
  cluster_.ReplaceOperator();
  cluster_.Wait(Seconds(85));
  EXPECT_EQ(StateOf(kJob), "Starting/Unschedulable");
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Causes(), "ScheduleTimeout");
}

TEST_F(SchedulingGateTest, StartTimeoutBoundsTheGate) {
  cluster_.Wait(Seconds(1795));
  EXPECT_EQ(Causes(), "");
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Causes(), "StartTimeout");
  EXPECT_THAT(Status("history.0.message"), HasSubstr("the scheduling gate of rank 0 was not lifted within 30m"));
}

}  // namespace
}  // namespace shunter::faults
