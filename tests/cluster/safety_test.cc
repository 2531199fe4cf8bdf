// What the user of one namespace cannot make the operator do. docs/security.md states these guards.
#include <fstream>
#include <nlohmann/json.hpp>

#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SafetyTest : public PoolFixture {
 protected:
  static constexpr const char* kEightGpus = "resources: {limits: {nvidia.com/gpu: 8}}";

  static std::string Replicated(const std::string& name, const std::string& pod, const std::string& metadata = "") {
    return "{name: " + name + ", template: {spec: {template: {metadata: {" + metadata + "}, spec: {" + pod + "}}}}}, ";
  }

  // The runtime "own".
  static std::string JobSet(const std::string& jobs, const std::string& more = "", const std::string& policy = "",
                            const std::string& kind = "TrainingRuntime") {
    return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: " + kind +
           ", metadata: {name: own}, spec: {template: {spec: {replicatedJobs: [" + jobs + "], " + more + "}}, " +
           policy + "}}";
  }

  // An MPI runtime with a claim, whose jobs therefore get one of each kind of object.
  static std::string EveryKind(const std::string& metadata = "", const std::string& of_pods = "") {
    const std::string pod = "containers: [{name: node, image: train, volumeMounts: [{name: data, mountPath: /data}]}]";
    return JobSet(
        Replicated("launcher", pod, metadata + of_pods) + Replicated("node", kTrainer, metadata + of_pods),
        "volumeClaimPolicies: [{templates: [{metadata: {name: data, " + metadata + "}, spec: {" + kClaim + "}}]}]",
        "mlPolicy: {mpi: {}}");
  }

  static std::string Object(const std::string& kind, const std::string& name, const std::string& content,
                            const std::string& metadata = "") {
    return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + ", " + metadata + "}, " + content + "}";
  }

  // For objects that are too large for the tests' own YAML reader.
  void Create(const std::string& group_path, const std::string& plural, const nlohmann::json& object) {
    Require(api().client().Call(
        {.method = "POST", .path = group_path + "/namespaces/" + ns() + "/" + plural, .body = object.dump()}));
  }

  static int64_t PeakMebibytes(Operator& shunter) {
    std::ifstream status(fmt::format("/proc/{}/status", shunter.process().pid()));
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    int64_t kibibytes = 0;
    if (!(status >> kibibytes)) Fail("the operator has ended");
    return kibibytes / 1024;
  }

  static constexpr const char* kClaim = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
};

