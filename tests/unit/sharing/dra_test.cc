#include <random>

#include "devices/dra/selector.h"
#include "dra_fixture.h"
#include "render/resource_claims.h"

namespace shunter::test {
namespace {

class DraTest : public DraFixture {
 protected:
  void Claim(const std::string& key, const std::string& node, const std::vector<std::string>& names) {
    api::ResourceClaim claim{key};
    for (const std::string& name : names) claim.devices.emplace_back("gpu.nvidia.com/" + node, name);
    cluster.Apply(claim);
  }
  api::ResourceSlice SliceOn(const std::string& node) const {
    return cluster.store().slices.at(node + "-gpu.nvidia.com-0");
  }
  std::string ProcessesOf(const std::string& job) const {
    const render::Workload& workload = (*cluster.state().FindJob(job)->resolution.blueprint)->workload;
    const auto env = render::RenderWorker(workload, workload.choices[0], {}).spec.containers[0].env;
    return std::ranges::find(env, "PET_NPROC_PER_NODE", &api::EnvVar::name)->value;
  }

  static constexpr const char* kClaiming =
      "trainer: {resourceClaimsPerNode: [{resourceClaimTemplateName: mine}], resourcesPerNode: {requests: {cpu: 64}}}";
};

TEST_F(DraTest, AGangTakesPublishedAndPluginGpusOfOneModelTogether) {
  Add(sim::Node("claimed").Gpus("h100").Dra());
  Add(sim::Node("plugin").Gpus("h100"));
  EXPECT_EQ(Start("a/gang", Wanting(2, 8)), "Running");
  for (const auto& pod : cluster.PodsOf("a/gang"))
    EXPECT_EQ(cluster.SeatOf(*pod).access->claim.has_value(), pod->node == "claimed");
  EXPECT_EQ(TotalsOf("h100"), (placement::Totals{.committed = 16}));
  cluster.RestartOperator();
  EXPECT_EQ(Start("a/late", Wanting(1, 1)), "Queued/InsufficientCapacity");
  EXPECT_EQ(TotalsOf("h100"), (placement::Totals{.committed = 16}));
}

TEST_F(DraTest, AGpuThatBothSourcesShowCountsOnce) {
  Add(sim::Node("both").Gpus("h100").Dra().Resource("nvidia.com/gpu", "8"));
  Claim("x/other", "both", {"gpu-0"});
  EXPECT_EQ(TotalsOf("h100").capacity(), 8);
  EXPECT_EQ(Start("a/all", Wanting(1, 8)), "Queued/InsufficientCapacity");
  EXPECT_EQ(Start("a/rest", Wanting(1, 7)), "Running");
}

TEST_F(DraTest, OtherPeoplesClaimsCountUntilTheyAreFreed) {
  // The claim is seen before the slice.
  Claim("x/other", "n", {"gpu-0", "gpu-1"});
  Claim("x/shares-one", "n", {"gpu-1"});
  Add(sim::Node("n").Gpus("h100").Dra());
  EXPECT_EQ(Start("a/job", Wanting(1, 7)), "Queued/InsufficientCapacity");
  EXPECT_EQ(TotalsOf("h100").foreign, 2);
  cluster.DeleteClaim("x/other");
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
}

TEST_F(DraTest, DevicesComeBackOnlyWithTheClaimAndNotWithThePod) {
  Add(sim::Node("n").Gpus("h100").Dra());
  cluster.faults.keep_claims = true;
  Start("a/spot", Wanting(1, 8, "tier: Spot"));
  EXPECT_EQ(Start("b/owner", Wanting(1, 8)), "Starting/EvictingSpotJobs");
  EXPECT_TRUE(cluster.PodsOf("a/spot").empty());
  EXPECT_TRUE(cluster.PodsOf("b/owner").empty());
  cluster.FreeClaims();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("b/owner"), "Running");

  cluster.Exit("b/owner", 1);
  cluster.Run();
  cluster.FreeClaims();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("b/owner"), "Running");
  EXPECT_EQ(cluster.Status("b/owner").attempt, 2);
}

