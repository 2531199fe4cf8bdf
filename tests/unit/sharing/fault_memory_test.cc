// The memory of bad nodes.
#include "resize_fixture.h"

namespace shunter::test {
namespace {

using std::chrono::days;

class FaultMemoryTest : public ResizeFixture {
 protected:
  // Where a new job of this namespace runs.
  std::string NodesFor(const std::string& ns, int workers = 1) {
    Start(ns + "/probe", Wanting(workers, 8));
    const std::string nodes = NodesOf(ns + "/probe");
    cluster.DeleteJob(ns + "/probe");
    cluster.Advance(kGrace);
    return nodes;
  }

  // Under a job, which is then deleted.
  void LoseN0(Duration repair) {
    Start("a/victim", Wanting(1, 8));
    cluster.DeleteNode("n0");
    cluster.Advance(repair);
    cluster.DeleteJob("a/victim");
    cluster.Advance(kGrace);
    AddNodes(1);
    cluster.Run();
  }

  // `output` is the end of its log.
  void CrashOnN0(const std::string& job, const std::string& output) {
    Start(job, Wanting(1, 8) + ", recovery: {maxRestarts: 10}");
    api::Worker pod = *cluster.PodsOf(job).at(0);
    EXPECT_EQ(pod.node, "n0");
    pod.exit = {.code = 1, .message = output};
    pod.terminal = true;
    cluster.SetPod(pod);
    cluster.Advance(Seconds(120));
    cluster.DeleteJob(job);
    cluster.Advance(kGrace);
  }
};

TEST_F(FaultMemoryTest, NodeIsUsedLastByEveryoneUnderEveryLeaderUntilAWeekAfterItsRepair) {
  AddNodes(3);
  LoseN0(days(10));
  cluster.RestartOperator();
  EXPECT_EQ(NodesFor("b", 2), "n1 n2");
  EXPECT_THAT(NodesFor("b", 3), testing::HasSubstr("n0"));
  cluster.Advance(days(6));
  EXPECT_EQ(NodesFor("b"), "n1");
  cluster.Advance(days(1));
  EXPECT_EQ(NodesFor("b"), "n0");
  EXPECT_TRUE(cluster.store().node_faults.empty());
}

TEST_F(FaultMemoryTest, FaultIsStoredAtOnce) {
  AddNodes(2);
  Start("a/job", Wanting(1, 8));
  cluster.DeleteNode("n0");
  cluster.Run();
  EXPECT_EQ(cluster.store().node_faults.at("n0").status.faults.at(0).reason, "NodeLost");
}

TEST_F(FaultMemoryTest, ForgivenNodeIsAsAnyOther) {
  AddNodes(2);
  LoseN0(Seconds(600));
  cluster.Forgive("n0");
  EXPECT_EQ(NodesFor("a"), "n0");
  EXPECT_TRUE(cluster.store().node_faults.empty());
}

TEST_F(FaultMemoryTest, OneNamespacesCrashesCondemnANodeOnlyForItself) {
  AddNodes(2);
  const std::string ecc = "RuntimeError: CUDA error: uncorrectable ECC error encountered";
  CrashOnN0("a/typo", "NameError: lr");
  CrashOnN0("a/one", ecc);
  EXPECT_EQ(NodesFor("a"), "n1");
  EXPECT_EQ(NodesFor("c"), "n0");
  CrashOnN0("b/two", ecc);
  EXPECT_EQ(NodesFor("c"), "n1");
}

TEST_F(FaultMemoryTest, LoneWorkerTakesTheBadNodeWhileAGangWaits) {
  AddNodes(3);
  LoseN0(Seconds(600));
  Start("a/long", For(1, 8, Seconds(9000)));
  Start("a/gang", Wanting(3, 8));
  Start("a/lone", For(1, 8, Seconds(600)));
  EXPECT_EQ(NodeOf("a/lone"), "n0");
}

TEST_F(FaultMemoryTest, GangThatWaitsForAnotherPoolSendsNobodyThere) {
  AddNodes(2);
  LoseN0(Seconds(600));
  cluster.AddNode("old", "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB");
  Start("a/gang", "placement: {accelerators: [{type: a100, count: 8, numNodes: 2}]}");
  EXPECT_EQ(NodesFor("a"), "n1");
}

TEST_F(FaultMemoryTest, BadNodeDoesNotStandIdleBesideAnElasticJob) {
  AddNodes(3);
  LoseN0(Seconds(600));
  Start("a/job", Elastic(1, 3));
  EXPECT_EQ(NodesOf("a/job"), "n1 n2 n0");
}

}  // namespace
}  // namespace shunter::test
