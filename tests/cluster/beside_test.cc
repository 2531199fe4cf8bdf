// Shunter on a cluster that has, or had, Kubeflow Trainer. The tests write what its controller would.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kJobSetCrd = "jobsets.jobset.x-k8s.io";
constexpr const char* kWebhook = "validator.trainer.kubeflow.org";
constexpr const char* kOurs = "managedBy: shunter.dev/controller, ";
constexpr const char* kTrainers = "managedBy: trainer.kubeflow.org/trainjob-controller, ";

class BesideTest : public SubmissionTest {
 protected:
  // The control plane serves the next test too.
  void TearDown() override {
    EXPECT_EQ(Kubectl({"delete", "crd", kJobSetCrd, "--ignore-not-found"}).code, 0);
    EXPECT_EQ(Kubectl({"delete", "validatingwebhookconfiguration", kWebhook, "--ignore-not-found"}).code, 0);
    SubmissionTest::TearDown();
  }

  void InstallJobSetCrd() {
    ASSERT_EQ(Kubectl({"create", "-f", SHUNTER_SOURCE_DIR "/tests/chart/stand-in/crds"}).code, 0);
    Eventually([&] { return Kubectl({"get", "--raw", JobSets()}).code == 0; });
  }

  std::string JobSets() const { return "/apis/jobset.x-k8s.io/v1alpha2/namespaces/" + ns() + "/jobsets"; }

  void GiveJobSet(const std::string& job) {
    const std::string job_set = fmt::format(
        "{{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {{name: {0}, ownerReferences: [{{apiVersion: "
        "trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: {0}, uid: {1}, controller: true}}]}}}}",
        job, Get("TrainJob", job)["metadata.uid"].text());
    Require(api().client().Call({.method = "POST", .path = JobSets(), .body = ParseYaml(job_set).at(0).text()}));
  }

  // The operator has had its chance at every earlier job once it runs a later one.
  void ExpectLeftAlone(const std::vector<std::string>& jobs) {
    const std::string witness = fmt::format("witness-{}", ++witnesses_);
    Submit(witness, kOurs);
    AwaitPhase(witness, "Running");
    for (const std::string& job : jobs) {
      EXPECT_FALSE(Status(job).exists()) << job;
      EXPECT_THAT(CreatedPods(job), IsEmpty()) << job;
    }
  }

  Output Explain(const std::string& job) {
    return RunCommand({SHUNTER_BINARY, "explain", job, "--kubeconfig", control_plane().kubeconfig(), "-n", ns()});
  }

  static std::string Condition(const std::string& type, const std::string& status, const std::string& reason) {
    return fmt::format("{{type: {}, status: '{}', reason: {}, message: theirs, lastTransitionTime: '{}'}}", type,
                       status, reason, kThen);
  }

  static constexpr const char* kThen = "2026-01-02T03:04:05Z";

 private:
  int witnesses_ = 0;
};

TEST_F(BesideTest, TakesEveryJobButThoseOfAThirdManager) {
  AddNode(Node("cpu-0"));
  Submit("unnamed", "");
  Submit("trainers", kTrainers);
  Submit("remote", "managedBy: kueue.x-k8s.io/multikueue");
  StartOperator();
  AwaitPhase("unnamed", "Running");
  AwaitPhase("trainers", "Running");
  ExpectLeftAlone({"remote"});
  EXPECT_THAT(Explain("remote").err, HasSubstr("alone: spec.managedBy names kueue.x-k8s.io/multikueue"));
}

TEST_F(BesideTest, WithoutManageAllJobsTakesOnlyThoseThatNameIt) {
  AddNode(Node("cpu-0"));
  const Operator& running = StartOperator({.config = "manageAllJobs: false"});
  Submit("unnamed", "");
  Submit("trainers", kTrainers);
  ExpectLeftAlone({"unnamed", "trainers"});
  Eventually([&] { return running.Metric("shunter_trainjobs", {{"namespace", ns()}}) == 1; });
}

