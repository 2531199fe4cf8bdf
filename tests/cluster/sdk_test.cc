// What a notebook sees through Kubeflow's Python SDK, with the rights of a namespace's editor and the chart's defaults.
#include "submission.h"
#include "support/chart.h"
#include "support/sdk_client.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::StartsWith;

// The SDK sends numbers as floats, and requests equal to limits.
constexpr const char* kTwoNodes =
    "trainer: {numNodes: 2, command: [bash, -c, torchrun train.py], resourcesPerNode: "
    "{requests: {cpu: 2.0, nvidia.com/gpu: 8.0}, limits: {cpu: 2.0, nvidia.com/gpu: 8.0}}}, ";

class SdkTest : public SubmissionTest {
 protected:
  void SetUp() override {
    SubmissionTest::SetUp();
    // They outlast the test, since the namespace of the public ConfigMap would take long to go.
    static Api lasting(control_plane().Connect());
    for (const char* file : {"user-roles.yaml", "public-config.yaml"}) {
      for (const Value& object : RenderChart(file)) Require(lasting.Apply(object, ""));
    }
    Apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ada}, "
        "roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: ada}]}");
    // The API server authorizes from a cache, and a controller adds the chart's roles to `edit`.
    for (const std::vector<std::string>& right : std::vector<std::vector<std::string>>{
             {"create", "trainjobs"},
             {"list", "pods"},
             {"get", "pods", "--subresource=log"},
             {"list", "clustertrainingruntimes"},
             {"get", "configmaps/kubeflow-trainer-public", "--namespace=kubeflow-system"}}) {
      std::vector<std::string> question = {"auth", "can-i", "--as=ada"};
      question.insert(question.end(), right.begin(), right.end());
      Eventually([&] { return Kubectl(question).code == 0; });
    }
    StartOperator({.config = RenderChart("config.yaml").at(0)["data"].Key("config.yaml").text()});
    kube::Connection connection = control_plane().Connect();
    connection.impersonate = "ada";
    sdk_ = std::make_unique<SdkClient>(connection, ns());
  }

  SdkClient& sdk() { return *sdk_; }

  SdkClient::Job AwaitStatus(const std::string& name, const std::string& status, Where where = Where::current()) {
    SdkClient::Job job;
    const auto reached = [&] {
      job = sdk().GetJob(name);
      return job.status == status;
    };
    if (!WaitFor(reached)) Fail(fmt::format("the SDK shows {} as {}, not {}", name, job.status, status), where);
    return job;
  }

  Pod AwaitStep(const std::string& job, const std::string& step, Where where = Where::current()) {
    SdkClient::Step seen;
    const auto running = [&] {
      seen = sdk().GetJob(job).steps[step];
      return seen.status == "Running";
    };
    Eventually(running, kPatience, where);
    return GetPod(seen.pod);
  }

  void AwaitSdkEvent(const std::string& job, const testing::Matcher<std::string>& line,
                     Where where = Where::current()) {
    Eventually([&] { return testing::Value(sdk().GetJobEvents(job), Contains(line)); }, kPatience, where);
  }

  // A simulated node has no address. The server finds that out only after it has checked the user's rights, the pod
  // and the container.
  void ExpectLogWithinReach(const std::string& job, const std::string& step) {
    const auto request = sdk().LogRequest(job, step);
    ASSERT_TRUE(request) << step;
    EXPECT_THAT(sdk().client().Call(*request).message, HasSubstr("no preferred addresses found"));
  }

 private:
  std::unique_ptr<SdkClient> sdk_;
};

TEST_F(SdkTest, ListsTheChartsRuntimes) {
  EXPECT_THAT(sdk().trainer_version(), StartsWith("v2."));
  std::vector<std::string> listed;
  for (const auto& [name, runtime] : sdk().ListRuntimes()) listed.push_back(name + "=" + runtime.framework);
  EXPECT_THAT(listed, ElementsAre("deepspeed-distributed=deepspeed", "jax-distributed=jax", "mlx-distributed=mlx",
                                  "mpi-distributed=mpi", "torch-distributed=torch", "torchtune-llama3.2-1b=torchtune",
                                  "torchtune-llama3.2-3b=torchtune", "torchtune-qwen2.5-1.5b=torchtune",
                                  "xgboost-distributed=xgboost"));
}

