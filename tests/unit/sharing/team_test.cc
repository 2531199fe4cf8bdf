// A Team's weight and rules, tier Auto, and a pool's minRunSeconds.
#include "team_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using api::Tier;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

using TeamTest = TeamFixture;

TEST_F(TeamTest, TeamThatUsedMuchLastWeekGoesLastThoughItAskedFirst) {
  AddNodes(1);
  Start("heavy/old", Wanting(1, 8));
  AdvanceTo(100h);
  End("heavy/old");
  AdvanceTo(200h);
  Start("other/now", Wanting(1, 8));
  Start("heavy/job", Wanting(1, 8));
  cluster.Advance(1min);
  Start("light/job", Wanting(1, 8));
  cluster.RestartOperator();
  End("other/now");
  EXPECT_EQ(cluster.StateOf("light/job"), "Running");
}

TEST_F(TeamTest, NamespacesOfOneTeamShareItsTurn) {
  AddNodes(2);
  SetTeam(cluster, "nlp", "namespaces: [nlp, nlp-dev]");
  Start("nlp/running", Wanting(1, 8));
  Start("other/running", Wanting(1, 8));
  Start("nlp-dev/job", Wanting(1, 8));
  cluster.Advance(1min);
  Start("vision/job", Wanting(1, 8));
  End("other/running");
  EXPECT_EQ(cluster.StateOf("vision/job"), "Running");
}

TEST_F(TeamTest, ClassRanksAgainstOtherTeamsOnlyIfTheTeamListsIt) {
  AddNodes(1);
  Team("a", "priorityClassNames: [high]");
  Team("b");
  Start("a/first", Wanting(1, 8));
  AdvanceTo(1h);
  Start("a/listed", Wanting(1, 8, "priorityClassName: high"));
  Start("a/plain", Wanting(1, 8));
  cluster.Advance(1s);
  Start("a/unlisted", Wanting(1, 8, "priorityClassName: higher"));
  Start("b/plain", Wanting(1, 8));
  End("a/first");
  for (const char* next : {"a/listed", "b/plain", "a/unlisted", "a/plain"}) {
    ASSERT_EQ(cluster.StateOf(next), "Running") << next;
    End(next);
  }
}

TEST_F(TeamTest, NamespaceInNoTeamHasNoClassOnceAnyTeamExists) {
  AddNodes(1);
  Start("a/first", Wanting(1, 8));
  AdvanceTo(1h);
  Start("a/pushy", Wanting(1, 8, "priorityClassName: higher"));
  Start("b/plain", Wanting(1, 8));
  Team("c");
  End("a/first");
  EXPECT_EQ(cluster.StateOf("b/plain"), "Running");
}

TEST_F(TeamTest, JobThatPassesItsTeamsHoldByAnUnlistedClassUsesUpTheTeamsTurn) {
  AddNodes(2);
  Team("a");
  Start("a/first", Wanting(1, 8));
  Start("a/second", Wanting(1, 8));
  Start("a/gang", Wanting(2, 8));
  AdvanceTo(1h);
  Start("b/job", Wanting(1, 8));
  AdvanceTo(2h);
  for (const char* job : {"a/pushy", "a/pushier"}) Start(job, Wanting(1, 8, "priorityClassName: high"));
  End("a/first");
  End("a/second");
  EXPECT_EQ(cluster.StateOf("b/job"), "Running");
}

TEST_F(TeamTest, UnlistedClassDoesNotTakeWhatAListedOneHasWon) {
  AddNodes(1);
  Team("a", "preemptLowerPriority: true, priorityClassNames: [high]");
  Start("a/listed", Wanting(1, 8, "priorityClassName: high"));
  Start("a/unlisted", Wanting(1, 8, "priorityClassName: higher"));
  AdvanceTo(1h);
  EXPECT_EQ(cluster.StateOf("a/listed"), "Running");
}

TEST_F(TeamTest, OlderTeamKeepsANamespaceAndTheNewerReportsIt) {
  AddNodes(1);
  Team("z");
  cluster.Advance(1min);
  SetTeam(cluster, "a", "namespaces: [a, z], budget: {deviceHours: 0}");
  cluster.RestartOperator();
  EXPECT_EQ(Start("z/job", Wanting(1, 1)), "Running");
  EXPECT_EQ(Start("a/job", Wanting(1, 1)), "Queued/BudgetExhausted");
  EXPECT_EQ(TeamStatus("z").reason, "Ready");
  EXPECT_EQ(TeamStatus("a").reason, "Overlap");
  EXPECT_THAT(TeamStatus("a").message, HasSubstr("z stays with the older Team z"));
}

TEST_F(TeamTest, MistakeIsReportedAndStopsNobody) {
  AddNodes(1);
  Team("a", "weight: 0");
  Team("b");
  EXPECT_EQ(TeamStatus("a").reason, "InvalidSpec");
  EXPECT_THAT(TeamStatus("a").message, HasSubstr("spec.weight"));
  EXPECT_EQ(Start("a/job", Wanting(1, 1)), "Running");
  EXPECT_EQ(Start("b/job", Wanting(1, 1)), "Running");
}

