// Runtimes with several jobs, and their failure rules.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lifecycle/allocation.h"
#include "tiny_cluster.h"

namespace shunter::lifecycle {
namespace {

using namespace std::chrono_literals;
using api::Cause;
using api::Phase;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string Job(const std::string& name, const std::string& more = "", const std::string& job_spec = "") {
  return "{name: " + name + ", template: {spec: {template: {spec: {containers: [{name: node, image: a}]}}, " +
         job_spec + "}}, " + more + "}, ";
}

std::string After(const std::string& job, const std::string& status = "Complete") {
  return "dependsOn: [{name: " + job + ", status: " + status + "}]";
}

std::string JobSet(const std::string& jobs, const std::string& more = "") {
  return "template: {spec: {replicatedJobs: [" + jobs + "], " + more + "}}";
}

class RuntimeTest : public testing::Test {
 protected:
  void Start(const std::string& runtime, const std::string& spec = "") {
    cluster_.EditSpec(spec);
    cluster_.UseRuntime(runtime);
    cluster_.Run();
  }

  void Exit(int rank, int code) { Exit(api::PodId{rank}, code); }

  void Exit(api::PodId pod, int code) {
    cluster_.Exit(pod, code);
    cluster_.Advance(2min);
  }

  // As their annotations have them, so a step's is negative.
  std::vector<int> LiveRanks() const {
    std::vector<int> ranks;
    for (const WorkerPtr& pod : cluster_.pods()) {
      if (!pod->terminal) ranks.push_back(api::ToAnnotation(pod->id()));
    }
    std::ranges::sort(ranks);
    return ranks;
  }

  // Such as "node:1/1/0/0", for active, ready, succeeded and failed.
  std::vector<std::string> Counts() const {
    std::vector<std::string> counts;
    counts.reserve(status().jobs_status.size());
    for (const api::ReplicatedJobStatus& job : status().jobs_status) {
      counts.push_back(fmt::format("{}:{}/{}/{}/{}", job.name, job.active, job.ready, job.succeeded, job.failed));
    }
    return counts;
  }

  const api::TrainJobStatus& status() const { return cluster_.status(); }
  TinyCluster& cluster() { return cluster_; }

