#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "placement/place.h"
#include "shared_cluster.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using api::ScaleSignal;
using testing::HasSubstr;

constexpr const char* kCloud =
    "nodeSelector: {pool: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 2, timeoutSeconds: "
    "900}";

TEST(QueueTest, EventThatFreesNothingUsefulDecidesNothing) {
  SharedCluster cluster;
  cluster.AddNode("h100");
  cluster.AddNode("l4", "nvidia.com/gpu.product: NVIDIA-L4");
  cluster.Apply("a/keeper", Wanting(1, 6));
  cluster.Apply("a/small", Wanting(1, 2));
  cluster.Apply("a/elsewhere", "placement: {accelerators: [{type: l4}]}");
  cluster.Run();
  for (int index = 0; index < 50; ++index)
    cluster.Apply(fmt::format("team-{}/job", index), Wanting(1, 4 + (index % 5)));
  cluster.Advance(1min);
  const int64_t before = cluster.queue().decisions();
  cluster.Exit("a/small", 0);
  cluster.Exit("a/elsewhere", 0);
  cluster.Run();
  EXPECT_EQ(cluster.queue().decisions() - before, 0);
  cluster.Advance(2s);
  EXPECT_THAT(cluster.Status("team-7/job").message, HasSubstr("the largest free block is 2"));
  EXPECT_EQ(cluster.queue().decisions() - before, 5) << "one for each demand";
}

TEST(QueueTest, OverdueTrialsOfOneNamespaceDoNotJumpTheTurnsOfAnother) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  for (int index = 0; index < 20; ++index) cluster.Apply(fmt::format("early/trial-{:02}", index), Wanting(1, 1));
  cluster.Advance(1h);
  for (int index = 0; index < 20; ++index) cluster.Apply(fmt::format("late/trial-{:02}", index), Wanting(1, 1));
  for (int index = 0; index < 4; ++index) {
    cluster.Advance(5s);
    cluster.Exit(fmt::format("early/trial-{:02}", index), 0);
  }
  cluster.Run();
  EXPECT_EQ(cluster.state().cache.teams().StandingOf("late").devices, 4);
}

TEST(StartTest, ClaimThatBindsWhileThePodsWaitCostsNoAttempt) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.AddNode("n1");
  cluster.Apply(api::VolumeClaim{"a/data", ""});
  cluster.Apply("a/job", Wanting(2, 8) +
                             ", podSpecOverrides: [{targetJobs: [{name: node}], "
                             "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}]");
  cluster.Run();
  ASSERT_EQ(cluster.StateOf("a/job"), "Starting/Unschedulable");
  cluster.Apply(api::VolumeClaim{"a/data", "volume"});
  // The scheduler gives rank 0 the other's seat, and has yet to look at rank 1 again.
  cluster.Bind(cluster.PodsOf("a/job").at(0), "n1");
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
  EXPECT_EQ(cluster.Status("a/job").attempt, 1);
}

TEST(AutoscalingTest, NodesThatHaveComeForOneJobAreNotGivenToAnother) {
  SharedCluster cluster;
  cluster.SetPool("cloud", kCloud);
  cluster.Apply("a/first", Wanting(2, 8));
  cluster.Run();
  cluster.Apply("a/second", Wanting(1, 8));
  cluster.AddNode("n0", "pool: cloud");
  while (cluster.RunOperator()) cluster.StoreStatuses();
  EXPECT_EQ(cluster.StateOf("a/first"), "Starting/WaitingForNodes");
  EXPECT_THAT(cluster.Status("a/second").message, HasSubstr("maxNodes (2)"));
}

