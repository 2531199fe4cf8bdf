// Planned starts, the jobs that pass them, and what waiting jobs are told.
#include "timed_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class BackfillTest : public TimedFixture {
 protected:
  static constexpr Seconds kPlanned = 4h + kGrace;

  // Of two nodes one is busy, and the gang that needs both has waited for an hour.
  void BlockAGang(const std::string& more = "") {
    AddNodes(2);
    Start("a/running", For(1, 8, 4h));
    Start("a/gang", For(2, 8, 2h) + more);
    AdvanceTo(1h);
    ASSERT_EQ(EstimateOf("a/gang"), kPlanned);
    ASSERT_THAT(cluster.Status("a/gang").message, HasSubstr("for a planned start"));
  }

  void ExpectGangToStartAsPlanned() {
    AdvanceTo(kPlanned);
    EXPECT_EQ(cluster.StateOf("a/gang"), "Running");
    EXPECT_EQ(EstimateOf("a/gang"), std::nullopt);
  }
};

TEST_F(BackfillTest, OnlyAJobThatEndsInTimeWithItsGracePasses) {
  BlockAGang();
  EXPECT_EQ(Start("b/endless", Wanting(1, 1)), "Queued/NodesHeld");
  EXPECT_EQ(Start("b/long", For(1, 1, 3h + 1s)), "Queued/NodesHeld");
  EXPECT_THAT(cluster.Status("b/long").message, HasSubstr("to start by 2030-01-01T04:00:30Z; it could start now if"));
  EXPECT_EQ(Start("b/slow-to-stop", For(1, 1, 3h) + WithGrace(31s)), "Queued/NodesHeld");
  EXPECT_EQ(Start("b/short", For(1, 1, 3h)), "Running");
  EXPECT_EQ(Start("b/deadline", Wanting(1, 1) + ", activeDeadlineSeconds: 3600"), "Running");
  ExpectGangToStartAsPlanned();
}

TEST_F(BackfillTest, LongJobTakesWhatThePlannedStartLeavesOver) {
  AddNodes(1);
  Start("a/running", For(1, 5, 4h));
  Start("a/gang", For(1, 6, 1h));
  AdvanceTo(1h);
  EXPECT_EQ(Start("a/three", Wanting(1, 3)), "Queued/NodesHeld");
  EXPECT_EQ(Start("a/two", Wanting(1, 2)), "Running");
  EXPECT_EQ(Start("a/one", Wanting(1, 1)), "Queued/NodesHeld");
  ExpectGangToStartAsPlanned();
}

TEST_F(BackfillTest, PlanMovesToANodeThatComesFreeEarlyBeforeALaterJobTakesIt) {
  AddNodes(3);
  for (const auto& [job, limit] : {std::pair("a/first", 2h), {"a/second", 4h}, {"a/third", 9h}})
    Start(job, For(1, 8, limit));
  Start("a/gang", For(2, 8, 1h));
  Start("a/endless", Wanting(1, 8));
  AdvanceTo(1h);
  EXPECT_EQ(EstimateOf("a/gang"), kPlanned);
  End("a/third");
  EXPECT_EQ(EstimateOf("a/gang"), 2h + kGrace);
  EXPECT_NE(cluster.StateOf("a/endless"), "Running");
}

TEST_F(BackfillTest, PlanIsKeptAgainstABetterScoreAndANewLeaderButNotAHigherPriority) {
  BlockAGang();
  Start("idle-team/rival", For(2, 8, 1h));
  AdvanceTo(2h);
  cluster.RestartOperator();
  AdvanceTo(3h);
  EXPECT_EQ(EstimateOf("a/gang"), kPlanned);
  cluster.Apply(api::PriorityClass{"urgent", 10});
  Start("a/urgent", For(2, 8, 1h, "priorityClassName: urgent"));
  AdvanceTo(3h + 11min);
  EXPECT_EQ(EstimateOf("a/urgent"), kPlanned);
  EXPECT_GT(EstimateOf("a/gang"), kPlanned + 1h);
}

