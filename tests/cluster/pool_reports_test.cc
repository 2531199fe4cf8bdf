// What `shunter pools` and `shunter explain` tell of tiers, reservations, cost and autoscaling.
#include "command_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class PoolReportsTest : public CommandFixture {
 protected:
  void Add(const std::string& kind, const std::string& name, const std::string& spec) {
    Apply(fmt::format("{{apiVersion: shunter.dev/v1alpha1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind,
                      name, spec));
  }

  void Reserve(const std::string& name, const std::string& spec) {
    Add("AcceleratorReservation", name, fmt::format("namespaces: [{}], {}", ns(), spec));
  }

  // A priced pool of H100 nodes.
  void AddLab(int nodes) {
    AddGpuNodes("h100", nodes);
    Add("AcceleratorPool", "lab", "nodeSelector: {kubernetes.io/os: linux}, costPerDeviceHour: '2.5'");
  }
};

TEST_F(PoolReportsTest, PoolsShowsTheTiersTheReservationsAndTheCost) {
  AddLab(3);
  Reserve("current", "pool: lab, count: 16, end: '2100-01-01T00:00:00Z'");
  Reserve("coming", "pool: lab, count: 24, start: '2100-01-01T00:00:00Z'");
  Reserve("greedy", "pool: lab, count: 25, start: '2099-01-01T00:00:00Z', end: '2099-02-01T00:00:00Z'");
  Reserve("past", "pool: lab, count: 1, end: '2020-01-01T00:00:00Z'");
  StartOperator();
  Submit("owner", Gang(1, kEightH100));
  Submit("borrower", Gang(1, "{type: h100, count: 4}", "tier: Spot"));
  AwaitPhase("owner", "Running");
  AwaitPhase("borrower", "Running");
  Eventually([&] { return Get("AcceleratorReservation", "current")["status.used"].text() == "8"; });

  const Value report = Json({"pools"});
  for (const auto& [key, value] : std::map<std::string, std::string>{{"committed", "12"},
                                                                     {"guaranteed", "8"},
                                                                     {"spot", "4"},
                                                                     {"reserved", "16"},
                                                                     {"reservedUsed", "8"},
                                                                     {"upcomingReserved", "24"},
                                                                     {"costPerDeviceHour", "2.50"},
                                                                     {"costPerHour", "30.00"}}) {
    EXPECT_EQ(report["pools.0"][key].text(), value) << key;
  }
  EXPECT_EQ(report["reservations.1.shortBy"].number(), 17);
  EXPECT_EQ(report["reservations.1.shortAt"].text(), "2099-01-01T00:00:00Z");
  EXPECT_THAT(Shunter({"pools"}).out,
              AllOf(ContainsRegex("lab +h100 +8 +4 +16 +8 +24 +2.50 +30.00 +-\n"),
                    ContainsRegex("current +lab +h100 +16 +8 +Active [^\n]+\ngreedy [^\n]+ Unhonoured [^\n]+\n"
                                  "coming [^\n]+ Scheduled +2100-01-01T00:00:00Z +- "),
                    HasSubstr("Reservation greedy (InsufficientCapacity): short by 17"), Not(HasSubstr("past"))));
}

TEST_F(PoolReportsTest, PoolsShowsAnEmptyAutoscaledPoolAndAMistakenOne) {
  Add("AcceleratorPool", "cloud",
      "nodeSelector: {site: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 4}");
  Add("AcceleratorPool", "typo", "nodeSelector: {site: clod}");
  Submit("train", Gang(2, kEightH100));
  EXPECT_THAT(Shunter({"explain", "train"}).out,
              ContainsRegex("cloud +Fits +if an autoscaler adds nodes for 2 workers"));

  StartOperator();
  AwaitReason("train", "WaitingForNodes");
  const Value report = Json({"pools"});
  EXPECT_EQ(report["pools.0.autoscaling.maxNodes"].number(), 4);
  EXPECT_EQ(report["pools.0.awaited"].number(), 16);
  EXPECT_FALSE(report["pools.0.costPerHour"].exists());
  EXPECT_EQ(report["degraded.0.pool"].text(), "typo");
  EXPECT_THAT(Shunter({"pools"}).out,
              AllOf(HasSubstr("up to 4 nodes of 8, 16 devices awaited"), HasSubstr("Pool typo (NoNodes): ")));
}

