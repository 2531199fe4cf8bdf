// Named pools, their reservations, and the spot jobs that borrow from them.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

using PoolTest = ObjectFixture;

TEST_F(PoolTest, PoolsAreTriedInTheJobsOrderElseFromTheCheapest) {
  for (const char* site : {"cheap", "a-dear", "owned"}) AddSiteNodes(site, 1);
  StartOperator();
  AddPool("a-dear", "costPerDeviceHour: '10'");
  AddPool("cheap", "costPerDeviceHour: '2.10'");
  AddPool("owned");

  Submit("ordered", Gang(1, kEightH100, "pools: [a-dear, cheap]"));
  EXPECT_EQ(AwaitPool("ordered"), "a-dear");
  Submit("by-choice", Gang(1, "{type: h100, count: 8, pools: [cheap]}", "pools: [owned]"));
  EXPECT_EQ(AwaitPool("by-choice"), "cheap");
  Submit("confined", Gang(1, kEightH100, "pools: [cheap]"));
  AwaitReason("confined", "InsufficientCapacity");
  Delete(kJobs, "confined");
  for (const char* job : {"ordered", "by-choice"}) Complete(job);
  for (const char* pool : {"a-dear", "cheap"}) AwaitStatusOf(kPool, pool, "guaranteed", "0");

  for (const std::string pool : {"owned", "cheap", "a-dear"}) {
    Submit("for-" + pool, Gang(1));
    EXPECT_EQ(AwaitPool("for-" + pool), pool);
  }
}

TEST_F(PoolTest, MistakesAreSaidByTheObjectAtFault) {
  AddNode(Node("shared").Gpus("h100").Label("site", "lab").Label("rack", "1"));
  AddNode(Node("no-devices").Label("site", "office"));
  StartOperator();
  AddPool("lab");
  cluster_.Create("{kind: AcceleratorPool, metadata: {name: rack}, spec: {nodeSelector: {site: lab, rack: '1'}}}");
  AddPool("empty");
  AddPool("office");
  AddPool("vague", "autoscaling: {accelerator: a100, devicesPerNode: 8, maxNodes: 1}");
  AddPool("typo", "autoscaling: {accelerator: h1000, devicesPerNode: 8, maxNodes: 1}");
  Submit("lost", Gang(1, kEightH100, "pools: [rakc]"));
  Reserve("nowhere", "pool: rakc, count: 1");
  Reserve("other-model", "pool: rack, accelerator: b200, count: 1");

  const auto expect = [&](const char* kind, const char* name, const char* reason, const char* phase, const char* part) {
    const Value status = AwaitStatusOf(kind, name, "reason", reason);
    EXPECT_EQ(status["phase"].text(), phase) << name;
    EXPECT_THAT(status["message"].text(), HasSubstr(part)) << name;
  };
  expect(kPool, "lab", "Overlap", "Degraded", "rack");
  expect(kPool, "empty", "NoNodes", "Degraded", "nodeSelector");
  expect(kPool, "office", "NoNodes", "Degraded", "device plugin");
  expect(kPool, "vague", "InvalidAutoscaling", "Degraded", "a100-40gb or a100-80gb");
  expect(kPool, "typo", "Ready", "Ready", "did you mean h100");
  expect(kJobs, "lost", "UnknownPool", "Queued", "rakc");
  expect(kReservation, "nowhere", "UnknownPool", "Unhonoured", "rakc");
  expect(kReservation, "other-model", "UnknownAccelerator", "Unhonoured", "b200");
  EXPECT_EQ(AwaitStatusOf(kPool, "rack", "capacity", "8")["phase"].text(), "Ready");
  EXPECT_EQ(Get(kPool, "lab")["status.capacity"].text(), "0");

  Delete(kPool, "rack");
  EXPECT_EQ(AwaitStatusOf(kPool, "lab", "capacity", "8")["phase"].text(), "Ready");
  AddNode(Node("new").Gpus("h100", 9).Label("site", "rakc"));
  AddPool("rakc");
  EXPECT_EQ(AwaitPool("lost"), "rakc");
  AwaitStatusOf(kReservation, "nowhere", "phase", "Active");
}

using ReservationTest = ObjectFixture;