TEST_F(BesideTest, TheManagerCannotBeMisspeltOrChanged) {
  for (const char* wrong : {"managedBy: shunter", "managedBy: shunter.dev/controler"}) {
    EXPECT_THAT(TryApply(Job("job", wrong)), HasSubstr("must be shunter.dev/controller"));
    EXPECT_THAT(RunCommand({SHUNTER_BINARY, "render", "-f", "-"}, Job("job", wrong)).err,
                HasSubstr("must be shunter.dev/controller"));
  }
  Submit("job", kTrainers);
  EXPECT_THAT(TryPatch("TrainJob", "job", "spec: {managedBy: shunter.dev/controller}"), HasSubstr("cannot be changed"));
  Patch("TrainJob", "job", "spec: {managedBy: null}");
  EXPECT_THAT(TryPatch("TrainJob", "job", "spec: {managedBy: shunter.dev/controller}"), HasSubstr("cannot be changed"));
}

TEST_F(BesideTest, AJobThatOwnsAJobSetIsLeftAloneFromTheFirstInstantUntilThatGoes) {
  AddNode(Node("cpu-0"));
  InstallJobSetCrd();
  Submit("theirs", kTrainers);
  Submit("taken", kOurs);  // Trainer 2.2 ignores the field.
  GiveJobSet("theirs");
  GiveJobSet("taken");
  StartOperator();
  ExpectLeftAlone({"theirs", "taken"});
  EXPECT_THAT(Explain("theirs").err, HasSubstr("it owns a JobSet"));

  Require(api().client().Call({.method = "DELETE", .path = JobSets() + "/theirs"}));
  AwaitPhase("theirs", "Running");
  ExpectLeftAlone({"taken"});
  ASSERT_EQ(Kubectl({"delete", "crd", kJobSetCrd}).code, 0);
  AwaitPhase("taken", "Running");
}

TEST_F(BesideTest, GangIsWithdrawnWhenTrainerMakesAJobSetForItsJob) {
  AddGpuNodes("h100", 2);
  StartOperator();
  for (const char* job : {"job", "wiped"}) Submit(job, Gang(1, kEightH100));
  for (const char* job : {"job", "wiped"}) AwaitPhase(job, "Running");
  Submit("next", Gang(2, kEightH100));
  InstallJobSetCrd();
  GiveJobSet("job");
  EXPECT_THAT(AwaitReason("job", "LeftToTrainer")["message"].text(), HasSubstr("it owns a JobSet"));
  EXPECT_FALSE(Status("job")["phase"].exists());
  // Some releases of Trainer replace the whole status.
  GiveJobSet("wiped");
  Patch("TrainJob", "wiped/status", "status: null");
  AwaitPhase("next", "Running");
  EXPECT_THAT(Pods("job"), IsEmpty());
  EXPECT_THAT(Pods("wiped"), IsEmpty());

  Require(api().client().Call({.method = "DELETE", .path = JobSets() + "/job"}));
  Complete("next");
  EXPECT_EQ(AwaitPhase("job", "Running")["restarts"].number(), 0);
}

TEST_F(BesideTest, WorkersOfAJobThatIsNoLongerManagedAreForeignAndStay) {
  AddGpuNodes("h100", 1);
  Operator& first = StartOperator();
  Submit("job", Gang(1, kEightH100));
  AwaitPhase("job", "Running");
  first.Kill();
  // A new leader waits until it knows every job that has a plan.
  Operator& second =
      StartOperator({.config = "manageAllJobs: false", .flags = {"--namespace", ns()}, .leader_elect = true});
  Eventually([&] { return second.Metric("shunter_pool_foreign_devices") == 8; });
  second.Kill();
  StartOperator();
  Complete("job");
  EXPECT_EQ(CreatedPods("job").size(), 1);
}

