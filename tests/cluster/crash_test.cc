// Workers that end by themselves.
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kTraceback = "Traceback (most recent call last):\n  File \"train.py\"\nRuntimeError: loss is NaN";

class CrashTest : public GangFixture {
 protected:
  // The proxy comes first, and the runtime asks for restarts in place.
  Gang LaunchWithSidecar(const std::string& more = "") {
    Apply(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: meshed}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec:
                  restartPolicy: OnFailure
                  containers: [{name: proxy, image: proxy}, {name: node, image: train}]
)");
    return Launch(2, 2, "runtimeRef: {name: meshed, kind: TrainingRuntime}, " + more);
  }
};

TEST_F(CrashTest, OneCrashReplacesTheWholeGangAndCountsOnce) {
  const Gang first = Launch(8, 8);
  kubelet().ExitOnSigterm(1);
  EndContainer(first[5], {.code = 1});

  const Gang second = AwaitAttempt(2);
  EXPECT_FALSE(ShareAPod(first, second));
  EXPECT_EQ(NodesOf(second), NodesOf(first));
  for (int rank = 0; rank < 8; ++rank) {
    EXPECT_EQ(second[rank].rank, rank);
    EXPECT_EQ(second[rank].object["spec.hostname"].text(), first[rank].object["spec.hostname"].text());
  }
  const Value status = Status("train");
  EXPECT_EQ(status["restarts"].number(), 1);
  EXPECT_THAT(Causes(status), ElementsAre("WorkerFailed*"));
  EXPECT_EQ(status["history.0.failures.0.rank"].number(), 5);
  EXPECT_THAT(CreatedPods("train"), SizeIs(16));
  Eventually([&] { return testing::Value(Events("train"), Contains(Field(&JobEvent::reason, "WorkerFailed"))); });
}

TEST_F(CrashTest, EvidenceIsStoredBeforeAnyPodIsDeleted) {
  const Gang first = Launch(4, 4);
  kubelet().HoldDeletion();
  EndContainer(first[2], {.code = 1, .message = kTraceback});
  AwaitGone(first[2]);
  const Value recorded = Status("train");
  // All are asked to stop together, each with its whole grace period.
  for (const int rank : {0, 1, 3}) {
    AwaitDeleting(first[rank]);
    EXPECT_EQ(GetPod(first[rank].name).object["metadata.deletionGracePeriodSeconds"].number(),
              first[rank].object["spec.terminationGracePeriodSeconds"].number());
  }
  for (const int rank : {0, 1, 3}) EndContainer(first[rank], {.code = 1, .message = "connection reset by peer"});
  kubelet().ReleaseDeletion();
  AwaitAttempt(2);

  const Value failure = Status("train")["history.0.failures.0"];
  EXPECT_EQ(failure.text(), recorded["history.0.failures.0"].text());
  EXPECT_EQ(failure["rank"].number(), 2);
  EXPECT_EQ(failure["node"].text(), first[2].node);
  EXPECT_EQ(failure["exitCode"].number(), 1);
  EXPECT_EQ(failure["reason"].text(), "Error");
  EXPECT_EQ(failure["logTail"].text(), kTraceback);
  EXPECT_EQ(Status("train")["restarts"].number(), 1);
}

TEST_F(CrashTest, NoPodIsTouchedWhileTheStatusCannotBeStored) {
  const Gang first = Launch(2, 2);
  Apply(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen-status}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], operations: [UPDATE], resources: [trainjobs/status]}
  validations: [{expression: '!has(object.metadata.labels)'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen-status}
spec: {policyName: frozen-status, validationActions: [Deny]}
)");
  Patch("TrainJob", "train", "metadata: {labels: {frozen: 'yes'}}");
  Eventually([&] { return !TryPatch("TrainJob", "train/status", "status: {}").empty(); });
  EndContainer(first[1], {.code = 1, .message = kTraceback});
  Eventually([&] { return launched().Log().contains("cannot write the status"); });
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(Pods("train")), Uids(first));
  EXPECT_FALSE(GetPod(first[0].name).deleting);

  Patch("TrainJob", "train", "metadata: {labels: null}");
  AwaitAttempt(2);
  EXPECT_EQ(Status("train")["history.0.failures.0.logTail"].text(), kTraceback);
}

