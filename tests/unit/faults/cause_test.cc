// Which worker is blamed, for what, and whether it counts.
#include "job_fixture.h"

namespace shunter::faults {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kNoRestarts = "recovery: {maxRestarts: 0}";
constexpr const char* kScratch = "volumes: [{name: scratch, emptyDir: {sizeLimit: 1Mi}}]";

class CauseTest : public JobFixture {};

TEST_F(CauseTest, EvictionThatOnlyAnEventTellsOfIsACountedFailure) {
  AddRuntime(std::string(kTrainer) + kScratch);
  Start(1, 1, std::string(kOwnRuntime) + kNoRestarts);
  cluster_.Tell(pods_[0], "Evicted", kFullVolume);
  cluster_.Exit(pods_[0], 0);
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_EQ(Causes(), "WorkerFailed*");
  EXPECT_THAT(Status("message"), HasSubstr(R"(exceeds the limit "1Mi")"));
}

TEST_F(CauseTest, PodWithAStorageLimitCompletesWhateverBefellAnotherOfItsName) {
  AddRuntime(std::string(kTrainer) + kScratch);
  Start(1, 1, kOwnRuntime);
  sim::Pod namesake = pods_[0];
  namesake.uid = "another";
  cluster_.Tell(namesake, "Evicted", kFullVolume);
  cluster_.Tell(pods_[0], "Killing", "Container helper failed liveness probe", "fieldPath: 'spec.containers{helper}'");
  cluster_.Exit(pods_[0], 0);
  cluster_.Await(kJob, "phase", "Complete");
  EXPECT_EQ(Causes(), "Completed");
}

TEST_F(CauseTest, TrainerThatExitsZeroWhenItsProbeFailsHasNotFinished) {
  Start(1, 1, kNoRestarts);
  cluster_.Tell(pods_[0], "Killing", "Container node failed liveness probe", "fieldPath: 'spec.containers{node}'");
  cluster_.Wait(Seconds(1));
  cluster_.Exit(pods_[0], 0);
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_THAT(Status("message"), HasSubstr("failed liveness probe"));
}

TEST_F(CauseTest, TorchrunGivesTheScriptsCodeAndException) {
  Start(2, 2);
  FailUnderTorchrun(1, 3);
  AwaitAttempt(2);
  EXPECT_EQ(Status("history.0.failures.0.exitCode"), "3");
  EXPECT_EQ(Status("history.0.message"), "rank 1 on h100-1 exited with code 3");

  FailUnderTorchrun(1, 1, Traceback(1, "__main__.Diverged: the loss is nan") + Traceback(2, kPeerGone));
  AwaitAttempt(3);
  EXPECT_EQ(Status("history.1.message"), "rank 1 on h100-1 exited with code 1: __main__.Diverged: the loss is nan");
  EXPECT_THAT(Status("history.1.failures.0.logTail"), AllOf(HasSubstr("train.py"), Not(HasSubstr("peer"))));

  FailUnderTorchrun(0, -9, "step 7\n");
  AwaitAttempt(4);
  EXPECT_THAT(Status("history.2.message"), HasSubstr("exited with code 137: Signal 9 (SIGKILL)"));
}

class FatalCodeTest : public JobFixture, public testing::WithParamInterface<std::pair<int, std::string>> {};

TEST_P(FatalCodeTest, IsTheScriptsOrTorchruns) {
  Start(2, 2, fmt::format("recovery: {{failOnExitCodes: [{}]}}", GetParam().first));
  FailUnderTorchrun(1, 3);
  cluster_.Wait(Seconds(30));
  EXPECT_EQ(Status("reason"), GetParam().second);
}
INSTANTIATE_TEST_SUITE_P(Codes, FatalCodeTest,
                         testing::Values(std::pair(3, "FatalExitCode"), std::pair(1, "FatalExitCode"),
                                         std::pair(2, "WorkersRunning")));

TEST_F(CauseTest, RuntimesRuleMatchesTheScriptsCode) {
  AddRuntime(kTrainer, "podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [42]}}]}");
  Start(1, 1, std::string(kOwnRuntime) + kNoRestarts);
  FailUnderTorchrun(0, 42);
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "WorkerFailed");
}

