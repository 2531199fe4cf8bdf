// Workers that the cluster ends, which is not the job's fault.
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class DisruptionTest : public GangFixture {
 protected:
  // The trainer has exited, and the kubelet has yet to give the pod its last phase.
  void ReportExit(const Pod& pod, int code) {
    Patch(
        "Pod", pod.name + "/status",
        fmt::format("status: {{containerStatuses: [{{name: node, state: {{terminated: {{exitCode: {}}}}}}}]}}", code));
  }

  void ReportShutdown(const Pod& pod) {
    Patch("Pod", pod.name + "/status", R"(
status:
  phase: Failed
  reason: Terminated
  conditions: [{type: DisruptionTarget, status: "True", reason: TerminationByKubelet, message: imminent node shutdown}]
)");
  }
};

TEST_F(DisruptionTest, PodOnADeadNodeIsForcedOutAndTheGangRunsElsewhere) {
  const Gang first = Launch(5, 4, "", "unreachableWaitSeconds: 2");
  kubelet().HoldDeletion({.name = first[0].name});
  const Time cut_off = WholeSeconds(kube::WallTime());
  MakeUnreachable(first[3].node);
  AwaitGone(first[3]);
  EXPECT_GE(kube::WallTime() - cut_off, Seconds(2));

  // The slow peer's node is Ready, so it is waited for.
  AwaitDeleting(first[0]);
  LetOperatorCatchUp();
  EXPECT_EQ(GetPod(first[0].name).object["metadata.deletionGracePeriodSeconds"].number(),
            first[0].object["spec.terminationGracePeriodSeconds"].number());
  EXPECT_THAT(CreatedPods("train"), SizeIs(4));
  kubelet().ReleaseDeletion();

  const Gang second = AwaitAttempt(2);
  EXPECT_THAT(NodesOf(second), Not(Contains(first[3].node)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("NodeLost"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
  EXPECT_EQ(launched().Metric("shunter_worker_deletions_total"), 4);

  // The old process may still run, and must not find the new rendezvous.
  EXPECT_NE(second[0].Env("PET_RDZV_ID"), first[3].Env("PET_RDZV_ID"));
  Recover(first[3].node);
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(Pods("train")), Uids(second));
}

TEST_F(DisruptionTest, NodeThatReturnsInTimeCausesNoRestart) {
  const Gang gang = Launch(3, 2, "", "unreachableWaitSeconds: 600");
  MakeUnreachable(gang[1].node);
  EXPECT_THAT(AwaitField("train", "reason", "NodeUnreachable")["message"].text(), HasSubstr(gang[1].node));
  Recover(gang[1].node);
  AwaitField("train", "reason", "WorkersRunning");
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
}

TEST_F(DisruptionTest, LossOfANodeCancelsThePeersCrash) {
  const Gang first = Launch(3, 2, "", "unreachableWaitSeconds: 1");
  kubelet().Silence(first[1].node);
  EndContainer(first[0], {.code = 1, .message = "NCCL timeout"});
  AwaitField("train", "restarts", "1");
  AwaitDeleting(first[1]);
  MakeUnreachable(first[1].node);

  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("NodeLost"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
  Eventually([&] { return launched().Metric("shunter_restarts_total", {{"reason", "NodeLost"}}) == 1; });
  EXPECT_EQ(launched().Metric("shunter_worker_deletions_total"), 2);
}

TEST_F(DisruptionTest, PreemptionOfEveryKindIsFreeAndTwoCrashesFail) {
  Gang gang = Launch(3, 2, "recovery: {maxRestarts: 1}");
  Evict(gang[0]);
  gang = AwaitAttempt(2);
  MarkDisrupted(gang[1]);
  Delete("Pod", gang[1].name);
  gang = AwaitAttempt(3);
  ReportShutdown(gang[0]);
  gang = AwaitAttempt(4);
  Patch("TrainJob", "train", "spec: {suspend: true}");
  AwaitPhase("train", "Suspended");
  Patch("TrainJob", "train", "spec: {suspend: false}");
  gang = AwaitAttempt(5);
  DeleteNode(gang[1].node);
  gang = AwaitAttempt(6);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Evicted", "Preempted", "NodeShutdown", "Suspended", "NodeLost"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);

  EndContainer(gang[0], {.code = 1});
  EndContainer(AwaitAttempt(7)[0], {.code = 1});
  EXPECT_EQ(AwaitPhase("train", "Failed")["restarts"].number(), 1);
}

TEST_F(DisruptionTest, LateDisruptionMarkCancelsTheCount) {
  const Gang first = Launch(2, 2);
  kubelet().HoldDeletion();
  EndContainer(first[0], {.code = 1});
  AwaitField("train", "restarts", "1");
  MarkDisrupted(first[1]);
  kubelet().ReleaseDeletion();

  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Preempted"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
}

TEST_F(DisruptionTest, UsedUpRestartsAreProvisionalUntilThePeersAreGone) {
  const Gang first = Launch(2, 2, "recovery: {maxRestarts: 0}");
  kubelet().HoldDeletion();
  EndContainer(first[0], {.code = 1});
  AwaitDeleting(first[1]);
  LetOperatorCatchUp();
  EXPECT_THAT(Conditions(Status("train")), IsEmpty());
  MarkDisrupted(first[1]);
  kubelet().ReleaseDeletion();

  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Preempted"));
}

TEST_F(DisruptionTest, DeletionAfterTheRestartIsRecordedExcusesNothing) {
  const Gang first = Launch(2, 2);
  kubelet().HoldDeletion();
  EndContainer(first[0], {.code = 1});
  AwaitField("train", "restarts", "1");
  api().Delete("Pod", ns(), first[1].name, {{"gracePeriodSeconds", "0"}});
  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
}

TEST_F(DisruptionTest, PodDeletedByHandReplacesTheGangForFree) {
  const Gang first = Launch(8, 8, "recovery: {maxRestarts: 0, failOnExitCodes: [1]}");
  kubelet().ExitOnSigterm(1);
  Delete("Pod", first[3].name);
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("PodDeleted"));
  EXPECT_THAT(CreatedPods("train"), SizeIs(16));
}

TEST_F(DisruptionTest, TrainerThatSavesOnSigtermHasNotFinished) {
  kubelet().ExitOnSigterm(0);
  Evict(Launch(1, 1)[0]);
  Delete("Pod", AwaitAttempt(2)[0].name);
  AwaitAttempt(3);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("Evicted", "PodDeleted"));
}

// A kubelet that stops a pod reports the exit first, and its own part in it only with the last phase.
TEST_F(DisruptionTest, ExitIsNotJudgedBeforeTheKubeletHasSaidWhy) {
  Gang gang = Launch(1, 1, "recovery: {maxRestarts: 0}", "stuckAfterSeconds: 600");
  int attempt = 1;
  for (const int code : {0, 143}) {
    ReportExit(gang[0], code);
    LetOperatorCatchUp();
    ASSERT_THAT(Conditions(Status("train")), IsEmpty()) << "after exit code " << code;
    ReportShutdown(gang[0]);
    gang = AwaitAttempt(++attempt);
  }
  EXPECT_THAT(Causes(Status("train")), ElementsAre("NodeShutdown", "NodeShutdown"));
}

TEST_F(DisruptionTest, CordonStopsNoGangButTheNextAttemptLeaves) {
  const Gang first = Launch(3, 2);
  Cordon(first[0].node);
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(first));
  EndContainer(first[1], {.code = 1});
  EXPECT_THAT(NodesOf(AwaitAttempt(2)), Not(Contains(first[0].node)));
}

