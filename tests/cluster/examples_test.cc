// The examples do what the docs say of them.
#include "submission.h"

namespace shunter::test {
namespace {

using ExamplesTest = SubmissionTest;

TEST_F(ExamplesTest, SuiteTakesTurnsOnOneSliceAndReportsAfterAFailure) {
  AddNode(Node("cpu"));
  for (int host = 0; host < 4; ++host) {
    AddNode(Node(fmt::format("tpu-{}", host))
                .Label("cloud.google.com/gke-tpu-accelerator", "tpu-v6e-slice")
                .Label("cloud.google.com/gke-tpu-topology", "4x4")
                .Label("cloud.google.com/gke-nodepool", "slice")
                .Resource("google.com/tpu", "4"));
  }
  const Output applied = Kubectl({"apply", "--kustomize", SHUNTER_SOURCE_DIR "/examples/tpu-regression-suite"});
  ASSERT_EQ(applied.code, 0) << applied.err;
  // Either of the two that are free to start may be first, so one is held back.
  SetSuspended("xla-matmul", true);
  StartOperator();
  const std::vector<Pod> workers = AwaitReadyPods("xla-all-reduce", 4);
  EXPECT_EQ(workers[3].Env("TPU_WORKER_ID"), "3");
  EXPECT_EQ(workers[3].Env("PJRT_DEVICE"), "TPU");
  SetSuspended("xla-matmul", false);
  AwaitReason("xla-matmul", "ConcurrencyLimit");

  EndContainer(workers[0], {.code = 1});
  AwaitReason("xla-training", "DependencyFailed");
  AwaitPhase("xla-matmul", "Running");
  AwaitReason("xla-report", "WaitingForJob");
  Complete("xla-matmul");
  AwaitPhase("xla-report", "Running");
  EXPECT_THAT(CreatedPods("xla-training"), testing::IsEmpty());
}

}  // namespace
}  // namespace shunter::test
