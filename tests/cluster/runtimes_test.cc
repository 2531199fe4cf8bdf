// MPI, initializers, failure rules and overrides, through a real API server.
#include <set>

#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kHead = R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: own}
spec:)";

constexpr const char* kMpi = R"(
  mlPolicy:
    numNodes: 1
    mpi: {numProcPerNode: 1, mpiImplementation: OpenMPI, sshAuthMountPath: /home/mpi/.ssh, runLauncherAsNode: true}
  template:
    spec:
      network: {publishNotReadyAddresses: true}
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      replicatedJobs:
        - name: node
          template: {spec: {template: {spec: {containers: [{name: node, image: mpi, command: [sshd]}]}}}}
        - name: launcher
          dependsOn: [{name: node, status: Ready}]
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: mpi}]}}}
)";

constexpr const char* kInitialized = R"(
  mlPolicy: {torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}}
            spec:
              template:
                spec:
                  containers: [{name: dataset-initializer, image: fetch, volumeMounts: [{name: data, mountPath: /w}]}]
        - name: node
          dependsOn: [{name: dataset-initializer, status: Complete}]
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec:
              template:
                spec: {containers: [{name: node, image: train, volumeMounts: [{name: data, mountPath: /w}]}]}
      volumeClaimPolicies:
        - templates:
            - metadata: {name: data}
              spec: {accessModes: [ReadWriteMany], storageClassName: "", resources: {requests: {storage: 1Gi}}}
)";

constexpr const char* kRules = R"(
  template:
    spec:
      failurePolicy:
        maxRestarts: 1
        rules: [{name: fatal, action: FailJobSet, onJobFailureReasons: [PodFailurePolicy]}]
      replicatedJobs:
        - name: node
          template:
            spec:
              backoffLimit: 0
              podFailurePolicy:
                rules:
                  - {action: Ignore, onExitCodes: {operator: In, values: [75]}}
                  - {action: FailJob, onExitCodes: {containerName: node, operator: In, values: [42]}}
              template: {spec: {restartPolicy: Never, containers: [{name: node, image: train}]}}
)";

constexpr const char* kFetcher = "dataset-initializer";

class RuntimesTest : public SubmissionTest {
 protected:
  void ApplyRuntime(const char* spec) { Apply(std::string(kHead) + spec); }

  static std::vector<Pod> Of(const std::string& role, std::vector<Pod> pods) {
    std::erase_if(pods, [&](const Pod& pod) {
      return pod.object["metadata.labels"].Key("jobset.sigs.k8s.io/replicatedjob-name").text() != role;
    });
    return pods;
  }

  // Waits for the role's pod with this number in order of creation, from 1.
  Pod AwaitCreated(const std::string& role, size_t number, Where where = Where::current()) {
    std::vector<Pod> pods;
    Eventually([&] { return (pods = Of(role, CreatedPods("train"))).size() >= number; }, kPatience, where);
    return pods[number - 1];
  }

  void AwaitAttempt(int attempt, Where where = Where::current()) {
    const auto running = [&] {
      const Value status = Status("train");
      return status["phase"].text() == "Running" && status["attempt"].number() == attempt;
    };
    Eventually(running, kPatience, where);
  }

  // An untainted node, and a volume that only this claim of the test's namespace can take.
  void MakeRoomForInitializer(const std::string& claim) {
    AddNode(Node("plain"));
    Apply(
        fmt::format("{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {0}-{1}}}, spec: {{accessModes: "
                    "[ReadWriteMany], capacity: {{storage: 1Gi}}, hostPath: {{path: /data}}, claimRef: {{namespace: "
                    "{0}, name: {1}}}}}}}",
                    ns(), claim));
  }

  std::string Hostfile() { return Get("ConfigMap", "train-mpi-hostfile")["data.hostfile"].text(); }
  std::string PrivateKey(const std::string& job) {
    return Get("Secret", job + "-mpi-ssh-auth")["data.ssh-privatekey"].text();
  }

  static std::string NodePatch(const std::string& spec) {
    return "runtimePatches: [{manager: example.com/team, trainingRuntimeSpec: {template: {spec: {replicatedJobs: "
           "[{name: node, template: {spec: {template: {spec: {" +
           spec + "}}}}}]}}}}]";
  }
};