TEST_F(SdkTest, FollowsAJobFromTheQueueThroughAFallbackToItsDeletion) {
  sdk().Train("train", "torch-distributed", kTwoNodes,
              "annotations: {shunter.dev/accelerators: 'h100:8, a100:4', shunter.dev/tier: Spot}");
  AwaitPhase("train", "Queued");
  EXPECT_EQ(sdk().GetJob("train").status, "Created");
  EXPECT_FALSE(sdk().LogRequest("train", "node-0"));
  AwaitSdkEvent("train", HasSubstr("h100"));

  AddGpuNodes("a100-80gb", 2);
  const SdkClient::Job running = AwaitStatus("train", "Running");
  EXPECT_THAT(running.steps, ElementsAre(Key("node-0"), Key("node-1")));
  for (const auto& [name, step] : running.steps) {
    EXPECT_EQ(step.device + " x " + step.device_count, "gpu x 4");
    EXPECT_EQ(GetPod(step.pod).Env("PET_MASTER_ADDR"), "train-node-0-0.train");
  }
  AwaitSdkEvent("train", StartsWith("Placed: "));
  EXPECT_EQ(Status("train")["placement.tier"].text(), "Spot");

  Complete("train");
  EXPECT_EQ(sdk().ListJobs().at("train").status, "Complete");
  EXPECT_EQ(sdk().GetJob("train").steps["node-1"].status, "Succeeded");
  sdk().DeleteJob("train");
  EXPECT_THAT(sdk().ListJobs(), IsEmpty());
  Eventually([&] { return Pods("train").empty(); });
}

TEST_F(SdkTest, SeesOnePodForEachStepAcrossRestartsAndTheCauseAmongTheEvents) {
  AddGpuNodes("h100", 2);
  sdk().Train("train", "torch-distributed", kTwoNodes);
  AwaitStatus("train", "Running");
  EndContainer(AwaitStep("train", "node-1"), {.code = 7});
  Eventually([&] { return Status("train")["attempt"].number() == 2; });
  AwaitPhase("train", "Running");
  AwaitStatus("train", "Running");
  AwaitSdkEvent("train", AllOf(StartsWith("WorkerFailed: "), HasSubstr("rank 1"), HasSubstr("7")));

  // A Suspended condition that stayed, even a false one, would hide the job's running for good.
  SetSuspended("train", true);
  AwaitPhase("train", "Suspended");
  EXPECT_EQ(sdk().GetJob("train").status, "Created");
  SetSuspended("train", false);
  AwaitPhase("train", "Running");
  AwaitStatus("train", "Running");

  // The SDK lists pods that have ended too.
  std::map<int, int> existing;
  for (const PodEvent& event : pod_record().Events()) {
    if (event.pod.ns != ns() || event.pod.job != "train") continue;
    existing[event.pod.rank.value_or(-1)] += event.created ? 1 : -1;
    EXPECT_LE(existing[event.pod.rank.value_or(-1)], 1) << event.pod;
  }
  ExpectLogWithinReach("train", "node-0");
}

TEST_F(SdkTest, CountsTheLauncherAsTheFirstNode) {
  AddGpuNodes("h100", 2);
  sdk().Train("ring", "deepspeed-distributed", kTwoNodes);
  SdkClient::Job running = AwaitStatus("ring", "Running");
  EXPECT_THAT(running.steps, ElementsAre(Key("node-0"), Key("node-1")));
  EXPECT_THAT(running.steps["node-0"].pod, StartsWith("ring-launcher-0-0-"));
  EXPECT_THAT(running.steps["node-1"].pod, StartsWith("ring-node-0-0-"));

  EndContainer(AwaitStep("ring", "node-0"), {.code = 0});
  AwaitStatus("ring", "Complete");
  ExpectLogWithinReach("ring", "node-0");
}

