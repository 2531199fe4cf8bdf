// Workers that have a node and do not start.
#include "job_fixture.h"

namespace shunter::faults {
namespace {

using testing::HasSubstr;

class StartTest : public JobFixture {
 protected:
  // Its kubelet reports only what the test does.
  sim::Pod Bind(const std::string& placement = "", const std::string& more = "") {
    cluster_.AddNodes("h100", 1);
    cluster_.nodes().silent.insert("h100-0");
    cluster_.Submit(kJob, Gang(1, more + "recovery: {maxRestarts: 0}", placement));
    cluster_.Wait(Seconds(1));
    return cluster_.AwaitPods(kJob, 1, "Pending")[0];
  }
  // From now, give or take five seconds.
  void ExpectTimeoutAfter(Seconds wait) {
    cluster_.Wait(wait - Seconds(5));
    const std::string before = Causes();
    EXPECT_EQ(Status("phase"), "Starting");
    cluster_.Wait(Seconds(10));
    EXPECT_EQ(Status("phase") + " " + Status("reason"), "Queued StartTimeout");
    EXPECT_EQ(Causes(), before.empty() ? "StartTimeout" : before + " StartTimeout");
    EXPECT_EQ(Status("restarts"), "0");
  }
};

TEST_F(StartTest, MissingImageGivesThePoolUpAfterFiveMinutesAndRunsOnceItIsCorrected) {
  cluster_.AddNodes("h100", 1);
  cluster_.Submit(kJob, Gang(1, "", "", "image: missing"));
  cluster_.Await(kJob, "reason", "ImagePullFailed");
  cluster_.Submit(kOther, Gang(1));
  ExpectTimeoutAfter(Seconds(300));
  EXPECT_THAT(Status("message"), HasSubstr("ImagePullBackOff"));
  const sim::Pod other = cluster_.AwaitPods(kOther, 1)[0];
  cluster_.Edit(kJob, "trainer: {image: train}");
  cluster_.Exit(other, 0);
  AwaitAttempt(2);
}

TEST_F(StartTest, TimeoutAndBackOffDouble) {
  Bind();
  ExpectTimeoutAfter(Seconds(1800));
  cluster_.SetReady("h100-0", "True");
  cluster_.Wait(Seconds(1));
  cluster_.nodes().silent.insert("h100-0");
  cluster_.Await(kJob, "phase", "Starting");
  ExpectTimeoutAfter(Seconds(3600));
  cluster_.SetReady("h100-0", "True");
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Status("phase"), "Queued");
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(Status("phase"), "Running");
}

TEST_F(StartTest, ClockRunsFromTheBindingAndNotWhileAnInitContainerDoes) {
  AddRuntime(std::string(kTrainer) +
             "initContainers: [{name: proxy, image: proxy, restartPolicy: Always}, {name: fetch, image: fetch}]");
  const sim::Pod pod = Bind("startTimeoutSeconds: 100", kOwnRuntime);
  cluster_.Wait(Seconds(50));
  const std::string began = cluster_.Now();
  const auto report = [&](const std::string& state) {
    cluster_.Report(pod, fmt::format("conditions: [{{type: PodScheduled, status: 'True', lastTransitionTime: '{}'}}], "
                                     "initContainerStatuses: [{{name: proxy, state: {{running: {{}}}}}}, "
                                     "{{name: fetch, state: {{{}}}}}]",
                                     began, state));
  };
  report("running: {}");
  cluster_.Wait(std::chrono::hours(2));
  report(fmt::format("terminated: {{exitCode: 0, startedAt: '{}', finishedAt: '{}'}}", began, cluster_.Now()));
  ExpectTimeoutAfter(Seconds(100));
}

class HopelessStartTest : public StartTest, public testing::WithParamInterface<std::string> {};

TEST_P(HopelessStartTest, IsNotWaitedFor) {
  cluster_.Report(Bind(), "containerStatuses: [{name: node, state: {waiting: {" + GetParam() + "}}}]");
  cluster_.Wait(Seconds(1));
  EXPECT_EQ(Causes(), "StartTimeout");
}
INSTANTIATE_TEST_SUITE_P(
    Errors, HopelessStartTest,
    testing::Values(
        "reason: InvalidImageName", "reason: ErrImageNeverPull",
        "reason: CreateContainerConfigError, message: container has runAsNonRoot and image will run as root"));

TEST_F(StartTest, MissingSecretIsAnErrorWhileTheKubeletRepeatsIt) {
  const sim::Pod pod = Bind();
  for (int minute = 0; minute < 4; ++minute) {
    cluster_.Tell(pod, "FailedMount", R"(MountVolume.SetUp failed for volume "token" : secret "hub" not found)");
    cluster_.Wait(Seconds(60));
  }
  ExpectTimeoutAfter(Seconds(60));
  EXPECT_THAT(Status("message"), HasSubstr(R"(secret "hub" not found)"));
}

TEST_F(StartTest, SecretThatCameAMomentLateDoesNotCutALongPullShort) {
  cluster_.Tell(Bind(), "FailedMount", R"(MountVolume.SetUp failed for volume "token" : secret "hub" not found)");
  ExpectTimeoutAfter(Seconds(1800));
}

TEST_F(StartTest, JobThatDidNotStartEvictsNobodyUntilItIsEdited) {
  cluster_.AddNodes("h100", 1);
  cluster_.Submit(kJob, Gang(1, "", "startTimeoutSeconds: 20", "image: missing"));
  cluster_.Await(kJob, "phase", "Starting");
  cluster_.Submit(kOther, Gang(1, "", "tier: Spot"));
  cluster_.Await(kOther, "phase", "Running");
  cluster_.Wait(std::chrono::hours(5));
  EXPECT_EQ(cluster_.Status(kOther, "history"), "");
  EXPECT_THAT(Status("message"), HasSubstr("evicts no Spot job until it is edited"));
  cluster_.Edit(kJob, "trainer: {image: train}");
  AwaitAttempt(2);
  EXPECT_EQ(cluster_.Status(kOther, "history.0.cause"), "Evicted");
}

TEST_F(StartTest, RestartThatDidNotStartEvictsAgainAfterAnHour) {
  Start(1, 1);
  cluster_.Submit(kOther, Gang(1, "", "tier: Spot"));
  cluster_.nodes().silent.insert("h100-0");
  cluster_.Exit(pods_[0], 1);
  cluster_.Wait(Seconds(1810));
  cluster_.SetReady("h100-0", "True");
  cluster_.Wait(std::chrono::minutes(55));
  EXPECT_EQ(cluster_.Status(kOther, "phase"), "Running");
  AwaitAttempt(3);
}

TEST_F(StartTest, EditDuringASuspensionThatTheOperatorMissedReplacesTheGang) {
  Start(2, 2);
  cluster_.Edit(kJob, "trainer: {image: newer, numProcPerNode: gpu}");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "SpecChanged");
  for (const sim::Pod& pod : pods_) EXPECT_EQ(pod.trainer()["image"].text(), "newer");
}

