#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tiny_cluster.h"

namespace shunter::lifecycle {
namespace {

using namespace std::chrono_literals;
using api::Cause;
using api::Phase;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kManyRestarts = "recovery: {maxRestarts: 100}";

// Returns the seconds until the job runs again.
int CrashAndRecover(TinyCluster& cluster, int rank = 0) {
  cluster.Exit(rank, 1);
  cluster.Run();
  int seconds = 0;
  for (; cluster.status().phase != Phase::kRunning && seconds < 1000; ++seconds) cluster.Advance(1s);
  return seconds;
}

std::vector<int> FailedRanks(const TinyCluster& cluster) {
  std::vector<int> ranks;
  for (const api::Failure& failure : cluster.status().history.back().failures) ranks.push_back(failure.rank);
  return ranks;
}

std::string Trainer(int code, const std::string& more = "") {
  return fmt::format("containerStatuses: [{{name: node, state: {{terminated: {{exitCode: {}, {}}}}}}}]", code, more);
}

std::string Disrupted(const std::string& reason, const std::string& message = "") {
  return fmt::format(", conditions: [{{type: DisruptionTarget, status: 'True', reason: {}, message: '{}'}}]", reason,
                     message);
}

TEST(BackOffTest, DoublesToAMinuteAndEndsAfterASteadyRun) {
  TinyCluster cluster(1, 1, kManyRestarts);
  cluster.Run();
  for (const int wait : {0, 1, 2, 4, 8, 16, 32, 60, 60}) EXPECT_EQ(CrashAndRecover(cluster), wait);
  cluster.Advance(1h);
  for (const int wait : {0, 1}) EXPECT_EQ(CrashAndRecover(cluster), wait);
}

TEST(BackOffTest, OutlivesTheOperator) {
  TinyCluster cluster(1, 1, kManyRestarts);
  cluster.Run();
  for (int crash = 0; crash < 4; ++crash) CrashAndRecover(cluster);
  cluster.Exit(0, 1);
  cluster.Advance(5s);
  cluster.RestartOperator();
  cluster.Advance(2s);
  EXPECT_EQ(cluster.status().reason, "BackingOff");
  cluster.Advance(1s);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
}

TEST(RestartCountTest, ClearsWhenAnAttemptHasRunLongEnough) {
  TinyCluster cluster(1, 1, "recovery: {resetAfterSeconds: 3600}");
  cluster.Run();
  CrashAndRecover(cluster);
  cluster.Advance(3599s);
  EXPECT_EQ(cluster.status().restarts, 1);
  cluster.Advance(1s);
  EXPECT_EQ(cluster.status().restarts, 0);
}

TEST(RestartCountTest, TimeAfterAnUnseenCrashIsNotRunningTime) {
  for (const auto& [ran, phase] : {std::pair(10s, Phase::kFailed), {4000s, Phase::kRunning}}) {
    TinyCluster cluster(1, 1, "recovery: {maxRestarts: 1, resetAfterSeconds: 3600}");
    cluster.Run();
    CrashAndRecover(cluster);
    cluster.Skip(ran);
    cluster.Exit(0, 1);
    cluster.Skip(2h);
    cluster.RestartOperator();
    cluster.Advance(1min);
    EXPECT_EQ(cluster.status().phase, phase) << "after running for " << ran.count() << " s";
  }
}

TEST(RestartCountTest, RaisingTheLimitSavesAJobThatIsStillStopping) {
  TinyCluster cluster(2, 2, "recovery: {maxRestarts: 0}");
  cluster.Run();
  cluster.Exit(0, 1);
  cluster.Settle();
  cluster.EditSpec("recovery: {maxRestarts: 1}");
  cluster.Run();
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
  EXPECT_EQ(cluster.status().restarts, 1);
}

TEST(RestartCountTest, SuspendingGivesNoFurtherTry) {
  TinyCluster cluster(2, 2, "recovery: {maxRestarts: 0}");
  cluster.Run();
  cluster.Exit(0, 1);
  cluster.Settle();
  cluster.EditSpec("recovery: {maxRestarts: 0}, suspend: true");
  cluster.Run();
  EXPECT_EQ(cluster.status().phase, Phase::kFailed);
}

TEST(RestartCountTest, FatalCodeSeenLateKeepsItsPodAndChargesNoRestart) {
  for (const char* strategy : {"Recreate", "ReplaceWorker"}) {
    SCOPED_TRACE(strategy);
    TinyCluster cluster(3, 3, fmt::format("recovery: {{strategy: {}, failOnExitCodes: [42]}}", strategy));
    cluster.Run();
    cluster.Exit(0, 1);
    cluster.Pass();
    cluster.Exit(1, 42);
    cluster.Run();
    EXPECT_EQ(cluster.status().phase, Phase::kFailed);
    EXPECT_EQ(cluster.status().restarts, 0);
    EXPECT_NE(cluster.PodOf(1), nullptr);
    EXPECT_EQ(cluster.PodOf(2), nullptr);
  }
}

TEST(RestartCountTest, LastCrashOnANodeThatThenDiesIsExcused) {
  TinyCluster cluster(2, 1, "recovery: {maxRestarts: 0}");
  cluster.Run();
  cluster.Report(0, "phase: Running, " + Trainer(143));
  cluster.Run();
  cluster.SetReachable(cluster.PodOf(0)->node, false);
  cluster.Advance(2min);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
}

TEST(ExitTest, StandsWhenTheKubeletAddsNothingToIt) {
  for (const auto& [code, phase] : {std::pair(0, Phase::kComplete), {1, Phase::kFailed}}) {
    TinyCluster cluster(1, 1, "recovery: {maxRestarts: 0}");
    cluster.Run();
    cluster.Report(0, "phase: Running, " + Trainer(code, "finishedAt: '2030-01-01T00:00:00Z'"));
    cluster.Advance(5min);
    EXPECT_EQ(cluster.status().phase, phase);
  }
}

TEST(HistoryTest, KeepsTheLastTenAttempts) {
  TinyCluster cluster(1, 1, kManyRestarts);
  cluster.Run();
  for (int crash = 0; crash < 13; ++crash) CrashAndRecover(cluster);
  ASSERT_EQ(cluster.status().history.size(), 10);
  EXPECT_EQ(cluster.status().history.front().attempt, 4);
  EXPECT_EQ(cluster.status().history.back().attempt, 13);
  EXPECT_EQ(cluster.status().restarts, 13);
}

TEST(HistoryTest, ListsTheThreeEarliestFailures) {
  TinyCluster cluster(5, 5);
  cluster.Run();
  cluster.Exit(4, 1);
  cluster.Skip(1s);
  // Within one second, the order in which they were seen decides.
  for (const int rank : {3, 1, 0, 2}) cluster.Exit(rank, 1);
  cluster.Run();
  EXPECT_THAT(FailedRanks(cluster), ElementsAre(4, 3, 1));
  EXPECT_EQ(cluster.status().restarts, 1);
}

TEST(HistoryTest, EarlierCrashThatIsReportedLateGoesFirst) {
  TinyCluster cluster(3, 3);
  cluster.Advance(10s);
  cluster.Exit(0, 1);
  cluster.Settle();
  cluster.Report(2, "phase: Failed, " + Trainer(137, "reason: OOMKilled, finishedAt: '2030-01-01T00:00:08Z'"),
                 "deletionTimestamp: '2030-01-01T00:00:40Z', deletionGracePeriodSeconds: 30");
  cluster.Run();
  EXPECT_THAT(FailedRanks(cluster), ElementsAre(2, 0));
  EXPECT_THAT(cluster.status().history.back().message, HasSubstr("OOMKilled"));
}

TEST(HistoryTest, LongLogKeepsItsEnd) {
  TinyCluster cluster(1, 1);
  cluster.Run();
  cluster.Report(0, "phase: Failed, " + Trainer(1, "message: " + std::string(100000, 'x') + "end"));
  cluster.Run();
  const api::AttemptRecord& record = cluster.status().history.at(0);
  EXPECT_THAT(record.failures.at(0).log_tail, testing::EndsWith("xend"));
  EXPECT_LE(record.failures.at(0).log_tail.size() + record.message.size(), 4096);
}

TEST(EndingTest, EachWayThatAPodEndsHasItsCause) {
  struct Ending {
    std::string status;
    Cause cause;
    std::string metadata;
  };
  const std::string killed = "phase: Failed, " + Trainer(137);
  const std::string saved = "phase: Succeeded, " + Trainer(0, "finishedAt: '2030-01-01T00:00:05Z'");
  const std::vector<Ending> endings = {
      {"phase: Failed, " + Trainer(1), Cause::kWorkerFailed},
      {"phase: Failed, " + Trainer(137, "reason: OOMKilled"), Cause::kWorkerFailed},
      {"phase: Failed, " + Trainer(143), Cause::kWorkerFailed},
      {"phase: Failed, initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 2}}}]",
       Cause::kWorkerFailed},
      {killed + ", conditions: [{type: DisruptionTarget, status: 'False'}]", Cause::kWorkerFailed},
      {killed + Disrupted("PreemptionByScheduler"), Cause::kPreempted},
      {killed + Disrupted("DeletionByTaintManager"), Cause::kEvicted},
      {killed + Disrupted("EvictionByEvictionAPI"), Cause::kEvicted},
      {killed + Disrupted("DeletionByPodGC"), Cause::kNodeLost},
      {killed + Disrupted("TerminationByKubelet", "imminent node shutdown"), Cause::kNodeShutdown},
      {killed + Disrupted("TerminationByKubelet", "The node was low on memory"), Cause::kEvicted},
      {saved + Disrupted("EvictionByEvictionAPI"), Cause::kEvicted},
      {saved, Cause::kPodDeleted, "deletionTimestamp: '2030-01-01T00:00:30Z', deletionGracePeriodSeconds: 30"},
      {saved, Cause::kPodDeleted, "deletionTimestamp: '2030-01-01T00:01:00Z', deletionGracePeriodSeconds: 0"},
      {"phase: Failed, reason: UnexpectedAdmissionError", Cause::kKubeletRejected},
      {"phase: Failed, reason: Evicted", Cause::kKubeletRejected},
      {"phase: Failed, reason: OutOfcpu", Cause::kKubeletRejected},
  };
  for (const auto& [status, cause, metadata] : endings) {
    SCOPED_TRACE(status);
    TinyCluster cluster(2, 1);
    cluster.Settle();
    cluster.Report(0, status, metadata);
    cluster.Advance(10s);
    ASSERT_EQ(cluster.status().history.size(), 1);
    EXPECT_EQ(NameOf(cluster.status().history[0].cause), NameOf(cause));
    EXPECT_EQ(cluster.status().restarts, cause == Cause::kWorkerFailed ? 1 : 0);
    EXPECT_EQ(cluster.status().phase, Phase::kRunning);
  }
}

TEST(EndingTest, PodThatCannotStartIsReportedAndGivenUpAfterFiveMinutes) {
  for (const auto& [waiting, reason] :
       {std::pair("ImagePullBackOff", "ImagePullFailed"), {"CreateContainerConfigError", "ContainerBlocked"}}) {
    TinyCluster cluster(1, 1);
    cluster.Settle();
    cluster.Report(
        0, fmt::format("phase: Pending, containerStatuses: [{{name: node, state: {{waiting: {{reason: {}}}}}}}]",
                       waiting));
    cluster.Skip(299s);
    cluster.Settle();
    EXPECT_EQ(cluster.status().reason, reason);
    EXPECT_TRUE(cluster.status().history.empty());
    cluster.Skip(1s);
    cluster.Settle();
    EXPECT_EQ(cluster.status().reason, "StartTimeout");
  }
}

TEST(NodeTest, RejectionsAreRetriedAtABoundedRateUntilTheNodeHeals) {
  TinyCluster cluster(2, 1, "recovery: {maxRestarts: 0}");
  cluster.faults.rejecting_nodes = {"node-0", "node-1"};
  cluster.Advance(1h);
  EXPECT_GT(cluster.status().attempt, 4);
  EXPECT_LT(cluster.status().attempt, 20);
  cluster.faults.rejecting_nodes.clear();
  cluster.Advance(11min);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
}

TEST(NodeTest, RepeatOffenderIsStillUsedWhenThereIsNoOther) {
  TinyCluster cluster(1, 1, kManyRestarts);
  cluster.Run();
  for (const int wait : {0, 1, 2, 4}) EXPECT_EQ(CrashAndRecover(cluster), wait);
}

TEST(NodeTest, FailuresOnDifferentNodesMoveNobody) {
  TinyCluster cluster(4, 2, kManyRestarts);
  cluster.Run();
  const api::NodePlan plan = cluster.status().internal.gang().nodes;
  for (const int rank : {0, 0, 1, 0, 0}) CrashAndRecover(cluster, rank);
  EXPECT_EQ(cluster.status().internal.gang().nodes, plan);
}

TEST(NodeTest, UnreachableNodeIsGivenAMinute) {
  TinyCluster cluster(3, 2);
  cluster.Run();
  cluster.SetReachable(cluster.PodOf(1)->node, false);
  cluster.Advance(59s);
  EXPECT_EQ(cluster.status().attempt, 1);
  cluster.Advance(1s);
  EXPECT_EQ(cluster.status().attempt, 2);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
}

TEST(NodeTest, PodStuckOnAReadyNodeIsReportedAndNeverForced) {
  TinyCluster cluster(4, 2);
  cluster.Run();
  const api::Worker stuck = *cluster.PodOf(1);
  cluster.faults.slow_nodes = {stuck.node};
  cluster.Exit(0, 1);
  cluster.Advance(30s);
  EXPECT_EQ(cluster.stuck_workers(), 0);
  cluster.Advance(24h);
  EXPECT_EQ(cluster.stuck_workers(), 1);
  EXPECT_EQ(cluster.status().reason, "WorkerStuck");
  EXPECT_THAT(cluster.status().message, HasSubstr(stuck.name));
  EXPECT_EQ(cluster.pods().size(), 1);

  cluster.faults.slow_nodes.clear();
  cluster.Run();
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
}

TEST(NodeTest, StuckPodWhoseNodeThenDiesGoesBeforeItsSuccessorComes) {
  TinyCluster cluster(4, 2);
  cluster.Run();
  const std::string node = cluster.PodOf(1)->node;
  cluster.faults.slow_nodes = {node};
  cluster.Exit(0, 1);
  cluster.Advance(1h);
  cluster.SetReachable(node, false);
  cluster.Advance(1min);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
  EXPECT_EQ(cluster.status().restarts, 0);
}

TEST(TimerTest, DeadlineStopsWhileSuspendedAndStartsAgainOnResume) {
  TinyCluster cluster(1, 1, "activeDeadlineSeconds: 100");
  cluster.Advance(90s);
  cluster.EditSpec("activeDeadlineSeconds: 100, suspend: true");
  cluster.Advance(1h);
  cluster.EditSpec("activeDeadlineSeconds: 100");
  cluster.Advance(99s);
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
  cluster.Advance(1s);
  EXPECT_EQ(cluster.status().reason, "DeadlineExceeded");
  EXPECT_TRUE(cluster.pods().empty());
}

TEST(TimerTest, TtlCountsFromTheEnd) {
  TinyCluster cluster(1, 1, "ttlSecondsAfterFinished: 60");
  cluster.Advance(1h);
  cluster.Exit(0, 0);
  cluster.Advance(59s);
  EXPECT_FALSE(cluster.job_deleted());
  cluster.Advance(1s);
  EXPECT_TRUE(cluster.job_deleted());
}

TEST(AbsenceTest, EvictionThatNobodySawStillExcusesThePeers) {
  TinyCluster cluster(2, 2, "recovery: {maxRestarts: 0}");
  cluster.Run();
  cluster.Evict(1);
  cluster.RunKubelets();
  cluster.Exit(0, 1);
  cluster.RestartOperator();
  cluster.Run();
  EXPECT_EQ(cluster.status().phase, Phase::kRunning);
  EXPECT_EQ(cluster.status().history.back().cause, Cause::kPodDeleted);
}

TEST(SuccessTest, RankThatSucceededHasNoSeatUntilTheGangIsPlannedAgain) {
  TinyCluster cluster(3, 3);
  cluster.Run();
  cluster.Exit(0, 0);
  cluster.Run();
  cluster.Exit(1, 1);
  cluster.Settle();
  ASSERT_EQ(cluster.status().phase, Phase::kRestarting);
  EXPECT_THAT(cluster.status().internal.gang().succeeded, ElementsAre(0));
  cluster.Run();
  EXPECT_EQ(cluster.status().ready, "3/3");
}

TEST(TimerTest, WorkerThatDoesNotStartOnItsNodeIsNamed) {
  TinyCluster cluster(1, 1);
  cluster.Settle();
  cluster.Skip(119s);
  cluster.Settle();
  EXPECT_EQ(cluster.status().reason, "StartingWorkers");
  cluster.Skip(1s);
  cluster.Settle();
  EXPECT_EQ(cluster.status().reason, "SlowStart");
  EXPECT_THAT(cluster.status().message, HasSubstr("kubectl describe pod " + cluster.PodOf(0)->name));
}

}  // namespace
}  // namespace shunter::lifecycle
