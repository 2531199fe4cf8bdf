// What teams are charged, how that is stored, and budgets. The clock starts with a month, on a Tuesday.
#include "team_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;

class UsageTest : public TeamFixture {
 protected:
  static constexpr double kExact = 1e-6;

  UsageTest() { AddNodes(2); }
};

TEST_F(UsageTest, ManyNewLeadersLoseNothingAndChargeNothingTwice) {
  Start("a/job", Wanting(1, 8));
  for (int change = 0; change < 20; ++change) {
    cluster.Advance(150s);
    cluster.Skip(30s);
    cluster.RestartOperator();
  }
  EXPECT_NEAR(HoursOf("a"), 8, kExact);
  End("a/job");
  EXPECT_EQ(cluster.Status("a/job").device_seconds, 8 * 3600);
}

TEST_F(UsageTest, EndedJobIsChargedInFullWhicheverWriteTheLeaderDiesAfter) {
  for (int writes = 0; writes < 4; ++writes) {
    const std::string ns = fmt::format("ns{}", writes);
    Start(ns + "/job", Wanting(1, 8));
    cluster.Advance(63min);
    cluster.Exit(ns + "/job", 0);
    for (int write = 0; write < writes; ++write) {
      cluster.RunOperator();
      cluster.StoreStatuses();
    }
    cluster.RestartOperator();
    cluster.Run();
    cluster.DeleteJob(ns + "/job");
    cluster.RestartOperator();
    cluster.Advance(1h);
    EXPECT_NEAR(HoursOf(ns), 8 * 1.05, kExact) << writes;
  }
}

TEST_F(UsageTest, NewLeaderDoesNotChargeTheTimeAfterTheDevicesWereGivenBack) {
  Start("a/job", Wanting(1, 8) + ", " + WithExport(0));
  AdvanceTo(1h);
  End("a/job");
  AdvanceTo(4h);
  End("a/job");
  ASSERT_EQ(cluster.Status("a/job").phase, api::Phase::kComplete);
  cluster.RestartOperator();
  EXPECT_NEAR(HoursOf("a"), 8, kExact);
}

TEST_F(UsageTest, DevicesOutsideTheTrainerDoNotPassTheBudget) {
  Team("a", "budget: {deviceHours: 0}");
  EXPECT_THAT(Start("a/job", WithExport(8)), testing::EndsWith("/BudgetExhausted"));
}

TEST_F(UsageTest, DeletingAJobRefundsNothing) {
  Start("a/ended", Wanting(1, 8));
  Start("a/running", Wanting(1, 8) + WithGrace(0s));
  AdvanceTo(63min);
  End("a/ended");
  for (const char* job : {"a/ended", "a/running"}) cluster.DeleteJob(job);
  cluster.Run();
  cluster.RestartOperator();
  AdvanceTo(5h);
  EXPECT_NEAR(HoursOf("a"), 16 * 1.05, kExact);
}

TEST_F(UsageTest, NotebookIsChargedAndAKilledLeaderLosesUnderFiveMinutesOfIt) {
  Notebook("a", "n0", 2);
  AdvanceTo(1h - 1s);
  EXPECT_NEAR(HoursOf("a"), 2, 0.001);
  cluster.RestartOperator();
  EXPECT_THAT(HoursOf("a"), testing::AllOf(testing::Ge(2 * 55 / 60.0), testing::Le(2)));
}

TEST_F(UsageTest, MigSliceCountsAsItsShareOfAGpu) {
  cluster.AddNode("mig", "nvidia.com/mig.strategy: mixed", "nvidia.com/mig-3g.40gb: 2");
  ASSERT_EQ(Start("a/job", "placement: {accelerators: [{type: mig-3g.40gb}]}"), "Running");
  AdvanceTo(7h);
  EXPECT_NEAR(HoursOf("a"), 3, kExact);
}

