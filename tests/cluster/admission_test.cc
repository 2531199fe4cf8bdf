// Pods as the API server admits them and the scheduler treats them, which is not always as they are rendered.
#include <gmock/gmock.h>

#include "command_fixture.h"
#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class AdmissionTest : public PoolFixture {
 protected:
  void LimitCpus(int cpus) {
    Apply(
        fmt::format("{{apiVersion: v1, kind: LimitRange, metadata: {{name: cpus}}, spec: {{limits: [{{type: Container, "
                    "defaultRequest: {{cpu: {}}}}}]}}}}",
                    cpus));
    // The API server reads them from a cache.
    Eventually([&] {
      return Kubectl({"run", "probe", "--image=probe", "--dry-run=server", "-o", "yaml"})
          .out.contains(fmt::format("\"{}\"", cpus));
    });
  }
  std::string AddPriorityClass(int value, const std::string& more = "") {
    const std::string name = fmt::format("{}-class{}", ns(), value);
    Apply(
        fmt::format("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {}}}, value: {}, {}}}",
                    name, value, more));
    Eventually([&] {
      return Kubectl({"run", "probe", "--image=probe", "--dry-run=server",
                      fmt::format(R"(--overrides={{"spec":{{"priorityClassName":"{}"}}}})", name)})
                 .code == 0;
    });
    return "priorityClassName: " + name;
  }
  void AddClaim(const std::string& mode) {
    const std::string spec = fmt::format("accessModes: [{}]", mode);
    Apply(fmt::format(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {}}}, spec: {{capacity: {{storage: 1Gi}}, "
        "{}, csi: {{driver: disk.example.com, volumeHandle: disk}}}}}}",
        ns(), spec));
    Apply(
        fmt::format("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data, annotations: "
                    "{{pv.kubernetes.io/bind-completed: 'yes'}}}}, spec: {{{}, resources: {{requests: {{storage: "
                    "1Gi}}}}, volumeName: {}}}}}",
                    spec, ns()));
    Apply(Runtime(std::string(kTrainer) + "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"));
  }
  void StartSpotElsewhere() {
    const std::string own = ns();
    UseNamespace(spot_ns_ = NewNamespace());
    Start("spot", Gang(1, kEightH100, kSpot));
    UseNamespace(own);
  }
  void ExpectSpotUndisturbed() {
    UseNamespace(spot_ns_);
    ExpectUndisturbed("spot");
  }

  static constexpr const char* kTwoH100 = "{type: h100, count: 2}";
  static constexpr const char* kEightGpus = "nvidia.com/gpu: 8";
  std::string spot_ns_;
};

TEST_F(AdmissionTest, LimitRangesDefaultIsPlannedFor) {
  AddGpuNodes("h100", 2);
  LimitCpus(40);
  StartOperator();
  Start("train", Gang(4, kTwoH100));
  ExpectUndisturbed("train");
  EXPECT_THAT(CreatedPods("train"), SizeIs(4));
}

TEST_F(AdmissionTest, LimitRangeThatComesOrGoesLaterIsFollowed) {
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("like", Gang(3, "{type: a100, count: 2}"));
  AwaitReason("like", "NoMatchingNodes");
  LimitCpus(40);
  Start("train", Gang(4, kTwoH100));
  Submit("third", Gang(1, kTwoH100));
  AwaitMessage("third", "short of cpu");
  Delete("LimitRange", "cpus");
  AwaitPhase("third", "Running");
}

using AdmissionReportTest = CommandFixture;

TEST_F(AdmissionReportTest, RuntimeClassBringsTheToleration) {
  AddNode(Node("sandboxed").Gpus("h100").Taint("sandbox"));
  Apply(Runtime(std::string(kTrainer) + "runtimeClassName: " + ns()));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("train", "CreateRefused")["message"].text(), HasSubstr("RuntimeClass"));
  Apply("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: " + ns() +
        "}, handler: sandbox, scheduling: {tolerations: [{key: sandbox, operator: Exists}]}}");
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 1);

  Submit("second", kOwnRuntime + Gang(1, kEightH100));
  AwaitReason("second", "InsufficientCapacity");
  EXPECT_THAT(Shunter({"explain", "second"}).out, testing::Not(HasSubstr("taint")));
}

TEST_F(AdmissionTest, PlaceholdersGiveWayAfterIdleDevices) {
  AddGpuNodes("h100", 3);
  const std::string placeholder = AddPriorityClass(-10);
  for (const char* node : {"h100-0", "h100-1"}) Occupy(fmt::format("on-{}", node), node, kEightGpus, placeholder);
  StartOperator();
  Start("first", Gang(1, kEightH100));
  EXPECT_EQ(Pods("first")[0].node, "h100-2");
  Start("second", Gang(2, kEightH100));
  ExpectUndisturbed("second");
}