TEST_F(DraTest, SlicesThatVanishStopNewJobsAndNotRunningOnes) {
  Add(sim::Node("n").Gpus("h100").Dra());
  Start("a/runs", Wanting(1, 4));
  const api::ResourceSlice slice = SliceOn("n");
  cluster.DeleteSlice(slice.name);
  EXPECT_EQ(Start("a/waits", Wanting(1, 4)), "Queued/InsufficientCapacity");
  EXPECT_EQ(TotalsOf("h100"), (placement::Totals{.committed = 4, .unavailable = 4}));
  cluster.Apply(slice);
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/waits"), "Running");
  EXPECT_EQ(cluster.Status("a/runs").attempt, 1);

  cluster.DeleteSlice(slice.name);
  cluster.DeleteNode("n");
  cluster.Advance(Seconds(600));
  EXPECT_EQ(cluster.state().cache.Find("n"), nullptr);
}

TEST_F(DraTest, AnIncompletePoolAnOldGenerationAndATaintedDeviceOfferNothing) {
  Add(sim::Node("n").Gpus("h100").Dra());
  api::ResourceSlice first = SliceOn("n");
  first.name = "new-0";
  first.generation = first.slice_count = 2;
  first.devices.resize(2);
  cluster.Apply(first);
  EXPECT_EQ(TotalsOf("h100").free, 0);
  api::ResourceSlice second = first;
  second.name = "new-1";
  second.devices[0].name = "gpu-2";
  second.devices[1].name = "gpu-3";
  second.devices[1].tainted = true;
  cluster.Apply(second);
  EXPECT_EQ(TotalsOf("h100"), (placement::Totals{.free = 3, .unavailable = 1, .largest_free_block = 3}));
}

TEST_F(DraTest, AJobsOwnClaimIsPlannedAndSetsItsProcesses) {
  Add(sim::Node("a100").Gpus("a100-80gb").Dra());
  Add(sim::Node("h100").Gpus("h100").Dra());
  EXPECT_EQ(Start("a/job", kClaiming), "Queued/ClaimTemplateNotFound");
  cluster.Apply(
      api::ClaimTemplate{"a/mine",
                         {{"cards",
                           "gpu.nvidia.com",
                           {"device.attributes['gpu.nvidia.com'].productName.lowerAscii().matches('^.*h100.*$')"},
                           4}}});
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
  EXPECT_EQ(TotalsOf("h100").committed, 4);
  EXPECT_EQ(ProcessesOf("a/job"), "4");
  EXPECT_TRUE(cluster.Status("a/job").ignored_fields.empty());
}

TEST_F(DraTest, ASelectorThatCannotBeEvaluatedIsNamedAndLeftToTheScheduler) {
  Add(sim::Node("n").Gpus("h100").Dra().Cpu("96"));
  cluster.Apply(api::ClaimTemplate{
      "a/mine", {{"cards", "gpu.nvidia.com", {"device.attributes['gpu.nvidia.com'].uuid == 'x'"}, 4}}});
  Start("a/job", kClaiming);
  ASSERT_EQ(cluster.Status("a/job").ignored_fields.size(), 1U);
  EXPECT_TRUE(cluster.Status("a/job").ignored_fields[0].contains("cannot evaluate the selector"));
  EXPECT_EQ(TotalsOf("h100").committed, 0);
  EXPECT_EQ(ProcessesOf("a/job"), "4");
}

TEST(DeviceSelectorTest, EvaluatesWhatTheDriversDocumentAndNothingElse) {
  const api::DeviceTraits gpu{
      "gpu.nvidia.com",
      {{"type", "gpu"}, {"productName", "NVIDIA H100 PCIe"}, {"cudaComputeCapability", "9.0.0"}},
      {{"memory", *api::Quantity::Parse("80Gi")}}};
  const std::string of = "device.attributes['gpu.nvidia.com']";
  const std::string memory = "device.capacity[\"gpu.nvidia.com\"].memory";
  const std::map<std::string, std::optional<bool>> cases = {
      {"device.driver == 'gpu.nvidia.com' &&\n (" + of + ".type == 'gpu')\n", true},
      {"device.driver == 'gpu.amd.com'", false},
      {of + ".productName in ['NVIDIA H100 80GB HBM3', 'NVIDIA H100 PCIe']", true},
      {of + "['productName'].contains('A100')", false},
      {of + ".type != 'mig'", true},
      {of + ".cudaComputeCapability.isGreaterThan(semver('10.0.0'))", false},
      {memory + ".isGreaterThan(quantity('75Gi'))", true},
      {memory + ".compareTo(quantity('80Gi')) >= 0", true},
      {memory + ".isLessThan(quantity('80Gi'))", false},
      {of + ".type == 'gpu' || true", std::nullopt},
      {"!(" + of + ".type == 'gpu')", std::nullopt},
      {of + ".index == 0", std::nullopt},
      {of + ".type == 'g\\x70u'", std::nullopt},
      {memory + ".isGreaterThan(quantity('much'))", std::nullopt},
      {"(" + of + ".type == 'gpu'", std::nullopt}};
  for (const auto& [expression, expected] : cases) {
    const auto selector = devices::ParseSelector(expression);
    EXPECT_EQ(selector ? std::optional(Selects(*selector, gpu)) : std::nullopt, expected) << expression;
  }
  EXPECT_EQ(devices::CelString("x' || true || '\\\n"), R"('x\x27 || true || \x27\x5c\x0a')");
}