TEST_F(CauseTest, PeerThatEndsFirstIsNotBlamedEvenIfItsLogCannotBeRead) {
  Start(2, 2);
  FailUnderTorchrun(0, 1, Traceback(0, kPeerGone));
  cluster_.Wait(Seconds(3));
  FailUnderTorchrun(1, 1, Traceback(1, "ValueError: no such column"));
  AwaitAttempt(2);
  EXPECT_THAT(Status("history.0.message"), AllOf(HasSubstr("rank 1"), HasSubstr("ValueError")));

  cluster_.Exit(pods_[0], ExitAfter(TorchrunLog(0, 1)));
  cluster_.Wait(Seconds(3));
  cluster_.Exit(pods_[1], ExitAfter(TorchrunLog(1, 3)));
  AwaitAttempt(3);
  EXPECT_EQ(Status("history.1.failures.0.rank"), "1");
  EXPECT_EQ(Status("history.1.failures.1.rank"), "0");
}

TEST_F(CauseTest, SymptomAloneCountsAndIsFatalOnlyOnceNoOtherCauseHasShown) {
  Start(3, 2, "recovery: {failOnExitCodes: [1]}");
  cluster_.nodes().silent.insert(pods_[1].node);
  cluster_.Exit(pods_[0], ExitAfter(kPeerGone));
  cluster_.Wait(Seconds(40));
  cluster_.LoseNode(pods_[1].node);
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "NodeLost");

  cluster_.Exit(pods_[0], ExitAfter(kPeerGone));
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_EQ(Status("reason"), "FatalExitCode");
}

TEST_F(CauseTest, HardwareErrorMovesTheGangOffItsNodeAtNoCost) {
  Start(3, 2, "recovery: {maxRestarts: 0, failOnExitCodes: [1]}");
  const std::string broken = pods_[1].node;
  FailUnderTorchrun(0, 1, Traceback(0, kPeerGone));
  cluster_.Wait(Seconds(2));
  FailUnderTorchrun(1, -6, std::string(kEccError) + "\n" + std::string(100, '\n') + "frame #0: abort\n");
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "GpuFault");
  EXPECT_THAT(Status("history.0.message"), AllOf(HasSubstr(broken), HasSubstr("uncorrectable ECC")));
  EXPECT_THAT(NodesInUse(), Not(Contains(broken)));
}

TEST_F(CauseTest, LateCauseIsRecordedWithItsException) {
  Start(2, 2);
  cluster_.nodes().time_to_stop[pods_[1].uid] = Seconds(20);
  cluster_.Exit(pods_[0], ExitAfter(kPeerGone));
  cluster_.Await(kJob, "phase", "Restarting");
  cluster_.Wait(Seconds(1));
  FailUnderTorchrun(1, 1, Traceback(1, "ValueError: no such column"));
  AwaitAttempt(2);
  EXPECT_THAT(Status("history.0.message"), AllOf(HasSubstr("rank 1"), HasSubstr("ValueError")));
}

TEST_F(CauseTest, HardwareErrorThatShowsOnlyWhenThePodIsStoppedCancelsTheCount) {
  Start(3, 2, kNoRestarts);
  const std::string broken = pods_[1].node;
  cluster_.nodes().time_to_stop[pods_[1].uid] = Seconds(20);
  cluster_.Exit(pods_[0], ExitAfter(kPeerGone));
  cluster_.Await(kJob, "phase", "Restarting");
  cluster_.Wait(Seconds(1));
  cluster_.Exit(pods_[1], ExitAfter(kEccError));
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "GpuFault");
  EXPECT_THAT(NodesInUse(), Not(Contains(broken)));
}

TEST_F(CauseTest, GangWaitsForABusyNodeAndDoesNotGoBackToABrokenOne) {
  Start(2, 1);
  cluster_.Submit("nlp/other", Gang(1));
  const sim::Pod other = cluster_.AwaitPods("nlp/other", 1)[0];
  cluster_.Exit(pods_[0], ExitAfter(kEccError));
  cluster_.Wait(Seconds(60));
  EXPECT_EQ(Status("phase") + " " + Status("reason"), "Queued GpuFault");
  cluster_.Exit(other, 0);
  AwaitAttempt(2);
  EXPECT_EQ(pods_[0].node, other.node);
}

TEST_F(CauseTest, GangWaitsForACordonedNodeToo) {
  Start(2, 1);
  cluster_.EditNode("h100-1", "spec: {unschedulable: true}");
  cluster_.Exit(pods_[0], ExitAfter(kEccError));
  cluster_.Wait(Seconds(60));
  EXPECT_EQ(Status("phase") + " " + Status("reason"), "Queued GpuFault");
}

TEST_F(CauseTest, HealthChecksCountIsNoHardwareError) {
  Start(2, 1);
  cluster_.Exit(pods_[0], ExitAfter("no uncorrectable ECC errors found\n" + Traceback(0, "KeyError: lr")));
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "WorkerFailed*");
}