TEST_F(DisruptionTest, CrashKeepsThePlacementAndEvictionReturnsToTheBestChoice) {
  AddGpuNodes("a100-80gb", 1);
  StartOperator();
  Submit("train", 1, "", "{type: h100, count: 8}, {type: a100, count: 8}");
  const Gang first = AwaitAttempt(1);
  AddGpuNodes("h100", 1);
  LetOperatorCatchUp();
  EndContainer(first[0], {.code = 1});
  const Gang second = AwaitAttempt(2);
  EXPECT_EQ(second[0].node, "a100-80gb-0");
  Evict(second[0]);
  EXPECT_EQ(AwaitAttempt(3)[0].node, "h100-0");
}

TEST_F(DisruptionTest, RejectingNodeIsAvoidedAtNoCost) {
  kubelet().Reject({.node = "h100-0"});
  AddGpuNodes("h100", 2);
  StartOperator();
  const Time submitted = kube::WallTime();
  Submit("train", 2, "recovery: {maxRestarts: 0}");
  AwaitField("train", "history.0.cause", "KubeletRejected");
  AddNode(Node("spare").Gpus("h100"));

  EXPECT_THAT(NodesOf(AwaitAttempt(2)), Not(Contains("h100-0")));
  EXPECT_GE(kube::WallTime() - submitted, Seconds(1));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("KubeletRejected"));
}

