// Workers that end by themselves.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using CrashTest = ObjectFixture;

TEST_F(CrashTest, LastAttemptKeepsTheFailedPodAndStopsItsPeers) {
  EndContainer(Launch(3, 3, "recovery: {maxRestarts: 1}")[0], {.code = 1});
  const Workers last = AwaitAttempt(2);
  EndContainer(
      last[2],
      {.code = 1, .message = "Traceback (most recent call last):\n  File \"train.py\"\nRuntimeError: loss is NaN"});

  const Value status = AwaitPhase("train", "Failed");
  EXPECT_EQ(status["reason"].text(), "ReachedMaxRestarts");
  EXPECT_THAT(status["message"].text(), HasSubstr("RuntimeError: loss is NaN"));
  EXPECT_EQ(status["restarts"].number(), 1);
  EXPECT_THAT(Conditions(status), ElementsAre("Failed=True"));
  EXPECT_TRUE(status["completionTime"].exists());
  LetOperatorCatchUp();
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(last[2].uid));

  Submit("next", Gang(3));
  AwaitPhase("next", "Running");
}

TEST_F(CrashTest, FatalExitCodeFailsTheJobWithRestartsLeft) {
  EndContainer(Launch(2, 2, "recovery: {maxRestarts: 5, failOnExitCodes: [42]}")[0], {.code = 41});
  const Workers last = AwaitAttempt(2);
  EndContainer(last[1], {.code = 42});

  const Value status = AwaitPhase("train", "Failed");
  EXPECT_THAT(status["message"].text(), HasSubstr("failOnExitCodes"));
  EXPECT_EQ(status["restarts"].number(), 1);
  AwaitGone(last[0]);
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(last[1].uid));
}

TEST_F(CrashTest, ThirdFailureOnOneNodeMovesTheRankAfterABackOff) {
  Workers gang = Launch(3, 2);
  const std::string flaky = gang[1].node;
  for (int attempt = 2; attempt <= 4; ++attempt) {
    ASSERT_EQ(gang[1].node, flaky);
    const Time crashed = cluster_.WallTime();
    EndContainer(gang[1], {.code = 1});
    gang = AwaitAttempt(attempt);
    EXPECT_GE(cluster_.WallTime() - crashed, Seconds(attempt - 2));
  }
  EXPECT_THAT(NodesOf(gang), Not(Contains(flaky)));
  EXPECT_EQ(Status("train")["restarts"].number(), 3);

  // Three is the default limit.
  EndContainer(gang[0], {.code = 1});
  AwaitPhase("train", "Failed");
}

TEST_F(CrashTest, LongAttemptClearsTheCount) {
  EndContainer(Launch(1, 1, "recovery: {maxRestarts: 1, resetAfterSeconds: 1}")[0], {.code = 1});
  const Workers second = AwaitAttempt(2);
  AwaitField("train", "restarts", "0");
  EndContainer(second[0], {.code = 1});
  AwaitAttempt(3);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*", "WorkerFailed*"));
}

TEST_F(CrashTest, RestartingJobKeepsItsDevicesFromAQueuedOne) {
  Workers gang = Launch(2, 2);
  Submit("rival", Gang(1));
  AwaitPhase("rival", "Queued");
  // The second restart backs off, and so has no pods for a while.
  for (const int attempt : {2, 3}) {
    EndContainer(gang[0], {.code = 1});
    gang = AwaitAttempt(attempt);
  }
  EXPECT_THAT(CreatedPods("rival"), IsEmpty());
  EXPECT_EQ(Status("rival")["attempt"].number(), 0);
}

TEST_F(CrashTest, ReplaceWorkerDoesNotRunASucceededRankAgain) {
  const Workers first = Launch(2, 2, "recovery: {strategy: ReplaceWorker}");
  EndContainer(first[0], {});
  EndContainer(first[1], {.code = 1});
  AwaitField("train", "attempt", "2");
  EndContainer(AwaitReadyPods("train", 1)[0], {});
  AwaitPhase("train", "Complete");
  EXPECT_THAT(CreatedPods("train"), SizeIs(3));
}

TEST_F(CrashTest, CompleteJobStaysCompleteWhateverHappensToItsPods) {
  const Workers gang = Launch(3, 3);
  for (const Pod& pod : gang) EndContainer(pod, {});
  const Value complete = AwaitPhase("train", "Complete");

  Patch("pods", gang[0].name + "/status", "status: {phase: Failed, reason: UnexpectedAdmissionError}");
  Delete("pods", gang[1].name);
  Delete("nodes", gang[2].node);
  LetOperatorCatchUp();
  EXPECT_EQ(Status("train").text(), complete.text());
  EXPECT_THAT(CreatedPods("train"), SizeIs(3));
}

TEST_F(CrashTest, TrainerIsJudgedByNameBesideASidecar) {
  AddRuntime("restartPolicy: OnFailure, containers: [{name: proxy, image: proxy}, {name: node, image: train}]");
  const Workers first = Launch(2, 2, std::string(kOwnRuntime) + "recovery: {maxRestarts: 1}");
  EndContainer(first[0], {.code = 7, .container = "proxy"});
  LetOperatorCatchUp();
  EXPECT_THAT(Causes(Status("train")), IsEmpty());

  EndContainer(first[1], {.code = 1});
  const Workers second = AwaitAttempt(2);
  EXPECT_EQ(Status("train")["history.0.failures.0.exitCode"].number(), 1);

  EndContainer(second[1], {.code = 1});
  AwaitPhase("train", "Failed");
  Eventually([&] { return !GetPod(second[1].name).live(); });
  EXPECT_THAT(Uids(Pods("train")), ElementsAre(second[1].uid));
}

}  // namespace
}  // namespace shunter::faults
