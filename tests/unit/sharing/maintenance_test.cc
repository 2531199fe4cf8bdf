#include "timed_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class MaintenanceTest : public TimedFixture {
 protected:
  // From the second hour to the fourth.
  void Announce(const std::string& rack = "r0") {
    cluster.SetReservation("m", fmt::format("maintenance: {{nodeSelector: {{rack: {}}}}}, start: '{}', end: '{}'", rack,
                                            FormatTime(begin + 2h), FormatTime(begin + 4h)));
    cluster.Run();
  }
  const api::ReservationStatus& Status() const { return cluster.ReservationStatus("m"); }
};

TEST_F(MaintenanceTest, NodesTakeSpotAndWhatEndsInTimeAndThenNothingUntilTheEnd) {
  AddNodes(1);
  Announce();
  EXPECT_EQ(Status().phase, api::ReservationPhase::kScheduled);
  EXPECT_EQ(Start("a/long", For(1, 1, 2h)), "Queued/InsufficientCapacity");
  EXPECT_THAT(cluster.Status("a/long").message, HasSubstr("1 node due for maintenance at 2030-01-01T02:00:00Z"));
  EXPECT_EQ(Start("a/short", For(1, 1, 2h - kGrace)), "Running");
  EXPECT_EQ(Start("a/spot", Wanting(1, 1, "tier: Spot")), "Running");
  EXPECT_EQ(Status().reason, "Honoured");
  AdvanceTo(2h - 1s);
  EXPECT_EQ(EstimateOf("a/long"), 4h);
  EXPECT_EQ(cluster.StateOf("a/spot"), "Running");
  cluster.RestartOperator();
  AdvanceTo(2h + kGrace);
  EXPECT_THAT(cluster.store().pods, IsEmpty());
  EXPECT_EQ(Status().phase, api::ReservationPhase::kActive);
  AdvanceTo(4h - 1s);
  EXPECT_THAT(cluster.Status("a/spot").message, HasSubstr("1 node in maintenance"));
  AdvanceTo(4h);
  for (const char* job : {"a/long", "a/short", "a/spot"}) {
    EXPECT_EQ(cluster.StateOf(job), "Running") << job;
    EXPECT_EQ(cluster.Status(job).restarts, 0) << job;
  }
  EXPECT_EQ(Status().phase, api::ReservationPhase::kExpired);
}

TEST_F(MaintenanceTest, GuaranteedJobIsNamedAndLeftAloneAndRestartsElsewhereOnlyOnceItHasBegun) {
  AddNodes(2);
  Start("a/endless", Wanting(1, 8));
  Announce();
  EXPECT_THAT(Status().jobs, ElementsAre("a/endless"));
  cluster.Exit("a/endless", 1);
  AdvanceTo(3h);
  EXPECT_EQ(NodeOf("a/endless"), "n0");
  EXPECT_THAT(Status().message, HasSubstr("1 Guaranteed job still there: a/endless"));
  cluster.Exit("a/endless", 1);
  cluster.Advance(1min);
  EXPECT_EQ(NodeOf("a/endless"), "n1");
  EXPECT_THAT(Status().jobs, IsEmpty());
}

TEST_F(MaintenanceTest, PlannedStartAvoidsNodesThatItWouldKeepIntoTheWindow) {
  AddNodes(3);
  Announce();
  Start("a/first", For(1, 8, 10min, "afterTimeLimit: Fail"));
  Start("a/second", For(1, 8, 90min));
  Start("a/third", For(1, 8, 3h));
  Start("a/gang", For(2, 8, 1h));
  AdvanceTo(20min);
  EXPECT_EQ(EstimateOf("a/gang"), 3h + kGrace);
  AdvanceTo(3h + kGrace);
  EXPECT_EQ(cluster.StateOf("a/gang"), "Running");
}

TEST_F(MaintenanceTest, NoNodeDrainsForAGangThatCanStartOnlyAfterTheWindow) {
  AddNodes(2);
  Announce();
  Start("a/running", For(1, 8, 90min));
  Start("a/gang", For(2, 8, 1h));
  AdvanceTo(20min);
  EXPECT_EQ(EstimateOf("a/gang"), 4h);
  EXPECT_EQ(Start("a/short", For(1, 8, 1h)), "Running");
}

TEST_F(MaintenanceTest, JobThatTurnedSpotHasAnHourToLeave) {
  AddNodes(1);
  Start("a/job", For(1, 8, 1min) + WithGrace(24h));
  Announce();
  AdvanceTo(3h - 1s);
  EXPECT_EQ(cluster.store().pods.size(), 1);
  AdvanceTo(3h);
  EXPECT_THAT(cluster.store().pods, IsEmpty());
}

TEST_F(MaintenanceTest, EditLabelAndDeletionTakeEffectAtOnce) {
  AddNodes(1);
  Start("a/spot", Wanting(1, 1, "tier: Spot"));
  Announce("typo");
  AdvanceTo(3h);
  EXPECT_EQ(Status().reason, "NoNodes");
  cluster.AddNode("n0", "rack: typo");
  cluster.Advance(1min);
  EXPECT_EQ(cluster.Status("a/spot").history.size(), 1);
  Announce("elsewhere");
  EXPECT_EQ(cluster.StateOf("a/spot"), "Running");
  Announce("typo");
  cluster.Advance(1min);
  EXPECT_EQ(cluster.Status("a/spot").history.size(), 2);
  cluster.DeleteReservation("m");
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/spot"), "Running");
}

}  // namespace
}  // namespace shunter::test
