// Jobs that wait for other jobs.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

class OrderingTest : public SubmissionTest {
 protected:
  void SetUp() override {
    SubmissionTest::SetUp();
    AddGpuNodes("h100", 1);
  }

  // A job with one GPU, which its first crash fails.
  void SubmitStep(const std::string& name, const std::string& more = "", Where where = Where::current()) {
    Submit(name, Gang(1, "{type: h100}") + ", recovery: {maxRestarts: 0}, " + more, where);
  }

  void Crash(const std::string& job, Where where = Where::current()) {
    AwaitPhase(job, "Running", where);
    EndContainer(Pods(job).at(0), {.code = 1}, where);
    AwaitPhase(job, "Failed", where);
  }
};

TEST_F(OrderingTest, FailureStopsOnlyTheJobsThatNeedSuccess) {
  Operator& shunter = StartOperator();
  SubmitStep("prepare");
  SubmitStep("train", "after: [{name: prepare}]");
  SubmitStep("evaluate", "after: [{name: train}]");
  SubmitStep("publish", "after: [{name: evaluate, when: Complete}]");
  SubmitStep("report", "after: [{name: train, when: Finished}, {name: publish, when: Finished}]");
  AwaitPhase("prepare", "Running");
  const Value waiting = AwaitReason("train", "WaitingForJob");
  EXPECT_EQ(waiting["phase"].text(), "Queued");
  EXPECT_THAT(waiting["message"].text(), HasSubstr("prepare"));
  AwaitReason("report", "WaitingForJob");
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices"), 1);

  Complete("prepare");
  AwaitPhase("train", "Running");
  EXPECT_THAT(CreatedPods("report"), IsEmpty());
  Crash("train");
  for (const auto& [job, cause] : {std::pair("evaluate", "train"), {"publish", "evaluate"}}) {
    const Value status = AwaitPhase(job, "Failed");
    EXPECT_EQ(status["reason"].text(), "DependencyFailed");
    EXPECT_THAT(status["message"].text(), HasSubstr(cause));
    EXPECT_THAT(CreatedPods(job), IsEmpty());
  }
  Complete("report");
}

TEST_F(OrderingTest, MissingJobAndCycleAreReportedUntilTheyAreMended) {
  StartOperator();
  const std::string home = ns();
  UseNamespace(NewNamespace());
  SubmitStep("prepare");
  Complete("prepare");
  UseNamespace(home);
  SubmitStep("early", "after: [{name: prepare}]");
  SubmitStep("hen", "after: [{name: egg}]");
  SubmitStep("egg", "after: [{name: hen}]");

  EXPECT_THAT(AwaitReason("early", "DependencyNotFound")["message"].text(), HasSubstr("prepare"));
  for (const char* job : {"hen", "egg"}) {
    EXPECT_THAT(AwaitReason(job, "DependencyCycle")["message"].text(), AllOf(HasSubstr("hen"), HasSubstr("egg")));
  }
  SubmitStep("prepare");
  AwaitReason("early", "WaitingForJob");
  Complete("prepare");
  AwaitPhase("early", "Running");
  Patch("TrainJob", "egg", "spec: {after: null}");
  AwaitReason("hen", "WaitingForJob");
  Complete("egg");
  AwaitPhase("hen", "Running");
}

TEST_F(OrderingTest, DependencyStaysMetAfterItsJobIsGoneAndTheOperatorHasRestarted) {
  Operator& first = StartOperator();
  SubmitStep("fleeting", "ttlSecondsAfterFinished: 0");
  SubmitStep("slow");
  SubmitStep("last", "after: [{name: slow}, {name: fleeting}]");
  SubmitStep("paused", "after: [{name: fleeting}], suspend: true");
  AwaitReason("last", "WaitingForJob");
  AwaitPhase("paused", "Suspended");
  EndContainer(AwaitReadyPods("fleeting", 1)[0], {});
  Eventually([&] { return !Get("TrainJob", "fleeting").exists(); });

  first.Kill();
  StartOperator();
  SetSuspended("paused", false);
  AwaitPhase("paused", "Running");
  EXPECT_THAT(CreatedPods("last"), IsEmpty());
  Complete("slow");
  AwaitPhase("last", "Running");
}

TEST_F(OrderingTest, GroupRunsNoMoreThanItsLimitAndAFailureFreesASlot) {
  constexpr const char* kGroup = "concurrency: {group: nightly, limit: 2}";
  for (const char* job : {"a", "b", "c", "d"}) SubmitStep(job, kGroup);
  Operator& first = StartOperator();
  for (const char* job : {"a", "b"}) AwaitPhase(job, "Running");
  for (const char* job : {"c", "d"}) {
    EXPECT_THAT(AwaitReason(job, "ConcurrencyLimit")["message"].text(), HasSubstr("nightly"));
  }
  EXPECT_EQ(first.Metric("shunter_pool_committed_devices"), 2);

  first.Kill();
  StartOperator();
  const std::string home = ns();
  UseNamespace(NewNamespace());
  SubmitStep("elsewhere", kGroup);
  AwaitPhase("elsewhere", "Running");
  UseNamespace(home);
  EXPECT_THAT(CreatedPods("c"), IsEmpty());

  Crash("a");
  AwaitPhase("c", "Running");
  EXPECT_THAT(CreatedPods("d"), IsEmpty());
  Delete("TrainJob", "b");
  AwaitPhase("d", "Running");
}

TEST_F(OrderingTest, ExampleSuiteTakesTurnsAndReportsHoweverItsTestsEnded) {
  // The second slice is idle throughout, so it is the group that makes the tests wait.
  for (const char* slice : {"one", "two"}) {
    for (int host = 0; host < 4; ++host)
      AddNode(Node(fmt::format("{}-{}", slice, host)).Tpus("tpu-v6e-slice", "4x4", slice));
  }
  AddNode(Node("plain"));
  const Output applied = Kubectl({"apply", "-k", SHUNTER_SOURCE_DIR "/examples/tpu-regression-suite"});
  ASSERT_EQ(applied.code, 0) << applied.err;
  StartOperator();

  const auto runs = [&](const char* job) { return Status(job)["phase"].text() == "Running"; };
  Eventually([&] { return runs("xla-matmul") || runs("xla-all-reduce"); });
  const bool matmul_first = runs("xla-matmul");
  AwaitReason(matmul_first ? "xla-all-reduce" : "xla-matmul", "ConcurrencyLimit");
  if (matmul_first) Complete("xla-matmul");
  AwaitReadyPods("xla-all-reduce", 4);
  EXPECT_THAT(CreatedPods("xla-report"), IsEmpty());
  Crash("xla-all-reduce");
  if (!matmul_first) Complete("xla-matmul");

  EXPECT_EQ(AwaitPhase("xla-training", "Failed")["reason"].text(), "DependencyFailed");
  EXPECT_THAT(CreatedPods("xla-training"), IsEmpty());
  EXPECT_EQ(AwaitReadyPods("xla-report", 1)[0].node, "plain");
}

}  // namespace
}  // namespace shunter::test
