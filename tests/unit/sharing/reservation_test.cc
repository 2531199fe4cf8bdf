#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "shared_cluster.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using api::Tier;
using testing::HasSubstr;

// Two nodes with 16 GPUs in all.
class ReservationTest : public testing::Test {
 protected:
  ReservationTest() {
    cluster.AddNode("n0");
    cluster.AddNode("n1");
  }

  void Reserve(const std::string& name, const std::string& ns, int count, const std::string& more = "") {
    cluster.SetReservation(name, fmt::format("pool: h100, count: {}, namespaces: [{}], {}", count, ns, more));
    cluster.Advance(1s);
  }

  std::string Start(const std::string& job, const std::string& spec) {
    cluster.Apply(job, spec);
    cluster.Run();
    return cluster.StateOf(job);
  }

  std::string_view PhaseOf(const std::string& name) const { return NameOf(cluster.ReservationStatus(name).phase); }

  SharedCluster cluster;
};

TEST_F(ReservationTest, OnlyJobsThatEndInTimeTakeDevicesReservedForLater) {
  Reserve("r", "nlp", 16, "start: " + cluster.In(1h));
  EXPECT_EQ(Start("a/endless", Wanting(1, 8)), "Queued/Reserved");
  EXPECT_THAT(cluster.Status("a/endless").message, HasSubstr("set a timeLimitSeconds that ends before then"));
  // A second has passed, and the grace period takes 30.
  EXPECT_EQ(Start("a/late", Wanting(1, 8) + ", activeDeadlineSeconds: 3570"), "Queued/Reserved");
  EXPECT_EQ(Start("a/long", Wanting(1, 8, "timeLimitSeconds: 3570")), "Queued/Reserved");
  EXPECT_EQ(Start("a/limited", Wanting(1, 8, "timeLimitSeconds: 3569")), "Running");
  EXPECT_EQ(Start("a/brief", Wanting(1, 8) + ", activeDeadlineSeconds: 3569"), "Running");
  EXPECT_EQ(Start("nlp/owner", Wanting(2, 8)), "Queued/Reserved");
  EXPECT_THAT(cluster.Status("nlp/owner").message, HasSubstr("its own reservation r starts at"));
  cluster.Advance(1h);
  EXPECT_EQ(cluster.StateOf("nlp/owner"), "Running");
  EXPECT_EQ(cluster.ReservationStatus("r").used, 16);
}

TEST_F(ReservationTest, SaysByHowMuchAndWhenItFallsShortAndIsHonouredOnceItFits) {
  Reserve("later", "a", 12, "start: " + cluster.In(2h));
  const Time clash = cluster.now() + 2h - 1s;
  Reserve("wide", "b", 10);
  EXPECT_EQ(PhaseOf("wide"), "Unhonoured");
  EXPECT_EQ(cluster.ReservationStatus("wide").short_by, 6);
  EXPECT_EQ(cluster.ReservationStatus("wide").short_at, clash);
  Reserve("before", "b", 16, "end: " + cluster.In(clash - cluster.now()));
  EXPECT_EQ(PhaseOf("before"), "Active");
  cluster.DeleteReservation("later");
  cluster.DeleteReservation("before");
  cluster.Run();
  EXPECT_EQ(PhaseOf("wide"), "Active");
}

TEST_F(ReservationTest, NeitherAnOlderRequestNorAnEditPushesAReservationOut) {
  Start("x/job", Wanting(1, 8));
  Reserve("older", "a", 12);
  Reserve("small", "b", 2);
  Reserve("newer", "c", 6);
  cluster.Exit("x/job", 0);
  cluster.Run();
  Reserve("small", "b", 11);
  cluster.RestartOperator();
  cluster.Run();
  EXPECT_EQ(PhaseOf("older"), "Unhonoured");
  EXPECT_EQ(PhaseOf("small"), "Unhonoured");
  EXPECT_EQ(PhaseOf("newer"), "Active");
}

TEST_F(ReservationTest, OldestReservationHoldsWhenThePoolShrinksEvenAfterAnEdit) {
  Reserve("z-oldest", "a", 8);
  Reserve("a-newest", "b", 8);
  Reserve("z-oldest", "a", 8, "end: " + cluster.In(24h));
  cluster.DeleteNode("n1");
  cluster.Run();
  EXPECT_EQ(PhaseOf("z-oldest"), "Active");
  EXPECT_EQ(PhaseOf("a-newest"), "Unhonoured");
}

TEST_F(ReservationTest, JobThatLosesItsNodeDoesNotMoveOntoReservedDevices) {
  Reserve("r", "nlp", 8);
  Start("a/job", Wanting(1, 8));
  cluster.DeleteNode(cluster.PodsOf("a/job").at(0)->node);
  cluster.Advance(1min);
  EXPECT_EQ(cluster.StateOf("a/job"), "Queued/Reserved");
}