TEST_F(BesideTest, WhileTrainersWebhookExistsItStartsOnlyJobsThatNameIt) {
  AddNode(Node("cpu-0"));
  StartOperator();
  Submit("earlier", "");
  AwaitPhase("earlier", "Running");
  ASSERT_EQ(Kubectl({"create", "-f", "-"}, fmt::format("---\n{{apiVersion: admissionregistration.k8s.io/v1, kind: "
                                                       "ValidatingWebhookConfiguration, metadata: {{name: {}}}}}\n",
                                                       kWebhook))
                .code,
            0);
  Submit("ours", kOurs);
  AwaitPhase("ours", "Running");
  Submit("unnamed", "");
  EXPECT_THAT(AwaitReason("unnamed", "LeftToTrainer")["message"].text(),
              HasSubstr("managedBy: shunter.dev/controller"));
  EXPECT_THAT(Explain("unnamed").err, HasSubstr("Kubeflow Trainer's webhook configuration exists"));
  EXPECT_THAT(CreatedPods("unnamed"), IsEmpty());
  EXPECT_EQ(Status("earlier")["phase"].text(), "Running");

  ASSERT_EQ(Kubectl({"delete", "validatingwebhookconfiguration", kWebhook}).code, 0);
  AwaitPhase("unnamed", "Running");
}

TEST_F(BesideTest, AJobThatTrainerFinishedStaysFinishedAndKeepsItsStatus) {
  AddNode(Node("cpu-0"));
  const std::string counts =
      "jobsStatus: [{name: dataset-initializer, ready: 0, succeeded: 1, failed: 0, active: 0, suspended: 0}, "
      "{name: node, ready: 0, succeeded: 0, failed: 1, active: 0, suspended: 0}], "
      "trainerStatus: {progressPercentage: 40}";
  std::map<std::string, Value> before;
  for (const std::string end : {"Complete", "Failed"}) {
    const std::string job = end == "Complete" ? "done" : "broken";
    Submit(job, kTrainers);
    Patch("TrainJob", job + "/status",
          fmt::format("status: {{conditions: [{}, {}], {}}}", Condition("Suspended", "False", "Resumed"),
                      Condition(end, "True", "TheirReason"), counts));
    before[job] = Status(job);
  }
  StartOperator();
  AwaitPhase("done", "Complete");
  AwaitPhase("broken", "Failed");
  for (const auto& [job, earlier] : before) {
    SetSuspended(job, true);
    SetSuspended(job, false);
    Eventually([&] { return Status(job)["observedGeneration"].number() == 3; });
    const Value status = Status(job);
    for (const char* kept : {"conditions", "jobsStatus", "trainerStatus"})
      EXPECT_EQ(status[kept].text(), earlier[kept].text());
    EXPECT_EQ(status["reason"].text(), "TheirReason");
    EXPECT_EQ(status["completionTime"].text(), kThen);
    EXPECT_THAT(CreatedPods(job), IsEmpty());
  }
}

TEST_F(BesideTest, AJobThatTrainerResumedRunsWithNoConditionAndKeepsItsDeadline) {
  AddNode(Node("cpu-0"));
  Submit("resumed", kTrainers);
  Submit("overdue", "activeDeadlineSeconds: 3600");
  const std::string long_ago = "{type: Suspended, status: 'False', lastTransitionTime: '2020-01-01T00:00:00Z'}";
  for (const char* job : {"resumed/status", "overdue/status"})
    Patch("TrainJob", job, "status: {conditions: [" + long_ago + "]}");
  StartOperator();
  EXPECT_FALSE(AwaitPhase("resumed", "Running")["conditions"].exists());
  EXPECT_EQ(AwaitPhase("overdue", "Failed")["reason"].text(), "DeadlineExceeded");
}

TEST_F(BesideTest, AJobThatWaitsForKueueStaysSuspendedAndSaysWhy) {
  AddNode(Node("cpu-0"));
  StartOperator();
  Apply(Job("job", "suspend: true", "labels: {kueue.x-k8s.io/queue-name: research}"));
  EXPECT_THAT(AwaitPhase("job", "Suspended")["message"].text(),
              AllOf(HasSubstr("Kueue's queue research"), HasSubstr("set spec.suspend to false")));
  EXPECT_THAT(CreatedPods("job"), IsEmpty());
  SetSuspended("job", false);
  AwaitPhase("job", "Running");
}

}  // namespace
}  // namespace shunter::test
