// Pools whose nodes come and go.
#include "pool_fixture.h"
#include "support/autoscaler.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class AutoscalingTest : public PoolFixture {
 protected:
  // A pool that waits for nodes longer than any test lasts.
  void AddCloudPool(const std::string& name, const std::string& accelerator = "h100", int max_nodes = 4,
                    const std::string& more = "") {
    AddPool(name,
            fmt::format("autoscaling: {{accelerator: {}, devicesPerNode: 8, maxNodes: {}, timeoutSeconds: 3600}}, {}",
                        accelerator, max_nodes, more));
  }

  // A test sets the timeout once all is in place, so that a slow machine cannot reach it too early.
  void SetTimeout(const std::string& pool, int seconds) {
    Patch(kPool, pool, fmt::format("spec: {{autoscaling: {{timeoutSeconds: {}}}}}", seconds));
  }

  static NodeGroup Group(const std::string& site, int stock, Delivery delivery = Delivery::kWhole,
                         const std::string& model = "h100") {
    return {.machine = Node(site).Gpus(model), .labels = {{"site", site}}, .stock = stock, .delivery = delivery};
  }

  Autoscaler StartAutoscaler(Dialect dialect, std::vector<NodeGroup> groups) {
    return {control_plane().Connect(), kubelet(), dialect, std::move(groups)};
  }
};

TEST_F(AutoscalingTest, EmptyPoolGetsPodsThatItsAutoscalerUnderstandsAndWaitsForTheirDevices) {
  AddGpuNodes("a100-80gb", 2);
  Operator& shunter = StartOperator({.config = "stockOutWaitSeconds: 0"});
  AddCloudPool("cloud", "h100", 2, "tolerations: [{key: spot, operator: Exists}]");
  EXPECT_EQ(Get(kPool, "cloud")["status.phase"].text(), "Ready");
  NodeGroup group = Group("cloud", 9, Delivery::kWithoutDevices);
  group.machine.Taint("spot");
  Autoscaler autoscaler = StartAutoscaler(Dialect::kKarpenter, {group});
  Submit("train", Gang(2, kH100ThenA100, "scheduleTimeoutSeconds: 1"));

  EXPECT_EQ(AwaitReason("train", "WaitingForNodes")["phase"].text(), "Starting");
  Eventually([&] { return Get("Node", "cloud-1").exists(); });
  for (const Pod& pod : Pods("train")) {
    EXPECT_EQ(pod.object["spec.nodeSelector"].text(), R"({"site":"cloud"})");
    EXPECT_FALSE(pod.object["spec.affinity"].exists());
  }
  Patch("Node", "cloud-0", "metadata: {labels: {nvidia.com/gpu.count: '8'}}");
  AwaitOperatorTimer(2);
  EXPECT_EQ(Status("train")["reason"].text(), "WaitingForNodes");
  EXPECT_EQ(Get(kPool, "cloud")["status.capacity"].text(), "0");
  EXPECT_EQ(shunter.Metric("shunter_pool_awaited_devices", {{"pool", "cloud"}}), 16);

  // The pool is at its largest, although none of its devices exists yet.
  Submit("next", Gang(1, kH100ThenA100));
  EXPECT_EQ(AwaitAccelerator("next"), "a100-80gb");

  autoscaler.Deliver("cloud", Delivery::kWhole);
  EXPECT_EQ(AwaitPool("train"), "cloud");
  ExpectUndisturbed("train");
  EXPECT_EQ(autoscaler.Ordered("cloud"), 2);
  AwaitStatusOf(kPool, "cloud", "capacity", "16");
  Eventually([&] { return shunter.Metric("shunter_pool_awaited_devices", {{"pool", "cloud"}}) == 0; });
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices", {{"pool", "cloud"}}), 16);
}

TEST_F(AutoscalingTest, SlicesScaleFromZeroWithOneNodeAndAreCountedFromAllocatable) {
  StartOperator();
  AddPool("sliced", "autoscaling: {accelerator: a100-80gb-mig-1g.10gb, devicesPerNode: 7, maxNodes: 4}");
  Autoscaler autoscaler = StartAutoscaler(
      Dialect::kKarpenter,
      {{.machine = Node("sliced").Gpus("a100-80gb", 1).MixedMig({{"1g.10gb", 7}}, 1), .labels = {{"site", "sliced"}}}});
  Submit("trial", Gang(1, "{mig: 1g.10gb}"));

  EXPECT_EQ(AwaitAccelerator("trial"), "a100-80gb-mig-1g.10gb");
  EXPECT_EQ(Pods("trial").at(0).object["spec.nodeSelector"].text(), R"({"site":"sliced"})");
  AwaitStatusOf(kPool, "sliced", "capacity", "7");
  AwaitStatusOf(kPool, "sliced", "free", "6");
  Submit("second", Gang(1, "{mig: 1g.10gb}"));
  EXPECT_EQ(AwaitReadyPods("second", 1)[0].node, "sliced-0");
  EXPECT_EQ(autoscaler.Ordered("sliced"), 1);
}

