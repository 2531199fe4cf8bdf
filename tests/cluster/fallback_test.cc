// Which of its choices a job gets, and on which nodes.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class FallbackTest : public SubmissionTest {
 protected:
  static std::string Product(const Pod& pod) {
    return pod.object["spec.nodeSelector"].Key("nvidia.com/gpu.product").text();
  }

  void Ungate(const Pod& pod) { Patch("Pod", pod.name, "spec: {schedulingGates: null}"); }
};

TEST_F(FallbackTest, JobGoesFromApplyToComplete) {
  AddGpuNodes("h100", 2);
  StartOperator();
  ApplyFile("examples/fallback.yaml");

  const Value running = AwaitPhase("llama", "Running");
  EXPECT_EQ(running["placement"].text(),
            R"({"accelerator":"h100","choice":0,"count":8,"numNodes":2,"pool":"h100","tier":"Guaranteed"})");
  EXPECT_THAT(running["conditions"].items(), IsEmpty());
  EXPECT_EQ(running["observedGeneration"].number(), 1);
  EXPECT_THAT(AwaitEvent("llama", "Placed").message, HasSubstr("8 x h100"));

  Complete("llama");
  const Value status = Status("llama");
  EXPECT_EQ(status["conditions"].Find("type", "Complete")["status"].text(), "True");
  EXPECT_EQ(status["jobsStatus.0.succeeded"].number(), 1);
  EXPECT_EQ(status["attempt"].number(), 1);
  EXPECT_EQ(status["restarts"].number(), 0);
  EXPECT_LE(status["startTime"].text(), status["completionTime"].text());
  EXPECT_THAT(CreatedPods("llama"), SizeIs(2));
}

TEST_F(FallbackTest, EachJobTakesTheBestChoiceThatIsLeft) {
  AddGpuNodes("h100", 2);
  AddGpuNodes("a100-80gb", 3);
  AddNode(Node("sliced").Gpus("a100-80gb", 1).MixedMig({{"3g.40gb", 2}}, 1));
  Operator& shunter = StartOperator();
  constexpr const char* kSpec = R"(
    trainer: {numNodes: 2, env: [{name: BATCH, value: "8"}], resourcesPerNode: {requests: {cpu: 16}}},
    placement: {accelerators: [
      {type: H100, count: 8},
      {type: a100, count: 6, numNodes: 3, resources: {cpu: "90"}, env: [{name: BATCH, value: "4"}]},
      {mig: 3g.40gb, numNodes: 1}]})";
  struct Expected {
    std::string accelerator, product, resource, count, cpu, batch;
    size_t workers;
  };
  const std::vector<Expected> choices = {
      {"h100", "NVIDIA-H100-80GB-HBM3", "nvidia.com/gpu", "8", "16", "8", 2},
      {"a100-80gb", "NVIDIA-A100-SXM4-80GB", "nvidia.com/gpu", "6", "90", "4", 3},
      {"a100-80gb-mig-3g.40gb", "NVIDIA-A100-SXM4-80GB", "nvidia.com/mig-3g.40gb", "1", "16", "8", 1}};

  for (int index = 0; const Expected& expected : choices) {
    const std::string job = fmt::format("job-{}", index);
    SCOPED_TRACE(job);
    Submit(job, kSpec);
    EXPECT_EQ(AwaitAccelerator(job), expected.accelerator);
    EXPECT_EQ(Status(job)["placement.choice"].number(), index++);
    for (const Pod& pod : AwaitReadyPods(job, expected.workers)) {
      const Value resources = pod.trainer()["resources"];
      EXPECT_EQ(Product(pod), expected.product);
      EXPECT_EQ(resources["limits"].text(), fmt::format(R"({{"{}":"{}"}})", expected.resource, expected.count));
      EXPECT_EQ(resources["requests"].Key(expected.resource).text(), expected.count);
      EXPECT_EQ(resources["requests.cpu"].text(), expected.cpu);
      EXPECT_EQ(pod.Env("BATCH"), expected.batch);
      EXPECT_EQ(pod.Env("PET_NPROC_PER_NODE"), expected.count);
      EXPECT_EQ(pod.Env("PET_NNODES"), std::to_string(expected.workers));
    }
  }
  Eventually([&] { return shunter.Metric("shunter_fallbacks_total") == 2; });
}

TEST_F(FallbackTest, HalfScheduledGangMovesDownTheListAcrossAnOperatorRestart) {
  AddGpuNodes("h100", 2);
  Repel("train", "h100-1");
  const OperatorOptions options{.config = "coolDownSeconds: 3600"};
  Operator& first = StartOperator(options);
  Submit("train", Gang(2, kH100ThenA100, "scheduleTimeoutSeconds: 6") + ", recovery: {maxRestarts: 0}");
  AwaitMessage("train", "cools down");
  EXPECT_THAT(Pods("train"), IsEmpty());

  first.Kill();
  AddGpuNodes("a100-80gb", 2);
  StartOperator(options);
  const Value status = AwaitPhase("train", "Running");
  EXPECT_EQ(status["placement.choice"].number(), 1);
  EXPECT_EQ(status["attempt"].number(), 2);
  EXPECT_EQ(status["restarts"].number(), 0);
  EXPECT_EQ(status["history.0.cause"].text(), "ScheduleTimeout");
  EXPECT_EQ(status["history.0.counted"].text(), "false");
  for (const Pod& pod : Pods("train")) EXPECT_EQ(Product(pod), "NVIDIA-A100-SXM4-80GB");
  EXPECT_THAT(CreatedPods("train"), SizeIs(4));
}