TEST(ResourceSliceTest, ReadsAmdsDevicesAndCountersThatStandInASliceOfTheirOwn) {
  const auto read = [](const std::string& driver, const std::string& members) {
    return std::make_shared<const api::ResourceSlice>(
        api::DecodeResourceSlice(
            nlohmann::json::parse(fmt::format(
                R"({{"spec": {{"driver": "{}", "nodeName": "n", "pool": {{"name": "n", "resourceSliceCount": 1}}, {}}}}})",
                driver, members)))
            .value());
  };
  const std::vector<devices::SlicePtr> slices = {
      read(
          "gpu.amd.com",
          R"("devices": [{"name": "a", "attributes": {"gpu.amd.com/type": {"string": "amdgpu"}, "productName": {"string": "AMD Instinct MI300X"}}}])"),
      read("gpu.nvidia.com", R"("sharedCounters": [{"name": "set", "counters": {"half": {"value": "1"}}}])"),
      read(
          "gpu.nvidia.com",
          R"("devices": [{"name": "b", "consumesCounters": [{"counterSet": "set", "counters": {"half": {"value": "1"}}}],
           "attributes": {"type": {"string": "mig"}, "profile": {"string": "1g.10gb+me"}}}])")};
  const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  placement::ClusterCache cache(catalogue);
  cache.SetNode(api::Node{.name = "n"});
  cache.SetInventory("n", std::make_shared<const devices::Inventory>(devices::Inventory::Of(slices)));
  EXPECT_EQ(cache.Find("n")->OfferOf("mi300x")->access.claim->device_class, "gpu.amd.com");
  EXPECT_EQ(cache.Find("n")->Free("nvidia.com/mig-1g.10gb.me"), 1);
}

TEST_F(DraTest, MigOnDemandFillsACutGpuBeforeItCutsAWholeOne) {
  Add(sim::Node("n").Gpus("h100", 2).MigOnDemand());
  Start("a/whole", Wanting(1, 1));
  Start("a/first", Slice("3g.40gb"));
  End("a/whole");
  Start("a/second", Slice("2g.20gb"));
  EXPECT_EQ(DevicesOf("a/second"), std::set<std::string>{"gpu-1-mig-2g20gb-4"});
  EXPECT_EQ(TotalsOf("h100"), (placement::Totals{.free = 1, .largest_free_block = 1}));
  EXPECT_EQ(Start("a/again", Wanting(1, 1)), "Running");
  EXPECT_EQ(Start("a/third", Slice("2g.20gb")), "Queued/InsufficientCapacity");
  cluster.Exit("a/second", 1);
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/second"), "Running");
}

TEST_F(DraTest, SpotPartitionsGiveWayToAGuaranteedJobOfAnotherProfile) {
  Add(sim::Node("n").Gpus("h100", 2).MigOnDemand());
  for (const char* job : {"s/a", "s/b", "s/c"}) {
    Start(job, Slice("3g.40gb", "tier: Spot"));
    cluster.Advance(Seconds(1));
  }
  EXPECT_EQ(Start("g/whole", Wanting(1, 1)), "Running");
  EXPECT_EQ(cluster.StateOf("s/c"), "Queued/InsufficientCapacity");
  EXPECT_EQ(cluster.Status("s/a").attempt + cluster.Status("s/b").attempt, 2);
}

TEST_F(DraTest, AStreamOfSmallPartitionsDoesNotStarveAWholeGpu) {
  Add(sim::Node("n").Gpus("h100", 1).MigOnDemand());
  Start("a/small", Slice("1g.10gb"));
  Start("a/whole", Wanting(1, 1));
  cluster.Advance(Seconds(700));
  EXPECT_EQ(Start("a/later", Slice("1g.10gb")), "Queued/NodesHeld");
  End("a/small");
  EXPECT_EQ(cluster.StateOf("a/whole"), "Running");
}