TEST_F(SafetyTest, TemplatesCannotPutObjectsInAnotherNamespaceOrUnderAnotherOwner) {
  AddGpuNodes("h100", 1);
  const std::string other = NewNamespace();
  Apply(EveryKind("namespace: " + other + ", finalizers: [example.com/keep], ",
                  "ownerReferences: [{apiVersion: v1, kind: Node, name: h100-0, uid: u, controller: true}]"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  Eventually([&] { return Pods("train").size() == 2; });

  const std::string uid = Get("TrainJob", "train")["metadata.uid"].text();
  const kube::Selector of_job{.labels = std::string(sim::kJobLabel) + "=train"};
  for (const char* kind : {"Pod", "Service", "PersistentVolumeClaim", "Secret", "ConfigMap"}) {
    EXPECT_THAT(api().List(kind, other, of_job), IsEmpty()) << kind;
    const std::vector<Value> own = api().List(kind, ns(), of_job);
    EXPECT_FALSE(own.empty()) << kind;
    for (const Value& object : own) {
      EXPECT_THAT(object["metadata.ownerReferences"].items(), SizeIs(1)) << kind;
      EXPECT_EQ(object["metadata.ownerReferences.0.uid"].text(), uid) << kind;
      EXPECT_FALSE(object["metadata.finalizers"].text().contains("example.com")) << kind;
    }
  }
}

TEST_F(SafetyTest, NamesInAJobMeanNothingInAnotherNamespace) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string in_group = "concurrency: {group: nightly}, " + Gang(1, kEightH100);
  Apply(Runtime(kTrainer));
  Apply(Object("PersistentVolumeClaim", "data", "spec: {" + std::string(kClaim) + "}"));
  Submit("done", Gang(1, kEightH100));
  Complete("done");
  Submit("train", in_group);
  AwaitPhase("train", "Running");
  const std::string theirs = ns();

  UseNamespace(NewNamespace());
  Submit("follower", "after: [{name: done}]");
  AwaitReason("follower", "DependencyNotFound");
  Submit("borrower", kOwnRuntime);
  AwaitReason("borrower", "RuntimeNotFound");
  Apply(Runtime(std::string(kTrainer) + "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"));
  AwaitReason("borrower", "VolumeClaimNotFound");
  Submit("train", in_group);
  AwaitPhase("train", "Running");
  Delete("TrainJob", "train");
  Eventually([&] { return Pods("train").empty(); });

  UseNamespace(theirs);
  ExpectUndisturbed("train");
}

TEST_F(SafetyTest, CopyOfAWorkerInAnotherNamespaceIsNotTheJobs) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", Gang(1, kEightH100));
  const Value original = AwaitReadyPods("train", 1).at(0).object["metadata"];
  AwaitPhase("train", "Running");
  const std::string theirs = ns();

  // The second owner keeps the garbage collector from removing it.
  UseNamespace(NewNamespace());
  Apply(Object(
      "Pod", original["name"].text(), "spec: {nodeName: h100-0, restartPolicy: Never, " + std::string(kTrainer) + "}",
      fmt::format("labels: {}, annotations: {}, ownerReferences: [{}, {{apiVersion: example.com/v1, kind: "
                  "Keeper, name: keeper, uid: u}}]",
                  original["labels"].text(), original["annotations"].text(), original["ownerReferences.0"].text())));
  EndContainer(GetPod(original["name"].text()), {.code = 1});
  AwaitOperatorTimer(1);
  EXPECT_FALSE(GetPod(original["name"].text()).deleting);
  UseNamespace(theirs);
  ExpectUndisturbed("train");
}

TEST_F(SafetyTest, ObjectsThatHaveAJobsNamesAreNeitherUsedNorChanged) {
  struct Taken {
    std::string job;
    std::string kind;
    std::string name;
    std::string content;
  };
  const std::vector<Taken> cases = {{"a", "Service", "a", "spec: {ports: [{port: 80}]}"},
                                    {"b", "Secret", "b-mpi-ssh-auth", "stringData: {key: value}"},
                                    {"c", "ConfigMap", "c-mpi-hostfile", "data: {hostfile: theirs}"},
                                    {"d", "PersistentVolumeClaim", "data-d", "spec: {" + std::string(kClaim) + "}"}};
  AddGpuNodes("h100", 1);
  Apply(EveryKind());
  StartOperator();
  for (const auto& [job, kind, name, content] : cases) {
    // Labels prove nothing.
    Apply(Object(kind, name, content,
                 fmt::format("labels: {{{}: {}, app.kubernetes.io/managed-by: shunter}}", sim::kJobLabel, job)));
    const Value before = Get(kind, name);
    Submit(job, kOwnRuntime + Gang(1, kEightH100));
    AwaitMessage(job, name + " exists and is not this job's");
    EXPECT_THAT(CreatedPods(job), IsEmpty()) << kind;
    Delete("TrainJob", job);
    for (const char* part :
         {"metadata.uid", "metadata.ownerReferences", "metadata.deletionTimestamp", "spec", "data"}) {
      EXPECT_EQ(Get(kind, name)[part].text(), before[part].text()) << kind;
    }
  }
}

TEST_F(SafetyTest, SubdomainCannotTakeOverAService) {
  AddGpuNodes("h100", 1);
  Apply(Object("Service", "database", "spec: {selector: {app: database}, ports: [{port: 5432}]}"));
  const std::string version = Get("Service", "database")["metadata.resourceVersion"].text();
  Apply(JobSet(Replicated("node", kTrainer), "network: {subdomain: database}"));
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  AwaitMessage("train", "database exists and is not this job's");
  EXPECT_EQ(Get("Service", "database")["metadata.resourceVersion"].text(), version);
}

