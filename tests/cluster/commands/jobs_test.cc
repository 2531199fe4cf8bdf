// The commands that act on jobs, with the rights of one namespace. The end-to-end test has those that need a kubelet.
#include <fstream>

#include "../command_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class JobCommandsTest : public CommandFixture {
 protected:
  void SetUp() override {
    CommandFixture::SetUp();
    AddGpuNodes("h100", 1);
    StartOperator({.config = "holdAfterSeconds: 0"});
    user_ = Editor();
  }

  Output Run(std::vector<std::string> arguments) { return Shunter(std::move(arguments), user_); }

  std::string user_;
};

TEST_F(JobCommandsTest, SubmitTellsWhereAJobRunsOrWhenItStarts) {
  EXPECT_THAT(Run({"submit", "first", "--gpus", "h100:8", "--time", "2h", "--", "train"}).out,
              AllOf(HasSubstr("/first created\n"), HasSubstr("1 worker with 8 x h100")));
  EXPECT_THAT(Run({"submit", "second", "--gpus", "8", "--", "train"}).out,
              ContainsRegex("Queued .InsufficientCapacity., 1 of 1: .*It should start by .*, in (1h59m|2h)"));
  EXPECT_THAT(Run({"submit", "second", "--", "train"}).err, HasSubstr("shunter rerun second"));
  EXPECT_THAT(Run({"submit", "typo", "--gpus", "h1000:8", "--", "train"}).err, HasSubstr("did you mean h100"));
  EXPECT_FALSE(Get("TrainJob", "typo").exists());
}

TEST_F(JobCommandsTest, WaitEndsWithTheJobsAndCancelKeepsTheRecord) {
  for (const char* job : {"good", "bad", "gone"}) Run({"submit", job, "--gpus", "1", "-o", "name", "--", "train"});
  const auto wait = [&](std::vector<std::string> jobs) {
    jobs.insert(jobs.begin(), {SHUNTER_BINARY, "--kubeconfig", user_, "-n", ns(), "wait"});
    return jobs;
  };
  Process for_good(wait({"good"}));
  Process for_both(wait({"good", "bad"}));
  Process for_gone(wait({"good", "gone"}));
  EXPECT_THAT(Run({"wait", "good", "--timeout", "1s"}).err, HasSubstr("has not finished within 1s"));
  Run({"suspend", "bad"});
  AwaitPhase("bad", "Suspended");
  Run({"resume", "trainjob.trainer.kubeflow.org/bad"});
  AwaitPhase("bad", "Running");
  Complete("good");
  EXPECT_EQ(for_good.Wait(), 0);
  Eventually([&] { return for_gone.out().contains("good is Complete"); });
  EXPECT_TRUE(for_both.Running());

  EXPECT_THAT(Run({"cancel", "good", "bad"}).out,
              AllOf(HasSubstr("good is already Complete"), HasSubstr("bad cancelled")));
  EXPECT_EQ(for_both.Wait(), 1);
  EXPECT_THAT(for_both.err(), HasSubstr("bad has failed (Cancelled)"));
  EXPECT_EQ(Status("bad")["history.1.cause"].text(), "Cancelled");
  Eventually([&] { return Pods("bad").empty(); });
  EXPECT_THAT(Run({"resume", "bad"}).err, HasSubstr("was cancelled, and cannot be resumed"));
  Delete("TrainJob", "gone");
  EXPECT_EQ(for_gone.Wait(), 1);
  Run({"rerun", "bad"});
  AwaitPhase("bad-r2", "Running");
}