TEST_F(BackfillTest, SpotJobUsesTheNodesMeanwhileAndLeavesInTimeWithItsWholeGrace) {
  BlockAGang();
  EXPECT_EQ(Start("b/spot", Wanting(1, 8, "tier: Spot") + WithGrace(20min)), "Running");
  AdvanceTo(kPlanned - 20min - 1s);
  EXPECT_EQ(cluster.StateOf("b/spot"), "Running");
  AdvanceTo(kPlanned - 1s);
  EXPECT_EQ(cluster.StateOf("b/spot"), "Queued/Evicted");
  EXPECT_EQ(cluster.PodsOf("b/spot").size(), 1);
  ExpectGangToStartAsPlanned();
  EXPECT_EQ(cluster.Status("b/spot").attempt, 1);
}

TEST_F(BackfillTest, JobThatTurnedSpotDelaysNoPlanByMoreThanAnHourOfGrace) {
  AddNodes(2);
  Start("b/demoted", For(1, 8, 1min) + WithGrace(24h));
  Start("a/running", For(1, 8, 4h));
  Start("a/gang", For(2, 8, 2h));
  AdvanceTo(3h);
  EXPECT_EQ(EstimateOf("a/gang"), kPlanned);
  EXPECT_EQ(cluster.StateOf("b/demoted"), "Running");
  ExpectGangToStartAsPlanned();
}

TEST_F(BackfillTest, JobThatAwaitsNodesPassesOnlyIfItEndsInTimeAfterTheLongestWait) {
  cluster.SetPool("cloud",
                  "nodeSelector: {pool: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 3}");
  cluster.AddNode("n0", "pool: cloud");
  Start("a/running", For(1, 8, 4h));
  cluster.AddNode("n1", "pool: cloud");
  // A new node would be too small for it.
  cluster.AddNode("n0", "pool: cloud", "nvidia.com/gpu: 16");
  cluster.AddNode("n1", "pool: cloud", "nvidia.com/gpu: 16");
  Start("a/gang", For(2, 16, 2h));
  AdvanceTo(1h);
  ASSERT_EQ(EstimateOf("a/gang"), kPlanned);
  EXPECT_EQ(Start("a/tight", For(4, 8, 3h - 29min)), "Queued/NodesHeld");
  EXPECT_EQ(Start("a/roomy", For(4, 8, 3h - 30min)), "Starting/WaitingForNodes");
}

TEST_F(BackfillTest, OfSpotJobsOnOneNodeOnlyTheNewestThatAreInTheWayLeave) {
  AddNodes(1);
  Start("a/running", For(1, 4, 4h));
  Start("a/gang", For(1, 6, 1h));
  Start("b/older", Wanting(1, 2, "tier: Spot") + WithGrace(5min));
  AdvanceTo(1h);
  Start("b/newer", Wanting(1, 2, "tier: Spot") + WithGrace(5min));
  ExpectGangToStartAsPlanned();
  EXPECT_EQ(cluster.Status("b/older").history.size(), 0);
}

TEST_F(BackfillTest, LaterJobsLeaveItItsPoolLimitAndItsSlotInAGroup) {
  AddNodes(2);
  cluster.AddNode("small", "", "nvidia.com/gpu: 4");
  cluster.SetPool(
      "lab",
      "nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}, limits: [{namespaces: [a], maxDevices: 16}]");
  Start("b/running", For(1, 8, 4h));
  Start("a/gang", For(2, 8, 1h) + ", concurrency: {group: g}");
  AdvanceTo(1h);
  EXPECT_EQ(Start("a/endless", Wanting(1, 4)), "Queued/NodesHeld");
  EXPECT_EQ(Start("a/member", "concurrency: {group: g}"), "Queued/ConcurrencyLimit");
  EXPECT_EQ(Start("a/short", For(1, 4, 1h, "afterTimeLimit: Fail")), "Running");
  cluster.RestartOperator();
  AdvanceTo(90min);
  EXPECT_EQ(EstimateOf("a/gang"), kPlanned);
  ExpectGangToStartAsPlanned();
}

