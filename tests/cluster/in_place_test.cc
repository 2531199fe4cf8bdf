// recovery.strategy InPlace, with a real agent and a stand-in trainer for each pod.
#include <csignal>

#include "gang_fixture.h"
#include "support/agent_host.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kImpatient = "agentTimeoutSeconds: 3";
constexpr const char* kPatient = "agentTimeoutSeconds: 60";
constexpr int kWorkers = 3;

class InPlaceTest : public GangFixture {
 protected:
  void SetUp() override {
    GangFixture::SetUp();
    agents_.emplace(control_plane().Connect(), kubelet(), control_plane().dir() / ns());
    AddGpuNodes("h100", kWorkers + 1);
    AddNode(Node("cpu"));
  }
  void TearDown() override {
    EXPECT_THAT(agents_->Trainers(), testing::Each(Field("overlapped", &Trainer::overlapped, false)));
    agents_.reset();
    kubelet().ReleaseDeletion();
    GangFixture::TearDown();
  }

  // `recovery` holds further members.
  void Begin(const std::string& recovery = "", const std::string& config = kPatient,
             const std::string& strategy = "InPlace") {
    operator_ = &StartOperator({.config = config});
    SubmitWithCommand("train", kWorkers, agents_->TrainerCommand(),
                      fmt::format("recovery: {{strategy: {}, {}}}", strategy, recovery));
    pods_ = AwaitAttempt(1);
  }
  std::vector<Trainer> Trainers(int attempt, Where where = Where::current()) {
    return agents_->AwaitTrainers(attempt, kWorkers, where);
  }
  void ExpectSamePods(int attempt) {
    EXPECT_EQ(Uids(AwaitAttempt(attempt)), Uids(pods_));
    EXPECT_EQ(CreatedPods("train").size(), kWorkers);
  }
  void ExpectOnlyReplaced(int rank) {
    const Gang now = AwaitAttempt(2);
    for (int each = 0; each < kWorkers; ++each) EXPECT_EQ(now[each].uid != pods_[each].uid, each == rank) << each;
    EXPECT_EQ(CreatedPods("train").size(), kWorkers + 1);
  }
  std::string Explain() {
    return RunCommand({SHUNTER_BINARY, "explain", "train", "-n", ns(), "--kubeconfig", control_plane().kubeconfig()})
        .out;
  }
  void AwaitPodPhase(const Pod& pod, const std::string& phase) {
    Eventually([&] { return GetPod(pod.name).phase == phase; });
  }

  std::optional<AgentHost> agents_;
  Operator* operator_ = nullptr;
  Gang pods_;
};

TEST_F(InPlaceTest, CrashRestartsEveryTrainerInItsPodAndCountsAsUnderRecreate) {
  Begin();
  Trainers(1)[1].Exit(3);
  const std::vector<Trainer> second = Trainers(2);
  ExpectSamePods(2);

  const Value status = Status("train");
  EXPECT_THAT(Causes(status), ElementsAre("WorkerFailed*"));
  EXPECT_EQ(status["restarts"].number(), 1);
  ASSERT_EQ(status["history.0.failures"].items().size(), 1) << "the peers were killed, and did not fail";
  const Value failure = status["history.0.failures.0"];
  EXPECT_EQ(failure["rank"].number(), 1);
  EXPECT_EQ(failure["node"].text(), pods_[1].node);
  EXPECT_EQ(failure["exitCode"].number(), 3);
  EXPECT_THAT(failure["logTail"].text(), HasSubstr("RuntimeError: the test broke rank 1"));
  EXPECT_THAT(agents_->Log(pods_[2]), HasSubstr("rank 2 trains in attempt 1\nrank 2 trains in attempt 2\n"));
  Eventually([&] { return operator_->Metric("shunter_recovery_seconds_count") == 1; });
  EXPECT_EQ(operator_->Metric("shunter_restarts_total", {{"reason", "WorkerFailed"}}), 1);
  Eventually([&] { return std::ranges::count(Events("train"), "WorkerFailed", &JobEvent::reason) == 1; });
  EXPECT_THAT(Explain(), HasSubstr("the test broke rank 1"));

  for (const Trainer& trainer : second) trainer.Exit(0);
  EXPECT_THAT(Causes(AwaitPhase("train", "Complete")), ElementsAre("WorkerFailed*", "Completed"));
  for (const Pod& pod : pods_) AwaitPodPhase(pod, "Succeeded");
}