 private:
  TinyCluster cluster_{2, 2};
};

// The steps take the ranks 1 and 2, in the runtime's order.
const std::string& TwoSteps() {
  static const std::string kText = JobSet(Job("fetch") + Job("unpack", After("fetch")) + Job("node", After("unpack")));
  return kText;
}

TEST_F(RuntimeTest, StepsRunInOrderBeforeTheJobIsPlacedAndNeverAgain) {
  Start(TwoSteps());
  EXPECT_THAT(LiveRanks(), ElementsAre(-1));
  EXPECT_EQ(status().reason, "Initializing");
  const WorkerPtr step = std::make_shared<const api::Worker>(*cluster().PodOf(StepPod(1)));
  EXPECT_FALSE(TermsOfPods({&step, 1}).leaving) << "a claimant would wait for the whole download";
  EXPECT_THAT(Counts(), ElementsAre("fetch:1/1/0/0", "unpack:0/0/0/0", "node:0/0/0/0"));
  Exit(StepPod(1), 0);
  EXPECT_THAT(LiveRanks(), ElementsAre(-2));
  EXPECT_FALSE(status().placement || status().internal.first_queued);
  Exit(StepPod(2), 0);
  EXPECT_THAT(LiveRanks(), ElementsAre(0, 1));
  EXPECT_EQ(status().attempt, 1);

  cluster().Delete(StepPod(1));
  cluster().RestartOperator();
  Exit(0, 1);
  cluster().EditSpec("suspend: true");
  cluster().Run();
  cluster().EditSpec("");
  cluster().Run();
  EXPECT_THAT(LiveRanks(), ElementsAre(0, 1));
  EXPECT_EQ(cluster().PodOf(StepPod(1)), nullptr);
  EXPECT_EQ(cluster().PodOf(StepPod(2))->generation, 1);
  EXPECT_THAT(Counts(), ElementsAre("fetch:0/0/1/0", "unpack:0/0/1/0", "node:1/1/0/0"));
}

TEST_F(RuntimeTest, StepThatFailsRunsAgainAloneUntilTheRestartsAreUsedUp) {
  Start(TwoSteps(), "recovery: {maxRestarts: 1}");
  Exit(StepPod(1), 0);
  cluster().Evict(StepPod(2));
  cluster().Advance(1min);
  EXPECT_EQ(status().restarts, 0);
  Exit(StepPod(2), 3);
  EXPECT_EQ(status().restarts, 1);
  EXPECT_THAT(LiveRanks(), ElementsAre(-2));
  EXPECT_EQ(cluster().PodOf(StepPod(1))->generation, 1);
  Exit(StepPod(2), 3);
  EXPECT_EQ(status().reason, "ReachedMaxRestarts");
  EXPECT_THAT(status().message, HasSubstr("unpack on aside exited with code 3"));
  EXPECT_EQ(status().history.back().failures.front().job, "unpack");
  EXPECT_NE(cluster().PodOf(StepPod(2)), nullptr) << "its log should stay";
  EXPECT_THAT(Counts(), ElementsAre("fetch:0/0/1/0", "unpack:0/0/0/1", "node:0/0/0/0"));
}

TEST_F(RuntimeTest, EachJobKeepsToItsOwnBackoffLimit) {
  Start(JobSet(Job("fetch", "", "backoffLimit: 1") + Job("node", After("fetch"), "backoffLimit: 2")));
  Exit(StepPod(1), 1);
  Exit(StepPod(1), 0);
  Exit(0, 1);
  Exit(0, 1);
  EXPECT_EQ(status().phase, Phase::kRunning);
  Exit(0, 1);
  EXPECT_EQ(status().reason, "ReachedMaxRestarts");
}

TEST_F(RuntimeTest, StepWithAFatalCodeFailsTheJobAndIsNamedWithoutARank) {
  Start(TwoSteps(), "recovery: {failOnExitCodes: [42]}");
  Exit(StepPod(1), 42);
  EXPECT_EQ(status().reason, "FatalExitCode");
  EXPECT_THAT(status().message, testing::StartsWith("fetch "));
  EXPECT_EQ(status().restarts, 0);
}

TEST_F(RuntimeTest, StepsBackoffLimitIsNotTheTrainers) {
  Start(JobSet(Job("fetch", "", "backoffLimit: 0") + Job("node", After("fetch"), "backoffLimit: 2")));
  Exit(StepPod(1), 1);
  EXPECT_THAT(status().message, HasSubstr("maxRestarts (0) is used up"));
}

TEST_F(RuntimeTest, SuspendingStopsAStepAndTheDeadlineDoesToo) {
  Start(TwoSteps(), "activeDeadlineSeconds: 600");
  cluster().EditSpec("activeDeadlineSeconds: 600, suspend: true");
  cluster().Run();
  EXPECT_THAT(cluster().pods(), IsEmpty());
  cluster().EditSpec("activeDeadlineSeconds: 600");
  cluster().Run();
  EXPECT_THAT(LiveRanks(), ElementsAre(-1));
  EXPECT_EQ(status().restarts, 0);
  cluster().Advance(11min);
  EXPECT_EQ(status().reason, "DeadlineExceeded");
  EXPECT_THAT(cluster().pods(), IsEmpty());
}

TEST_F(RuntimeTest, LauncherWaitsForReadyNodesAndItsSuccessStopsThem) {
  cluster().faults.unready_ranks = {1};
  Start("mlPolicy: {mpi: {runLauncherAsNode: true}}, " +
        JobSet(Job("node") + Job("launcher", After("node", "Ready")),
               "successPolicy: {operator: All, targetReplicatedJobs: [launcher]}"));
  cluster().Advance(1min);
  EXPECT_THAT(LiveRanks(), ElementsAre(1));
  EXPECT_THAT(status().message, HasSubstr("launcher waits for node to be ready"));
  cluster().MakeReady(1);
  cluster().Run();
  EXPECT_EQ(status().ready, "2/2");
  Exit(0, 0);
  EXPECT_EQ(status().phase, Phase::kComplete);
  EXPECT_THAT(LiveRanks(), IsEmpty());
  EXPECT_THAT(Counts(), ElementsAre("node:0/0/0/0", "launcher:0/0/1/0"));
}

TEST_F(RuntimeTest, CompanionsTakeNoSeatAndRestartWithTheGang) {
  Start(JobSet(Job("server", "replicas: 2") + Job("node"), "startupPolicy: {startupPolicyOrder: InOrder}"));
  EXPECT_THAT(LiveRanks(), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(cluster().pods().front()->role, "server");
  EXPECT_THAT(Counts(), ElementsAre("server:2/2/0/0", "node:1/1/0/0"));
  Exit(3, 1);
  EXPECT_THAT(status().history.back().message, HasSubstr("rank 3 (server)"));
  for (const WorkerPtr& pod : cluster().pods()) EXPECT_EQ(pod->generation, 2);
  for (const int rank : {0, 1, 2}) Exit(rank, 0);
  EXPECT_EQ(status().phase, Phase::kRunning);
  Exit(3, 0);
  EXPECT_EQ(status().phase, Phase::kComplete);
}

TEST_F(RuntimeTest, AnyNeedsOneWholeReplicaOfItsTargets) {
  Start(JobSet(Job("node") + Job("trial", "replicas: 2", "parallelism: 2"),
               "successPolicy: {operator: Any, targetReplicatedJobs: [trial]}"));
  for (const int rank : {0, 1, 3, 4}) Exit(rank, 0);
  EXPECT_EQ(status().phase, Phase::kRunning);
  Exit(5, 0);
  EXPECT_EQ(status().phase, Phase::kComplete);
  EXPECT_THAT(LiveRanks(), IsEmpty());
}

TEST_F(RuntimeTest, FollowUpStartsAfterTheTrainerAndItsFailureRetrainsNothing) {
  Start(JobSet(Job("node") + Job("export", After("node"))));
  EXPECT_EQ(status().phase, Phase::kRunning);
  Exit(0, 0);
  EXPECT_THAT(LiveRanks(), ElementsAre(1));
  Exit(1, 0);
  EXPECT_THAT(LiveRanks(), ElementsAre(2));
  EXPECT_THAT(status().history, IsEmpty());
  Exit(2, 1);
  EXPECT_THAT(LiveRanks(), ElementsAre(2));
  EXPECT_EQ(status().restarts, 1);
  Exit(2, 0);
  EXPECT_EQ(status().phase, Phase::kComplete);
}

TEST_F(RuntimeTest, JobThatHasTrainedIsNotEvictedAndKeepsItsTurn) {
  Start(JobSet(Job("node") + Job("export", After("node"))));
  Exit(0, 0);
  Exit(1, 0);
  api::TrainJob job{.spec = {.concurrency = api::Concurrency{"nightly"}}, .status = status()};
  job.status.internal.admission.tier = api::Tier::kSpot;
  std::get<api::Running>(job.status.internal.state).gang.companions = 0;
  EXPECT_FALSE(TermsOf(job, job.status).IsSpot());
  const devices::Catalogue catalogue;
  const Resolution unresolved{.blueprint = std::unexpected(Problem{})};
  EXPECT_FALSE(FootprintOf(job, job.status, unresolved, {}, placement::ClusterCache(catalogue)).empty());
}

TEST_F(RuntimeTest, SidecarOfAFinishedWorkerIsStoppedForTheFollowUp) {
  Start(JobSet(Job("node") + Job("export", After("node"))));
  cluster().Report(0,
                   "phase: Running, containerStatuses: [{name: node, state: {terminated: {exitCode: 0}}}, "
                   "{name: proxy, state: {running: {}}}]");
  cluster().Run();
  EXPECT_FALSE(cluster().PodOf(0)->deadline_expedited);
  Exit(1, 0);
  EXPECT_TRUE(cluster().PodOf(0)->deadline_expedited);
}

TEST_F(RuntimeTest, InitializerThatOnlyHasToBeReadyRunsBesideTheTrainer) {
  Start(JobSet(Job("dataset-initializer") + Job("node", After("dataset-initializer", "Ready"))));
  EXPECT_THAT(LiveRanks(), ElementsAre(0, 1, 2));
}

TEST_F(RuntimeTest, RetriesOfAStepLeaveTheTrainerItsDefaultRestarts) {
  Start(TwoSteps());
  Exit(StepPod(1), 1);
  Exit(StepPod(1), 0);
  Exit(StepPod(2), 0);
  EXPECT_EQ(status().phase, Phase::kRunning);
  EXPECT_EQ(status().restarts, 0);
}

std::string WithRules(const std::string& pod_rules, const std::string& job_set = "", const std::string& job_spec = "") {
  return JobSet(Job("node", "", "podFailurePolicy: {rules: [" + pod_rules + "]}, " + job_spec), job_set);
}

std::string OnCode(const std::string& action, const std::string& match = "operator: In, values: [7]") {
  return "{action: " + action + ", onExitCodes: {" + match + "}}";
}

std::string OnDisruption(const std::string& action) {
  return "{action: " + action + ", onPodConditions: [{type: DisruptionTarget}]}";
}

std::string Policy(const std::string& rules) { return "failurePolicy: {maxRestarts: 2, rules: [" + rules + "]}"; }

// "free", "counted", or the reason that the job failed with.
std::string OutcomeOf(const std::string& runtime, void (*fault)(TinyCluster&)) {
  TinyCluster cluster(2, 2);
  cluster.UseRuntime(runtime);
  cluster.Run();
  fault(cluster);
  cluster.Advance(2min);
  const api::TrainJobStatus& status = cluster.status();
  if (status.phase != Phase::kRunning) return status.reason;
  EXPECT_EQ(status.history.at(0).counted, status.restarts == 1);
  return status.restarts == 0 ? "free" : "counted";
}

TEST(FailureRuleTest, ExitCodeIsJudgedByThePodsRulesAndThenTheJobSets) {
  const std::string fatal = "FailJobSetFailurePolicyAction";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {WithRules(OnCode("Ignore")), "free"},
      {WithRules(OnCode("Ignore", "operator: NotIn, values: [7]")), "counted"},
      {WithRules(OnCode("Count") + ", " + OnCode("FailJob")), "counted"},
      {WithRules(OnCode("FailJob")), "FailedJobs"},
      {WithRules(OnCode("FailIndex")), "FailedJobs"},
      {WithRules(OnCode("FailJob", "operator: NotIn, values: [1], containerName: node")), "FailedJobs"},
      {WithRules(OnCode("FailJob", "operator: In, values: [7], containerName: other")), "counted"},
      {WithRules(OnCode("FailJob"), Policy("")), "counted"},
      {WithRules(OnCode("FailJob"), "failurePolicy: {}"), "ReachedMaxRestarts"},
      {WithRules(OnCode("FailJob"), Policy("{action: FailJobSet, onJobFailureReasons: [PodFailurePolicy]}")), fatal},
      {WithRules("", Policy("{action: FailJobSet, onJobFailureReasons: [PodFailurePolicy]}")), "counted"},
      {WithRules("", Policy("{action: FailJobSet, targetReplicatedJobs: [node]}")), fatal},
      {WithRules("", Policy("{action: FailJobSet}"), "backoffLimit: 1"), "counted"},
      {WithRules("", Policy("{action: RestartJobSetAndIgnoreMaxRestarts}, {action: FailJobSet}")), "free"},
      {WithRules(OnCode("FailJob"), Policy("{action: FailJobSet, onJobFailureMessagePatterns: ['exit code [67] ']}")),
       fatal},
      {WithRules(OnCode("FailJob"), Policy("{action: FailJobSet, onJobFailureMessagePatterns: ['exit code 8']}")),
       "counted"},
      {WithRules("", "", "backoffLimit: 0"), "ReachedMaxRestarts"},
      {WithRules(OnCode("Ignore"), "", "backoffLimit: 0"), "free"},
  };
  for (const auto& [runtime, outcome] : cases) {
    EXPECT_EQ(OutcomeOf(runtime, [](TinyCluster& cluster) { cluster.Exit(1, 7); }), outcome) << runtime;
  }
}

TEST(FailureRuleTest, DisruptionIsFreeUnlessARuleNamesIt) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {WithRules(OnCode("FailJob", "operator: NotIn, values: [1]"), Policy("{action: FailJobSet}")), "free"},
      {WithRules(OnDisruption("Ignore")), "free"},
      {WithRules(OnDisruption("Count")), "counted"},
      {WithRules(OnDisruption("FailJob")), "FailedJobs"},
      {WithRules(OnDisruption("FailJob"),
                 Policy("{action: RestartJobSetAndIgnoreMaxRestarts, onJobFailureReasons: [PodFailurePolicy]}")),
       "free"},
  };
  for (const auto& [runtime, outcome] : cases) {
    EXPECT_EQ(OutcomeOf(runtime, [](TinyCluster& cluster) { cluster.Evict(1); }), outcome) << runtime;
  }
}

