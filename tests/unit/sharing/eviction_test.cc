#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "placement/cache/totals.h"
#include "shared_cluster.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class EvictionTest : public testing::Test {
 protected:
  void AddNodes(int count) {
    for (int index = 0; index < count; ++index) cluster.AddNode(fmt::format("n{}", index));
  }

  // Each starts a second after the last.
  void Start(const std::string& job, int workers, int count, const std::string& more = "tier: Spot") {
    cluster.Apply(job, Wanting(workers, count, more));
    cluster.Advance(1s);
  }

  std::vector<std::string> Evicted() const {
    std::vector<std::string> jobs;
    for (const auto& [key, job] : cluster.store().jobs) {
      if (!job.status.history.empty() && job.status.history[0].cause == api::Cause::kEvicted) jobs.push_back(key);
    }
    return jobs;
  }

  SharedCluster cluster;
};

TEST_F(EvictionTest, TakesTheNewestAmongEquals) {
  AddNodes(3);
  for (const char* job : {"s/old", "s/middle", "s/new"}) Start(job, 1, 8);
  Start("g/job", 2, 8, "");
  EXPECT_THAT(Evicted(), ElementsAre("s/middle", "s/new"));
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
  EXPECT_EQ(cluster.StateOf("s/new"), "Queued/InsufficientCapacity");
  EXPECT_THAT(cluster.Status("s/new").history[0].message, HasSubstr("g/job"));
}

TEST_F(EvictionTest, TakesTheNewestOfSetsWithAsManyDevices) {
  AddNodes(2);
  Start("s/large", 1, 8);
  for (int index = 0; index < 4; ++index) Start(fmt::format("s/small-{}", index), 1, 2);
  Start("g/job", 1, 8, "");
  EXPECT_THAT(Evicted(), ElementsAre("s/small-0", "s/small-1", "s/small-2", "s/small-3"));
}

TEST_F(EvictionTest, FindsTheFewestDevicesWhereTheSmallestJobsHaveMore) {
  AddNodes(1);
  for (const auto& [job, count] : {std::pair("s/one", 1), {"s/four", 4}, {"s/three", 3}}) Start(job, 1, count);
  Start("g/job", 1, 5, "");
  EXPECT_THAT(Evicted(), ElementsAre("s/four", "s/one"));
}

TEST_F(EvictionTest, TakesTheNodeThatIsCheapestToEmpty) {
  AddNodes(2);
  for (const char* job : {"s/half-1", "s/half-2"}) Start(job, 1, 3);
  for (const int count : {4, 3}) Start(fmt::format("s/other-{}", count), 1, count);
  Start("g/job", 1, 8, "");
  EXPECT_THAT(Evicted(), ElementsAre("s/half-1", "s/half-2"));
}

TEST_F(EvictionTest, TakesTheLowestPriorityEvenIfThatMeansMoreGangs) {
  AddNodes(2);
  cluster.Apply(api::PriorityClass{"high", 10});
  for (const char* job : {"s/low-1", "s/low-2"}) Start(job, 1, 4);
  Start("s/high", 1, 8, "tier: Spot, priorityClassName: high");
  Start("g/job", 1, 8, "");
  EXPECT_THAT(Evicted(), ElementsAre("s/low-1", "s/low-2"));
}

TEST_F(EvictionTest, SparesAllWhenTheirDevicesAreScattered) {
  AddNodes(2);
  for (const char* suffix : {"1", "2"}) {
    Start(std::string("g/keeper-") + suffix, 1, 2, "");
    Start(std::string("s/spot-") + suffix, 1, 6);
  }
  Start("g/job", 1, 8, "");
  EXPECT_THAT(Evicted(), IsEmpty());
  EXPECT_THAT(cluster.Status("g/job").message, HasSubstr("evicting Spot jobs would not make room"));
}

TEST_F(EvictionTest, FreedDevicesGoToThePreemptorAcrossARestartAndAreCountedOnce) {
  AddNodes(2);
  Start("s/first", 1, 8);
  Start("s/second", 1, 8);
  cluster.faults.slow_nodes = {"n1"};
  Start("g/job", 2, 8, "");
  cluster.Apply(api::PriorityClass{"high", 10});
  Start("g/urgent", 1, 8, "priorityClassName: high");
  cluster.RestartOperator();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("g/job"), "Starting/EvictingSpotJobs");
  const placement::Totals totals = TotalsByFlavor(cluster.state().cache, cluster.now()).at({"h100", "h100"});
  EXPECT_EQ(std::tuple(totals.guaranteed(), totals.spot, totals.free), std::tuple(8, 8, 0));
  cluster.faults.slow_nodes.clear();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
  EXPECT_EQ(cluster.StateOf("g/urgent"), "Queued/InsufficientCapacity");
}

TEST_F(EvictionTest, RestartDoesNotTakeBackASeatThatItGaveUpToAPreemptor) {
  AddNodes(2);
  Start("s/slow", 1, 8);
  Start("g/old", 2, 4, "");
  cluster.Exit("g/old", 0, /*only_rank=*/1);
  cluster.Run();
  Start("s/quick", 1, 4);
  cluster.faults.slow_nodes = {"n0"};
  Start("g/claimant", 3, 4, "");
  ASSERT_EQ(cluster.StateOf("g/claimant"), "Starting/EvictingSpotJobs");
  cluster.Exit("g/old", 1);
  cluster.Run();
  cluster.faults.slow_nodes.clear();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("g/claimant"), "Running");
  EXPECT_EQ(cluster.Status("g/claimant").attempt, 1);
}