TEST_F(RuntimesTest, MpiLauncherStartsOnceItsNodesAreReadyAndDecidesTheEnd) {
  AddGpuNodes("h100", 3);
  ApplyRuntime(kMpi);
  kubelet().HoldPending();
  const Operator& shunter = StartOperator({.flags = {"--log-level=debug"}});
  Submit("train", kOwnRuntime + Gang(3, kEightH100));
  AwaitCreated("node", 2);
  AwaitMessage("train", "launcher waits for node to be ready");
  EXPECT_THAT(Of("launcher", CreatedPods("train")), IsEmpty());
  EXPECT_EQ(Hostfile(),
            "train-node-0-0.train slots=8\ntrain-node-0-1.train slots=8\ntrain-launcher-0-0.train slots=8\n");
  const std::string key = PrivateKey("train");
  ASSERT_GT(key.size(), 200U);

  kubelet().ReleasePending();
  AwaitPhase("train", "Running");
  std::set<std::string> nodes;
  for (const Pod& pod : AwaitReadyPods("train", 3)) nodes.insert(pod.node);
  EXPECT_THAT(nodes, SizeIs(3));

  EndContainer(AwaitCreated("launcher", 1), {.code = 0});
  const Value status = AwaitPhase("train", "Complete");
  EXPECT_EQ(status["jobsStatus"].Find("name", "launcher")["succeeded"].number(), 1);
  Eventually([&] { return Pods("train").size() == 1; });

  Submit("next", kOwnRuntime + Gang(3, kEightH100));
  AwaitPhase("next", "Running");
  EXPECT_NE(PrivateKey("next"), key);
  EXPECT_THAT(shunter.Log(), AllOf(Not(HasSubstr("PRIVATE KEY")), Not(HasSubstr(key.substr(60, 40)))));
}

TEST_F(RuntimesTest, MpiHostfileFollowsAFallbackAndTheKeyStays) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("l4", 2, 4);
  ApplyRuntime(kMpi);
  Operator& first = StartOperator();
  Submit("train", kOwnRuntime + Gang(1, "{type: h100, count: 8}, {type: l4, count: 4, numNodes: 2}"));
  AwaitAttempt(1);
  EXPECT_EQ(Hostfile(), "train-launcher-0-0.train slots=8\n");
  const std::string key = PrivateKey("train");

  first.Kill();
  Cordon("h100-0");
  EndContainer(AwaitCreated("launcher", 1), {.code = 1});
  StartOperator();
  AwaitAttempt(2);
  EXPECT_EQ(Hostfile(), "train-node-0-0.train slots=4\ntrain-launcher-0-0.train slots=4\n");
  EXPECT_EQ(AwaitCreated("launcher", 2).Env("OMPI_MCA_orte_set_default_slots"), "4");
  EXPECT_EQ(PrivateKey("train"), key);
}

TEST_F(RuntimesTest, MpiNeverMountsASecretThatIsNotItsOwn) {
  AddGpuNodes("h100", 1);
  ApplyRuntime(kMpi);
  Apply("{apiVersion: v1, kind: Secret, metadata: {name: train-mpi-ssh-auth}, stringData: {ssh-privatekey: theirs}}");
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  AwaitMessage("train", "a Secret named train-mpi-ssh-auth exists and is not this job's");
  EXPECT_THAT(CreatedPods("train"), IsEmpty());
  Delete("Secret", "train-mpi-ssh-auth");
  AwaitPhase("train", "Running");
}

TEST_F(RuntimesTest, InitializerHoldsNoGpusAndIsNeverRepeated) {
  AddGpuNodes("h100", 2);
  MakeRoomForInitializer("data-train");
  ApplyRuntime(kInitialized);
  Operator& first = StartOperator();
  Submit("train", kOwnRuntime + Gang(2, kEightH100) + ", initializer: {dataset: {storageUri: 'hf://a/b'}}");
  const Pod fetcher = AwaitCreated(kFetcher, 1);
  EXPECT_EQ(fetcher.object["spec.containers.0.env"].Find("name", "STORAGE_URI")["value"].text(), "hf://a/b");
  EXPECT_EQ(Get("PersistentVolumeClaim", "data-train")["metadata.ownerReferences.0.uid"].text(),
            Get("TrainJob", "train")["metadata.uid"].text());

  Submit("other", Gang(2, kEightH100));
  Complete("other");
  EXPECT_THAT(AwaitReason("train", "Initializing")["message"].text(), HasSubstr(kFetcher));
  EXPECT_THAT(Of("node", CreatedPods("train")), IsEmpty());

  first.Kill();
  EndContainer(fetcher, {.code = 0, .container = kFetcher});
  Operator& second = StartOperator();
  AwaitAttempt(1);

  second.Kill();
  Delete("Pod", fetcher.name);
  EndContainer(AwaitCreated("node", 1), {.code = 1});
  StartOperator();
  AwaitAttempt(2);
  SetSuspended("train", true);
  AwaitPhase("train", "Suspended");
  SetSuspended("train", false);
  AwaitAttempt(3);
  EXPECT_THAT(Of(kFetcher, CreatedPods("train")), SizeIs(1));
  EXPECT_EQ(Status("train")["jobsStatus"].Find("name", kFetcher)["succeeded"].number(), 1);
}