TEST_F(BackfillTest, PlanWaitsForDevicesThatAreNotReserved) {
  AddNodes(3);
  cluster.SetReservation("r", "pool: h100, count: 8, namespaces: [owner]");
  Start("a/running", For(1, 8, 4h));
  Start("a/gang", For(2, 8, 1h));
  AdvanceTo(1h);
  EXPECT_EQ(EstimateOf("a/gang"), kPlanned);
  EXPECT_EQ(Start("a/endless", Wanting(1, 8)), "Queued/NodesHeld");
  EXPECT_EQ(Start("a/short", For(1, 8, 1h, "afterTimeLimit: Fail")), "Running");
  ExpectGangToStartAsPlanned();
}

TEST_F(BackfillTest, BehindAJobWithNoLimitNodesDrainAndNoStartIsTold) {
  AddNodes(3);
  Start("a/endless", Wanting(1, 8));
  Start("a/limited", For(1, 8, 2h));
  Start("a/gang", For(3, 8, 1h));
  AdvanceTo(1h);
  EXPECT_EQ(EstimateOf("a/gang"), std::nullopt);
  EXPECT_EQ(Start("a/short", For(1, 1, 1min)), "Queued/NodesHeld");
  End("a/endless");
  EXPECT_EQ(EstimateOf("a/gang"), 2h + kGrace);
  EXPECT_EQ(cluster.StateOf("a/short"), "Running");
}

TEST_F(BackfillTest, ShortJobsAndTrueGangsGoFirstButNotForEver) {
  AddNodes(2);
  Start("z/full", Wanting(2, 8));
  Start("z/ancient", For(1, 8, 720h, "tier: Spot"));
  AdvanceTo(55h);
  Start("a/endless", Wanting(1, 8));
  Start("a/day", For(1, 8, 1s) + WithGrace(24h));
  Start("a/tiny-workers", For(2, 1, 2h));
  Start("a/hour", For(1, 8, 1h));
  Start("a/gang", For(2, 8, 24h));
  Start("a/cheat", "placement: {accelerators: [{type: l4, timeLimitSeconds: 1}, {type: h100}]}");
  std::vector<std::string> order;
  for (const placement::QueuedJob& queued : cluster.queue().InOrder()) order.push_back(queued.job);
  EXPECT_THAT(order, ElementsAre("z/ancient", "a/gang", "a/hour", "a/tiny-workers", "a/day", "a/cheat", "a/endless"));
}

TEST_F(BackfillTest, FirstFiftyAreToldAndSmallMovesRewriteNothing) {
  AddNodes(1);
  Start("a/running", For(1, 8, 1h));
  for (int index = 0; index < 60; ++index) cluster.Apply(fmt::format("a/job-{:02}", index), For(1, 8, 1h));
  cluster.Advance(5s);
  EXPECT_EQ(EstimateOf("a/job-00"), 1h + kGrace);
  EXPECT_EQ(EstimateOf("a/job-49"), 50 * (1h + kGrace));
  EXPECT_EQ(EstimateOf("a/job-50"), std::nullopt);
  EXPECT_EQ(cluster.queue().ForecastOf({"a/job-59"}, cluster.now()).at("a/job-59"), begin + 60 * (1h + kGrace));
  AdvanceTo(30min);
  End("a/running");
  cluster.Advance(5s);
  EXPECT_EQ(EstimateOf("a/job-01"), 90min + kGrace);
  EXPECT_EQ(EstimateOf("a/job-49"), 50 * (1h + kGrace)) << "half an hour in two days";
  EXPECT_NE(EstimateOf("a/job-50"), std::nullopt);
}

TEST_F(BackfillTest, EstimateKnowsOfFallbacksThatOpenAndOfReservationsThatStart) {
  AddNodes(1);
  cluster.AddNode("l4", "nvidia.com/gpu.product: NVIDIA-L4");
  cluster.SetReservation("r", "pool: h100, count: 8, namespaces: [owner], start: " + cluster.In(5h));
  Start("owner/job", Wanting(1, 8));
  Start("a/picky", "placement: {accelerators: [{type: h100, waitSeconds: 7200}, {type: l4}]}");
  cluster.Advance(5s);
  EXPECT_EQ(EstimateOf("owner/job"), 5h);
  EXPECT_EQ(EstimateOf("a/picky"), 2h);
}

}  // namespace
}  // namespace shunter::test