TEST_F(InPlaceTest, RankThatHadSucceededRunsAgain) {
  Begin();
  const std::vector<Trainer> first = Trainers(1);
  first[0].Exit(0);
  Eventually([&] { return !first[0].IsAlive(); });
  LetOperatorCatchUp();
  first[2].Exit(1);
  Trainers(2);
  ExpectSamePods(2);
}

TEST_F(InPlaceTest, FatalCodeFailsTheJobAndKeepsThatPodWithItsCode) {
  Begin("failOnExitCodes: [42]");
  Trainers(1)[1].Exit(42);
  EXPECT_EQ(AwaitPhase("train", "Failed")["restarts"].number(), 0);
  AwaitGone(pods_[0]);
  AwaitGone(pods_[2]);
  AwaitPodPhase(pods_[1], "Failed");
  EXPECT_EQ(GetPod(pods_[1].name).object["status.containerStatuses.0.state.terminated.exitCode"].number(), 42);
}

TEST_F(InPlaceTest, LastRestartUsedUpFailsTheJob) {
  Begin("maxRestarts: 1");
  Trainers(1)[0].Exit(1);
  Trainers(2)[2].Exit(1);
  EXPECT_THAT(Causes(AwaitPhase("train", "Failed")), ElementsAre("WorkerFailed*", "WorkerFailed*"));
  AwaitPodPhase(pods_[2], "Failed");
  Eventually([&] { return Pods("train").size() == 1; });
}

TEST_F(InPlaceTest, FrozenAgentLosesItsPodAndNothingStartsWhileItsTrainerLives) {
  Begin("", kImpatient);
  const std::vector<Trainer> first = Trainers(1);
  agents_->Signal(pods_[1], SIGSTOP);
  first[0].Exit(1);
  AwaitDeleting(pods_[1]);
  LetOperatorCatchUp();
  EXPECT_EQ(agents_->Trainers().size(), kWorkers);
  EXPECT_THAT(Status("train")["message"].text(), HasSubstr("in place, replacing 1 pod"));
  EXPECT_EQ(Status("train")["ready"].text(), "0/3");

  agents_->Signal(pods_[1], SIGKILL);  // Its grace period ends.
  Trainers(2);
  ExpectOnlyReplaced(1);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
}

TEST_F(InPlaceTest, OperatorKilledBetweenKillAndStartRestartsOnce) {
  Begin();
  const std::vector<Trainer> first = Trainers(1);
  agents_->Signal(pods_[1], SIGSTOP);  // Holds the restart half done.
  first[0].Exit(1);
  Eventually([&] { return !first[2].IsAlive(); });
  operator_->Kill();
  agents_->Signal(pods_[1], SIGCONT);
  EXPECT_EQ(agents_->Trainers().size(), kWorkers);

  StartOperator({.config = kPatient});
  ExpectSamePods(2);
  LetOperatorCatchUp();
  for (const Trainer& trainer : Trainers(2)) EXPECT_TRUE(trainer.IsAlive());
  EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
  EXPECT_EQ(Status("train")["restarts"].number(), 1);
}

TEST_F(InPlaceTest, FailureWhileTheOperatorIsAwayIsKeptForItsReturn) {
  Begin();
  const std::vector<Trainer> first = Trainers(1);
  operator_->Kill();
  first[1].Exit(7);
  Eventually([&] { return !first[1].IsAlive(); });
  EXPECT_TRUE(first[0].IsAlive());

  StartOperator({.config = kPatient});
  Trainers(2);
  ExpectSamePods(2);
  EXPECT_EQ(Status("train")["history.0.failures.0.exitCode"].number(), 7);
}