TEST_F(RuntimesTest, InitializerThatFailsIsRetriedUnderTheRuntimeItStartedWith) {
  AddGpuNodes("h100", 1);
  MakeRoomForInitializer("data-train");
  ApplyRuntime(kInitialized);
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100) + ", recovery: {maxRestarts: 1}");
  const sim::Exit refused{.code = 3, .message = "401 Unauthorized", .container = kFetcher};
  EndContainer(AwaitCreated(kFetcher, 1), refused);
  const Pod retry = AwaitCreated(kFetcher, 2);
  ApplyRuntime(kRules);
  EndContainer(retry, refused);
  const Value status = AwaitPhase("train", "Failed");
  EXPECT_THAT(status["message"].text(), AllOf(HasSubstr(kFetcher), HasSubstr("code 3: 401 Unauthorized")));
  EXPECT_EQ(status["history.1.failures.0.job"].text(), kFetcher);
  EXPECT_THAT(Of("node", CreatedPods("train")), IsEmpty());
  EXPECT_EQ(GetPod(retry.name).uid, retry.uid);
}

TEST_F(RuntimesTest, InitializersMistakeIsNamedAndFixingTheRuntimeFixesTheJob) {
  AddGpuNodes("h100", 1);
  MakeRoomForInitializer("data-train");
  std::string misspelt = kInitialized;
  misspelt.insert(misspelt.find("image: fetch"), "resorces: {}, ");
  ApplyRuntime(misspelt.c_str());
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("train", "CreateRefused")["message"].text(), HasSubstr("resorces"));
  ApplyRuntime(kInitialized);
  EndContainer(AwaitCreated(kFetcher, 1), {.code = 0, .container = kFetcher});
  AwaitAttempt(1);
}

TEST_F(RuntimesTest, ClaimOfSomeoneElseIsUsedOnlyUnderRetain) {
  Apply(
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-train}, spec: {accessModes: "
      "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}");
  ApplyRuntime(kInitialized);
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("train", "VolumeClaimTaken")["message"].text(), HasSubstr("data-train"));
  EXPECT_THAT(CreatedPods("train"), IsEmpty());

  Apply(std::string(kHead) + kInitialized + "          retentionPolicy: {whenDeleted: Retain}\n");
  AwaitCreated(kFetcher, 1);
  Submit("second", kOwnRuntime + Gang(1, kEightH100));
  Eventually([&] { return Get("PersistentVolumeClaim", "data-second").exists(); });
  EXPECT_FALSE(Get("PersistentVolumeClaim", "data-second")["metadata.ownerReferences"].exists());
}

TEST_F(RuntimesTest, FailureRulesIgnoreCountAndFail) {
  AddGpuNodes("h100", 1);
  ApplyRuntime(kRules);
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  for (int attempt = 1; const int code : {75, 1, 75, 42}) {
    AwaitAttempt(attempt);
    EndContainer(AwaitCreated("node", static_cast<size_t>(attempt++)), {.code = code});
  }
  const Value status = AwaitPhase("train", "Failed");
  EXPECT_EQ(status["conditions.0.reason"].text(), "FailJobSetFailurePolicyAction");
  EXPECT_THAT(status["message"].text(), AllOf(HasSubstr("code 42"), HasSubstr("failurePolicy.rules[0]")));
  std::vector<std::string> counted;
  for (const Value& record : status["history"].items()) counted.push_back(record["counted"].text());
  EXPECT_THAT(counted, ElementsAre("false", "true", "false", "true"));
  EXPECT_EQ(status["restarts"].number(), 1);
}