TEST_F(DisruptionTest, JobWaitsWithTheKubeletsWordsWhenEveryNodeRejects) {
  kubelet().Reject({.job = "train"});
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("train", 1);
  AwaitStatus("train", [](const Value& now) { return now["phase"].text() == "Queued" && now["history.1"].exists(); });
  LetOperatorCatchUp();

  const Value status = Status("train");
  EXPECT_EQ(status["reason"].text(), "KubeletRejected");
  EXPECT_THAT(status["message"].text(), HasSubstr("no healthy devices"));
  EXPECT_EQ(status["restarts"].number(), 0);
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
  EXPECT_THAT(Pods("train"), IsEmpty());
}

TEST_F(DisruptionTest, ExclusionOfARejectingNodeExpires) {
  kubelet().Reject();
  AddGpuNodes("h100", 1);
  StartOperator({.config = "avoidNodeSeconds: 2"});
  Submit("train", 1);
  AwaitField("train", "history.0.cause", "KubeletRejected");
  kubelet().Accept();
  EXPECT_THAT(Causes(AwaitPhase("train", "Running")), Each("KubeletRejected"));
}

TEST_F(DisruptionTest, RankThatVanishedWhileTheOperatorWasAwayIsAFreeRestart) {
  const Gang first = Launch(2, 2, "recovery: {maxRestarts: 0}");
  launched().Kill();
  Delete("Pod", first[1].name);
  AwaitGone(first[1]);
  StartOperator();
  EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("PodDeleted"));
}

TEST_F(DisruptionTest, RankThatIsMissingBeforeRunningIsCreatedAgain) {
  kubelet().HoldPending();
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("train", 2);
  Eventually([&] { return Pods("train").size() == 2; });
  const Gang pending = Pods("train");
  Delete("Pod", pending[1].name);
  AwaitGone(pending[1]);
  kubelet().ReleasePending();
  EXPECT_THAT(Uids(AwaitAttempt(1)), ElementsAre(pending[0].uid, Not(pending[1].uid)));
}

TEST_F(DisruptionTest, LatePodOfAnOlderGenerationIsDeleted) {
  const Gang first = Launch(2, 2);
  EndContainer(first[0], {.code = 1});
  const Gang second = AwaitAttempt(2);
  const Value old = first[1].object["metadata"];
  Apply(
      fmt::format("{{apiVersion: v1, kind: Pod, spec: {}, metadata: {{name: {}, labels: {}, annotations: {}, "
                  "ownerReferences: {}}}}}",
                  "{containers: [{name: node, image: train}]}", first[1].name, old["labels"].text(),
                  old["annotations"].text(), old["ownerReferences"].text()));
  Eventually([&] { return !Get("Pod", first[1].name).exists(); });
  pod_record().TakeSharedRanks();  // The test itself made one.
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(2)), Uids(second));
}

}  // namespace
}  // namespace shunter::test
