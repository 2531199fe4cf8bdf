// What only the real API server, scheduler and garbage collector can show of a job's worst days.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class BadDayTest : public SubmissionTest {};

TEST_F(BadDayTest, TrainerCanBeCorrectedWhileTheJobIsQueuedOrSuspended) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("typo",
         "trainer: {image: missing}, placement: {accelerators: [{type: h100, count: 8}], startTimeoutSeconds: 1}");
  AwaitPhase("typo", "Starting");
  Submit("next", Gang(1, kEightH100));
  AwaitPhase("next", "Running");
  EXPECT_EQ(Status("typo")["history.0.cause"].text(), "StartTimeout");
  Patch("TrainJob", "typo", "spec: {trainer: {image: train}}");
  EXPECT_THAT(TryPatch("TrainJob", "next", "spec: {trainer: {image: other}}"),
              HasSubstr("spec.trainer: Invalid value"));
  Patch("TrainJob", "next", "spec: {suspend: true, trainer: {image: other}}");
  EXPECT_EQ(AwaitPhase("typo", "Running")["restarts"].number(), 0);
  EXPECT_EQ(AwaitReadyPods("typo", 1).at(0).trainer()["image"].text(), "train");
}

TEST_F(BadDayTest, SpreadPodsKeepOffTheNodesOfARestartingJob) {
  AddGpuNodes("h100", 3);
  Apply(Runtime(std::string(kTrainer) +
                "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: "
                "ScheduleAnyway, labelSelector: {matchLabels: {jobset.sigs.k8s.io/jobset-name: spread}}}]"));
  StartOperator();
  Submit("train", Gang(2, kEightH100));
  AwaitPhase("train", "Running");
  const std::vector<Pod> pods = AwaitReadyPods("train", 2);
  kubelet().HoldDeletion({.name = pods[1].name});
  EndContainer(pods[0], {.code = 1});
  Eventually([&] { return Pods("train").size() == 1; });
  Submit("spread", kOwnRuntime + Gang(2, "{type: h100, count: 4, resources: {cpu: 40}}"));
  for (const Pod& pod : AwaitReadyPods("spread", 2)) EXPECT_EQ(pod.node, "h100-2");
  kubelet().ReleaseDeletion();
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 2);
}

TEST_F(BadDayTest, EventOfAnEvictionIsFoundByTheRealSelectors) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(std::string(kTrainer) + "volumes: [{name: scratch, emptyDir: {sizeLimit: 1Mi}}]"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100) + ", recovery: {maxRestarts: 0}");
  const Pod pod = AwaitReadyPods("train", 1).at(0);
  Apply(fmt::format(
      "{{apiVersion: v1, kind: Event, metadata: {{name: full}}, reason: Evicted, message: 'Usage of "
      "EmptyDir volume scratch exceeds the limit 1Mi', involvedObject: {{kind: Pod, namespace: {}, name: {}}}}}",
      ns(), pod.name));
  EndContainer(pod, {.code = 0});
  EXPECT_THAT(AwaitPhase("train", "Failed")["message"].text(), HasSubstr("exceeds the limit 1Mi"));
}

TEST_F(BadDayTest, OutageShowsInTheMetricsAndForcesNoPod) {
  const std::vector<std::string> nodes = AddGpuNodes("h100", 3);
  const Operator& running = StartOperator();
  Submit("train", Gang(2, kEightH100));
  AwaitPhase("train", "Running");
  for (const std::string& node : nodes) {
    Patch("Node", node + "/status", "status: {conditions: [{type: Ready, status: Unknown}]}");
  }
  AwaitMessage("train", "most of the cluster's nodes are unreachable");
  EXPECT_EQ(running.Metric("shunter_node_outage"), 1);
  for (const std::string& node : nodes) Recover(node);
  AwaitReason("train", "WorkersRunning");
  EXPECT_EQ(running.Metric("shunter_node_outage"), 0);
  EXPECT_EQ(CreatedPods("train").size(), 2);
}

// A deletion that orphans leaves what a restore does: objects with the job's labels and no owner.
TEST_F(BadDayTest, JobAdoptsItsOwnerlessServiceOnceNoLivePodIsBehindIt) {
  AddGpuNodes("h100", 4);
  ApplyFile("examples/runtimes/mpi-distributed.yaml");
  StartOperator();
  const std::string spec = "runtimeRef: {name: mpi-distributed}, " + Gang(2, kEightH100);
  Submit("train", spec);
  AwaitPhase("train", "Running");
  const std::vector<Pod> orphans = AwaitReadyPods("train", 2);
  const std::string service = Get("Service", "train")["metadata.uid"].text();
  ASSERT_EQ(Kubectl({"delete", "trainjob", "train", "--cascade=orphan"}).code, 0);

  Submit("train", spec);
  for (const Pod& pod : orphans) {
    AwaitMessage("train", "would share a host name");
    EXPECT_EQ(Status("train")["attempt"].number(), 0);
    EndContainer(pod, {.code = 0});
  }
  EXPECT_THAT(AwaitPhase("train", "Running")["history"].items(), IsEmpty());
  EXPECT_EQ(Get("Service", "train")["metadata.uid"].text(), service);
  Delete("TrainJob", "train");
  Eventually([&] { return !Get("Service", "train").exists(); });
}

TEST_F(BadDayTest, ServiceThatSelectsOtherPodsIsNotAdopted) {
  AddGpuNodes("h100", 1);
  Apply(
      "{apiVersion: v1, kind: Service, spec: {clusterIP: None, selector: {app: database}}, metadata: {name: train, "
      "labels: {jobset.sigs.k8s.io/jobset-name: train, app.kubernetes.io/managed-by: shunter}}}");
  StartOperator();
  Submit("train", Gang(1, kEightH100));
  AwaitMessage("train", "exists and is not this job's");
  EXPECT_FALSE(Get("Service", "train")["metadata.ownerReferences"].exists());
}

}  // namespace
}  // namespace shunter::test
