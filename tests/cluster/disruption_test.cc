// Workers that the cluster ends, which is not the job's fault.
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::SizeIs;

class DisruptionTest : public GangFixture {
 protected:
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
