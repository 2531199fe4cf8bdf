// What the pods hold, and whether the real scheduler binds them to the devices that were meant.
#include <set>

#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class WorkersTest : public SubmissionTest {
 protected:
  static Node GkeNode(const std::string& name, int gpus) {
    return Node(name)
        .Label("cloud.google.com/gke-accelerator", "nvidia-a100-80gb")
        .Resource("nvidia.com/gpu", std::to_string(gpus))
        .Taint("nvidia.com/gpu", "present");
  }

  // Three layouts with one 3g.40gb slice each, and two ways of sharing. All are A100s.
  void AddDividedNodes() {
    AddNode(Node("mixed").Gpus("a100-80gb", 1).MixedMig({{"3g.40gb", 1}, {"1g.10gb", 3}}, 1));
    AddNode(Node("single").Gpus("a100-80gb", 1).SingleMig("3g.40gb", 1));
    AddNode(GkeNode("gke-sliced", 1).Label("cloud.google.com/gke-gpu-partition-size", "3g.40gb"));
    AddNode(GkeNode("gke-shared", 64).Label("cloud.google.com/gke-gpu-sharing-strategy", "time-sharing"));
    AddNode(Node("shared").Gpus("NVIDIA-A100-SXM4-80GB-SHARED", 64).Label("nvidia.com/gpu.replicas", "8"));
  }

  // Any pod affinity leaves the pods unpinned, so that only their selectors keep them off the wrong nodes.
  void ApplyUnpinnedRuntime() {
    Apply(Runtime(std::string(kTrainer) + R"(affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
      {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: cache}}}}]}})"));
  }

  std::multiset<std::string> NodesOf(const std::string& job, size_t workers) {
    std::multiset<std::string> nodes;
    for (const Pod& pod : AwaitReadyPods(job, workers)) nodes.insert(pod.node);
    return nodes;
  }
};

TEST_F(WorkersTest, SlicesAreBoundUnderEveryMigLayout) {
  AddDividedNodes();
  AddGpuNodes("a100-80gb", 1);
  AddNode(GkeNode("gke-whole", 8));
  ApplyUnpinnedRuntime();
  StartOperator();
  Submit("train", std::string(kOwnRuntime) +
                      "trainer: {numNodes: 3, resourcesPerNode: {limits: {cpu: 8, nvidia.com/mig-3g.40gb: 1}}}");

  EXPECT_THAT(NodesOf("train", 3), ElementsAre("gke-sliced", "mixed", "single"));
  for (const Pod& pod : Pods("train")) {
    const char* resource = pod.node == "mixed" ? "nvidia.com/mig-3g.40gb" : "nvidia.com/gpu";
    EXPECT_EQ(pod.trainer()["resources.limits"].text(), fmt::format(R"({{"cpu":"8","{}":"1"}})", resource));
    EXPECT_EQ(pod.Env("PET_NPROC_PER_NODE"), "1");
  }
  EXPECT_THAT(AwaitEvent("train", "SeveralRanksOnMig").message, HasSubstr("NCCL 2.31"));
}

TEST_F(WorkersTest, WholeGpusAreNeverSlicesOrShares) {
  AddDividedNodes();
  ApplyUnpinnedRuntime();
  StartOperator();
  Submit("train", kOwnRuntime + Gang(2, "{type: a100}, {type: any}"));
  AwaitReason("train", "NoMatchingNodes");
  EXPECT_THAT(CreatedPods("train"), IsEmpty());

  AddNode(Node("whole").Gpus("a100-80gb", 1));
  AddNode(GkeNode("gke-whole", 1));
  EXPECT_THAT(NodesOf("train", 2), ElementsAre("gke-whole", "whole"));
}

TEST_F(WorkersTest, OtherVendorsAndJobsWithoutDevicesRun) {
  AddNode(Node("cpu"));
  AddNode(Node("amd")
              .Label("amd.com/gpu.product-name", "AMD_Instinct_MI300X_OAM")
              .Resource("amd.com/gpu", "8")
              .Taint("amd.com/gpu"));
  AddNode(Node("neuron").Resource("aws.amazon.com/neuron", "16").Taint("aws.amazon.com/neuron"));
  StartOperator();
  Submit("rocm", Gang(1, "{type: mi300x, count: 8}"));
  Submit("trainium", "trainer: {resourcesPerNode: {limits: {aws.amazon.com/neuron: 16}}}");
  Submit("plain", "");

  EXPECT_THAT(NodesOf("rocm", 1), ElementsAre("amd"));
  EXPECT_THAT(NodesOf("trainium", 1), ElementsAre("neuron"));
  EXPECT_THAT(NodesOf("plain", 1), ElementsAre("cpu"));
}