TEST_F(InPlaceTest, SilenceRestartsAJobOnlyOnceItOptsIn) {
  Begin("maxRestarts: 1", kImpatient);
  Trainers(1);
  Consistently([&] { return Status("train")["attempt"].number() == 1; }, Seconds(2));
  Patch("TrainJob", "train", "spec: {recovery: {stallSeconds: 1}}");
  const Value status = AwaitPhase("train", "Failed");
  EXPECT_THAT(Causes(status), ElementsAre("Stalled*", "Stalled*"));
  EXPECT_THAT(status["message"].text(),
              HasSubstr("no worker wrote output, reported progress or touched $SHUNTER_HEARTBEAT_FILE for 1s"));
  EXPECT_THAT(status["history.1.failures.0.logTail"].text(), HasSubstr("trains in attempt 2"));
  EXPECT_EQ(CreatedPods("train").size(), kWorkers);
}

TEST_F(InPlaceTest, DeletedPodIsReplacedAndTheOthersStay) {
  Begin();
  Trainers(1);
  Delete("Pod", pods_[2].name);
  Trainers(2);
  ExpectOnlyReplaced(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("PodDeleted"));
}

TEST_F(InPlaceTest, EvictionAndSuspensionGiveEveryRankItsGracePeriod) {
  Begin();
  // A stopped process heeds SIGKILL, and SIGTERM only later.
  const auto expect_grace = [&](int attempt, const std::function<void()>& stop) {
    const std::vector<Trainer> trainers = Trainers(attempt);
    for (const Trainer& trainer : trainers) kill(trainer.pid, SIGSTOP);
    stop();
    for (const Pod& pod : pods_) AwaitDeleting(pod);
    LetOperatorCatchUp();
    for (const Trainer& trainer : trainers) EXPECT_EQ(kill(trainer.pid, SIGCONT), 0) << trainer.rank;
  };
  expect_grace(1, [&] { Evict(pods_[0]); });
  pods_ = AwaitAttempt(2);
  expect_grace(2, [&] { Patch("TrainJob", "train", "spec: {suspend: true}"); });
  EXPECT_THAT(Causes(AwaitPhase("train", "Suspended")), ElementsAre("Evicted", "Suspended"));
}

TEST_F(InPlaceTest, BlockedChannelWarnsAndFallsBackToRecreatingPods) {
  agents_->BlockChannel();
  Begin("", "agentTimeoutSeconds: 1");
  Trainers(1);
  EXPECT_THAT(AwaitField("train", "reason", "AgentUnreachable")["message"].text(),
              AllOf(HasSubstr("NetworkPolicy"), HasSubstr("29499")));
  AwaitStatus("train", [](const Value& status) { return status["message"].text().contains("cannot reach 3 agents"); });
  Eventually([&] { return std::ranges::count(Events("train"), "AgentUnreachable", &JobEvent::reason) > 0; });
  Trainers(1)[1].Exit(3);
  EXPECT_FALSE(ShareAPod(AwaitAttempt(2), pods_));
  EXPECT_EQ(Status("train")["history.0.failures.0.exitCode"].number(), 3);
  for (const Trainer& trainer : Trainers(2)) trainer.Exit(0);
  AwaitPhase("train", "Complete");
}

TEST_F(InPlaceTest, JobWithNoCommandWarnsAndFallsBackToRecreatingPods) {
  StartOperator();
  Submit("train", 2, "recovery: {strategy: InPlace}");
  const Gang first = AwaitAttempt(1);
  EXPECT_EQ(first[0].agent_mode(), "");
  const auto warning = AllOf(Field(&JobEvent::type, "Warning"),
                             Field(&JobEvent::message, HasSubstr("repeat it in spec.trainer.command")));
  Eventually([&] { return testing::Value(Events("train"), Contains(warning)); });
  EXPECT_THAT(Explain(), HasSubstr("repeat it in spec.trainer.command"));
  EndContainer(first[0], {.code = 1});
  EXPECT_FALSE(ShareAPod(AwaitAttempt(2), first));
}

TEST_F(InPlaceTest, RunningJobThatIsEditedToItSaysThatItsPodsHaveNoAgent) {
  Begin("", kPatient, "Recreate");
  Patch("TrainJob", "train", "spec: {recovery: {strategy: InPlace}}");
  AwaitStatus("train", [](const Value& status) { return status["message"].text().contains("suspend and resume"); });
  EndContainer(pods_[0], {.code = 1});
  Trainers(2);
  AwaitAttempt(2);
  EXPECT_THAT(Status("train")["message"].text(), Not(HasSubstr("no agent")));
}

