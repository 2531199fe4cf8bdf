// Workers that end by themselves.
#include "gang_fixture.h"

namespace shunter::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::Not;
using testing::SizeIs;

constexpr const char* kTraceback = "Traceback (most recent call last):\n  File \"train.py\"\nRuntimeError: loss is NaN";

class CrashTest : public GangFixture {
 protected:
  // The proxy comes first, and the runtime asks for restarts in place.
  Gang LaunchWithSidecar() {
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
    return Launch(2, 2, "runtimeRef: {name: meshed, kind: TrainingRuntime}");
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

}  // namespace
}  // namespace shunter::test
