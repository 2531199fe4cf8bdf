// Reservations whose pool shrinks.
#include "queue_fixture.h"

namespace shunter::faults {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kStranger = "vision/stranger";

class ShrinkingPoolTest : public QueueFixture {
 protected:
  ShrinkingPoolTest() { cluster_.AddNodes("h100", 4); }
};

TEST_F(ShrinkingPoolTest, CordonTakesOnlyItsDevicesFromTheReservationAndGivesTheStrangerNone) {
  Reserve("nlp", 32, "nlp");
  Submit(kStranger, {});
  Cordon("h100-3");
  cluster_.ReplaceOperator();
  cluster_.Wait(Seconds(30));
  const sim::Value status = StatusOfReservation("nlp");
  EXPECT_EQ(status["phase"].text() + "/" + status["reason"].text(), "Active/PartlyHonoured");
  EXPECT_EQ(status["shortBy"].number(), 8);
  EXPECT_THAT(status["message"].text(), HasSubstr("24 are still promised"));
  Submit(kJob, {.workers = 3});
  EXPECT_EQ(Status("placement.reservation"), "nlp");
  Cordon("h100-3", false);
  EXPECT_EQ(StatusOfReservation("nlp")["reason"].text(), "Honoured");
  EXPECT_EQ(StateOf(kStranger), "Queued/Reserved");
  EXPECT_EQ(cluster_.Status(kStranger, "attempt"), "0");
}

TEST_F(ShrinkingPoolTest, NodesThatAllGoAndComeBackOneByOneStayReserved) {
  Reserve("nlp", 32, "nlp");
  Submit(kStranger, {});
  std::vector<sim::Value> nodes;
  for (const auto& [key, node] : cluster_.server().All("nodes")) nodes.push_back(node);
  for (const sim::Value& node : nodes) cluster_.server().Delete(Address::Of("nodes", node));
  cluster_.Wait(Seconds(5));
  EXPECT_EQ(StatusOfReservation("nlp")["phase"].text(), "Unhonoured");
  cluster_.ReplaceOperator();
  for (const sim::Value& node : nodes) {
    cluster_.Wait(Seconds(30));
    cluster_.server().Create(node);
  }
  cluster_.Wait(Seconds(5));
  EXPECT_EQ(StatusOfReservation("nlp")["reason"].text(), "Honoured");
  EXPECT_EQ(StateOf(kStranger), "Queued/Reserved");
}

TEST_F(ShrinkingPoolTest, CordonOfABusyNodeLeavesTheIdleOnesToTheOwner) {
  Reserve("nlp", 32, "nlp");
  Submit("nlp/first", {});
  Cordon(cluster_.AwaitPods("nlp/first", 1)[0].node);
  Submit(kJob, {.workers = 3});
  EXPECT_EQ(StateOf(kJob), "Running");
}

TEST_F(ShrinkingPoolTest, NewerReservationLosesFirstAndNoMoreThanThePool) {
  Reserve("older", 16, "nlp");
  Reserve("newer", 16, "speech");
  Cordon("h100-3");
  EXPECT_EQ(StatusOfReservation("older")["reason"].text(), "Honoured");
  Submit("speech/large", {.workers = 2});
  EXPECT_THAT(MessageOf("speech/large"), HasSubstr("its own reservation newer lacks 8 devices"));
  Submit("speech/small", {});
  Submit(kJob, {.workers = 2});
  EXPECT_EQ(StateOf("speech/large"), "Queued/Reserved");
  EXPECT_EQ(StateOf("speech/small"), "Running");
  EXPECT_EQ(StateOf(kJob), "Running");
}

TEST_F(ShrinkingPoolTest, JobThatNoFreeDeviceWouldHelpIsToldOfTheReservation) {
  Reserve("nlp", 32, "nlp");
  Submit(kJob, {.workers = 4});
  Submit(kStranger, {});
  EXPECT_EQ(StateOf(kStranger), "Queued/Reserved");
  EXPECT_THAT(MessageOf(kStranger), HasSubstr("reservation nlp"));
  Submit("vision/huge", {.workers = 5});
  EXPECT_THAT(MessageOf("vision/huge"), Not(HasSubstr("reservation")));
}

}  // namespace
}  // namespace shunter::faults