TEST_F(AutoscalingTest, HalfDeliveredGangMovesWholeToItsReservationAcrossAnOperatorRestart) {
  AddGpuNodes("a100-80gb", 4);
  const OperatorOptions options{.config = "coolDownSeconds: 3600"};
  Operator& first = StartOperator(options);
  AddCloudPool("spot", "h100", 4, "tiers: [Spot]");
  Reserve("ours", "pool: a100-80gb, count: 32");
  AwaitStatusOf(kReservation, "ours", "phase", "Active");
  const Autoscaler autoscaler = StartAutoscaler(Dialect::kSilent, {Group("spot", 2)});
  Submit("train",
         Gang(4, "{type: h100, count: 8, tier: Spot}, {type: a100, count: 8}") + ", recovery: {maxRestarts: 0}");
  AwaitReadyPods("train", 2);
  AwaitMessage("train", "2 of 4 workers");
  EXPECT_EQ(Status("train")["placement.tier"].text(), "Spot");

  kubelet().HoldDeletion();
  SetTimeout("spot", 1);
  const Value withdrawn = AwaitHistory("train", 0);
  EXPECT_EQ(withdrawn["cause"].text(), "ScheduleTimeout");
  EXPECT_EQ(withdrawn["counted"].text(), "false");
  EXPECT_THAT(withdrawn["message"].text(), HasSubstr("2 of 4 workers"));
  first.Kill();
  kubelet().ReleaseDeletion();
  StartOperator(options);

  const Value status = AwaitPhase("train", "Running");
  EXPECT_EQ(status["placement.choice"].number(), 1);
  EXPECT_EQ(status["placement.tier"].text(), "Guaranteed");
  EXPECT_EQ(status["placement.reservation"].text(), "ours");
  EXPECT_EQ(status["attempt"].number(), 2);
  EXPECT_EQ(status["restarts"].number(), 0);
  // Capitals for creations, on spot or on A100, and a dash for each removal.
  std::string story;
  for (const PodEvent& event : pod_record().Events()) {
    const char creation = Selected(event.pod, "site") == "spot" ? 'S' : 'A';
    story += event.created ? creation : '-';
  }
  EXPECT_EQ(story, "SSSS----AAAA");
}

TEST_F(AutoscalingTest, RefusalThatIsNoStockOutMovesOnlyThatJob) {
  AddGpuNodes("a100-80gb", 1);
  Apply(Runtime(std::string(kTrainer) + "nodeSelector: {disk: fast}"));
  Patch("Node", "a100-80gb-0", "metadata: {labels: {disk: fast}}");
  Operator& shunter = StartOperator({.config = "{stockOutWaitSeconds: 0, coolDownSeconds: 3600}"});
  AddCloudPool("cloud");
  const Autoscaler autoscaler = StartAutoscaler(Dialect::kKarpenter, {Group("cloud", 9)});
  Submit("picky", kOwnRuntime + Gang(1, kH100ThenA100));
  EXPECT_EQ(AwaitAccelerator("picky"), "a100-80gb");
  EXPECT_THAT(AwaitHistory("picky", 0)["message"].text(), HasSubstr("incompatible requirements"));

  EXPECT_EQ(shunter.Metric("shunter_pool_out_of_stock", {{"pool", "cloud"}}), 0);
  Submit("plain", Gang(1, kH100ThenA100));
  EXPECT_EQ(AwaitPool("plain"), "cloud");
}

TEST_F(AutoscalingTest, DryPoolAddsNodesForNobodyButItsNodesStayUsable) {
  Operator& shunter = StartOperator({.config = "{stockOutWaitSeconds: 0, coolDownSeconds: 3600}"});
  AddCloudPool("cloud");
  const Autoscaler autoscaler = StartAutoscaler(Dialect::kKarpenter, {Group("cloud", 0)});
  Submit("scout", Gang(1, kEightH100));
  AwaitHistory("scout", 0);
  Eventually([&] { return shunter.Metric("shunter_pool_out_of_stock", {{"pool", "cloud"}}) == 1; });

  const std::string scouts = ns();
  UseNamespace(NewNamespace());
  Submit("other", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("other", "OutOfStock")["message"].text(), AllOf(HasSubstr("cloud"), HasSubstr("stock")));
  EXPECT_THAT(CreatedPods("other"), IsEmpty());
  AddSiteNodes("cloud", 2);
  EXPECT_EQ(AwaitPool("other"), "cloud");
  ExpectUndisturbed("other");
  UseNamespace(scouts);
  EXPECT_EQ(AwaitPool("scout"), "cloud");
}