TEST_F(SdkTest, SeesTheInitializersAsStepsBeforeTheNodes) {
  AddNode(Node("cpu-0"));
  AddGpuNodes("h100", 1);
  Apply("{apiVersion: v1, kind: PersistentVolume, metadata: {name: " + ns() +
        "}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, hostPath: {path: /workspace}, "
        "claimRef: {name: initializer-tune, namespace: " +
        ns() + "}}}");
  sdk().Train(
      "tune", "torchtune-llama3.2-1b",
      "trainer: {command: [tune, run], args: [epochs=1]}, initializer: {model: {storageUri: 'hf://team/model'}}");
  const Pod dataset = AwaitStep("tune", "dataset-initializer");
  const Pod model = AwaitStep("tune", "model-initializer");
  const SdkClient::Job preparing = sdk().GetJob("tune");
  EXPECT_EQ(preparing.status, "Created");
  EXPECT_THAT(preparing.steps, ElementsAre(Key("dataset-initializer"), Key("model-initializer")));
  ExpectLogWithinReach("tune", "model-initializer");

  EndContainer(dataset, {.code = 0, .container = "dataset-initializer"});
  EndContainer(model, {.code = 0, .container = "model-initializer"});
  SdkClient::Job running = AwaitStatus("tune", "Running");
  EXPECT_THAT(running.steps, ElementsAre(Key("dataset-initializer"), Key("model-initializer"), Key("node-0")));
  EXPECT_EQ(running.steps["model-initializer"].status, "Succeeded");
  EXPECT_EQ(running.steps["node-0"].device_count, "2");
}

TEST_F(SdkTest, SeesADeadlineAsFailure) {
  sdk().Train("late", "torch-distributed", "activeDeadlineSeconds: 1");
  AwaitStatus("late", "Failed");
  AwaitSdkEvent("late", StartsWith("DeadlineExceeded: "));
}

TEST_F(SdkTest, RenderAndTheServerAgreeOnNumbersWithAPoint) {
  const auto job = [](const std::string& cpu) {
    return Job("job", "trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 1.0, cpu: " + cpu + "}}}");
  };
  const auto render = [&](const std::string& cpu) {
    return RunCommand({SHUNTER_BINARY, "render", "-f", "-"}, job(cpu));
  };
  EXPECT_THAT(TryApply(job("0.5")), HasSubstr("limits.cpu"));
  EXPECT_THAT(render("0.5").err, HasSubstr(R"(limits.cpu: the API server takes a fraction only as text; write "0.5")"));
  EXPECT_EQ(TryApply(job("2.0")), "");
  EXPECT_EQ(render("2.0").code, 0);
}

TEST_F(SdkTest, ReadsTheLimitsOfEveryKindOfWorker) {
  AddNode(Node("cpu-0"));
  AddNode(Node("sliced").Gpus("a100-80gb", 1).MixedMig({{"1g.10gb", 7}}, 1));
  AddNode(Node("amd-0").Label("amd.com/gpu.product-name", "AMD_Instinct_MI300X_OAM").Resource("amd.com/gpu", "8"));
  sdk().Train("amd", "torch-distributed", "", "annotations: {shunter.dev/accelerators: 'h100:8, mi300x:8'}");
  sdk().Train("bare", "torch-distributed", "");
  sdk().Train("slice", "torch-distributed", "trainer: {resourcesPerNode: {limits: {nvidia.com/mig-1g.10gb: 1.0}}}");
  EXPECT_EQ(AwaitStatus("bare", "Running").steps["node-0"].device, "");
  EXPECT_EQ(AwaitStatus("slice", "Running").steps["node-0"].device, "mig-1g.10gb");
  EXPECT_EQ(AwaitStatus("amd", "Running").steps["node-0"].device_count, "8");
  EXPECT_THAT(sdk().ListJobs(), ElementsAre(Key("amd"), Key("bare"), Key("slice")));
}

}  // namespace
}  // namespace shunter::test
