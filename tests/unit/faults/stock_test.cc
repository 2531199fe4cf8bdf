// Pools whose cloud is slow, runs out of machines, or takes them back.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class StockTest : public ObjectFixture {
 protected:
  void AddCloudPool(const std::string& name, const std::string& accelerator = "h100", int timeout_seconds = 3600) {
    AddPool(name, fmt::format("autoscaling: {{accelerator: {}, devicesPerNode: 8, maxNodes: 4, timeoutSeconds: {}}}",
                              accelerator, timeout_seconds));
  }

  Pod AwaitUnschedulablePod(const std::string& job, Duration limit = kPrompt, Where where = Where::current()) {
    Workers pods;
    const auto found = [&] {
      pods = Pods(job);
      std::erase_if(pods, [](const Pod& pod) {
        return !pod.object["status.conditions"].Find("reason", "Unschedulable").exists();
      });
      return !pods.empty();
    };
    Eventually(found, limit, where);
    return pods[0];
  }

  void Emit(const std::string& ns, const std::string& object, const std::string& source, const std::string& reason,
            const std::string& message) {
    cluster_.Create(fmt::format(R"({{kind: Event, metadata: {{namespace: {}, name: event-{}}}, involvedObject: {{{}}},
                                     source: {{component: {}}}, reason: {}, message: "{}", lastTimestamp: '{}'}})",
                                ns, cluster_.server().changes().size(), object, source, reason, message,
                                cluster_.Now()));
  }
  void Tell(const Pod& pod, const std::string& reason, const std::string& message,
            const std::string& source = "cluster-autoscaler") {
    Emit(pod.ns, fmt::format("kind: Pod, namespace: {}, name: {}, uid: {}", pod.ns, pod.name, pod.uid), source, reason,
         message);
  }

  // Each autoscaler's words for an order, and for the cloud's refusal of it.
  void Order(const Pod& pod) { Tell(pod, "TriggeredScaleUp", "pod triggered scale-up: group"); }
  void RefusePlainly(const Pod& pod) {
    Order(pod);
    Tell(pod, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 in backoff after failed scale-up");
  }
  void RefuseAsGke(const Pod& pod) {
    Order(pod);
    Tell(pod, "FailedScaleUp", "Node scale up in zone-a failed: GCE out of resources");
  }
  void RefuseAsKarpenter(const Pod& pod) {
    Tell(pod, "Nominated", "Pod should schedule on: nodeclaim/gpu-1", "karpenter");
    Emit("default", "kind: NodeClaim, name: gpu-1", "karpenter", "InsufficientCapacityError",
         "NodeClaim gpu-1 event: insufficient capacity");
  }
};

TEST_F(StockTest, EachAutoscalersStockOutCutsTheWaitShort) {
  AddGpuNodes("a100-80gb", 2);
  StartOperator();
  struct Case {
    std::function<void(const Pod&)> refuse;
    std::string name, words;
    Seconds wait;
  };
  for (const auto& [refuse, name, words, wait] :
       {Case{[&](const Pod& pod) { RefusePlainly(pod); }, "plain", "in backoff", Seconds(10)},
        Case{[&](const Pod& pod) { RefuseAsGke(pod); }, "gke", "GCE out of resources", Seconds(10)},
        Case{[&](const Pod& pod) { RefuseAsKarpenter(pod); }, "karpenter", "insufficient capacity", Seconds(130)}}) {
    SCOPED_TRACE(name);
    AddCloudPool(name);
    Submit(name, Gang(2, kH100ThenA100, fmt::format("pools: [{}, a100-80gb]", name)));
    LetOperatorCatchUp();
    // The cloud has one of the two machines.
    for (const Pod& pod : Pods(name)) refuse(pod);
    AddSiteNodes(name, 1);
    cluster_.Wait(wait);

    const Value status = AwaitPhase(name, "Running");
    EXPECT_EQ(status["placement.pool"].text(), "a100-80gb");
    EXPECT_EQ(status["restarts"].number(), 0);
    EXPECT_EQ(status["history.0.cause"].text(), "ScheduleTimeout");
    EXPECT_THAT(status["history.0.message"].text(), HasSubstr(words));
    Complete(name);
  }
}

TEST_F(StockTest, ScaleUpEventsDoubleTheWaitAndNoMore) {
  AddGpuNodes("a100-80gb", 1);
  StartOperator();
  AddCloudPool("cloud", "h100", 10);
  Submit("train", Gang(1, kH100ThenA100));
  const Pod pod = AwaitUnschedulablePod("train");
  Order(pod);
  AwaitMessage("train", "triggered scale-up");

  for (int second = 0; second < 21; ++second) {
    Order(pod);
    cluster_.Wait(Seconds(1));
  }
  const Value withdrawn = Status("train")["history.0"];
  ASSERT_TRUE(withdrawn.exists());
  EXPECT_GE(TimeOf(withdrawn["endTime"]) - TimeOf(withdrawn["startTime"]), Seconds(20));
  EXPECT_THAT(withdrawn["message"].text(), HasSubstr("within 20s"));
  EXPECT_EQ(AwaitAccelerator("train"), "a100-80gb");
}