TEST_F(FallbackTest, WorkerWhoseSeatWasTakenMovesLongBeforeTheTimeout) {
  AddGpuNodes("h100", 2);
  // The gate holds the pod between the plan and the scheduler, where a stranger can slip in.
  Apply(Runtime(std::string(kTrainer) + "schedulingGates: [{name: example.com/hold}]"));
  Operator& shunter = StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100, "scheduleTimeoutSeconds: 3600"));
  Eventually([&] { return Pods("train").size() == 1; });
  const Pod refused = Pods("train")[0];

  shunter.Pause();
  Occupy("stranger", "h100-0", "nvidia.com/gpu: 1");
  Ungate(refused);
  Eventually([&] { return GetPod(refused.name).object["status.conditions"].Find("reason", "Unschedulable").exists(); });
  shunter.Resume();

  Eventually([&] { return CreatedPods("train").size() == 2; });
  Ungate(CreatedPods("train")[1]);
  EXPECT_EQ(AwaitReadyPods("train", 1)[0].node, "h100-1");
  EXPECT_EQ(AwaitPhase("train", "Running")["restarts"].number(), 0);
}

TEST_F(FallbackTest, BoundVolumeRulesOutNodesThatCannotReachIt) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("a100-80gb", 2);
  Apply(Runtime(std::string(kTrainer) + "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kH100ThenA100));
  EXPECT_THAT(AwaitReason("train", "VolumeClaimNotFound")["message"].text(), HasSubstr("\"data\""));

  const std::string volume = "disk-" + ns();
  Apply("{apiVersion: v1, kind: PersistentVolume, metadata: {name: " + volume + R"(}, spec: {
    capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data},
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
      {key: kubernetes.io/hostname, operator: In, values: [a100-80gb-1]}]}]}}}})");
  Apply(R"({apiVersion: v1, kind: PersistentVolumeClaim,
    metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: )" +
        volume + "}}");
  EXPECT_EQ(AwaitReadyPods("train", 1)[0].node, "a100-80gb-1");
}

TEST_F(FallbackTest, PlacementIsEditableOnlyWhileQueuedOrSuspended) {
  AddGpuNodes("a100-80gb", 1);
  AddGpuNodes("l4", 1);
  StartOperator();
  Submit("train", Gang(1, kEightH100));
  AwaitReason("train", "NoMatchingNodes");
  Patch("TrainJob", "train", "spec: {placement: {accelerators: [{type: a100}]}}");
  EXPECT_EQ(AwaitAccelerator("train"), "a100-80gb");

  constexpr const char* kToL4 = "spec: {placement: {accelerators: [{type: l4}]}}";
  EXPECT_THAT(TryPatch("TrainJob", "train", kToL4), HasSubstr("only while the job is queued or suspended"));
  EXPECT_THAT(TryPatch("TrainJob", "train", "spec: {placement: null}"), HasSubstr("queued or suspended"));
  EXPECT_EQ(TryPatch("TrainJob", "train", "spec: {recovery: {maxRestarts: 9}}"), "");
  SetSuspended("train", true);
  AwaitPhase("train", "Suspended");
  Patch("TrainJob", "train", kToL4);
  SetSuspended("train", false);
  EXPECT_EQ(AwaitAccelerator("train"), "l4");
}

TEST_F(FallbackTest, FieldWinsOverAnnotationWhichWinsOverRuntime) {
  for (const char* model : {"h100", "a100-80gb", "l4"}) AddGpuNodes(model, 1);
  Apply(Runtime(kTrainer, "placement: {accelerators: [{type: l4, count: 2}]}, recovery: {maxRestarts: 0}"));
  StartOperator();
  constexpr const char* kAnnotation = "annotations: {shunter.dev/accelerators: 'b200:8, a100:4, any'}";
  Apply(Job("field", kOwnRuntime + Gang(1, kEightH100), kAnnotation));
  Apply(Job("annotated", kOwnRuntime, kAnnotation));
  Submit("bare", kOwnRuntime);

  EXPECT_EQ(AwaitAccelerator("field"), "h100");
  EXPECT_EQ(AwaitAccelerator("annotated"), "a100-80gb");
  EXPECT_EQ(Status("annotated")["placement.count"].number(), 4);
  EXPECT_EQ(AwaitAccelerator("bare"), "l4");
  EndContainer(Pods("bare")[0], {.code = 1});
  EXPECT_EQ(AwaitPhase("bare", "Failed")["attempt"].number(), 1);
}

}  // namespace
}  // namespace shunter::test
