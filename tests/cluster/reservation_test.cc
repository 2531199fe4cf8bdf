// Reservations: what they set aside, and when.
#include "pool_fixture.h"
#include "support/chart.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::chrono::hours kDay(24);

using ReservationTest = PoolFixture;

TEST_F(ReservationTest, FutureReservationLendsItsDevicesAndStartsOnTheClock) {
  AddGpuNodes("h100", 2);
  Operator& shunter = StartOperator();
  const std::string owner = ns();
  Reserve("launch", fmt::format("pool: h100, count: 16, start: '{}'", FromNow(kDay)));
  AwaitReservation("launch", "Scheduled");
  EXPECT_EQ(shunter.Metric("shunter_pool_upcoming_reserved_devices"), 16);
  EXPECT_EQ(shunter.Metric("shunter_pool_reserved_devices"), 0);

  const std::string other = NewNamespace();
  UseNamespace(other);
  Submit("endless", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("endless", "Reserved")["message"].text(), HasSubstr("timeLimitSeconds"));
  Start("brief", Gang(1, kEightH100) + ", activeDeadlineSeconds: 3600");
  Complete("brief");
  Start("borrower", Gang(2, kEightH100, kSpot));
  UseNamespace(owner);
  Submit("train", Gang(2, kEightH100));
  AwaitPhase("train", "Queued");

  const std::string start = FromNow(Seconds(3));
  Patch(kReservation, "launch", fmt::format("spec: {{start: '{}'}}", start));
  const Value status = AwaitPhase("train", "Running");
  EXPECT_GE(status["startTime"].text(), start);
  EXPECT_EQ(status["placement.reservation"].text(), "launch");
  EXPECT_EQ(AwaitStatusOf(kReservation, "launch", "used", "16")["phase"].text(), "Active");
  EXPECT_EQ(shunter.Metric("shunter_reservations", {{"phase", "Active"}}), 1);
  UseNamespace(other);
  EXPECT_THAT(AwaitEvent("borrower", "Evicted").message, AllOf(HasSubstr(owner + "/train"), HasSubstr("launch")));
  Eventually([&] { return shunter.Metric("shunter_evictions_total", {{"reason", "Reservation"}}) == 1; });
  EXPECT_THAT(CreatedPods("endless"), IsEmpty());
}

TEST_F(ReservationTest, OneThatDoesNotFitSaysByHowMuchAndWhenAndReservesNothing) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string crowded = FromNow(2 * kDay);
  Reserve("first", fmt::format("pool: h100, count: 12, start: '{}', end: '{}'", crowded, FromNow(3 * kDay)));
  AwaitReservation("first", "Scheduled");
  Reserve("afterwards", "pool: h100, count: 16, start: " + Get(kReservation, "first")["spec.end"].text());
  AwaitReservation("afterwards", "Scheduled");
  Delete(kReservation, "afterwards");
  Reserve("second", fmt::format("pool: h100, count: 10, end: '{}'", FromNow(3 * kDay - Seconds(3600))));

  const Value status = AwaitReservation("second", "Unhonoured");
  EXPECT_EQ(status["reason"].text(), "InsufficientCapacity");
  EXPECT_EQ(status["shortBy"].number(), 6);
  EXPECT_EQ(status["shortAt"].text(), crowded);
  EXPECT_THAT(status["message"].text(), AllOf(HasSubstr("6"), HasSubstr(crowded)));

  UseNamespace(NewNamespace());
  Start("brief", Gang(2, kEightH100) + ", activeDeadlineSeconds: 3600");
  Delete(kReservation, "first");
  AwaitStatusOf(kReservation, "second", "shortBy", "10");
  Complete("brief");
  EXPECT_FALSE(AwaitReservation("second", "Active")["shortAt"].exists());
}

TEST_F(ReservationTest, PoolThatShrinksKeepsItsOldestReservationsAlsoAcrossARestart) {
  AddGpuNodes("h100", 3);
  Operator& first = StartOperator();
  for (const char* name : {"c-oldest", "b-middle", "a-newest"}) {
    Reserve(name, "pool: h100, count: 8");
    const Time since = TimeOf(AwaitReservation(name, "Active")["honouredSince"]);
    Eventually([&] { return kube::WallTime() > since; });
  }
  DeleteNode("h100-0");
  EXPECT_EQ(AwaitReservation("a-newest", "Unhonoured")["shortBy"].number(), 8);
  EXPECT_EQ(Get(kReservation, "b-middle")["status.phase"].text(), "Active");
  EXPECT_EQ(first.Metric("shunter_pool_reserved_missing_devices"), 8);

  first.Kill();
  DeleteNode("h100-1");
  StartOperator();
  AwaitReservation("b-middle", "Unhonoured");
  EXPECT_EQ(Get(kReservation, "c-oldest")["status.phase"].text(), "Active");
  AddGpuNodes("h100", 3);
  for (const char* name : {"b-middle", "a-newest"}) AwaitReservation(name, "Active");
}

TEST_F(ReservationTest, SlicesAreReservedApartFromWholeDevices) {
  AddNode(Node("sliced").Gpus("a100-80gb", 2).MixedMig({{"1g.10gb", 7}}, 1));
  StartOperator();
  const std::string owner = ns();
  Reserve("slices", "pool: a100-80gb, mig: 1g.10gb, count: 5");
  AwaitReservation("slices", "Active");

  UseNamespace(NewNamespace());
  Start("whole", Gang(1, "{type: a100}"));
  Start("two", Gang(2, "{mig: 1g.10gb}"));
  Submit("third", Gang(1, "{mig: 1g.10gb}"));
  AwaitReason("third", "Reserved");
  UseNamespace(owner);
  Start("five", Gang(5, "{mig: 1g.10gb}"));
  AwaitStatusOf(kReservation, "slices", "used", "5");
}

TEST_F(ReservationTest, NamespaceUserCanWriteNeitherReservationsNorPools) {
  for (const Value& role : RenderChart("user-roles.yaml")) Apply(role.text());
  for (const std::string role : {"admin", "shunter-edit"}) {
    ASSERT_EQ(Kubectl({"create", "rolebinding", role, "--clusterrole", role, "--user=ada"}).code, 0);
  }
  const auto create = [&](const std::string& manifest) {
    return Kubectl({"--as=ada", "create", "--validate=false", "--filename=-"}, "---\n" + manifest);
  };
  Eventually([&] { return create(Job("train", "")).code == 0; });

  EXPECT_THAT(create(Manifest(kReservation, "mine", "pool: h100, count: 8, namespaces: [" + ns() + "]")).err,
              HasSubstr("forbidden"));
  EXPECT_THAT(create(Manifest(kPool, "mine", "nodeSelector: {site: lab}")).err, HasSubstr("forbidden"));
  Reserve("granted", "pool: h100, count: 8");
  EXPECT_THAT(
      Kubectl({"--as=ada", "patch", kReservation, "granted", "--type=merge", R"(-p={"spec":{"count":64}})"}).err,
      HasSubstr("forbidden"));
  EXPECT_THAT(Kubectl({"--as=ada", "delete", kReservation, "granted"}).err, HasSubstr("forbidden"));
}

}  // namespace
}  // namespace shunter::test