TEST_F(TeamTest, LongestLimitCutsALongerOneAndNoneAndNeverFailsTheJob) {
  AddNodes(1);
  Team("a", "maxTimeLimitSeconds: 3600");
  Start("a/endless", Wanting(1, 1));
  Start("a/long", For(1, 1, 9h, "afterTimeLimit: Fail"));
  AdvanceTo(1h - 1s);
  EXPECT_EQ(TierOf("a/endless"), Tier::kGuaranteed);
  AdvanceTo(2h);
  for (const char* job : {"a/endless", "a/long"}) {
    EXPECT_EQ(cluster.StateOf(job), "Running");
    EXPECT_EQ(TierOf(job), Tier::kSpot);
  }
}

TEST_F(TeamTest, NotebookCountsTowardThePoolLimit) {
  AddNodes(2);
  Lab("limits: [{namespaces: [a], maxDevices: 8}]");
  Notebook("a", "n0", 1);
  EXPECT_EQ(Start("a/job", Wanting(1, 8)), "Queued/PoolLimit");
  cluster.SetForeignPod("a/notebook", std::nullopt);
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
}

TEST_F(TeamTest, AutoBorrowsAndIsPromotedWithItsPodWhenItsShareFrees) {
  AddNodes(2);
  cluster.SetReservation("theirs", "pool: h100, count: 8, namespaces: [b]");
  Team("a", "defaultTier: Auto");
  Start("a/first", Wanting(1, 8));
  EXPECT_EQ(TierOf("a/first"), Tier::kGuaranteed);
  ASSERT_EQ(Start("a/second", Wanting(1, 8)), "Running");
  EXPECT_EQ(TierOf("a/second"), Tier::kSpot);
  const std::string pod = PodOf("a/second");
  cluster.RestartOperator();
  End("a/first");
  EXPECT_EQ(TierOf("a/second"), Tier::kGuaranteed);
  EXPECT_THAT(events["a/second"], Contains("Promoted"));
  cluster.RestartOperator();
  EXPECT_THAT(Start("b/gang", Wanting(2, 8)), HasSubstr("Queued"));
  AdvanceTo(10h);
  EXPECT_EQ(PodOf("a/second"), pod);
}

TEST_F(TeamTest, BorrowersArePromotedInTheQueuesOrderAndOnlyAsFarAsUnreservedDevicesGo) {
  AddNodes(3);
  cluster.SetReservation("theirs", "pool: h100, count: 16, namespaces: [b]");
  Start("a/first", Wanting(1, 8));
  Start("a/plain", Wanting(1, 8, "tier: Auto"));
  Start("a/urgent", Wanting(1, 8, "tier: Auto, priorityClassName: high"));
  End("a/first");
  EXPECT_EQ(TierOf("a/urgent"), Tier::kGuaranteed);
  EXPECT_EQ(TierOf("a/plain"), Tier::kSpot);
}

TEST_F(TeamTest, AutoIsNotPromotedPastItsTimeLimitOrIntoAnothersReservation) {
  AddNodes(2);
  cluster.SetReservation("theirs", "pool: h100, count: 8, namespaces: [b]");
  Start("a/first", For(1, 8, 1h, "tier: Auto"));
  Start("a/second", Wanting(1, 8, "tier: Auto"));
  AdvanceTo(30min);
  EXPECT_EQ(TierOf("a/second"), Tier::kSpot);
  AdvanceTo(2h);
  End("a/second");
  cluster.DeleteReservation("theirs");
  AdvanceTo(3h);
  EXPECT_EQ(TierOf("a/first"), Tier::kSpot);
}

TEST_F(TeamTest, UrgentJobEvictsOnlyWhatItNeedsOfItsOwnTeam) {
  AddNodes(3);
  Team("a", "preemptLowerPriority: true, priorityClassNames: [higher]");
  Start("b/other", Wanting(1, 8));
  Start("a/sweep", Wanting(1, 8));
  Start("a/middle", Wanting(1, 8, "priorityClassName: high"));
  Start("a/urgent", Wanting(1, 8, "priorityClassName: higher"));
  cluster.RestartOperator();
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
  EXPECT_THAT(cluster.StateOf("a/sweep"), HasSubstr("Queued"));
  EXPECT_EQ(cluster.Status("a/sweep").restarts, 0);
  // Its own team's jobs of lower priority are too few, so none goes.
  Start("a/huge", Wanting(2, 8, "priorityClassName: higher"));
  AdvanceTo(10h);
  for (const char* job : {"b/other", "a/middle"}) EXPECT_THAT(events[job], testing::ElementsAre("Placed")) << job;
}

