// Gangs along the network: levels, segments and ComputeDomains.
#include "dra_fixture.h"

namespace shunter::test {
namespace {

class NetworkTest : public DraFixture {
 protected:
  // Nodes are named so that their order says nothing of their rack.
  void AddRack(char rack, int nodes, const std::string& spine = "s") {
    for (int index = 0; index < nodes; ++index)
      Add(sim::Node(fmt::format("n{}{}", index, rack))
              .Gpus("h100")
              .Clique({rack})
              .Label("network.topology.nvidia.com/spine", spine));
  }
  // By rank.
  std::string RacksOf(const std::string& job) const {
    std::string racks;
    for (const lifecycle::WorkerPtr& pod : cluster.PodsOf(job)) racks += pod->node.empty() ? '-' : pod->node.back();
    return racks;
  }
  static std::string InSegments(int workers, int size, const std::string& more = "") {
    return Wanting(workers, 8, fmt::format("segment: {{topology: nvidia.com/gpu.clique, size: {}}}, {}", size, more));
  }
  static std::string Annotated(int workers, const std::string& annotations) {
    return Wanting(workers, 8) + ", podTemplateOverrides: [{targetJobs: [{name: node}], metadata: {annotations: {" +
           annotations + "}}}]";
  }
  void Occupy(const std::string& job, const std::string& node, const std::string& placement) {
    Start(job,
          Wanting(1, 8, placement) +
              ", podTemplateOverrides: [{targetJobs: [{name: node}], spec: {nodeSelector: {kubernetes.io/hostname: " +
              node + "}}}]");
  }
};

TEST_F(NetworkTest, AGangTakesTheFewestRacksAndConsecutiveRanksShareOne) {
  AddRack('a', 3);
  AddRack('b', 4);
  AddRack('c', 5);
  AddRack('d', 2);
  Start("x/eight", Wanting(8, 8));
  EXPECT_EQ(RacksOf("x/eight"), "cccccaaa");
  Start("x/two", Wanting(2, 8));
  EXPECT_EQ(RacksOf("x/two"), "dd");
}

TEST_F(NetworkTest, AWiderLevelCountsFirst) {
  AddRack('a', 3, "east");
  AddRack('b', 3, "west");
  for (const char rack : {'c', 'd', 'e'}) AddRack(rack, 2, "north");
  Start("x/six", Wanting(6, 8));
  EXPECT_EQ(RacksOf("x/six"), "ccddee");
}

TEST_F(NetworkTest, OnlyWholeSegmentsFit) {
  AddRack('a', 3);
  AddRack('b', 5);
  EXPECT_EQ(Start("x/job", InSegments(8, 2)), "Queued/InsufficientCapacity");
  EXPECT_TRUE(cluster.Status("x/job").message.contains("6 have them (only whole segments count"))
      << cluster.Status("x/job").message;
  AddRack('c', 2);
  cluster.Run();
  EXPECT_EQ(RacksOf("x/job"), "bbbbaacc");
  EXPECT_EQ(Start("x/odd", InSegments(3, 2)), "Queued/InvalidSpec");
}

TEST_F(NetworkTest, ARankThatLosesItsNodeStaysInItsSegment) {
  AddRack('a', 2);
  AddRack('b', 2);
  Start("x/job", InSegments(4, 2));
  AddRack('c', 1);
  Add(sim::Node("sparea").Gpus("h100").Clique("a").Label("network.topology.nvidia.com/spine", "s"));
  cluster.DeleteNode("n0a");
  cluster.Advance(Seconds(5));
  EXPECT_EQ(RacksOf("x/job"), "aabb");
}

TEST_F(NetworkTest, EvictionsAndPlannedStartsMakeWholeSegments) {
  AddRack('a', 2);
  AddRack('b', 2);
  Occupy("x/long", "n0a", "timeLimitSeconds: 9000");
  Occupy("x/short", "n1a", "timeLimitSeconds: 1000");
  Occupy("x/medium", "n0b", "timeLimitSeconds: 3000");
  Start("x/pair", InSegments(2, 2));
  AdvanceTo(Seconds(700));
  EXPECT_EQ(EstimateOf("x/pair"), Seconds(3000) + kGrace);

  cluster.DeleteJob("x/pair");
  End("x/short");
  End("x/medium");
  Occupy("s/one", "n0b", "tier: Spot");
  Occupy("s/two", "n1b", "tier: Spot");
  Start("x/evicts", InSegments(2, 2));
  EXPECT_EQ(RacksOf("x/evicts"), "bb");
}

TEST_F(NetworkTest, KueuesAnnotationsMeanWhatTheyMeanThere) {
  AddRack('a', 3);
  AddRack('b', 3);
  const std::string prefix = "kueue.x-k8s.io/podset-";
  for (
      const std::string& annotations :
      {prefix + "required-topology: nvidia.com/gpu.clique",
       prefix +
           R"(slice-required-topology-constraints: '[{"topology": "nvidia.com/gpu.clique", "size": 4}, {"topology": "kubernetes.io/hostname", "size": 1}]')"})
    EXPECT_EQ(Start("x/job", Annotated(4, annotations)), "Queued/InsufficientCapacity") << annotations;
  for (const char* mistake : {"slice-required-topology-constraints: rack", "slice-size: '2'",
                              "slice-required-topology: rack", "unconstrained-topology: 'yes'"})
    EXPECT_EQ(Start("x/job", Annotated(4, prefix + mistake)), "Queued/InvalidSpec") << mistake;
  for (const auto& [annotations, racks] : std::map<std::string, std::string>{
           {prefix + "slice-required-topology: nvidia.com/gpu.clique, " + prefix + "slice-size: '2'", "aabb"},
           {prefix + "preferred-topology: nvidia.com/gpu.clique", "aaab"},
           {prefix + "unconstrained-topology: 'true'", "abab"}}) {
    cluster.DeleteJob("x/job");
    cluster.Run();
    Start("x/job", Annotated(4, annotations));
    EXPECT_EQ(RacksOf("x/job"), racks) << annotations;
  }
}

TEST_F(NetworkTest, APreferredLabelMayBeWiderThanTheKnownLevels) {
  for (const auto& [rack, hall, nodes] : {std::tuple('a', "east", 3), {'b', "west", 2}, {'c', "west", 2}}) {
    for (int index = 0; index < nodes; ++index)
      Add(sim::Node(fmt::format("n{}{}", index, rack)).Gpus("h100").Clique({rack}).Label("hall", hall));
  }
  Start("x/job", Annotated(4, "kueue.x-k8s.io/podset-preferred-topology: hall"));
  EXPECT_EQ(RacksOf("x/job"), "bbcc");
}

TEST_F(NetworkTest, OnlyAGangWithAFreeChannelOnEachOfItsOwnNodesGetsAComputeDomain) {
  AddRack('a', 2);
  const auto has_one = [&](const std::string& job, const std::string& spec) {
    EXPECT_EQ(Start(job, spec), "Running") << job;
    return cluster.SeatOf(*cluster.PodsOf(job).at(0)).imex;
  };
  for (const std::string& spec : {Wanting(1, 8), Wanting(4, 4), Wanting(2, 8, "computeDomain: false")}) {
    EXPECT_FALSE(has_one("x/plain", spec)) << spec;
    cluster.DeleteJob("x/plain");
    cluster.Run();
  }
  EXPECT_TRUE(has_one("x/first", Wanting(2, 5)));
  EXPECT_FALSE(has_one("x/second", Wanting(2, 3)));
  cluster.Exit("x/first", 1);
  cluster.Run();
  EXPECT_TRUE(cluster.SeatOf(*cluster.PodsOf("x/first").at(1)).imex);
}

}  // namespace
}  // namespace shunter::test