TEST_F(StockTest, JobCyclesThroughDryPoolsAtNoCostUntilOneHasStockOrItsDeadlineComes) {
  constexpr Seconds kCoolDown{60};
  StartOperator();
  AddCloudPool("first");
  AddCloudPool("second", "a100-80gb");
  Submit("train", Gang(1, kH100ThenA100) + ", recovery: {maxRestarts: 0}");
  for (int index = 0; index < 4; ++index) {
    const Pod pod = AwaitUnschedulablePod("train", 8 * kCoolDown);
    RefuseAsGke(pod);
    AwaitHistory("train", index);
    AwaitGone(pod);
  }

  AwaitUnschedulablePod("train", 8 * kCoolDown);
  AddSiteNodes("first", 1);
  const Value status = AwaitPhase("train", "Running");
  EXPECT_EQ(status["placement.pool"].text(), "first");
  EXPECT_EQ(status["restarts"].number(), 0);
  const std::vector<Value> history = status["history"].items();
  for (const Value& record : history) {
    EXPECT_EQ(record["cause"].text(), "ScheduleTimeout");
    EXPECT_EQ(record["counted"].text(), "false");
  }
  // Among the attempts before any stock came, each doubles the pause that its pool gets.
  std::map<std::string, Time> cools_until;
  for (size_t index = 0; index < 4; ++index) {
    const Value& record = history.at(index);
    Time& until = cools_until[record["accelerator"].text()];
    EXPECT_GE(TimeOf(record["startTime"]), until) << record;
    until = TimeOf(record["endTime"]) + kCoolDown * (1 << index);
  }
  EXPECT_THAT(cools_until, SizeIs(2));

  Submit("hurried", Gang(1, "{type: a100, count: 8}") + ", activeDeadlineSeconds: 2");
  EXPECT_EQ(AwaitPhase("hurried", "Failed")["reason"].text(), "DeadlineExceeded");
}

TEST_F(StockTest, GangLeavesANodeThatAnnouncesItsShutdownAtNoCost) {
  const auto taint = [](const std::string& key) {
    return std::pair("", "spec: {taints: [{key: " + key + ", effect: NoSchedule}]}");
  };
  const std::vector<std::pair<std::string, std::string>> announcements = {
      taint("cloud.google.com/impending-node-termination"),
      {"",
       "{metadata: {labels: {karpenter.sh/capacity-type: spot}}, spec: {taints: [{key: karpenter.sh/disrupted, effect: "
       "NoSchedule}]}}"},
      taint("aws-node-termination-handler/spot-itn"),
      taint("aws-node-termination-handler/scheduled-maintenance"),
      taint("aws-node-termination-handler/asg-lifecycle-termination"),
      taint("ToBeDeletedByClusterAutoscaler"),
      {"", "metadata: {labels: {cloud.google.com/active-node-maintenance: ONGOING}}"},
      {"/status",
       "status: {conditions: [{type: Ready, status: 'False', reason: KubeletNotReady, message: node is shutting "
       "down}]}"}};
  const int count = static_cast<int>(announcements.size());
  AddGpuNodes("h100", 2 * count);
  // So that no taint by itself keeps the workers off a node.
  AddRuntime("containers: [{name: node, image: train}], tolerations: [{operator: Exists}]");
  StartOperator();
  const auto name = [](int index) { return fmt::format("job-{}", index); };
  for (int index = 0; index < count; ++index) {
    Submit(name(index), kOwnRuntime + Gang(2) + ", recovery: {maxRestarts: 0}");
  }
  for (int index = 0; index < count; ++index) AwaitPhase(name(index), "Running");
  for (int index = 0; index < count; ++index) AddNode(Node(fmt::format("spare-{}", index)).Gpus("h100"));
  std::vector<std::string> hosts;
  hosts.reserve(announcements.size());
  for (int index = 0; index < count; ++index) hosts.push_back(Pods(name(index)).at(1).node);
  for (int index = 0; const auto& [subresource, patch] : announcements)
    Patch("nodes", hosts[index++] + subresource, patch);

  for (int index = 0; index < count; ++index) {
    SCOPED_TRACE(announcements[index].second);
    const Value left = AwaitHistory(name(index), 0);
    EXPECT_EQ(left["cause"].text(), "NodeShutdown");
    EXPECT_EQ(left["counted"].text(), "false");
    EXPECT_THAT(left["message"].text(), HasSubstr(hosts[index]));
    EXPECT_EQ(AwaitPhase(name(index), "Running")["restarts"].number(), 0);
    for (const Pod& pod : AwaitReadyPods(name(index), 2)) EXPECT_THAT(hosts, Not(Contains(pod.node)));
  }
  Submit("late", kOwnRuntime + Gang(1));
  AwaitMessage("late", "8 nodes about to shut down");
  EXPECT_THAT(CreatedPods("late"), IsEmpty());
}

}  // namespace
}  // namespace shunter::faults
