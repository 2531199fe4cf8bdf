// Which of its choices a job gets.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

using FallbackTest = ObjectFixture;

TEST_F(FallbackTest, LaterChoicesOpenOnlyAfterWaitSeconds) {
  AddGpuNodes("a100-80gb", 2);
  StartOperator();
  Submit("patient", Gang(1, "{type: h100, count: 8, waitSeconds: 3600}, {type: a100, count: 8}"));
  AwaitMessage("patient", "waitSeconds");
  Submit("hasty", Gang(1, "{type: h100, count: 8, waitSeconds: 2}, {type: a100, count: 8}"));

  EXPECT_EQ(AwaitAccelerator("hasty"), "a100-80gb");
  const Value hasty = Get(kJobs, "hasty");
  EXPECT_GE(*ParseTime(hasty["status.startTime"].text()) - *ParseTime(hasty["metadata.creationTimestamp"].text()),
            Seconds(2));
  EXPECT_THAT(CreatedPods("patient"), IsEmpty());
  AddGpuNodes("h100", 1);
  EXPECT_EQ(AwaitAccelerator("patient"), "h100");
}

TEST_F(FallbackTest, ResumedJobTakesTheBestChoiceUnlessItKeepsItsOwn) {
  AddGpuNodes("a100-80gb", 2);
  StartOperator();
  Submit("kept", Gang(1, kH100ThenA100, "keepChoice: true"));
  Submit("free", Gang(1, kH100ThenA100));
  for (const char* job : {"kept", "free"}) EXPECT_EQ(AwaitAccelerator(job), "a100-80gb");
  AddGpuNodes("h100", 2);
  cluster_.EditNode("a100-80gb-0", "spec: {unschedulable: true}");
  cluster_.EditNode("a100-80gb-1", "spec: {unschedulable: true}");
  for (const char* job : {"kept", "free"}) {
    SetSuspended(job, true);
    AwaitPhase(job, "Suspended");
    SetSuspended(job, false);
  }

  EXPECT_EQ(AwaitAccelerator("free"), "h100");
  AwaitMessage("kept", "2 nodes cordoned");
  cluster_.EditNode("a100-80gb-1", "spec: {unschedulable: false}");
  EXPECT_EQ(AwaitAccelerator("kept"), "a100-80gb");
}

TEST_F(FallbackTest, OtherPeoplesPodsCountUntilTheyEnd) {
  AddGpuNodes("h100", 2);
  Occupy("notebook", "h100-0", "nvidia.com/gpu: 1");
  Occupy("compiler", "h100-1", "cpu: 90");
  StartOperator();
  Submit("train", Gang(2, "{type: h100, count: 8, resources: {cpu: 8}}"));
  AwaitMessage("train", "h100: needs 2 nodes with 8 free, 0 have them (1 node short of cpu");

  Delete("pods", "compiler");
  AwaitMessage("train", "1 has them");
  EXPECT_THAT(CreatedPods("train"), IsEmpty());
  EndContainer(GetPod("notebook"), {.code = 0});
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 1);
}

TEST_F(FallbackTest, TpuChoiceStandsInOneListWithGpus) {
  for (const char* host : {"slice-0", "slice-1"}) AddNode(Node(host).Tpus("tpu-v6e-slice", "2x4", "slice"));
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("first", "placement: {accelerators: [{type: tpu-v6e, topology: 2x4}, {type: h100, count: 8}]}");
  EXPECT_EQ(AwaitAccelerator("first"), "tpu-v6e");
  EXPECT_EQ(Status("first")["placement.count"].number(), 4);
  EXPECT_THAT(Pods("first"), SizeIs(2));

  cluster_.Create("{kind: TrainJob, spec: {}, metadata: {name: second, namespace: " + ns() +
                  ", annotations: {shunter.dev/accelerators: 'tpu-v6e:2x4, h100:8'}}}");
  EXPECT_EQ(AwaitAccelerator("second"), "h100");
  const Pod on_gpus = AwaitReadyPods("second", 1)[0];
  EXPECT_EQ(on_gpus.trainer()["resources.limits"].text(), R"({"nvidia.com/gpu":"8"})");
  for (const char* variable : {"TPU_WORKER_ID", "PJRT_DEVICE"}) EXPECT_EQ(on_gpus.Env(variable), "");
}

}  // namespace
}  // namespace shunter::faults
