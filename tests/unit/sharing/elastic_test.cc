// Jobs with an elasticPolicy.
#include "resize_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using ElasticTest = ResizeFixture;

TEST_F(ElasticTest, StartsAtTheLargestSizeThatFitsAndQueuesOnlyForItsLeast) {
  AddNodes(5);
  Start("a/job", Elastic(2, 8, "", 2));
  EXPECT_EQ(Story("a/job"), "4 h100");
  EXPECT_EQ(Start("b/late", Elastic(6, 8)), "Queued/InsufficientCapacity");
  EXPECT_EQ(Story("a/job"), "4 h100");
}

TEST_F(ElasticTest, BadPolicyNamesItsField) {
  for (const auto& [spec, field] : {std::pair(Elastic(3, 2), "maxNodes"),
                                    {Elastic(1, 4, "", 2), "step: must divide"},
                                    {Elastic(1, 500), "step: gives 500 sizes"}}) {
    EXPECT_EQ(Start("a/job", spec), "Queued/InvalidSpec");
    EXPECT_THAT(cluster.Status("a/job").message, HasSubstr(std::string("spec.trainer.elasticPolicy.") + field));
  }
}

TEST_F(ElasticTest, ShrinksAtOnceForAGuaranteedJobAndGrowsBackOnceSettled) {
  AddNodes(4);
  Start("a/job", Elastic(1, 4));
  Start("b/other", Wanting(2, 8));
  EXPECT_TRUE(cluster.PodsOf("b/other").empty()) << "the old workers have their grace period";
  AdvanceTo(kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after Resized");
  EXPECT_EQ(Story("b/other"), "2 h100");
  End("b/other");
  AdvanceTo(kGrace + kSettle - Seconds(1));
  EXPECT_EQ(Story("a/job"), "2 h100 after Resized");
  AdvanceTo(2 * kGrace + kSettle);
  EXPECT_EQ(Story("a/job"), "4 h100 after Resized Resized");
  EXPECT_EQ(cluster.Status("a/job").restarts, 0);
}

TEST_F(ElasticTest, ItsLeastIsAsSafeAsAnyGuaranteedJob) {
  AddNodes(4);
  Start("a/job", Elastic(2, 4));
  EXPECT_EQ(Start("b/large", Wanting(3, 8)), "Queued/InsufficientCapacity");
  EXPECT_EQ(Start("b/spot", Wanting(1, 8, "tier: Spot")), "Queued/InsufficientCapacity");
  EXPECT_EQ(Story("a/job"), "4 h100");
}

TEST_F(ElasticTest, SpotJobShrinksWhereThatIsEnoughAndIsEvictedWhereNot) {
  AddNodes(4);
  Start("a/job", Elastic(2, 4, "tier: Spot"));
  Start("b/one", Wanting(1, 8));
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "3 h100 after Resized");
  Start("b/two", Wanting(2, 8));
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("b/two"), "2 h100");
  EXPECT_EQ(cluster.Status("a/job").history.back().cause, api::Cause::kEvicted);
}

TEST_F(ElasticTest, NewDevicesAreItsOwnWhileTheOldWorkersStop) {
  AddNodes(2);
  Start("b/other", Wanting(1, 8));
  Start("a/job", Elastic(1, 2));
  End("b/other");
  AdvanceTo(kSettle + Seconds(1));
  ASSERT_EQ(cluster.StateOf("a/job"), "Restarting/Resized");
  cluster.RestartOperator();
  EXPECT_EQ(Start("b/spot", Wanting(1, 8, "tier: Spot")), "Queued/InsufficientCapacity");
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after Resized");
}

TEST_F(ElasticTest, GoesOnWithoutALostNodeWhicheverRankItHad) {
  AddNodes(4);
  Start("a/job", Elastic(2, 4));
  cluster.DeleteNode(NodeOf("a/job"));
  cluster.Advance(2 * kGrace);
  EXPECT_EQ(Story("a/job"), "3 h100 after NodeLost");
  EXPECT_EQ(cluster.Status("a/job").restarts, 0);
}

TEST_F(ElasticTest, CrashKeepsItsSize) {
  AddNodes(3);
  Start("a/job", Elastic(1, 3));
  cluster.Exit("a/job", 1);
  cluster.Advance(2 * kGrace);
  EXPECT_EQ(Story("a/job"), "3 h100 after WorkerFailed*");
}

TEST_F(ElasticTest, TakesNothingThatAJobWaitsFor) {
  AddNodes(3);
  Start("b/first", For(1, 8, Seconds(9000)));
  Start("b/whole", Wanting(3, 8));
  Start("a/job", Elastic(1, 2, "timeLimitSeconds: 8000"));
  AdvanceTo(3 * kSettle);
  EXPECT_EQ(Story("a/job"), "1 h100");
  EXPECT_EQ(EstimateOf("b/whole"), Seconds(9000) + kGrace);
  cluster.DeleteJob("b/whole");
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after Resized");
}