TEST_F(SafetyTest, ImitationOfASnapshotCannotChangeWhatAJobRuns) {
  AddGpuNodes("h100", 1);
  Apply(Runtime(kTrainer));
  Operator& first = StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  const Pod pod = AwaitReadyPods("train", 1).at(0);
  const std::string name = "shunter-runtime-" + AwaitPhase("train", "Running")["internal.runtimeHash"].text();
  first.Kill();

  nlohmann::json imitation = Get("ConfigMap", name).json();
  auto& spec = imitation["data"]["spec"].get_ref<std::string&>();
  spec.replace(spec.find("\"train\""), 7, "\"other\"");
  imitation["metadata"] = {{"name", name}, {"labels", imitation["metadata"]["labels"]}};
  Delete("ConfigMap", name);
  Create("/api/v1", "configmaps", imitation);
  // The operator now has to turn to the snapshot.
  Apply(Runtime("containers: [{name: node, image: edited}]"));
  StartOperator();
  AwaitEvent("train", "RuntimeSnapshotLost");
  EndContainer(pod, {.code = 1});
  Eventually([&] { return CreatedPods("train").size() == 2; });
  EXPECT_EQ(CreatedPods("train").back().trainer()["image"].text(), "edited");
}

TEST_F(SafetyTest, NoPartOfAJobCanTakeAnotherNamespacesReservation) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Reserve("theirs", "pool: h100, accelerator: h100, count: 8");
  AwaitStatusOf(kReservation, "theirs", "phase", "Active");

  UseNamespace(NewNamespace());
  Submit("plain", Gang(1, kEightH100));
  AwaitReason("plain", "Reserved");
  // Devices of another kind are not theirs.
  AddNode(Node("amd").Resource("amd.com/gpu", "1"));
  Apply(JobSet(Replicated("node", kTrainer) +
               Replicated("server", "containers: [{name: a, image: a, resources: {limits: {amd.com/gpu: 1}}}]")));
  Submit("unrelated", kOwnRuntime);
  AwaitPhase("unrelated", "Running");

  const std::string tolerant = "tolerations: [{operator: Exists}], ";
  const std::string greedy = "{name: greedy, image: train, " + std::string(kEightGpus);
  const std::string companion =
      Replicated("node", tolerant + kTrainer) + Replicated("server", tolerant + "containers: [" + greedy + "}]");
  const std::vector<std::pair<std::string, std::string>> ways = {
      {"companion", companion},
      {"step",
       Replicated("model-initializer", tolerant + "containers: [" + greedy + "}]") + Replicated("node", kTrainer)},
      {"sidecar", Replicated("node", tolerant + "containers: [{name: node, image: train}, " + greedy + "}]")},
      {"native", Replicated("node", tolerant + kTrainer + "initContainers: [" + greedy + ", restartPolicy: Always}]")}};
  for (const auto& [job, jobs] : ways) {
    Apply(JobSet(jobs));
    Submit(job, kOwnRuntime);
    EXPECT_THAT(AwaitReason(job, "Reserved")["message"].text(), HasSubstr("the reservation theirs"));
    EXPECT_THAT(CreatedPods(job), IsEmpty());
  }

  Apply(JobSet(companion, "", "", "ClusterTrainingRuntime"));
  Submit("approved", "runtimeRef: {name: own}");
  AwaitPhase("approved", "Running");
}

TEST_F(SafetyTest, CompanionCannotPassItsNamespacesLimit) {
  AddSiteNodes("shared", 1);
  StartOperator();
  AddPool("shared", "limits: [{namespaces: [" + ns() + "], maxDevices: 1}]");
  Apply(JobSet(Replicated("node", "tolerations: [{operator: Exists}], " + std::string(kTrainer)) +
               Replicated("server", "containers: [{name: server, image: train, " + std::string(kEightGpus) + "}]")));
  Submit("train", kOwnRuntime);
  AwaitReason("train", "PoolLimit");

  UseNamespace(NewNamespace());
  Apply(JobSet(Replicated("node", "tolerations: [{operator: Exists}], " + std::string(kTrainer)) +
               Replicated("server", "containers: [{name: server, image: train, " + std::string(kEightGpus) + "}]")));
  Submit("unlimited", kOwnRuntime);
  AwaitPhase("unlimited", "Running");
}

