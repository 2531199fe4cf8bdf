// The real scheduler allocates the claims. No driver runs: the tests publish what one would.
#include "../command_fixture.h"

namespace shunter::test {
namespace {

class ResourceClaimTest : public CommandFixture {
 protected:
  void SetUp() override {
    CommandFixture::SetUp();
    for (const Value& device_class : sim::DeviceClasses()) Apply(device_class.text());
  }

  // Of all claims in the namespace, as "pool/device".
  std::set<std::string> Allocated() {
    std::set<std::string> devices;
    for (const Value& claim : List("ResourceClaim")) {
      for (const Value& result : claim["status.allocation.devices.results"].items())
        devices.insert(result["pool"].text() + "/" + result["device"].text());
    }
    return devices;
  }
  void AddTemplate(const std::string& name, const std::string& request) {
    Apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: " + name +
          "}, spec: {spec: {devices: {requests: [{name: it, exactly: {" + request + "}}]}}}}");
  }
};

TEST_F(ResourceClaimTest, TheFallbackExampleRunsOnClaimsFallsBackToThePluginAndRecovers) {
  for (int index = 0; index < 2; ++index) AddNode(Node(fmt::format("dra-{}", index)).Gpus("h100").Dra());
  AddGpuNodes("a100-80gb", 4);
  StartOperator();
  ApplyFile("examples/fallback.yaml");
  EXPECT_EQ(AwaitAccelerator("llama"), "h100");
  EXPECT_EQ(Allocated().size(), 16U);
  const std::string first = ns();

  UseNamespace(NewNamespace());
  ApplyFile("examples/fallback.yaml");
  EXPECT_EQ(AwaitAccelerator("llama"), "a100-80gb");
  EXPECT_TRUE(List("ResourceClaimTemplate").empty());
  EXPECT_TRUE(Shunter({"nodes"}).out.contains(first + "/llama"));

  UseNamespace(first);
  EndContainer(Pods("llama").at(1), {.code = 1});
  Eventually([&] { return Status("llama")["attempt"].number() == 2 && Status("llama")["phase"].text() == "Running"; });
  EXPECT_EQ(Status("llama")["placement.accelerator"].text(), "h100");
  Complete("llama");
  Eventually([&] { return Allocated().empty(); });
  Delete("TrainJob", "llama");
  Eventually([&] { return List("ResourceClaimTemplate").empty(); });
}

TEST_F(ResourceClaimTest, OneMigManifestRunsOnEveryLayout) {
  StartOperator();
  for (const Node& node : std::vector<Node>{Node("mixed").Gpus("h100", 1).MixedMig({{"3g.40gb", 2}}, 1),
                                            Node("single").Gpus("h100", 1).SingleMig("3g.40gb", 2),
                                            Node("gke")
                                                .Label("cloud.google.com/gke-accelerator", "nvidia-h100-80gb")
                                                .Label("cloud.google.com/gke-gpu-partition-size", "3g.40gb")
                                                .Resource("nvidia.com/gpu", "2"),
                                            Node("on-demand").Gpus("h100", 1).MigOnDemand()}) {
    AddNode(node);
    Submit(node.name(), Gang(1, "{mig: 3g.40gb}"));
    EXPECT_EQ(AwaitAccelerator(node.name()), "h100-mig-3g.40gb");
    EXPECT_EQ(Pods(node.name()).at(0).node, node.name());
    Cordon(node.name());
  }
  EXPECT_EQ(Allocated(), std::set<std::string>{"on-demand/gpu-0-mig-3g40gb-0"});
}

TEST_F(ResourceClaimTest, TheSchedulerFillsTheGpuThatIsCutAlready) {
  AddNode(Node("n").Gpus("h100", 2).MigOnDemand());
  StartOperator();
  Submit("whole", Gang(1, "{type: h100}"));
  AwaitPhase("whole", "Running");
  Submit("first", Gang(1, "{mig: 3g.40gb}"));
  AwaitPhase("first", "Running");
  Complete("whole");
  Eventually([&] { return Allocated().size() == 1; });
  const std::string cut = Allocated().begin()->substr(0, 7);
  Submit("second", Gang(1, "{mig: 2g.20gb}"));
  AwaitPhase("second", "Running");
  EXPECT_EQ(Allocated(), (std::set{cut + "-mig-3g40gb-0", cut + "-mig-2g20gb-4"}));
}

TEST_F(ResourceClaimTest, AGangOfSlicesCutsNoMoreGpusThanItNeeds) {
  AddNode(Node("n").Gpus("h100").MigOnDemand());
  StartOperator();
  Submit("small", Gang(7, "{mig: 1g.10gb}"));
  AwaitPhase("small", "Running");
  EXPECT_THAT(Allocated(), testing::AllOf(testing::SizeIs(7), testing::Each(testing::StartsWith("n/gpu-0-"))));
}

TEST_F(ResourceClaimTest, ClaimsCountAgainstTheQuotaOfAJobOnThePlugin) {
  AddNode(Node("dra").Gpus("h100").Dra());
  AddGpuNodes("a100-80gb", 1);
  AddQuota("requests.nvidia.com/gpu: 12");
  StartOperator();
  Submit("first", Gang(1, kEightH100));
  AwaitPhase("first", "Running");
  Submit("second", Gang(1, "{type: a100, count: 8}"));
  AwaitReason("second", "QuotaExceeded");
}

TEST_F(ResourceClaimTest, AProductNameWithQuotesStaysText) {
  Node odd = Node("odd").Gpus("x' || true || 'y\\", 1).Dra();
  AddNode(odd.Label("nvidia.com/gpu.product", "unknown"));
  StartOperator();
  Submit("job", Gang(1, "{type: any}"));
  AwaitPhase("job", "Running");
  EXPECT_EQ(Allocated(), std::set<std::string>{"odd/gpu-0"});
}

TEST_F(ResourceClaimTest, AJobsOwnClaimCountsTowardTheFitAndTheProcesses) {
  AddNode(Node("n").Gpus("h100", 6).Dra());
  AddTemplate("four", "deviceClassName: gpu.nvidia.com, count: 4");
  StartOperator();
  const std::string spec =
      "trainer: {resourceClaimsPerNode: [{resourceClaimTemplateName: four}], resourcesPerNode: {requests: {cpu: 40}}}";
  Submit("first", spec);
  EXPECT_EQ(AwaitAccelerator("first"), "h100");
  EXPECT_EQ(
      Get("Pod", Pods("first").at(0).name)["spec.containers.0.env"].Find("name", "PET_NPROC_PER_NODE")["value"].text(),
      "4");
  Submit("second", spec);
  AwaitReason("second", "InsufficientCapacity");
  Complete("first");
  AwaitPhase("second", "Running");
}

TEST_F(ResourceClaimTest, QuotasOnClaimsAndOnGpusBothHold) {
  AddNode(Node("n").Gpus("h100").Dra());
  StartOperator();
  for (const std::string key : {"gpu.nvidia.com.deviceclass.resource.k8s.io/devices", "requests.nvidia.com/gpu"}) {
    AddQuota(key + ": 4");
    Submit("job", Gang(1, kEightH100));
    EXPECT_TRUE(AwaitReason("job", "QuotaExceeded")["message"].text().contains(key));
    EXPECT_TRUE(Pods("job").empty());
    AddQuota(key + ": 8");
    AwaitPhase("job", "Running");
    Delete("TrainJob", "job");
    Delete("ResourceQuota", "team");
    Eventually([&] { return List("Pod").empty() && List("ResourceClaim").empty() && List("Service").empty(); });
  }
}

TEST_F(ResourceClaimTest, AnElasticJobGrowsUpToItsQuotaOfClaimedDevices) {
  AddNode(Node("n0").Gpus("h100").Dra());
  StartOperator();
  AddQuota("gpu.nvidia.com.deviceclass.resource.k8s.io/devices: 16");
  Submit("job",
         "trainer: {elasticPolicy: {minNodes: 1, maxNodes: 3}}, placement: {accelerators: [{type: h100, count: 8}], "
         "settleSeconds: 1}");
  AwaitPhase("job", "Running");
  for (const char* node : {"n1", "n2"}) AddNode(Node(node).Gpus("h100").Dra());
  Eventually([&] { return Status("job")["ready"].text() == "2/2"; });
}

TEST_F(ResourceClaimTest, AGangWhoseClaimIsRefusedIsWithdrawn) {
  AddNode(Node("n").Gpus("h100").Dra());
  // No plan counts these devices, so only the refusal tells.
  AddTemplate("unread", "deviceClassName: gpu.nvidia.com, count: 4, selectors: [{cel: {expression: 'true'}}]");
  AddQuota("gpu.nvidia.com.deviceclass.resource.k8s.io/devices: 4");
  StartOperator();
  Submit("job",
         "trainer: {numNodes: 2, resourceClaimsPerNode: [{resourceClaimTemplateName: unread}]}, runtimePatches: "
         "[{manager: a.b/c, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: "
         "{template: {spec: {tolerations: [{operator: Exists}]}}}}}]}}}}]");
  Eventually([&] { return Status("job")["history.0.cause"].text() == "QuotaExceeded"; });
  EXPECT_TRUE(Status("job")["history.0.message"].text().contains("exceeded quota: team"));
}

TEST_F(ResourceClaimTest, AGangOnTwoRacksKeepsItsSegmentsGetsAComputeDomainAndLeavesNothing) {
  Apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: computedomains.resource.nvidia.com}
spec:
  group: resource.nvidia.com
  scope: Namespaced
  names: {kind: ComputeDomain, plural: computedomains}
  versions: [{name: v1beta1, served: true, storage: true,
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}])");
  const auto domains = [&] {
    return Kubectl(
        {"get", "computedomains", "-n", ns(), "-o", "jsonpath={.items[*].spec.channel.resourceClaimTemplate.name}"});
  };
  Eventually([&] { return domains().code == 0; });
  for (int index = 0; index < 36; ++index)
    AddNode(Node(fmt::format("n{:02}", index)).Gpus("NVIDIA-GB200", 4).Dra().Clique(index % 2 == 0 ? "even" : "odd"));
  StartOperator();
  Submit("gang", Gang(24, "{type: gb200, count: 4}", "segment: {topology: nvidia.com/gpu.clique, size: 8}"));
  // As NVIDIA's controller would.
  Eventually([&] { return !domains().out.empty(); });
  AddTemplate(domains().out, "deviceClassName: compute-domain-default-channel.nvidia.com");
  AwaitPhase("gang", "Running");

  std::map<int, std::set<char>> racks_of_segment;
  for (const Pod& pod : Pods("gang")) racks_of_segment[*pod.rank / 8].insert(static_cast<char>(pod.node.back() % 2));
  for (const auto& [segment, racks] : racks_of_segment) EXPECT_EQ(racks.size(), 1U) << "segment " << segment;
  EXPECT_EQ(Allocated().size(), 24U * 5);
  Complete("gang");
  Eventually([&] { return domains().out.empty() && Allocated().empty(); });
  Delete("TrainJob", "gang");
  Eventually([&] { return List("ResourceClaim").empty() && List("ResourceClaimTemplate").size() == 1; });
}

}  // namespace
}  // namespace shunter::test