TEST_F(CauseTest, HardwareErrorsAreFreeFiveTimesInARowAndAgainAfterALongRun) {
  Start(3, 1, "recovery: {maxRestarts: 1}");
  for (int attempt = 2; attempt <= 7; ++attempt) {
    cluster_.Exit(pods_[0], ExitAfter(kEccError));
    AwaitAttempt(attempt);
  }
  EXPECT_EQ(Causes(), "GpuFault GpuFault GpuFault GpuFault GpuFault WorkerFailed*");
  cluster_.Wait(std::chrono::hours(2));
  cluster_.Exit(pods_[0], ExitAfter(kEccError));
  AwaitAttempt(8);
  EXPECT_EQ(Status("restarts"), "1");
}

TEST_F(CauseTest, HardwareErrorReplacesAPodThatWouldRestartInPlace) {
  cluster_.AddNodes("h100", 3);
  cluster_.Submit(kJob, Gang(2, "recovery: {strategy: InPlace, maxRestarts: 0}", "", "command: [train]"));
  AwaitAttempt(1);
  const std::vector<sim::Pod> before = pods_;
  cluster_.agents().ExitTrainer(pods_[1], 1, kEccError);
  AwaitAttempt(2);
  EXPECT_EQ(Causes(), "GpuFault");
  EXPECT_EQ(pods_[0].uid, before[0].uid);
  EXPECT_NE(pods_[1].node, before[1].node);
}

TEST_F(CauseTest, StartErrorIsTheNodesUnlessTheCommandIsWrong) {
  Start(3, 1, kNoRestarts);
  for (int attempt = 2; const char* message :
                        {"error running prestart hook #0: exit status 1, stderr: nvidia-container-cli: initialization "
                         "error: driver not loaded",
                         R"(exec: "nvidia-container-runtime": executable file not found in $PATH)"}) {
    const std::string broken = pods_[0].node;
    cluster_.Exit(pods_[0], {.code = 128, .message = message, .reason = "StartError"});
    AwaitAttempt(attempt++);
    EXPECT_NE(pods_[0].node, broken);
  }
  cluster_.Exit(
      pods_[0],
      {.code = 128,
       .message = R"(unable to start container process: exec: "nvml-check": executable file not found in $PATH)",
       .reason = "StartError"});
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_EQ(Causes(), "KubeletRejected KubeletRejected WorkerFailed*");
}

TEST_F(CauseTest, RebootIsFreeWhateverExitItLeaves) {
  Start(1, 1, kNoRestarts);
  cluster_.EditNode("h100-0", "status: {nodeInfo: {bootID: first}}");
  cluster_.Exit(pods_[0], {.code = 255, .reason = "Unknown"});
  AwaitAttempt(2);
  cluster_.EditNode("h100-0", "status: {nodeInfo: {bootID: second}}");
  // A kubelet registers its node before it turns to the pods. In the same instant, either watch could tell first.
  cluster_.Wait(Duration(5));
  cluster_.Exit(pods_[0], 0);
  AwaitAttempt(3);
  cluster_.Exit(pods_[0], {.code = 137, .reason = "ContainerStatusUnknown"});
  AwaitAttempt(4);
  cluster_.Exit(pods_[0], 255);
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_EQ(Causes(), "NodeLost NodeLost NodeLost WorkerFailed*");
}

TEST_F(CauseTest, EvictionThatNamesTheContainerCountsWhenItRepeats) {
  Start(2, 1, "recovery: {maxRestarts: 1}");
  const auto evict = [&](const std::string& culprit) {
    cluster_.Report(pods_[0], fmt::format("phase: Failed, reason: Evicted, message: '{0}', conditions: [{{type: "
                                          "DisruptionTarget, status: 'True', reason: TerminationByKubelet, "
                                          "message: '{0}'}}]",
                                          "The node was low on resource: memory. " + culprit));
  };
  const std::string named = "Container node was using 900Gi, request is 1Gi, has larger consumption of memory.";
  for (int attempt = 2; const std::string& culprit : {named, std::string(), std::string(), named}) {
    evict(culprit);
    AwaitAttempt(attempt++);
  }
  evict(named);
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_EQ(Causes(), "Evicted Evicted Evicted WorkerFailed* WorkerFailed*");
  EXPECT_THAT(Status("message"), HasSubstr("was using 900Gi"));
}

}  // namespace
}  // namespace shunter::faults