TEST_F(CrashTest, LastAttemptKeepsTheFailedPodAndStopsItsPeers) {
  EndContainer(Launch(3, 3, "recovery: {maxRestarts: 1}")[0], {.code = 1});
  const Gang last = AwaitAttempt(2);
  EndContainer(last[2], {.code = 1, .message = kTraceback});

  const Value status = AwaitPhase("train", "Failed");
  EXPECT_EQ(status["reason"].text(), "ReachedMaxRestarts");
  EXPECT_THAT(status["message"].text(), HasSubstr("RuntimeError: loss is NaN"));
  EXPECT_EQ(status["restarts"].number(), 1);
  EXPECT_THAT(Conditions(status), ElementsAre("Failed=True"));
  EXPECT_TRUE(status["completionTime"].exists());
  LetOperatorCatchUp();
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(last[2].uid));

  Submit("next", 3);
  AwaitPhase("next", "Running");
}

TEST_F(CrashTest, FatalExitCodeFailsTheJobWithRestartsLeft) {
  EndContainer(Launch(2, 2, "recovery: {maxRestarts: 5, failOnExitCodes: [42]}")[0], {.code = 41});
  const Gang last = AwaitAttempt(2);
  EndContainer(last[1], {.code = 42});

  const Value status = AwaitPhase("train", "Failed");
  EXPECT_THAT(status["message"].text(), HasSubstr("failOnExitCodes"));
  EXPECT_EQ(status["restarts"].number(), 1);
  AwaitGone(last[0]);
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(last[1].uid));
}

TEST_F(CrashTest, ThirdFailureOnOneNodeMovesTheRankAfterABackOff) {
  Gang gang = Launch(3, 2);
  const std::string flaky = gang[1].node;
  for (int attempt = 2; attempt <= 4; ++attempt) {
    ASSERT_EQ(gang[1].node, flaky);
    const Time crashed = kube::WallTime();
    EndContainer(gang[1], {.code = 1});
    gang = AwaitAttempt(attempt);
    EXPECT_GE(kube::WallTime() - crashed, Seconds(attempt - 2));
  }
  EXPECT_THAT(NodesOf(gang), Not(Contains(flaky)));
  EXPECT_EQ(Status("train")["restarts"].number(), 3);

  // Three is the default limit.
  EndContainer(gang[0], {.code = 1});
  AwaitPhase("train", "Failed");
}

TEST_F(CrashTest, LongAttemptClearsTheCount) {
  EndContainer(Launch(1, 1, "recovery: {maxRestarts: 1, resetAfterSeconds: 1}")[0], {.code = 1});
  const Gang second = AwaitAttempt(2);
  AwaitField("train", "restarts", "0");
  EndContainer(second[0], {.code = 1});
  AwaitAttempt(3);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*", "WorkerFailed*"));
}

TEST_F(CrashTest, RestartingJobKeepsItsDevicesFromAQueuedOne) {
  Gang gang = Launch(2, 2);
  Submit("rival", 1);
  AwaitPhase("rival", "Queued");
  // The second restart backs off, and so has no pods for a while.
  for (const int attempt : {2, 3}) {
    EndContainer(gang[0], {.code = 1});
    gang = AwaitAttempt(attempt);
  }
  EXPECT_THAT(CreatedPods("rival"), IsEmpty());
  EXPECT_EQ(Status("rival")["attempt"].number(), 0);
}