TEST_F(JobCommandsTest, RerunChangesOnlyWhatItIsToldAndSharesTheCode) {
  const std::filesystem::path folder = control_plane().dir() / ns();
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "train.py") << "print(1)";
  Apply("{apiVersion: v1, kind: Secret, metadata: {name: hub}, stringData: {TOKEN: hush}}");
  Run({"submit", "a", "--gpus", "h100:2", "--code", folder, "--secret", "hub", "--env", "LR=1", "--", "python",
       "$(x)"});
  Patch("TrainJob", "a", "spec: {recovery: {maxRestarts: 7}, ttlSecondsAfterFinished: 600}");
  Run({"rerun", "a"});
  EXPECT_EQ(Get("TrainJob", "a-r2")["spec"].text(), Get("TrainJob", "a")["spec"].text());
  EXPECT_THAT(Get("TrainJob", "a").text(), AllOf(HasSubstr("secretKeyRef"), testing::Not(HasSubstr("hush"))));
  Run({"rerun", "a", "--env", "LR=2", "--", "other"});
  const Value trainer = Get("TrainJob", "a-r3")["spec.trainer"];
  EXPECT_EQ(trainer["env"].Find("name", "LR")["value"].text(), "2");
  EXPECT_EQ(trainer["command.4"].text(), "other");
  Run({"submit", "fixed", "--env", "HOST=fixed-node-0-0.fixed", "--", "train"});
  EXPECT_THAT(Run({"rerun", "fixed"}).err, HasSubstr("which a copy would not have"));

  AwaitPhase("a", "Running");
  const std::string code =
      Get("Pod", Pods("a")[0].name)["spec.volumes"].Find("name", "shunter-code")["configMap.name"].text();
  EXPECT_EQ(Get("ConfigMap", code)["metadata.ownerReferences"].items().size(), 3U);
  EXPECT_EQ(Get("ConfigMap", code)["binaryData.0"].text(), "cHJpbnQoMSk=");
}

TEST_F(JobCommandsTest, RerunUnderAnotherRuntimeKeepsItsVolumes) {
  Apply(Runtime("containers: [{name: trainer, image: train}]"));
  Run({"submit", "a", "--volume", "data:/data", "-o", "name", "--", "train"});
  EXPECT_EQ(Run({"rerun", "a", "--runtime", "own", "-o", "name"}).err, "");
  EXPECT_THAT(Get("TrainJob", "a-r2")["spec.runtimePatches"].text(),
              HasSubstr(R"({"name":"trainer","volumeMounts":[{"mountPath":"/data")"));
}

TEST_F(JobCommandsTest, ASweepThatFailsHalfwaySaysSoAndCanBeRunAgain) {
  Apply(
      "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: "
      "{count/trainjobs.trainer.kubeflow.org: 3}}}");
  Patch("ResourceQuota", "few/status",
        "status: {hard: {count/trainjobs.trainer.kubeflow.org: 3}, used: {count/trainjobs.trainer.kubeflow.org: 0}}");
  const auto sweep = [&](const std::string& command) {
    return Run({"submit", "tune", "--gpus", "1", "--sweep", "lr=1,2", "--sweep", "seed=1,2", "--parallel", "2", "--",
                command});
  };
  const Output half = sweep("train");
  EXPECT_EQ(half.code, 1);
  EXPECT_THAT(half.err, HasSubstr("Of the sweep's 4 jobs, the 3 listed above exist"));
  EXPECT_EQ(std::ranges::count(half.out, '\n'), 3);

  Delete("ResourceQuota", "few");
  Eventually([&] { return Kubectl({"create", "--dry-run=server", "-f", "-"}, "---\n" + Job("probe", "")).code == 0; });
  EXPECT_THAT(sweep("train").out, ContainsRegex("(unchanged\n[^\n]*){3}created\n"));
  EXPECT_THAT(sweep("other").err, HasSubstr("with other settings"));
  EXPECT_EQ(List("TrainJob").size(), 4U);
  Run({"cancel", "-l", "shunter.dev/sweep=tune"});
  EXPECT_EQ(Run({"wait", "-l", "shunter.dev/sweep=tune"}).code, 1);
}

TEST_F(JobCommandsTest, PreviousShowsWhatWasSavedOfTheFailedAttempt) {
  Run({"submit", "crashy", "--gpus", "1", "--nodes", "2", "--", "train"});
  EXPECT_THAT(Run({"logs", "crashy", "--previous"}).err, HasSubstr("nothing was saved"));
  EndContainer(AwaitReadyPods("crashy", 2)[1], {.code = 3, .message = "Traceback\nValueError: bad shape"});
  Eventually([&] { return Status("crashy")["restarts"].number() == 1; });
  EXPECT_EQ(Run({"logs", "crashy", "--previous"}).out, "[rank 1] Traceback\n[rank 1] ValueError: bad shape\n");
}

}  // namespace
}  // namespace shunter::test