TEST_F(SafetyTest, PodThatPosesAsADeletedSpotJobsIsNotWaitedFor) {
  AddGpuNodes("h100", 3);
  // The garbage collector removes neither.
  for (const auto& [node, version] : {std::pair("h100-0", "v9"), std::pair("h100-2", "v1alpha1")}) {
    Apply(
        Object("Pod", std::string("poser-") + version,
               fmt::format("spec: {{nodeName: {}, containers: [{{name: node, image: train, {}}}]}}", node, kEightGpus),
               fmt::format("annotations: {{shunter.dev/tier: Spot, shunter.dev/pod-generation: '1', "
                           "batch.kubernetes.io/job-completion-index: '0'}}, ownerReferences: [{{apiVersion: "
                           "trainer.kubeflow.org/{0}, kind: TrainJob, name: ghost-{0}, uid: u, controller: true}}, "
                           "{{apiVersion: example.com/v1, kind: Keeper, name: keeper, uid: k}}]",
                           version)));
  }
  UseNamespace(NewNamespace());
  StartOperator();
  Submit("borrower", Gang(1, kEightH100, kSpot));
  AwaitPhase("borrower", "Running");
  Submit("owner", Gang(1, kEightH100));
  EXPECT_EQ(AwaitReadyPods("owner", 1).at(0).node, "h100-1");
}

TEST_F(SafetyTest, PodSecurityLevelOfTheNamespaceBindsTheOperatorsPods) {
  AddGpuNodes("h100", 1);
  Patch("Namespace", ns(), "metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}");
  StartOperator();
  Submit("train", "podSpecOverrides: [{targetJobs: [{name: node}], volumes: [{name: host, hostPath: {path: /}}]}], " +
                      Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("train", "CreateRefused")["message"].text(), HasSubstr("PodSecurity"));
  EXPECT_THAT(CreatedPods("train"), IsEmpty());
}

TEST_F(SafetyTest, HugeObjectsAreRefusedInLittleMemoryAndStopNoOtherJob) {
  constexpr const char* kTrainerPath = "/apis/trainer.kubeflow.org/v1alpha1";
  AddGpuNodes("h100", 1);
  const nlohmann::json many = std::vector<int>(400'000);
  nlohmann::json runtime = ParseYaml(Runtime(kTrainer)).at(0).json();
  nlohmann::json& jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"];
  jobs[0]["template"]["spec"]["template"]["spec"]["containers"] = many;
  Create(kTrainerPath, "trainingruntimes", runtime);
  jobs = many;
  Create("/api/v1", "configmaps",
         {{"metadata", {{"name", "shunter-runtime-0"}, {"labels", {{"shunter.dev/runtime-snapshot", "true"}}}}},
          {"data", {{"spec", runtime["spec"].dump()}}}});
  nlohmann::json job = ParseYaml(Job("huge", "trainer: {env: [{name: A}]}")).at(0).json();
  job["spec"]["trainer"]["env"][0]["valueFrom"]["many"] = many;
  Create(kTrainerPath, "trainjobs", job);

  Operator& shunter = StartOperator();
  Submit("user", kOwnRuntime);
  Submit("train", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("huge", "InvalidSpec")["message"].text(), HasSubstr("the most is 10000"));
  EXPECT_THAT(AwaitReason("user", "InvalidRuntime")["message"].text(), HasSubstr("the most is 10000"));
  AwaitPhase("train", "Running");
  // A quarter of the chart's limit. Decoded, the ConfigMap alone would pass the whole.
  EXPECT_LT(PeakMebibytes(shunter), 128);
}

}  // namespace
}  // namespace shunter::test