TEST_F(TeamTest, NoGuaranteedJobIsEvictedUnlessTheTeamSaysSo) {
  AddNodes(1);
  Team("a", "priorityClassNames: [high]");
  Start("a/sweep", Wanting(1, 8));
  Start("a/urgent", Wanting(1, 8, "priorityClassName: high"));
  AdvanceTo(10h);
  EXPECT_EQ(cluster.StateOf("a/sweep"), "Running");
  Team("a", "preemptLowerPriority: true");
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
}

TEST_F(TeamTest, UrgentJobPassesOverOneThatHasTrained) {
  AddNodes(2);
  Team("a", "preemptLowerPriority: true");
  Start("a/sweep", Wanting(1, 8));
  Start("a/exporting", Wanting(1, 8) + ", " + WithExport(1));
  End("a/exporting");
  Start("a/urgent", Wanting(1, 8, "priorityClassName: high"));
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
  EXPECT_EQ(cluster.StateOf("a/exporting"), "Running");
}

TEST_F(TeamTest, UrgentJobMakesRoomUnderItsLimit) {
  AddNodes(2);
  Lab("limits: [{namespaces: [a], maxDevices: 8}]");
  Team("a", "preemptLowerPriority: true");
  Start("a/sweep", Wanting(1, 8));
  Start("a/urgent", Wanting(1, 8, "priorityClassName: high"));
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
  EXPECT_EQ(cluster.StateOf("a/sweep"), "Queued/PoolLimit");
}

TEST_F(TeamTest, UrgentJobMakesRoomInItsReservation) {
  AddNodes(2);
  cluster.SetReservation("ours", "pool: h100, count: 8, namespaces: [a]");
  cluster.SetReservation("theirs", "pool: h100, count: 8, namespaces: [b]");
  Team("a", "preemptLowerPriority: true");
  Start("a/sweep", Wanting(1, 8));
  Start("a/urgent", Wanting(1, 8, "priorityClassName: high"));
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
  EXPECT_EQ(cluster.StateOf("a/sweep"), "Queued/Reserved");
  EXPECT_EQ(Start("b/job", Wanting(1, 8)), "Running");
}

TEST_F(TeamTest, MinRunSecondsDelaysAnEviction) {
  AddNodes(1);
  Lab("minRunSeconds: 300");
  Start("s/spot", Wanting(1, 8, "tier: Spot"));
  Start("a/job", Wanting(1, 8));
  AdvanceTo(299s);
  EXPECT_EQ(EstimateOf("a/job"), 300s + kGrace);
  EXPECT_THAT(events["s/spot"], Not(Contains("Evicted")));
  cluster.RestartOperator();
  AdvanceTo(300s + kGrace);
  EXPECT_THAT(events["s/spot"], Contains("Evicted"));
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
}

TEST_F(TeamTest, MinRunSecondsDelaysAnEvictionWithinTheTeamAndTheJobIsToldSo) {
  AddNodes(1);
  Lab("minRunSeconds: 300");
  Team("a", "preemptLowerPriority: true");
  Start("a/sweep", Wanting(1, 8));
  Start("a/urgent", Wanting(1, 8, "priorityClassName: high"));
  AdvanceTo(299s);
  EXPECT_THAT(cluster.Status("a/urgent").message, HasSubstr("minRunSeconds"));
  EXPECT_EQ(EstimateOf("a/urgent"), 300s + kGrace);
  AdvanceTo(301s + kGrace);
  EXPECT_EQ(cluster.StateOf("a/urgent"), "Running");
}

TEST_F(TeamTest, MinRunSecondsYieldsToAReservation) {
  AddNodes(1);
  Lab("minRunSeconds: 36000");
  cluster.SetReservation("ours", "pool: lab, count: 8, namespaces: [a]");
  Start("s/spot", Wanting(1, 8, "tier: Spot"));
  Start("a/job", Wanting(1, 8));
  cluster.Advance(kGrace);
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
}

TEST_F(TeamTest, MinRunSecondsYieldsToMaintenance) {
  AddNodes(1);
  Lab("minRunSeconds: 36000");
  Start("s/spot", Wanting(1, 8, "tier: Spot"));
  cluster.SetReservation("repair", "maintenance: {nodeSelector: {rack: r0}}");
  AdvanceTo(1min);
  EXPECT_TRUE(cluster.PodsOf("s/spot").empty());
}

TEST_F(TeamTest, MinRunSecondsYieldsToAPlannedStart) {
  AddNodes(2);
  Lab("minRunSeconds: 36000");
  Start("a/first", For(1, 8, 1h, "afterTimeLimit: Fail"));
  Start("b/gang", Wanting(2, 8));
  AdvanceTo(30min);
  ASSERT_EQ(Start("s/spot", Wanting(1, 8, "tier: Spot")), "Running");
  AdvanceTo(1h + kGrace);
  EXPECT_EQ(cluster.StateOf("b/gang"), "Running");
}

}  // namespace
}  // namespace shunter::test