TEST_F(EvictionTest, TwoPreemptorsShareOneVictim) {
  AddNodes(2);
  Start("s/old", 1, 8);
  Start("s/new", 1, 8);
  cluster.faults.slow_nodes = {"n1"};
  Start("g/first", 1, 4, "");
  Start("g/second", 1, 4, "");
  cluster.faults.slow_nodes.clear();
  cluster.Run();
  EXPECT_THAT(Evicted(), ElementsAre("s/new"));
  for (const char* job : {"g/first", "g/second"}) EXPECT_EQ(cluster.Status(job).attempt, 1);
  EXPECT_EQ(cluster.StateOf("g/second"), "Running");
}

TEST_F(EvictionTest, PreemptorTurnsElsewhereWhenItsVictimDoesNotStop) {
  AddNodes(2);
  Start("s/old", 1, 8);
  Start("s/wedged", 1, 8);
  cluster.faults.slow_nodes = {"n1"};
  Start("g/job", 1, 8, "");
  cluster.Advance(2min);
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
  EXPECT_EQ(cluster.PodsOf("g/job").at(0)->node, "n0");
}

TEST_F(EvictionTest, SpotJobIsNotStartedOnlyToBeEvictedInTheSameRound) {
  AddNodes(1);
  Start("g/running", 1, 8, "");
  Start("a/spot", 1, 8);
  Start("b/guaranteed", 1, 8, "");
  cluster.Exit("g/running", 0);
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("b/guaranteed"), "Running");
  EXPECT_EQ(cluster.Status("a/spot").attempt, 0);
}

TEST_F(EvictionTest, JobWhosePodsAreRefusedDoesNotEvictAgainAndAgain) {
  AddNodes(1);
  Start("s/spot", 1, 8);
  cluster.faults.refused_jobs = {"g/job"};
  Start("g/job", 1, 8, "");
  cluster.Advance(50min);
  EXPECT_EQ(cluster.Status("s/spot").attempt, 2);
  EXPECT_THAT(cluster.Status("g/job").message, HasSubstr("a webhook says no"));
  cluster.faults.refused_jobs.clear();
  cluster.Advance(20min);
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
}

TEST_F(EvictionTest, ScalesUpFirstAndEvictsOnceTheCloudIsDry) {
  cluster.SetPool("cloud",
                  "nodeSelector: {pool: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 4}");
  cluster.AddNode("n0", "pool: cloud");
  Start("s/spot", 1, 8);
  Start("g/job", 1, 8, "");
  EXPECT_EQ(cluster.StateOf("g/job"), "Starting/WaitingForNodes");
  EXPECT_THAT(Evicted(), IsEmpty());
  cluster.Autoscale("g/job", api::ScaleSignal::kOutOfStock);
  cluster.Advance(11s);
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
}

TEST_F(EvictionTest, PodsThatAwaitNodesDoNotTakeWhatAPreemptorHasFreed) {
  cluster.SetPool("cloud",
                  "nodeSelector: {pool: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 3}");
  cluster.AddNode("n0", "pool: cloud");
  cluster.AddNode("n1", "pool: cloud");
  for (const char* job : {"a/first", "a/second", "a/awaiting"}) Start(job, 1, 8);
  ASSERT_EQ(cluster.StateOf("a/awaiting"), "Starting/WaitingForNodes");
  Start("g/job", 2, 8, "");
  cluster.Advance(10s);
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
  EXPECT_EQ(cluster.Status("g/job").attempt, 1);
}

TEST_F(EvictionTest, VictimThatRunsAgainIsNotFreeToTakeASecondTime) {
  AddNodes(3);
  cluster.Apply(api::PriorityClass{"high", 10});

  Start("s/fast", 1, 8, "tier: Spot, priorityClassName: high");
  Start("s/slow", 1, 8, "tier: Spot, priorityClassName: high");
  Start("g/keeper", 1, 8, "");
  cluster.faults.slow_nodes = {"n1"};
  Start("g/first", 2, 8, "");
  cluster.Exit("g/keeper", 0);
  cluster.AddNode("n3");
  Start("s/low", 1, 8);
  ASSERT_EQ(cluster.StateOf("s/fast"), "Running");
  Start("g/second", 1, 8, "");
  EXPECT_EQ(cluster.Status("s/fast").attempt, 2);
  EXPECT_EQ(cluster.StateOf("s/low"), "Queued/InsufficientCapacity");
}

TEST_F(EvictionTest, KeepsToOneDomain) {
  cluster.AddNode("a1", "zone: a");
  cluster.AddNode("a2", "zone: a");
  cluster.AddNode("b1", "zone: b");
  for (const char* job : {"s/on-a1", "s/on-a2", "s/on-b1"}) Start(job, 1, 8);
  Start("g/job", 2, 8, "sameTopology: zone");
  EXPECT_THAT(Evicted(), ElementsAre("s/on-a1", "s/on-a2"));
}

TEST_F(EvictionTest, OverdueSpotJobHoldsNothingAgainstGuaranteedJobs) {
  AddNodes(2);
  Start("g/running", 1, 8, "");
  Start("s/large", 2, 8);
  cluster.Advance(1h);
  Start("s/small", 1, 1);
  EXPECT_THAT(cluster.Status("s/small").message, HasSubstr("held for a job that has waited longer"));
  Start("g/job", 1, 8, "");
  EXPECT_EQ(cluster.StateOf("g/job"), "Running");
}

}  // namespace
}  // namespace shunter::test
