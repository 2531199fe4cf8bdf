// placement.moveUp.
#include "resize_fixture.h"

namespace shunter::test {
namespace {

class MoveUpTest : public ResizeFixture {
 protected:
  // Two nodes of each model. "b/first" has the H100s.
  MoveUpTest() {
    AddNodes(2);
    for (const char* node : {"old0", "old1"}) cluster.AddNode(node, "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB");
    Start("b/first", Wanting(2, 8));
  }

  static std::string Either(const std::string& placement = "moveUp: true", const std::string& trainer = "numNodes: 2") {
    return fmt::format(
        "trainer: {{{}}}, placement: {{accelerators: [{{type: h100, count: 8}}, {{type: a100, count: 8}}], {}}}",
        trainer, placement);
  }
};

TEST_F(MoveUpTest, HoldsBothPlacesUntilItsOldWorkersHaveStopped) {
  Start("a/job", Either());
  End("b/first");
  AdvanceTo(kSettle - Seconds(1));
  EXPECT_EQ(Story("a/job"), "2 a100-80gb");
  AdvanceTo(kSettle);
  EXPECT_EQ(cluster.StateOf("a/job"), "Restarting/MovedUp");
  cluster.RestartOperator();
  Start("b/next", Either(""));
  EXPECT_TRUE(cluster.PodsOf("b/next").empty());
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after MovedUp");
  EXPECT_EQ(Story("b/next"), "2 a100-80gb");
}

TEST_F(MoveUpTest, StaysUnlessItHasAskedAndMayAndTheMoveWouldPay) {
  for (const char* placement :
       {"", "moveUp: true, keepChoice: true", "moveUp: true, timeLimitSeconds: 1100, afterTimeLimit: Fail"}) {
    Start("b/first", Wanting(2, 8));
    Start("a/job", Either(placement));
    cluster.DeleteJob("b/first");
    cluster.Advance(Seconds(1000));
    EXPECT_EQ(Story("a/job"), "2 a100-80gb") << placement;
    cluster.DeleteJob("a/job");
    cluster.Advance(kGrace);
  }
}

TEST_F(MoveUpTest, WaitingJobsComeFirstAndNobodyIsEvictedForAMove) {
  Start("a/job", Either());
  AdvanceTo(2 * kSettle);
  Start("b/spot", Wanting(2, 8, "tier: Spot"));
  End("b/first");
  cluster.Advance(2 * kSettle);
  EXPECT_EQ(Story("b/spot"), "2 h100");
  EXPECT_EQ(Story("a/job"), "2 a100-80gb");
  End("b/spot");
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "2 h100 after MovedUp");
}

TEST_F(MoveUpTest, OnlyOneOfTwoTakesTheSameDevices) {
  cluster.AddNode("spare");
  Start("b/spare", Wanting(1, 8));
  for (const char* job : {"a/one", "a/two"}) Start(job, Either("moveUp: true", "numNodes: 1"));
  AdvanceTo(2 * kSettle);
  End("b/spare");
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/one"), "1 h100 after MovedUp");
  EXPECT_EQ(Story("a/two"), "1 a100-80gb");
}

TEST_F(MoveUpTest, ElasticJobKeepsToTheLimitOfThePoolThatItMovesTo) {
  cluster.AddNode("spare");
  Start("b/spare", Wanting(1, 8));
  cluster.SetPool(
      "new",
      "nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}, limits: [{namespaces: [a], maxDevices: 16}]");
  Start("a/job", Either("moveUp: true", "elasticPolicy: {minNodes: 1, maxNodes: 3}"));
  for (const char* job : {"b/first", "b/spare"}) End(job);
  cluster.Advance(3 * kSettle);
  EXPECT_EQ(Story("a/job"), "2 h100 after MovedUp");
}

TEST_F(MoveUpTest, ElasticJobDoesNotMoveToFewerWorkers) {
  cluster.AddNode("spare");
  Start("b/spare", Wanting(1, 8));
  Start("a/job", Either("moveUp: true", "elasticPolicy: {minNodes: 1, maxNodes: 3}"));
  End("b/spare");
  cluster.Advance(2 * kSettle);
  EXPECT_EQ(Story("a/job"), "2 a100-80gb");
  End("b/first");
  cluster.Advance(kGrace);
  EXPECT_EQ(Story("a/job"), "3 h100 after MovedUp");
}

}  // namespace
}  // namespace shunter::test