TEST(FailureRuleTest, JobsDeadlineFailsIt) {
  EXPECT_EQ(OutcomeOf(WithRules("", "", "activeDeadlineSeconds: 60"),
                      [](TinyCluster& cluster) { cluster.Report(0, "phase: Failed, reason: DeadlineExceeded"); }),
            "FailedJobs");
}

TEST_F(RuntimeTest, FailureByRuleIsProvisionalLikeACount) {
  Start(WithRules("", Policy("{action: FailJobSet}")));
  cluster().Exit(0, 1);
  cluster().Pass();
  EXPECT_THAT(status().message, HasSubstr("failurePolicy.rules[0] fails the job"));
  cluster().RestartOperator();
  cluster().Evict(1);
  cluster().Advance(1min);
  EXPECT_EQ(status().phase, Phase::kRunning);
  EXPECT_EQ(status().history.back().cause, Cause::kEvicted);
}

TEST_F(RuntimeTest, CodeThatShowsLateIsStillJudged) {
  Start(WithRules(OnCode("Ignore") + ", " + OnCode("FailJob", "operator: In, values: [8]")));
  for (const int code : {7, 8}) {
    cluster().Exit(0, 1);
    cluster().Pass();
    EXPECT_EQ(status().restarts, 1);
    Exit(1, code);
    EXPECT_EQ(status().restarts, 0);
  }
  EXPECT_EQ(status().reason, "FailedJobs");
}

}  // namespace
}  // namespace shunter::lifecycle