TEST_F(CrashTest, ReplaceWorkerLeavesThePeersRunning) {
  const Gang first = Launch(3, 3, "recovery: {strategy: ReplaceWorker, maxRestarts: 1}");
  EndContainer(first[1], {.code = 1});
  const Gang second = AwaitAttempt(2);
  EXPECT_THAT(Uids(second), ElementsAre(first[0].uid, Not(first[1].uid), first[2].uid));

  Evict(second[2]);
  const Gang third = AwaitAttempt(3);
  EXPECT_THAT(Uids(third), ElementsAre(first[0].uid, second[1].uid, Not(first[2].uid)));
  EXPECT_EQ(Status("train")["restarts"].number(), 1);

  EndContainer(third[1], {.code = 1});
  EXPECT_THAT(Causes(AwaitPhase("train", "Failed")), ElementsAre("WorkerFailed*", "Evicted", "WorkerFailed*"));
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(third[1].uid));
}

TEST_F(CrashTest, ReplaceWorkerDoesNotRunASucceededRankAgain) {
  const Gang first = Launch(2, 2, "recovery: {strategy: ReplaceWorker}");
  EndContainer(first[0], {});
  EndContainer(first[1], {.code = 1});
  AwaitField("train", "attempt", "2");
  EndContainer(AwaitReadyPods("train", 1)[0], {});
  AwaitPhase("train", "Complete");
  EXPECT_THAT(CreatedPods("train"), SizeIs(3));
}

TEST_F(CrashTest, DeletedPodOfASucceededRankIsNotRecreated) {
  const Gang gang = Launch(2, 2);
  EndContainer(gang[1], {});
  Delete("Pod", gang[1].name);
  LetOperatorCatchUp();
  launched().Kill();
  StartOperator();
  LetOperatorCatchUp();
  EndContainer(gang[0], {});

  const Value status = AwaitPhase("train", "Complete");
  EXPECT_EQ(status["attempt"].number(), 1);
  EXPECT_THAT(Conditions(status), ElementsAre("Complete=True"));
  EXPECT_THAT(CreatedPods("train"), SizeIs(2));
}

TEST_F(CrashTest, CompleteJobStaysCompleteWhateverHappensToItsPods) {
  const Gang gang = Launch(3, 3);
  for (const Pod& pod : gang) EndContainer(pod, {});
  const Value complete = AwaitPhase("train", "Complete");

  Patch("Pod", gang[0].name + "/status", "status: {phase: Failed, reason: UnexpectedAdmissionError}");
  Delete("Pod", gang[1].name);
  DeleteNode(gang[2].node);
  LetOperatorCatchUp();
  EXPECT_EQ(Status("train").text(), complete.text());
  EXPECT_THAT(CreatedPods("train"), SizeIs(3));
}

TEST_F(CrashTest, JobCompletesAndFreesItsDevicesBesideALiveSidecar) {
  const Gang gang = LaunchWithSidecar();
  EXPECT_EQ(gang[0].object["spec.restartPolicy"].text(), "Never");
  EXPECT_FALSE(gang[0].object["metadata.finalizers"].exists());
  Submit("next", 2);
  for (const Pod& pod : gang) EndContainer(pod, {});

  AwaitPhase("next", "Running");
  EXPECT_EQ(Status("train")["phase"].text(), "Complete");
  EXPECT_EQ(Uids(Pods("train")), Uids(gang));
}

TEST_F(CrashTest, TrainerIsJudgedByNameBesideASidecar) {
  const Gang first = LaunchWithSidecar("recovery: {maxRestarts: 1}");
  EndContainer(first[0], {.code = 7, .container = "proxy"});
  LetOperatorCatchUp();
  EXPECT_THAT(Causes(Status("train")), IsEmpty());

  EndContainer(first[1], {.code = 1});
  const Gang second = AwaitAttempt(2);
  EXPECT_EQ(Status("train")["history.0.failures.0.exitCode"].number(), 1);

  EndContainer(second[1], {.code = 1});
  AwaitPhase("train", "Failed");
  Eventually([&] { return !GetPod(second[1].name).live(); });
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(second[1].uid));
}

}  // namespace
}  // namespace shunter::test