TEST_F(AdmissionTest, NoWorkerCountsOnAPodThatItMayNotPreemptOrOnShuntersOwn) {
  AddGpuNodes("h100", 2);
  Occupy("placeholder", "h100-0", kEightGpus, AddPriorityClass(-10));
  Apply(Runtime(kTrainer + AddPriorityClass(-20)));
  StartOperator();
  Start("lowly", kOwnRuntime + Gang(1, kEightH100));
  Submit("lowly-too", kOwnRuntime + Gang(1, kEightH100));
  AwaitReason("lowly-too", "InsufficientCapacity");
  Apply(Runtime(kTrainer + AddPriorityClass(5, "preemptionPolicy: Never")));
  Submit("polite", kOwnRuntime + Gang(1, kEightH100));
  AwaitReason("polite", "InsufficientCapacity");
  Submit("pair", Gang(2, kEightH100));
  AwaitMessage("pair", "1 has them");
  for (const char* job : {"lowly-too", "polite", "pair"}) EXPECT_THAT(CreatedPods(job), IsEmpty()) << job;
  ExpectUndisturbed("lowly");
}

TEST_F(AdmissionTest, ResourceThatNoNodeHasIsLeftToThePodsOwnScheduler) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(std::string(kTrainer) + "schedulerName: hami-scheduler"));
  StartOperator();
  const std::string spec = "trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 1, nvidia.com/gpumem: 3000}}}";
  Submit("default", spec);
  AwaitReason("default", "NoMatchingNodes");
  Submit("hami", kOwnRuntime + spec);
  Eventually([&] { return !Pods("hami").empty(); });
  EXPECT_EQ(Pods("hami")[0].trainer()["resources.limits"].Key("nvidia.com/gpumem").text(), "3k");
}

TEST_F(AdmissionTest, GatedPodOutlastsTheScheduleTimeoutAndRunsOnceLifted) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(std::string(kTrainer) + "schedulingGates: [{name: example.com/gate}]"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100, "scheduleTimeoutSeconds: 1"));
  AwaitReason("train", "SchedulingGated");
  AwaitOperatorTimer(2);
  EXPECT_FALSE(Status("train")["history"].exists());
  Patch("Pod", Pods("train")[0].name, "spec: {schedulingGates: null}");
  AwaitPhase("train", "Running");
}

TEST_F(AdmissionTest, CpuJobThatFitsNoNodeAsksTheAutoscaler) {
  AddNode(Node("small").Cpu("4"));
  StartOperator({.config = "autoscaleDiscoveredPools: true"});
  Submit("train", "trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 32}}}");
  EXPECT_THAT(AwaitReason("train", "WaitingForNodes")["message"].text(), testing::StartsWith("waiting for new nodes"));
  AddNode(Node("large"));
  AwaitPhase("train", "Running");
  ExpectUndisturbed("train");
}

TEST_F(AdmissionTest, ReadWriteOnceClaimKeepsTheGangOnOneNode) {
  AddGpuNodes("h100", 2);
  AddClaim("ReadWriteOnce");
  StartOperator();
  Submit("wide", kOwnRuntime + Gang(2, kEightH100));
  AwaitMessage("wide", "the claim data is ReadWriteOnce");
  EXPECT_THAT(CreatedPods("wide"), IsEmpty());
  Start("narrow",
        kOwnRuntime + std::string("trainer: {numNodes: 2}, podTemplateOverrides: [{targetJobs: [{name: node}], "
                                  "spec: {tolerations: [{operator: Exists}]}}]"));
  EXPECT_EQ(Pods("narrow")[0].node, Pods("narrow")[1].node);
}

TEST_F(AdmissionTest, ReadWriteOncePodClaimServesOneWorker) {
  AddGpuNodes("h100", 1);
  AddClaim("ReadWriteOncePod");
  StartOperator();
  Submit("train", kOwnRuntime + Gang(2, kTwoH100));
  EXPECT_THAT(AwaitReason("train", "InvalidSpec")["message"].text(), HasSubstr("ReadWriteOncePod"));
}

TEST_F(AdmissionTest, NobodyIsEvictedForPodsThatAQuotaOrAPolicyRefuses) {
  AddGpuNodes("h100", 1);
  StartOperator();
  StartSpotElsewhere();
  Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 6}}}");
  Eventually([&] { return Get("ResourceQuota", "gpus")["status.used"].exists(); });
  Submit("greedy", Gang(4, kTwoH100));
  EXPECT_THAT(AwaitReason("greedy", "QuotaExceeded")["message"].text(), HasSubstr("needs 8 of its 6"));
  Apply(Runtime(std::string(kTrainer) + "serviceAccountName: absent"));
  Submit("nameless", kOwnRuntime + Gang(1, kTwoH100));
  EXPECT_THAT(AwaitReason("nameless", "CreateRefused")["message"].text(), HasSubstr("absent"));
  ExpectSpotUndisturbed();
}

TEST_F(AdmissionTest, JobsAreSelectedByPhaseAndAFinishedOneCountsNoReadyWorkers) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Start("done", Gang(1, kEightH100));
  Complete("done");
  Start("busy", Gang(1, kEightH100));
  EXPECT_EQ(Kubectl({"get", "trainjobs", "--field-selector=status.phase=Running", "-o", "name"}).out,
            "trainjob.trainer.kubeflow.org/busy\n");
  EXPECT_EQ(Status("done")["ready"].text(), "");
}

}  // namespace
}  // namespace shunter::test