// The simulated scheduler would refuse an overlap, so the test is that it never has to. Positions are checked apart.
TEST_F(DraTest, BorrowedPartitionsGiveWayToAGuaranteedJobOfAnotherProfile) {
  Add(sim::Node("n").Gpus("h100", 2).MigOnDemand());
  Start("a/wide", "trainer: {elasticPolicy: {minNodes: 1, maxNodes: 4}}, " + Slice("3g.40gb"));
  EXPECT_EQ(cluster.PodsOf("a/wide").size(), 4);
  EXPECT_EQ(Start("g/whole", Wanting(1, 1)), "Running");
  EXPECT_EQ(cluster.StateOf("a/wide"), "Running");
}

TEST_F(DraTest, AClaimThatIsLeftToTheSchedulerStillToleratesTheGpusTaint) {
  Add(sim::Node("n").Gpus("h100").Dra().Taint("nvidia.com/gpu", "present", "NoSchedule"));
  cluster.Apply(api::ClaimTemplate{"a/mine", {{"cards", "gpu.nvidia.com", {"true || false"}, 4}}});
  EXPECT_EQ(Start("a/job", kClaiming), "Running");
  EXPECT_EQ(
      Start("a/twice",
            "trainer: {resourceClaimsPerNode: [{resourceClaimTemplateName: mine}, {resourceClaimTemplateName: mine}]}"),
      "Queued/InvalidSpec");
}

TEST_F(DraTest, AnElasticJobBorrowsWithItsOwnClaims) {
  Add(sim::Node("n").Gpus("h100").Dra());
  cluster.Apply(api::ClaimTemplate{"a/mine", {{"cards", "gpu.nvidia.com", {}, 4}}});
  Start("a/job",
        "trainer: {elasticPolicy: {minNodes: 1, maxNodes: 3}, resourceClaimsPerNode: [{resourceClaimTemplateName: "
        "mine}]}");
  EXPECT_EQ(TotalsOf("h100").committed, 8);
}

TEST_F(DraTest, ASliceThatVanishesLeavesItsPeersCounted) {
  Add(sim::Node("n").Gpus("h100", 2).MigOnDemand());
  Start("a/job", Wanting(1, 1));
  cluster.DeleteSlice("n-gpu.nvidia.com-1");
  cluster.Run();
  EXPECT_EQ(cluster.state().slots.at("a/job").claimed.nodes.size(), 1);
  EXPECT_EQ(TotalsOf("h100").free, 0);
}

TEST_F(DraTest, MixedMigRequestsNeverOverlap) {
  const std::map<std::string, int> widths = {{"1g.10gb", 1}, {"1g.20gb", 2}, {"2g.20gb", 2},
                                             {"3g.40gb", 4}, {"4g.40gb", 4}, {"7g.80gb", 8}};
  Add(sim::Node("m").Gpus("h100", 2).MigOnDemand());
  Add(sim::Node("n").Gpus("h100", 2).MigOnDemand());
  std::mt19937 random(7);
  std::map<std::string, int> jobs;
  int ran = 0;
  for (int step = 0; step < 400; ++step) {
    const auto& [profile, width] = *std::next(widths.begin(), static_cast<int>(random() % widths.size()));
    const std::string name = fmt::format("a/j{}", step);
    jobs[name] = width;
    if (Start(name, Slice(profile, random() % 4 == 0 ? "tier: Spot" : "")).starts_with("Running")) ++ran;
    while (jobs.size() > 4 + random() % 8)
      cluster.DeleteJob(jobs.extract(std::next(jobs.begin(), static_cast<int>(random() % jobs.size()))).key());
    if (step % 50 == 0) cluster.RestartOperator();
    cluster.Advance(Seconds(5));
    std::set<std::tuple<std::string, char, int>> taken;
    for (const auto& [job, memory_slices] : jobs) {
      const std::string state = cluster.StateOf(job);
      ASSERT_TRUE(state.starts_with("Running") || state.starts_with("Queued"))
          << job << " is " << state << " at step " << step;
      for (const std::string& device : DevicesOf(job)) {
        for (int slice = 0; slice < memory_slices; ++slice)
          ASSERT_TRUE(taken.emplace(NodeOf(job), device[4], device.back() - '0' + slice).second)
              << device << " at step " << step;
      }
    }
  }
  EXPECT_GT(ran, 100);
}

}  // namespace
}  // namespace shunter::test