TEST_F(UsageTest, RecentUseHalvesInAWeek) {
  Start("a/job", Wanting(1, 8));
  AdvanceTo(1h);
  End("a/job");
  const auto recent = [&] { return cluster.state().cache.teams().StandingOf("a").recent_hours; };
  const double at_first = recent();
  ASSERT_GT(at_first, 0);
  cluster.Advance(168h);
  cluster.RestartOperator();
  EXPECT_NEAR(recent(), at_first / 2, kExact);
}

TEST_F(UsageTest, IdleClusterWritesNothing) {
  Team("a", "budget: {deviceHours: 100}");
  Team("b");
  Start("a/job", Wanting(1, 8));
  AdvanceTo(1h);
  End("a/job");
  Start("b/job", Wanting(1, 8));
  AdvanceTo(3h);
  End("b/job");
  AdvanceTo(4h);
  const auto versions = [&] {
    const auto& store = cluster.store();
    return std::array{store.usage.at("shunter").meta.resource_version, store.teams.at("a").meta.resource_version,
                      store.teams.at("b").meta.resource_version};
  };
  const auto before = versions();
  AdvanceTo(200h);
  cluster.RestartOperator();
  AdvanceTo(400h);
  EXPECT_EQ(versions(), before);
  EXPECT_EQ(TeamStatus("a").device_hours, 8);
  EXPECT_EQ(TeamStatus("a").share, 0.33);
  AdvanceTo(31 * 24h);
  EXPECT_EQ(TeamStatus("a").device_hours, 0);
}

TEST_F(UsageTest, PastItsBudgetATeamRunsOnAsSpotUntilTheNextPeriod) {
  Team("a", "budget: {deviceHours: 16, period: Week}");
  Start("a/job", Wanting(1, 8));
  const std::string pod = PodOf("a/job");
  AdvanceTo(2h - 1s);
  EXPECT_EQ(TierOf("a/job"), api::Tier::kGuaranteed);
  AdvanceTo(2h);
  EXPECT_EQ(TierOf("a/job"), api::Tier::kSpot);
  EXPECT_EQ(PodOf("a/job"), pod);
  cluster.RestartOperator();
  EXPECT_EQ(Start("a/new", Wanting(1, 1, "priorityClassName: higher")), "Queued/BudgetExhausted");
  EXPECT_EQ(Start("a/spot", Wanting(1, 1, "tier: Spot")), "Running");
  EXPECT_EQ(Start("a/auto", Wanting(1, 1, "tier: Auto")), "Running");
  EXPECT_EQ(Start("b/job", Wanting(1, 1)), "Running");
  AdvanceTo(6 * 24h - 1s);
  EXPECT_EQ(TeamStatus("a").reason, "BudgetExhausted");
  EXPECT_EQ(TierOf("a/auto"), api::Tier::kSpot);
  AdvanceTo(6 * 24h);
  EXPECT_EQ(cluster.StateOf("a/new"), "Running");
  EXPECT_EQ(TierOf("a/auto"), api::Tier::kGuaranteed);
}

TEST_F(UsageTest, ReservationStaysUsablePastTheBudgetAndARaisedBudgetCountsAtOnce) {
  cluster.SetReservation("ours", "pool: h100, count: 8, namespaces: [a]");
  Team("a", "budget: {deviceHours: 0}");
  EXPECT_EQ(Start("a/inside", Wanting(1, 8)), "Running");
  EXPECT_EQ(Start("a/beyond", Wanting(1, 8)), "Queued/BudgetExhausted");
  AdvanceTo(1h);
  EXPECT_EQ(TierOf("a/inside"), api::Tier::kGuaranteed);
  Team("a", "budget: {deviceHours: 100}");
  EXPECT_EQ(cluster.StateOf("a/beyond"), "Running");
}

TEST_F(UsageTest, MakingTheTeamAnewForgetsNothing) {
  Start("a/job", Wanting(1, 8));
  Team("a");
  AdvanceTo(2h);
  End("a/job");
  cluster.DeleteTeam("a");
  Team("a", "budget: {deviceHours: 10}");
  EXPECT_EQ(Start("a/next", Wanting(1, 8)), "Queued/BudgetExhausted");
}

}  // namespace
}  // namespace shunter::test