TEST_F(ReservationTest, ItsEndMakesAJobSpotButItsDeletionDoesNot) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string keeper = ns();
  const std::string loser = NewNamespace();
  for (const auto& [home, name] : {std::pair(keeper, "deleted"), {loser, "ending"}}) {
    UseNamespace(home);
    Reserve(name, fmt::format("pool: h100, count: 8, end: '{}'", FromNow(std::chrono::days(1))));
    AwaitReservation(name, "Active");
    Start("train", Gang(1));
    EXPECT_EQ(Status("train")["placement.reservation"].text(), name);
  }
  Delete(kReservation, "deleted");
  const std::string end = FromNow(Seconds(2));
  Patch(kReservation, "ending", fmt::format("spec: {{end: '{}'}}", end));

  AwaitStatusOf(kJobs, "train", "placement.tier", "Spot");
  EXPECT_GE(FormatTime(WholeSeconds(cluster_.WallTime())), end);
  Eventually([&] { return !EventMessages("train", "Demoted").empty(); });
  EXPECT_THAT(EventMessages("train", "Demoted"), Each(HasSubstr("ending")));
  EXPECT_EQ(AwaitReservation("ending", "Expired")["reason"].text(), "Ended");
  ExpectUndisturbed("train");

  UseNamespace(NewNamespace());
  Start("claimant", Gang(1));
  Submit("too-late", Gang(1));
  AwaitReason("too-late", "InsufficientCapacity");
  UseNamespace(loser);
  EXPECT_EQ(AwaitHistory("train", 0)["cause"].text(), "Evicted");
  UseNamespace(keeper);
  EXPECT_EQ(Status("train")["placement.tier"].text(), "Guaranteed");
  ExpectUndisturbed("train");
}

TEST_F(ReservationTest, JobMovesToAnotherOfItsNamespacesReservationsWhenItsOwnEnds) {
  AddGpuNodes("h100", 2);
  StartOperator();
  Reserve("old", "pool: h100, count: 8");
  AwaitReservation("old", "Active");
  Start("train", Gang(1));
  Reserve("new", "pool: h100, count: 8");
  AwaitReservation("new", "Active");

  Patch(kReservation, "old", fmt::format("spec: {{end: '{}'}}", FromNow(Seconds(0))));
  EXPECT_EQ(AwaitStatusOf(kJobs, "train", "placement.reservation", "new")["placement.tier"].text(), "Guaranteed");
  AwaitStatusOf(kReservation, "new", "used", "8");
  ExpectUndisturbed("train");
}

using EvictionTest = ObjectFixture;

TEST_F(EvictionTest, NobodyGoesUnlessThePreemptorThenFits) {
  AddGpuNodes("h100", 2);
  Occupy("notebook", "h100-0", "nvidia.com/gpu: 1");
  StartOperator();
  Start("large", Gang(1, kEightH100, kSpot));
  Start("small", Gang(1, "{type: h100, count: 7}", kSpot));
  Submit("claimant", Gang(2));
  Submit("also-spot", Gang(1, kEightH100, kSpot));
  for (const char* job : {"claimant", "also-spot"}) AwaitReason(job, "InsufficientCapacity");
  for (const char* job : {"large", "small"}) ExpectUndisturbed(job);

  Delete("pods", "notebook");
  AwaitPhase("claimant", "Running");
  for (const char* job : {"large", "small"}) EXPECT_EQ(AwaitHistory(job, 0)["cause"].text(), "Evicted");
}

TEST_F(EvictionTest, LowestPriorityGoesFirstThenTheNewest) {
  cluster_.Create("{kind: PriorityClass, metadata: {name: research}, value: 100}");
  StartOperator();
  const auto fill = [&](const std::string& job, const std::string& node, int devices, const std::string& more = "") {
    if (!Get("nodes", node).exists()) AddNode(Node(node).Gpus("h100"));
    Start(job, Gang(1, fmt::format("{{type: h100, count: {}}}", devices), "tier: Spot, " + more));
  };
  fill("old", "a", 8);
  cluster_.Wait(Seconds(1));
  fill("new", "b", 8);
  cluster_.Wait(Seconds(1));
  fill("half-1", "c", 4);
  fill("half-2", "c", 4);
  fill("urgent", "d", 8, "priorityClassName: research");

  const auto victims_of = [&](const std::string& claimant) {
    const auto running = [&] {
      std::vector<std::string> jobs;
      for (const char* job : {"old", "new", "half-1", "half-2", "urgent"}) {
        if (Status(job)["phase"].text() == "Running") jobs.emplace_back(job);
      }
      return jobs;
    };
    std::vector<std::string> victims = running();
    Start(claimant, Gang(1));
    for (const std::string& job : running()) std::erase(victims, job);
    return victims;
  };
  EXPECT_THAT(victims_of("first"), UnorderedElementsAre("half-1", "half-2"));
  EXPECT_THAT(victims_of("second"), ElementsAre("new"));
  EXPECT_THAT(victims_of("third"), ElementsAre("old"));
  ExpectUndisturbed("urgent");
}

}  // namespace
}  // namespace shunter::faults