TEST_F(ElasticTest, BorrowedWorkersKeepToAPoolsLimitAndLeaveItToGuaranteedJobs) {
  AddNodes(4);
  cluster.SetPool(
      "all",
      "nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}, limits: [{namespaces: [a], maxDevices: 24}]");
  Start("a/job", Elastic(1, 4));
  cluster.Advance(3 * kSettle);
  EXPECT_EQ(Story("a/job"), "3 h100");
  Start("a/mate", Wanting(1, 8));
  EXPECT_TRUE(cluster.PodsOf("a/mate").empty()) << "the limit is still used up";
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/mate"), "1 h100");
  cluster.Advance(3 * kSettle);
  EXPECT_EQ(cluster.PodsOf("a/job").size(), 2);
}

TEST_F(ElasticTest, BorrowedWorkersGiveWayToAReservation) {
  AddNodes(3);
  cluster.SetReservation("theirs", "pool: h100, count: 16, namespaces: [b]");
  Start("a/job", Elastic(1, 3));
  EXPECT_EQ(Story("a/job"), "3 h100");
  Start("b/owner", Wanting(2, 8));
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "1 h100 after Resized");
  EXPECT_EQ(Story("b/owner"), "2 h100");
}

TEST_F(ElasticTest, ChangesSizeByWholeSegments) {
  for (const char* node : {"a0", "a1", "b0", "b1", "c0"}) cluster.AddNode(node, fmt::format("rack: {}", node[0]));
  Start("a/job", Elastic(2, 6, "segment: {topology: rack, size: 2}", 2));
  EXPECT_EQ(NodesOf("a/job"), "a0 a1 b0 b1");
  cluster.DeleteNode("a1");
  cluster.Advance(2 * kGrace);
  EXPECT_EQ(NodesOf("a/job"), "b0 b1");
}

TEST_F(ElasticTest, TakesTheDomainThatHoldsTheMost) {
  for (const char* node : {"a0", "b0", "b1", "b2"}) cluster.AddNode(node, fmt::format("rack: {}", node[0]));
  Start("a/job", Elastic(1, 4, "sameTopology: rack"));
  EXPECT_EQ(NodesOf("a/job"), "b0 b1 b2");
  for (const char* node : {"a1", "a2", "a3"}) cluster.AddNode(node, "rack: a");
  cluster.Advance(2 * kSettle);
  EXPECT_EQ(NodesOf("a/job"), "a0 a1 a2 a3");
}

TEST_F(ElasticTest, NewSegmentPassesOverTheRestOfItsOwnRack) {
  for (const char* node : {"a0", "a1", "a2", "b0", "b1"})
    cluster.AddNode(node, fmt::format("nvidia.com/gpu.clique: {}", node[0]));
  cluster.DeleteNode("b1");
  Start("a/job", Elastic(2, 4, "segment: {topology: nvidia.com/gpu.clique, size: 2}", 2));
  cluster.AddNode("b1", "nvidia.com/gpu.clique: b");
  cluster.Advance(2 * kSettle);
  EXPECT_EQ(NodesOf("a/job"), "a0 a1 b0 b1");
}

TEST_F(ElasticTest, SpotJobThatIsStoppingAfterACrashShrinksToo) {
  AddNodes(3);
  Start("a/job", Elastic(1, 3, "tier: Spot"));
  cluster.Exit("a/job", 1);
  cluster.Run();
  Start("b/one", Wanting(1, 8));
  cluster.Advance(2 * kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after WorkerFailed*");
  EXPECT_EQ(Story("b/one"), "1 h100");
}

TEST_F(ElasticTest, StreamOfShortJobsDoesNotMakeItFlap) {
  AddNodes(2);
  Start("a/job", Elastic(1, 2));
  for (int round = 0; round < 24; ++round) {
    const std::string other = fmt::format("b/j{}", round);
    Start(other, Wanting(1, 8));
    cluster.Advance(2 * kGrace);
    End(other);
    cluster.Advance(kSettle + 2 * kGrace);
  }
  // With a fixed wait, each round would shrink and grow it.
  EXPECT_LE(cluster.Status("a/job").attempt, 12);
}

TEST_F(ElasticTest, GoodputLeavesOutTheRestarts) {
  AddNodes(2);
  Start("a/job", Elastic(1, 2));
  AdvanceTo(Seconds(170));
  Start("b/other", Wanting(1, 8));
  AdvanceTo(Seconds(300));
  End("a/job");
  EXPECT_EQ(cluster.Status("a/job").goodput, 0.9);
}

}  // namespace
}  // namespace shunter::test