TEST_F(WorkersTest, WorkersAreOwnedShieldedFromScaleDownAndGivenSharedMemory) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(
      "restartPolicy: OnFailure, containers: [{name: node, image: a, resources: {limits: {nvidia.com/gpu: 4}}}]"));
  StartOperator();
  Submit("train", std::string(kOwnRuntime) + "trainer: {resourcesPerNode: {limits: {memory: 64Gi}}}");

  const Pod pod = AwaitReadyPods("train", 1)[0];
  const Value annotations = pod.object["metadata.annotations"];
  EXPECT_EQ(annotations.Key("cluster-autoscaler.kubernetes.io/safe-to-evict").text(), "false");
  EXPECT_EQ(annotations.Key("karpenter.sh/do-not-disrupt").text(), "true");
  EXPECT_EQ(pod.object["metadata.ownerReferences.0.uid"].text(), Get("TrainJob", "train")["metadata.uid"].text());
  EXPECT_FALSE(pod.object["metadata.finalizers"].exists());
  EXPECT_EQ(pod.object["spec.restartPolicy"].text(), "Never");
  EXPECT_EQ(pod.Env("PET_NPROC_PER_NODE"), "4");
  const std::string volume = pod.trainer()["volumeMounts"].Find("mountPath", "/dev/shm")["name"].text();
  EXPECT_EQ(pod.object["spec.volumes"].Find("name", volume)["emptyDir"].text(),
            R"({"medium":"Memory","sizeLimit":"32Gi"})");
}

TEST_F(WorkersTest, ServiceComesFirstAndALateRankZeroCostsNothing) {
  AddGpuNodes("h100", 2);
  kubelet().HoldPending({.rank = 0});
  StartOperator({.config = "coolDownSeconds: 0"});
  Submit("train", Gang(2, kEightH100, "scheduleTimeoutSeconds: 2"));
  std::vector<Pod> pods;
  Eventually([&] {
    pods = Pods("train");
    return pods.size() == 2 && !pods[0].node.empty() && pods[1].ready && !pods[1].deleting;
  });

  const Value service = Get("Service", "train");
  const auto version = [](const Value& object) { return std::stoll(object["metadata.resourceVersion"].text()); };
  EXPECT_LT(version(service), version(CreatedPods("train")[0].object));
  EXPECT_EQ(service["spec.clusterIP"].text(), "None");
  EXPECT_EQ(service["spec.publishNotReadyAddresses"].text(), "true");
  EXPECT_EQ(service["spec.ports"].items().size(), 1U) << "with none, Kubernetes keeps rewriting the EndpointSlices";
  EXPECT_EQ(service["spec.selector"].Key(sim::kJobLabel).text(), "train");
  for (const Pod& pod : pods) {
    EXPECT_EQ(pod.object["spec.hostname"].text(), fmt::format("train-node-0-{}", *pod.rank));
    EXPECT_EQ(pod.object["spec.subdomain"].text(), "train");
    EXPECT_EQ(pod.Env("PET_MASTER_ADDR"), "train-node-0-0.train");
  }

  AwaitOperatorTimer(3);
  EXPECT_EQ(Status("train")["phase"].text(), "Starting");
  kubelet().ReleasePending();
  Complete("train");
  EXPECT_EQ(Pods("train")[0].uid, pods[0].uid);
  EXPECT_EQ(Status("train")["restarts"].number(), 0);
}

TEST_F(WorkersTest, LongestNamesRunSideBySide) {
  AddGpuNodes("h100", 3);
  StartOperator();
  const std::string stem(62, 'x');
  for (const char* last : {"a", "b"}) Submit(stem + last, Gang(11, "{type: h100}"));
  for (const char* last : {"a", "b"}) EXPECT_THAT(AwaitReadyPods(stem + last, 11), SizeIs(11));
  EXPECT_THAT(TryApply(Job(stem + "ab", "")), AllOf(HasSubstr("metadata.name"), HasSubstr("63")));
}

TEST_F(WorkersTest, StartedJobKeepsItsRuntimeThroughEditsAndAnOperatorRestart) {
  AddGpuNodes("h100", 2);
  Apply(Runtime("containers: [{name: node, image: old}]"));
  Operator& first = StartOperator();
  Submit("started", kOwnRuntime + Gang(1, kEightH100));
  AwaitPhase("started", "Running");
  Apply(Runtime("containers: [{name: node, image: new}]"));
  const auto image_after_crash = [&](int attempt) {
    EndContainer(AwaitReadyPods("started", 1)[0], {.code = 1});
    Eventually([&] {
      const Value status = Status("started");
      return status["attempt"].number() == attempt && status["phase"].text() == "Running";
    });
    return AwaitReadyPods("started", 1)[0].trainer()["image"].text();
  };
  EXPECT_EQ(image_after_crash(2), "old");

  first.Kill();
  StartOperator();
  EXPECT_EQ(image_after_crash(3), "old");
  Submit("later", kOwnRuntime + Gang(1, kEightH100));
  EXPECT_EQ(AwaitReadyPods("later", 1)[0].trainer()["image"].text(), "new");
}

}  // namespace
}  // namespace shunter::test