TEST_F(AutoscalingTest, DryPoolIsTriedAgainOnceItHasCooledDown) {
  Operator& shunter = StartOperator({.config = "{stockOutWaitSeconds: 0, coolDownSeconds: 3}"});
  AddCloudPool("cloud");
  Submit("scout", Gang(1, kEightH100));
  const Pod refused = [&] {
    const Autoscaler dry = StartAutoscaler(Dialect::kGke, {Group("cloud", 0)});
    AwaitHistory("scout", 0);
    return CreatedPods("scout").at(0);
  }();
  const Time ran_dry = TimeOf(AwaitHistory("scout", 0)["endTime"]);
  // A node that came for the withdrawn pod would be usable at once.
  Eventually([&] { return !Get("Pod", refused.name).exists(); });
  const Autoscaler restocked = StartAutoscaler(Dialect::kClusterAutoscaler, {Group("cloud", 2)});

  Submit("other", Gang(1, kEightH100));
  EXPECT_GE(TimeOf(AwaitPhase("other", "Running")["startTime"]), WholeSeconds(ran_dry + Seconds(3)));
  ExpectUndisturbed("other");
  AwaitPhase("scout", "Running");
  Eventually([&] { return shunter.Metric("shunter_pool_out_of_stock", {{"pool", "cloud"}}) == 0; });
}

TEST_F(AutoscalingTest, DiscoveredPoolsGrowOnlyWhenTheConfigurationSaysSo) {
  Autoscaler autoscaler = StartAutoscaler(
      Dialect::kGke,
      {{.machine = Node("gke").Gpus("h100"), .labels = {{"cloud.google.com/gke-accelerator", "nvidia-h100-80gb"}}}});
  Operator& fixed = StartOperator();
  Submit("from-zero", Gang(1, kEightH100));
  AwaitReason("from-zero", "NoMatchingNodes");
  EXPECT_THAT(CreatedPods("from-zero"), IsEmpty());
  fixed.Kill();

  StartOperator({.config = "autoscaleDiscoveredPools: true"});
  EXPECT_EQ(AwaitPool("from-zero"), "h100");
  Submit("from-one", Gang(2, kEightH100));
  EXPECT_EQ(AwaitPool("from-one"), "h100");
  for (const char* job : {"from-zero", "from-one"}) ExpectUndisturbed(job);
  EXPECT_EQ(autoscaler.Ordered("gke"), 3);
}

TEST_F(AutoscalingTest, GuaranteedJobScalesUpBeforeItEvicts) {
  StartOperator();
  AddCloudPool("cloud", "h100", 2);
  const Autoscaler autoscaler = StartAutoscaler(Dialect::kKarpenter, {Group("cloud", 2)});
  Submit("borrower", Gang(1, kEightH100, kSpot));
  AwaitPhase("borrower", "Running");
  Submit("grows", Gang(1, kEightH100));
  AwaitPhase("grows", "Running");
  ExpectUndisturbed("borrower");

  Submit("evicts", Gang(1, kEightH100));
  EXPECT_EQ(AwaitReadyPods("evicts", 1)[0].node, "cloud-0");
  EXPECT_EQ(AwaitHistory("borrower", 0)["cause"].text(), "Evicted");
}

TEST_F(AutoscalingTest, TpuSliceScalesFromZero) {
  StartOperator();
  AddPool("tpus", "autoscaling: {accelerator: tpu-v6e, topology: 4x4, devicesPerNode: 4, maxNodes: 4}");
  const Autoscaler autoscaler =
      StartAutoscaler(Dialect::kGke, {{.machine = Node("slice").Tpus("tpu-v6e-slice", "4x4", "slice"),
                                       .labels = {{"site", "tpus"},
                                                  {"cloud.google.com/gke-tpu-accelerator", "tpu-v6e-slice"},
                                                  {"cloud.google.com/gke-tpu-topology", "4x4"}}}});
  Submit("train", "placement: {accelerators: [{type: tpu-v6e, topology: 4x4}]}");

  EXPECT_EQ(AwaitPool("train"), "tpus");
  ExpectUndisturbed("train");
  EXPECT_THAT(Pods("train"), SizeIs(4));
}

TEST_F(AutoscalingTest, GangThatMustShareAZoneStaysTogetherOnNodesStillToCome) {
  constexpr const char* kZone = "topology.kubernetes.io/zone";
  StartOperator();
  AddCloudPool("cloud");
  Submit("train", Gang(2, kEightH100, fmt::format("sameTopology: {}", kZone)));
  AwaitReason("train", "WaitingForNodes");
  const auto deliver = [&](const char* name, const char* zone) {
    AddNode(Node(name).Gpus("h100").Label("site", "cloud").Label(kZone, zone));
  };
  deliver("first", "a");
  AwaitReadyPods("train", 1);
  deliver("stray", "b");
  Eventually([&] {
    return std::ranges::any_of(Pods("train"), [](const Pod& pod) {
      return pod.object["status.conditions"].text().contains("didn't match pod affinity");
    });
  });

  deliver("second", "a");
  for (const Pod& pod : AwaitReadyPods("train", 2)) EXPECT_NE(pod.node, "stray");
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 1);
}

}  // namespace
}  // namespace shunter::test