TEST_F(RuntimesTest, PatchSteersPlacementAndChangesOnlyWhileSuspended) {
  AddNode(Node("east").Gpus("h100").Label("zone", "east"));
  AddNode(Node("west").Gpus("h100").Label("zone", "west"));
  StartOperator();
  const std::string mounted =
      "volumes: [{name: s, emptyDir: {}}], containers: [{name: node, volumeMounts: [{name: s, mountPath: /s}]}], ";
  const auto edit = [&](const std::string& spec) {
    return TryPatch("TrainJob", "train", "spec: {" + NodePatch(spec) + "}");
  };
  Submit("train", Gang(1, kEightH100) + ", labels: {team: a}, " + NodePatch(mounted + "nodeSelector: {zone: west}"));
  AwaitAttempt(1);
  const Pod pod = AwaitReadyPods("train", 1)[0];
  EXPECT_EQ(pod.node, "west");
  EXPECT_EQ(pod.trainer()["volumeMounts"].Find("name", "s")["mountPath"].text(), "/s");
  EXPECT_EQ(Get("Service", "train")["metadata.labels.team"].text(), "a");
  EXPECT_THAT(edit(mounted + "nodeSelector: {zone: east}"), HasSubstr("only while the job is suspended"));

  SetSuspended("train", true);
  AwaitPhase("train", "Suspended");
  EXPECT_THAT(edit("volumes: [{name: s, emptyDir: {medium: Memory}}]"), HasSubstr("cannot be changed"));
  EXPECT_EQ(edit(mounted + "nodeSelector: {zone: east}"), "");
  SetSuspended("train", false);
  AwaitAttempt(2);
  EXPECT_EQ(AwaitReadyPods("train", 1)[0].node, "east");
}

TEST_F(RuntimesTest, OlderOverridesAndAWordForTheProcessCountAreTaken) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train",
         "trainer: {numProcPerNode: cpu, resourcesPerNode: {limits: {cpu: 3, nvidia.com/gpu: 1}}}, "
         "podSpecOverrides: [{targetJobs: [{name: node}], tolerations: [{key: old, operator: Exists}]}], "
         "podTemplateOverrides: [{targetJobs: [{name: node}], metadata: {labels: {team: a}}}]");
  const Pod pod = AwaitReadyPods("train", 1)[0];
  EXPECT_EQ(pod.Env("PET_NPROC_PER_NODE"), "3");
  EXPECT_EQ(pod.object["spec.tolerations.0.key"].text() + pod.object["metadata.labels.team"].text(), "olda");
  for (const auto& [spec, message] : {std::pair{"trainer: {numProcPerNode: all}", "numProcPerNode"},
                                      {"initializer: {model: {storageUri: nowhere}}", "must be a URI"},
                                      {"runtimePatches: [{manager: a.io/b}, {manager: a.io/b}]", "Duplicate value"}}) {
    EXPECT_THAT(TryApply(Job("bad", spec)), HasSubstr(message));
  }
  EXPECT_THAT(TryPatch("TrainJob", "train", "spec: {initializer: {model: {}}}"), HasSubstr("submit it again"));
}

TEST_F(RuntimesTest, WhatCannotBeHonouredIsNamedInTheStatus) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(kTrainer, "podGroupPolicy: {volcano: {networkTopology: {mode: hard}}}"));
  StartOperator();
  Submit("patch", NodePatch("containers: [{name: main}]"));
  Submit("fetch", "initializer: {dataset: {storageUri: 'hf://a/b'}}");
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  AwaitMessage("patch", "replicatedJobs[0].template.spec.template.spec.containers[0].name: ");
  AwaitMessage("fetch", "spec.initializer.dataset: needs a runtime");
  EXPECT_THAT(AwaitPhase("train", "Running")["ignoredFields.0"].text(), HasSubstr("volcano.networkTopology"));
  EXPECT_THAT(AwaitEvent("train", "FieldIgnored").message, HasSubstr("sameTopology"));

  Patch("TrainingRuntime", "own", "spec: {mlPolicy: {torch: null, flux: {numProcPerNode: 1}}}");
  Submit("flux", kOwnRuntime);
  EXPECT_THAT(AwaitReason("flux", "UnsupportedRuntime")["message"].text(), HasSubstr("spec.mlPolicy.flux"));
  for (const char* job : {"patch", "fetch"}) EXPECT_THAT(CreatedPods(job), IsEmpty());
}

TEST_F(RuntimesTest, SubdomainNamesTheServiceAndExclusiveJobsTakeARackEach) {
  for (const char* node : {"a1", "a2", "a3", "b1", "b2"}) AddNode(Node(node).Gpus("h100").Label("rack", {node[0]}));
  Apply(Runtime(kTrainer));
  Patch("TrainingRuntime", "own", "spec: {template: {spec: {network: {subdomain: ring}}}}");
  StartOperator();
  const std::string exclusive = ", annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}";
  Submit("train", kOwnRuntime + Gang(2, kEightH100) + exclusive);
  const std::vector<Pod> pods = AwaitReadyPods("train", 2);
  EXPECT_EQ(pods[0].node[0], pods[1].node[0]);
  EXPECT_EQ(Get("Service", "ring")["spec.selector"].Key(sim::kJobLabel).text(), "train");
  Submit("other", Gang(1, kEightH100) + exclusive);
  EXPECT_NE(AwaitReadyPods("other", 1)[0].node[0], pods[0].node[0]);
}

}  // namespace
}  // namespace shunter::test