class LauncherTest : public StartTest {
 protected:
  void SubmitMpiJob() {
    cluster_.AddNodes("h100", 1);
    cluster_.nodes().silent.insert("h100-0");
    cluster_.Create(R"({kind: ClusterTrainingRuntime, metadata: {name: own}, spec: {mlPolicy: {mpi: {}},
        template: {spec: {replicatedJobs: [
          {name: launcher, template: {spec: {template: {spec: {containers: [{name: node, image: mpi}]}}}}},
          {name: node, template: {spec: {template: {spec: {containers: [{name: node, image: mpi}]}}}}}]}}}})");
    cluster_.Submit(kJob, Gang(1, kOwnRuntime));
    cluster_.Wait(Seconds(5));
  }
};

TEST_F(LauncherTest, WaitsForItsNodesWithNoDependsOn) {
  SubmitMpiJob();
  EXPECT_EQ(cluster_.server().All("pods").size(), 1);
  EXPECT_THAT(Status("message"), HasSubstr("launcher waits for node to be ready"));
  cluster_.SetReady("h100-0", "True");
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_EQ(cluster_.server().All("pods").size(), 2);
}

TEST_F(LauncherTest, DoesNotWaitForEverForANodeThatIsNeverReady) {
  SubmitMpiJob();
  cluster_.Report(cluster_.AwaitPods(kJob, 1, "Pending")[0],
                  "phase: Running, conditions: [{type: Ready, status: 'False'}], "
                  "containerStatuses: [{name: node, state: {running: {}}}]");
  ExpectTimeoutAfter(Seconds(1795));
}

}  // namespace
}  // namespace shunter::faults
