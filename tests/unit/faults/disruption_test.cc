// Workers that the cluster ends, which is not the job's fault.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using DisruptionTest = ObjectFixture;

TEST_F(DisruptionTest, NodeThatReturnsInTimeCausesNoRestart) {
  const Workers gang = Launch(3, 2);
  cluster_.LoseNode(gang[1].node);
  EXPECT_THAT(AwaitField("train", "reason", "NodeUnreachable")["message"].text(), HasSubstr(gang[1].node));
  cluster_.SetReady(gang[1].node, "True");
  AwaitField("train", "reason", "WorkersRunning");
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
}

TEST_F(DisruptionTest, LateDisruptionMarkCancelsTheCount) {
  const Workers first = Launch(2, 2);
  SetKubelets({.hold_deletion = true});
  EndContainer(first[0], {.code = 1});
  AwaitField("train", "restarts", "1");
  MarkDisrupted(first[1]);
  SetKubelets({});

  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Preempted"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
}

TEST_F(DisruptionTest, UsedUpRestartsAreProvisionalUntilThePeersAreGone) {
  const Workers first = Launch(2, 2, "recovery: {maxRestarts: 0}");
  SetKubelets({.hold_deletion = true});
  EndContainer(first[0], {.code = 1});
  AwaitDeleting(first[1]);
  LetOperatorCatchUp();
  EXPECT_THAT(Conditions(Status("train")), IsEmpty());
  MarkDisrupted(first[1]);
  SetKubelets({});

  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Preempted"));
}

TEST_F(DisruptionTest, DeletionAfterTheRestartIsRecordedExcusesNothing) {
  const Workers first = Launch(2, 2);
  SetKubelets({.hold_deletion = true});
  EndContainer(first[0], {.code = 1});
  AwaitField("train", "restarts", "1");
  cluster_.server().Delete({"pods", ns(), first[1].name}, /*force=*/true);
  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
}

TEST_F(DisruptionTest, PodDeletedByHandReplacesTheGangForFree) {
  const Workers first = Launch(8, 8, "recovery: {maxRestarts: 0, failOnExitCodes: [1]}");
  SetKubelets({.sigterm_exit_code = 1});
  Delete("pods", first[3].name);
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("PodDeleted"));
  EXPECT_THAT(CreatedPods("train"), SizeIs(16));
}

TEST_F(DisruptionTest, TrainerThatSavesOnSigtermHasNotFinished) {
  SetKubelets({.sigterm_exit_code = 0});
  cluster_.Evict(Launch(1, 1)[0]);
  Delete("pods", AwaitAttempt(2)[0].name);
  AwaitAttempt(3);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Evicted", "PodDeleted"));
}

// A kubelet that stops a pod reports the exit first, and its own part in it only with the last phase.
TEST_F(DisruptionTest, ExitIsNotJudgedBeforeTheKubeletHasSaidWhy) {
  Workers gang = Launch(1, 1, "recovery: {maxRestarts: 0}");
  int attempt = 1;
  for (const int code : {0, 143}) {
    cluster_.Report(gang[0],
                    fmt::format("containerStatuses: [{{name: node, state: {{terminated: {{exitCode: {}}}}}}}]", code));
    LetOperatorCatchUp();
    ASSERT_THAT(Conditions(Status("train")), IsEmpty()) << "after exit code " << code;
    cluster_.Report(gang[0], R"(phase: Failed, reason: Terminated, conditions: [
        {type: DisruptionTarget, status: "True", reason: TerminationByKubelet, message: imminent node shutdown}])");
    gang = AwaitAttempt(++attempt);
  }
  EXPECT_THAT(Causes(Status("train")), ElementsAre("NodeShutdown", "NodeShutdown"));
}

TEST_F(DisruptionTest, CordonStopsNoGangButTheNextAttemptLeaves) {
  const Workers first = Launch(3, 2);
  cluster_.EditNode(first[0].node, "spec: {unschedulable: true}");
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(first));
  EndContainer(first[1], {.code = 1});
  EXPECT_THAT(NodesOf(AwaitAttempt(2)), Not(Contains(first[0].node)));
}

TEST_F(DisruptionTest, CrashKeepsThePlacementAndEvictionReturnsToTheBestChoice) {
  AddGpuNodes("a100-80gb", 1);
  StartOperator();
  Submit("train", Gang(1, kH100ThenA100));
  const Workers first = AwaitAttempt(1);
  AddGpuNodes("h100", 1);
  LetOperatorCatchUp();
  EndContainer(first[0], {.code = 1});
  const Workers second = AwaitAttempt(2);
  EXPECT_EQ(second[0].node, "a100-80gb-0");
  cluster_.Evict(second[0]);
  EXPECT_EQ(AwaitAttempt(3)[0].node, "h100-0");
}

TEST_F(DisruptionTest, JobWaitsWithTheKubeletsWordsWhenEveryNodeRejects) {
  SetKubelets({.reject = true});
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("train", Gang(1));
  AwaitHistory("train", 1);
  AwaitPhase("train", "Queued");
  LetOperatorCatchUp();

  const Value status = Status("train");
  EXPECT_EQ(status["reason"].text(), "KubeletRejected");
  EXPECT_THAT(status["message"].text(), HasSubstr("no healthy devices"));
  EXPECT_EQ(status["restarts"].number(), 0);
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
  EXPECT_THAT(Pods("train"), IsEmpty());
}

TEST_F(DisruptionTest, ExclusionOfARejectingNodeExpires) {
  SetKubelets({.reject = true});
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", Gang(1));
  AwaitField("train", "history.0.cause", "KubeletRejected");
  SetKubelets({});
  cluster_.Wait(std::chrono::minutes(10));
  EXPECT_THAT(Causes(AwaitPhase("train", "Running")), Each("KubeletRejected"));
}

TEST_F(DisruptionTest, RankThatVanishedWhileTheOperatorWasAwayIsAFreeRestart) {
  const Workers first = Launch(2, 2, "recovery: {maxRestarts: 0}");
  cluster_.KillOperator();
  Delete("pods", first[1].name);
  AwaitGone(first[1]);
  StartOperator();
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("PodDeleted"));
}

TEST_F(DisruptionTest, RankThatIsMissingBeforeRunningIsCreatedAgain) {
  SetKubelets({.hold_pending = true});
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("train", Gang(2));
  Eventually([&] { return Pods("train").size() == 2; });
  const Workers pending = Pods("train");
  Delete("pods", pending[1].name);
  AwaitGone(pending[1]);
  SetKubelets({});
  EXPECT_THAT(Uids(AwaitAttempt(1)), ElementsAre(pending[0].uid, Not(pending[1].uid)));
}

}  // namespace
}  // namespace shunter::faults