TEST(AutoscalingTest, ScaleUpDoublesTheWaitAndANewerOneOverrulesARefusal) {
  SharedCluster cluster;
  cluster.SetPool("cloud", kCloud);
  cluster.Apply("a/job", Wanting(2, 8));
  cluster.Run();
  cluster.Autoscale("a/job", ScaleSignal::kOutOfStock);
  cluster.Advance(9s);
  cluster.Autoscale("a/job", ScaleSignal::kScalingUp);
  cluster.Advance(1790s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Starting/WaitingForNodes");
  cluster.Advance(2s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Queued/ScheduleTimeout");
}

TEST(AutoscalingTest, NewOperatorKeepsTheDoubledWait) {
  SharedCluster cluster;
  cluster.SetPool("cloud", kCloud);
  cluster.Apply("a/job", Wanting(2, 8));
  cluster.Run();
  cluster.Autoscale("a/job", ScaleSignal::kScalingUp);
  cluster.Advance(1000s);
  cluster.RestartOperator();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/job"), "Starting/WaitingForNodes");
}

TEST(AutoscalingTest, SmallerChoiceTakesTheNodesThatDidCome) {
  SharedCluster cluster;
  cluster.SetPool("cloud", kCloud);
  cluster.Apply("a/job", "placement: {accelerators: [{type: h100, count: 8, numNodes: 2}, {type: h100, count: 8}]}");
  cluster.Run();
  cluster.AddNode("n0", "pool: cloud");
  cluster.Advance(902s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
  EXPECT_EQ(cluster.Status("a/job").placement->choice, 1);
}

TEST(AutoscalingTest, PodsThatAwaitNodesOfADiscoveredPoolStayOutOfNamedOnes) {
  SharedCluster cluster({.discovered_pools = true});
  cluster.SetPool("theirs", "nodeSelector: {team: nlp}, tiers: [Spot]");
  cluster.AddNode("a", "team: nlp");
  cluster.AddNode("b");
  cluster.Apply("x/job", Wanting(2, 8));
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("x/job"), "Starting/WaitingForNodes");
}

TEST(PoolTest, WhatCanNeverWorkIsSaidByTheObjectAtFault) {
  SharedCluster cluster;
  cluster.AddNode("n0", "site: lab");
  cluster.SetPool("lab", "nodeSelector: {site: lab}, tiers: [Spot]");
  cluster.SetReservation("r", "pool: lab, count: 8, namespaces: [nlp]");
  cluster.SetPool(
      "tpu",
      "nodeSelector: {site: tpu}, autoscaling: {accelerator: tpu-v6e, topology: 4x4, devicesPerNode: 8, maxNodes: 4}");
  cluster.Apply("a/job", "placement: {pools: [lab]}");
  cluster.Run();
  EXPECT_EQ(cluster.ReservationStatus("r").reason, "TierNotAllowed");
  EXPECT_EQ(cluster.state().cache.pools().at("tpu").autoscaling_error.value().ToString(),
            "spec.autoscaling.devicesPerNode: must be 4 for a 4x4 slice");
  EXPECT_THAT(cluster.Status("a/job").ignored_fields, testing::ElementsAre(HasSubstr("spec.placement.pools")));
}

TEST(PoolTest, JobThatLosesANodeDoesNotComeBackPastTheLimit) {
  SharedCluster cluster;
  cluster.SetPool("lab", "nodeSelector: {site: lab}, limits: [{namespaces: [a], maxDevices: 16}]");
  for (const char* node : {"n0", "n1", "n2", "n3"}) cluster.AddNode(node, "site: lab");
  cluster.Apply("a/first", Wanting(2, 8));
  cluster.Run();
  cluster.Apply("a/second", Wanting(1, 8));
  cluster.faults.slow_nodes = {"n1"};
  cluster.DeleteNode("n0");
  cluster.Run();
  ASSERT_EQ(cluster.StateOf("a/second"), "Running");
  cluster.faults.slow_nodes.clear();
  cluster.Advance(10s);
  EXPECT_EQ(cluster.StateOf("a/first"), "Queued/PoolLimit");
}

TEST(PoolTest, JobWhoseLostNodeReturnsDoesNotComeBackPastTheLimit) {
  SharedCluster cluster;
  cluster.SetPool("lab", "nodeSelector: {site: lab}, limits: [{namespaces: [a], maxDevices: 16}]");
  for (const char* node : {"n0", "n1", "n2"}) cluster.AddNode(node, "site: lab");
  cluster.Apply("a/first", Wanting(2, 8));
  cluster.Run();
  cluster.Apply("a/second", Wanting(1, 8));
  cluster.faults.slow_nodes = {"n1"};
  cluster.DeleteNode("n0");
  cluster.Run();
  cluster.AddNode("n0", "site: lab");
  cluster.faults.slow_nodes.clear();
  cluster.Advance(10s);
  EXPECT_EQ(cluster.StateOf("a/second"), "Running");
  EXPECT_EQ(cluster.StateOf("a/first"), "Queued/PoolLimit");
}

TEST(PoolTest, LimitCountsTheDevicesOfSidecars) {
  const placement::Option option{.devices = devices::DeviceRequest{.count = 1},
                                 .workers = 2,
                                 .requests = api::Resources({{"nvidia.com/gpu", api::Quantity(3)}})};
  SharedCluster cluster;
  cluster.SetPool("lab", "nodeSelector: {site: lab}, limits: [{namespaces: [a], maxDevices: 7}]");
  cluster.AddNode("n0", "site: lab");
  const placement::Verdict verdict = placement::Place({.cache = cluster.state().cache, .requester = {"a"}}, {{option}});
  EXPECT_THAT(verdict.Summary(), HasSubstr("needs 8 devices, but the pool's limit for a is 7"));
}

TEST(OrderTest, DeletedJobKeepsItsTurnUntilItsPodsAreGone) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  for (const char* job : {"a/first", "a/second"}) cluster.Apply(job, Wanting(1, 1) + ", concurrency: {group: g}");
  cluster.Run();
  cluster.faults.slow_nodes = {"n0"};
  cluster.DeleteJob("a/first");
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/second"), "Queued/ConcurrencyLimit");
  cluster.faults.slow_nodes.clear();
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/second"), "Running");
}

TEST(AutoscalingTest, JobOutlastsSixDryHoursAtNoCost) {
  SharedCluster cluster;
  cluster.SetPool("cloud", kCloud);
  cluster.Apply("a/job", Wanting(2, 8) + ", recovery: {maxRestarts: 0}");
  for (int minute = 0; minute < 360; ++minute) {
    cluster.Advance(1min);
    cluster.Autoscale("a/job", ScaleSignal::kOutOfStock);
    if (minute == 100) cluster.RestartOperator();
  }
  EXPECT_THAT(cluster.Status("a/job").attempt, testing::AllOf(testing::Gt(30), testing::Lt(50)))
      << "it should back off";
  cluster.AddNode("n0", "pool: cloud");
  cluster.AddNode("n1", "pool: cloud");
  cluster.Advance(9min);
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
}

TEST(PoolTest, UnpinnedPodsStayOutOfAnotherPoolWithTheSameModel) {
  SharedCluster cluster;
  cluster.SetPool("h100", "nodeSelector: {team: nlp}, tiers: [Spot]");
  cluster.AddNode("a", "team: nlp");
  cluster.AddNode("b");
  cluster.Apply("x/job", Wanting(1, 8) +
                             ", podTemplateOverrides: [{targetJobs: [{name: node}], spec: {affinity: "
                             "{podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}}}]");
  cluster.Run();
  const lifecycle::WorkerPtr pod = cluster.PodsOf("x/job").at(0);
  ASSERT_EQ(cluster.SeatOf(*pod).pinned_node, "");
  EXPECT_EQ(pod->node, "b");
  EXPECT_EQ(cluster.Status("x/job").placement->pool, "h100-discovered");
}

TEST(OrderTest, DependencyWithNoTtlLeftIsKeptUntilASuspendedDependantHasSeenIt) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.Apply("a/prepare", Wanting(1, 1) + ", ttlSecondsAfterFinished: 0");
  const std::string train = Wanting(1, 1) + ", after: [{name: prepare}]";
  cluster.Apply("a/train", train + ", suspend: true");
  cluster.Run();
  cluster.Exit("a/prepare", 0);
  cluster.RunOperator();
  cluster.StoreStatuses();
  cluster.RunOperator();
  cluster.RestartOperator();
  cluster.Run();
  EXPECT_FALSE(cluster.store().jobs.contains("a/prepare"));
  cluster.Apply("a/train", train);
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/train"), "Running");
}

TEST(OrderTest, EveryJobOnACycleSaysSoUntilItIsBroken) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  for (const auto& [job, awaited] : {std::pair("a/x", "w"), {"a/w", "z"}, {"a/outside", "x"}, {"a/z", "x"}}) {
    cluster.Apply(job, fmt::format("{}, after: [{{name: {}}}]", Wanting(1, 1), awaited));
    cluster.Run();
  }
  EXPECT_THAT(cluster.Status("a/x").message, HasSubstr("x after w after z after x"));
  EXPECT_EQ(cluster.StateOf("a/w"), "Queued/DependencyCycle");
  EXPECT_EQ(cluster.StateOf("a/outside"), "Queued/WaitingForJob");
  cluster.Apply("a/z", Wanting(1, 1));
  cluster.Run();
  EXPECT_EQ(cluster.StateOf("a/x"), "Queued/WaitingForJob");
}

}  // namespace
}  // namespace shunter::test