TEST_F(ReservationTest, SaysSoWhenAShrinkLeavesAGuaranteedJobOnItsDevices) {
  Reserve("r", "nlp", 8);
  Start("a/job", Wanting(1, 8));
  cluster.DeleteNode("n1");
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
  EXPECT_EQ(cluster.ReservationStatus("r").reason, "PartlyOccupied");
}

TEST_F(ReservationTest, JobDrawsOnSeveralAndGoesOnUnderARenewal) {
  Reserve("first", "nlp", 8, "end: " + cluster.In(1h));
  Reserve("renewal", "nlp", 8, fmt::format("start: {}, end: {}", cluster.In(1h - 1s), cluster.In(2h)));
  Reserve("extra", "nlp", 8, "end: " + cluster.In(3h));
  EXPECT_EQ(Start("nlp/job", Wanting(2, 8)), "Running");
  EXPECT_EQ(cluster.Status("nlp/job").placement->reservation, "extra,first");
  cluster.Advance(90min);
  EXPECT_EQ(cluster.Status("nlp/job").placement->reservation, "extra,renewal");
  EXPECT_EQ(cluster.Status("nlp/job").placement->tier, Tier::kGuaranteed);
  cluster.Advance(1h);
  EXPECT_EQ(cluster.Status("nlp/job").placement->tier, Tier::kSpot);
  EXPECT_EQ(cluster.Status("nlp/job").attempt, 1);
}

TEST_F(ReservationTest, NextOwnerEvictsTheJobWhoseReservationEnded) {
  Reserve("first", "a", 16, "end: " + cluster.In(1h));
  Reserve("second", "b", 16, "start: " + cluster.In(1h - 1s));
  Start("a/job", Wanting(2, 8));
  Start("b/job", Wanting(2, 8));
  cluster.Advance(1h);
  EXPECT_EQ(cluster.StateOf("b/job"), "Running");
  EXPECT_THAT(cluster.Status("a/job").history.at(0).message, HasSubstr("under the reservation second"));
}

TEST_F(ReservationTest, ExtensionCountsOnlyIfItIsHonoured) {
  Reserve("refused", "a", 8, "end: " + cluster.In(1h));
  Reserve("granted", "b", 8, "end: " + cluster.In(1h));
  Reserve("next", "c", 8, "start: " + cluster.In(1h));
  Start("a/job", Wanting(1, 8));
  Start("b/job", Wanting(1, 8));
  Reserve("granted", "b", 8, "end: " + cluster.In(5h));
  Reserve("refused", "a", 8, "end: " + cluster.In(5h));
  cluster.Advance(2h);
  EXPECT_EQ(cluster.Status("a/job").placement->tier, Tier::kSpot);
  EXPECT_EQ(cluster.Status("b/job").placement->tier, Tier::kGuaranteed);
}

TEST_F(ReservationTest, StandsWhenItsPoolGainsAnotherModel) {
  cluster.SetPool("lab", "nodeSelector: {site: lab}");
  cluster.AddNode("n0", "site: lab");
  cluster.SetReservation("r", "pool: lab, count: 8, namespaces: [nlp]");
  cluster.Run();
  cluster.AddNode("n1", "site: lab, nvidia.com/gpu.product: NVIDIA-L4");
  cluster.Run();
  cluster.RestartOperator();
  EXPECT_EQ(Start("a/job", Wanting(1, 8)), "Queued/Reserved");
  EXPECT_EQ(PhaseOf("r"), "Active");
}

TEST_F(ReservationTest, DeletingItDemotesNobodyNorDoesASuccessorOfItsName) {
  Reserve("r", "nlp", 8, "end: " + cluster.In(1h));
  Start("nlp/job", Wanting(1, 8));
  cluster.DeleteReservation("r");
  Reserve("r", "nlp", 8, "end: " + cluster.In(1min));
  cluster.Advance(2h);
  EXPECT_EQ(cluster.Status("nlp/job").placement->tier, Tier::kGuaranteed);
}

TEST_F(ReservationTest, OwnerPassesAnOverdueJobThatHoldsNodes) {
  Reserve("r", "nlp", 4);
  Start("a/running", Wanting(1, 8));
  Start("a/large", Wanting(2, 6));
  cluster.Advance(1h);
  ASSERT_THAT(cluster.Status("a/large").message, HasSubstr("hold nodes"));
  EXPECT_EQ(Start("nlp/job", Wanting(1, 4)), "Running");
}

TEST_F(ReservationTest, JobThatReservationsRuleOutHoldsNothing) {
  Reserve("r", "nlp", 4);
  Start("a/running", Wanting(1, 1));
  Start("a/too-large", Wanting(2, 8));
  cluster.Advance(1h);
  EXPECT_EQ(Start("b/small", Wanting(1, 8)), "Running");
}

}  // namespace
}  // namespace shunter::test