TEST_F(InPlaceTest, EachJobHasAKeyOfItsOwnThatNoPodSpellsOut) {
  Begin();
  Apply(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: other}
spec: {trainer: {image: train, command: [/bin/true]}, recovery: {strategy: InPlace}}
)");
  std::vector<Value> secrets;
  Eventually([&] { return (secrets = List("Secret")).size() == 2; });
  EXPECT_NE(secrets[0]["data.key"].text(), secrets[1]["data.key"].text());
  EXPECT_EQ(secrets[1]["metadata.ownerReferences.0.name"].text(), "train");
  EXPECT_EQ(pods_[0].trainer()["env"].Find("name", "SHUNTER_AGENT_KEY")["valueFrom.secretKeyRef.name"].text(),
            secrets[1]["metadata.name"].text());
}

TEST_F(InPlaceTest, KeyThatSomeoneHasSpoiltIsNotUsedAndTheJobStillRecovers) {
  Begin();
  operator_->Kill();
  const Value secret = List("Secret").at(0)["metadata"];
  Delete("Secret", secret["name"].text());
  Apply(fmt::format(
      "{{apiVersion: v1, kind: Secret, metadata: {{name: {}, ownerReferences: {}}}, stringData: {{key: {}}}}}",
      secret["name"].text(), secret["ownerReferences"].text(), std::string(100'000, 'k')));
  StartOperator({.config = "agentTimeoutSeconds: 1"});
  AwaitField("train", "reason", "AgentUnreachable");
  Trainers(1)[0].Exit(1);
  AwaitStatus("train", [&](const Value& status) { return status["message"].text().contains(secret["name"].text()); });
  Delete("Secret", secret["name"].text());
  AwaitPhase("train", "Running");
}

TEST_F(InPlaceTest, PodStillMeetsTheRestrictedLevel) {
  Patch("Namespace", ns(), "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}");
  StartOperator();
  Apply(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: careful}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  securityContext: {runAsNonRoot: true, runAsUser: 1234, seccompProfile: {type: RuntimeDefault}}
                  containers:
                    - name: node
                      image: train
                      command: [/bin/true]
                      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train}
spec: {runtimeRef: {kind: TrainingRuntime, name: careful}, recovery: {strategy: InPlace}}
)");
  AwaitPhase("train", "Complete");
  EXPECT_EQ(Pods("train").at(0).agent_mode(), "attached");
}

class GpuFaultTest : public InPlaceTest, public testing::WithParamInterface<std::string> {};

TEST_P(GpuFaultTest, ListedConditionOrLabelMovesTheGangOffTheNode) {
  Begin("", "gpuFaults: {conditions: [GpuXid], labels: [health=bad]}", GetParam());
  const auto set_xid = [&](const std::string& status) {
    Require(api().Patch("Node", "", pods_[1].node + "/status",
                        "status: {conditions: [{type: GpuXid, status: '" + status + "'}]}",
                        kube::kStrategicMergePatch));
  };
  set_xid("False");
  Patch("Node", pods_[0].node, "metadata: {labels: {health: good}}");
  LetOperatorCatchUp();
  EXPECT_EQ(Status("train")["attempt"].number(), 1);

  set_xid("True");
  const Gang second = AwaitAttempt(2);
  EXPECT_THAT(NodesOf(second), Not(Contains(pods_[1].node)));
  EXPECT_EQ(ShareAPod(second, pods_), GetParam() != "Recreate");
  EXPECT_THAT(Status("train")["history.0.message"].text(), HasSubstr("the condition GpuXid=True"));

  Patch("Node", second[0].node, "metadata: {labels: {health: bad}}");
  EXPECT_THAT(AwaitPhase("train", "Queued")["message"].text(), HasSubstr("GPU fault"));
  set_xid("False");
  EXPECT_THAT(NodesOf(AwaitReadyPods("train", kWorkers)), Not(Contains(second[0].node)));
  EXPECT_THAT(Causes(Status("train")), ElementsAre("GpuFault", "GpuFault"));
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
}

INSTANTIATE_TEST_SUITE_P(Strategies, GpuFaultTest, testing::Values("Recreate", "ReplaceWorker", "InPlace"),
                         [](const auto& strategy) { return strategy.param; });

}  // namespace
}  // namespace shunter::test