TEST_F(PoolReportsTest, ExplainGivesEveryPoolsVerdictInTheOrderTheyAreTried) {
  for (const auto& [site, terms] : std::map<std::string, std::string>{
           {"a", "costPerDeviceHour: '3', tiers: [Spot]"},
           {"b", "costPerDeviceHour: '2'"},
           {"c", "costPerDeviceHour: '1', limits: [{namespaces: [" + ns() + "], maxDevices: 4}]"},
           {"d", ""}}) {
    AddNode(Node(site).Gpus("h100").Label("site", site));
    Add("AcceleratorPool", site, fmt::format("nodeSelector: {{site: {}}}, {}", site, terms));
  }
  Add("AcceleratorReservation", "theirs", "pool: d, count: 8, namespaces: [others]");
  Submit("train", Gang(1, "{type: h100, count: 8}, {type: h100, count: 8, tier: Spot, pools: [d]}"));

  const Value choices = Json({"explain", "train"})["choices"];
  std::string verdicts;
  for (const Value& pool : choices["0.pools"].items())
    verdicts += pool["pool"].text() + ":" + pool["verdict"].text() + " ";
  EXPECT_EQ(verdicts, "d:Reserved c:PoolLimit b:Fits a:TierNotAllowed ");
  EXPECT_EQ(choices["1.tier"].text(), "Spot");
  EXPECT_THAT(Shunter({"explain", "train"}).out, ContainsRegex("8 x h100 \\(Spot\\) +1 +d +Fits\n"));
}

TEST_F(PoolReportsTest, ExplainNamesTheVictimsBeforeAndDuringAnEviction) {
  AddLab(1);
  Reserve("ours", "pool: lab, count: 8");
  Operator& first = StartOperator();
  Submit("borrower", Gang(1, kEightH100, "tier: Spot"));
  AwaitPhase("borrower", "Running");
  EXPECT_THAT(Shunter({"explain", "borrower"}).out, ContainsRegex("Tier: +Spot\n"));
  kubelet().HoldDeletion();
  first.Kill();

  Submit("owner", Gang(1, kEightH100));
  const std::string victim = ns() + "/borrower";
  const Value foreseen = Json({"explain", "owner"})["choices.0.pools.0"];
  EXPECT_EQ(foreseen["verdict"].text(), "Fits");
  EXPECT_EQ(foreseen["victims.0"].text(), victim);
  EXPECT_EQ(foreseen["reservations.0"].text(), "ours");

  StartOperator();
  AwaitReason("owner", "EvictingSpotJobs");
  EXPECT_EQ(Json({"explain", "owner"})["victims.0"].text(), victim);
  EXPECT_THAT(Shunter({"explain", "owner"}).out,
              ContainsRegex("Tier: +Guaranteed\nReservation: +ours\nEvicting: +" + victim + "\n"));
}

TEST_F(PoolReportsTest, ExplainTellsOfAFullGroupUnderEveryChoice) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string spec = "concurrency: {group: nightly}, " + Gang(1, kH100ThenA100);
  Submit("first", spec);
  AwaitPhase("first", "Running");
  Submit("second", spec);
  AwaitReason("second", "ConcurrencyLimit");
  const Value choices = Json({"explain", "second"})["choices"];
  EXPECT_EQ(choices["0.pools.0.verdict"].text(), "ConcurrencyLimit");
  EXPECT_EQ(choices["1.pools.0.verdict"].text(), "ConcurrencyLimit");
}

}  // namespace
}  // namespace shunter::test
