#include <set>

#include "api/codec/codec.h"
#include "cli/render_command.h"
#include "render/identity.h"
#include "sim/pod.h"
#include "support.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

using sim::Pod;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

Pod Worker(const std::string& text, int choice = 0, size_t rank = 0) {
  const auto rendered = TryRender(text, choice);
  if (!rendered) Fail(rendered.error());
  return Pod::From(Yaml(rendered->output)["items"].items().at(rank + 1));
}

// A runtime whose trainer has these members, and whose pod has those.
std::string Trainer(const std::string& members, const std::string& pod = "") {
  return Runtime("spec: {containers: [{name: node, image: base, " + members + "}], " + pod + "}");
}

std::string Limits(const std::string& limits) { return "trainer: {resourcesPerNode: {limits: {" + limits + "}}}"; }

render::Workload Resolve(const std::string& job) {
  return render::ResolveWorkload(api::DecodeTrainJob(Yaml(job).json()), api::DecodeRuntime(Yaml(Trainer("")).json()),
                                 BuiltIn())
      .value();
}

TEST(RenderTest, ContainerWithNoDeviceSeesNoGpu) {
  const Cases cases = {
      {Job(""), "void"},
      {Job(Limits("nvidia.com/gpu: 0, rdma/hca: 1")), "void"},
      {Job("trainer: {env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}"), "all"},
      {Job(Limits("nvidia.com/gpu: 1")), ""},
      {Job(Choices("{type: h100}")), ""},
      {Job(Limits("aliyun.com/gpu-mem: 4")), ""},
      {Trainer("resources: {claims: [{name: gpu}]}", "resourceClaims: [{name: gpu, resourceClaimName: gpu}]") + Job(""),
       ""}};
  for (const auto& [text, visible] : cases) EXPECT_EQ(Worker(text).Env("NVIDIA_VISIBLE_DEVICES"), visible) << text;
  const Pod pod = Worker(Trainer("", "initContainers: [{name: fetch, image: cuda}]") + Job(Choices("{type: h100}")));
  EXPECT_EQ(pod.object["spec.initContainers.0.env"].Find("name", "NVIDIA_VISIBLE_DEVICES")["value"].text(), "void");
}

TEST(RenderTest, WorkerHasUpstreamsIdentityAndTorchVariables) {
  const Pod pod =
      Worker(Job("trainer: {numNodes: 3}, " + Choices("{type: h100, count: 8}"), "name: train, uid: u"), 0, 2);
  const Cases identity = {
      {"jobset.sigs.k8s.io/jobset-name", "train"},       {"jobset.sigs.k8s.io/jobset-uid", "u"},
      {"jobset.sigs.k8s.io/replicatedjob-name", "node"}, {"jobset.sigs.k8s.io/job-index", "0"},
      {"jobset.sigs.k8s.io/restart-attempt", "0"},       {"batch.kubernetes.io/job-completion-index", "2"}};
  for (const auto& [key, value] : identity) {
    EXPECT_EQ(pod.object["metadata.labels"].Key(key).text(), value) << key;
    EXPECT_EQ(pod.object["metadata.annotations"].Key(key).text(), value) << key;
  }
  const Cases variables = {{"PET_NNODES", "3"},
                           {"PET_NPROC_PER_NODE", "8"},
                           {"PET_MASTER_PORT", "29500"},
                           {"PET_MASTER_ADDR", "train-node-0-0.train"}};
  for (const auto& [name, value] : variables) EXPECT_EQ(pod.Env(name), value);
  for (const char* name : {"PET_NODE_RANK", "JOB_COMPLETION_INDEX"}) {
    EXPECT_EQ(pod.trainer()["env"].Find("name", name)["valueFrom.fieldRef.fieldPath"].text(),
              "metadata.annotations['batch.kubernetes.io/job-completion-index']");
  }
  EXPECT_THAT(pod.name, testing::MatchesRegex("train-node-0-2-[a-z0-9]{5}"));
  EXPECT_EQ(pod.trainer()["terminationMessagePolicy"].text(), "FallbackToLogsOnError");
}

TEST(RenderTest, PlainRuntimeGetsNoTorchVariablesAndItsTrainerIsFoundByName) {
  const Pod pod = Worker(Runtime("spec: {containers: [{name: proxy, image: p}, {name: node}]}", "") +
                         Job("trainer: {image: mine, env: [{name: PET_NNODES, value: '9'}]}"));
  EXPECT_EQ(pod.object["spec.containers.0.image"].text(), "p");
  EXPECT_EQ(pod.trainer()["image"].text(), "mine");
  EXPECT_EQ(pod.Env("PET_NNODES"), "9");
  EXPECT_EQ(pod.Env("PET_MASTER_ADDR"), "");
}

TEST(RenderTest, ProcessCountFollowsTheDevicesElseTheCpus) {
  const std::string four_gpus = Trainer("resources: {limits: {nvidia.com/gpu: 4}}");
  const Cases cases = {{Job(Limits("mig-1g.10gb: 1, cpu: 8")), "1"},
                       {four_gpus + Job(Limits("memory: 8Gi")), "4"},
                       {four_gpus + Job(Choices("{type: l4}")), "4"},
                       {four_gpus + Job(Choices("{type: l4, count: 2}")), "2"},
                       {four_gpus + Job("trainer: {numProcPerNode: 1}"), "1"},
                       {four_gpus + Job(Limits("nvidia.com/gpu: 0, cpu: 2500m")), "3"},
                       {Job(""), "1"}};
  for (const auto& [text, count] : cases) EXPECT_EQ(Worker(text).Env("PET_NPROC_PER_NODE"), count) << text;
}

TEST(RenderTest, OnlySeveralRanksOnMigEarnAWarning) {
  EXPECT_THAT(TryRender(Job(Choices("{mig: 1g.10gb}")))->warnings, IsEmpty());
  for (const char* choice : {"{mig: 1g.10gb, count: 2}", "{mig: 1g.10gb, numNodes: 2}"}) {
    EXPECT_THAT(TryRender(Job(Choices(choice)))->warnings, ElementsAre(HasSubstr("NCCL 2.31")));
  }
}

TEST(RenderTest, ChoiceOverJobOverRuntimeKeyByKey) {
  const std::string text = Trainer(
                               "env: [{name: A, value: r}, {name: B, value: r}], "
                               "resources: {requests: {cpu: 2}, limits: {cpu: 4, nvidia.com/gpu: 4, rdma/hca: 1}}") +
                           Job("trainer: {env: [{name: A, value: j}], resourcesPerNode: {limits: {memory: 8Gi}}}, " +
                               Choices("{type: h100}, {mig: 1g.10gb, count: 1, env: [{name: A, value: c}], "
                                       "resources: {cpu: 90, rdma/hca: 0, vpc.amazonaws.com/efa: 4}}"));
  const Pod first = Worker(text);
  EXPECT_EQ(first.trainer()["resources.limits"].text(),
            R"({"cpu":"4","memory":"8Gi","nvidia.com/gpu":"4","rdma/hca":"1"})");
  EXPECT_EQ(first.trainer()["resources.requests.cpu"].text(), "2");
  EXPECT_EQ(first.trainer()["env.0.value"].text(), "j");
  const Pod second = Worker(text, 1);
  EXPECT_EQ(second.trainer()["resources.limits"].text(),
            R"({"cpu":"90","memory":"8Gi","nvidia.com/mig-1g.10gb":"1","vpc.amazonaws.com/efa":"4"})");
  EXPECT_EQ(second.Env("A") + second.Env("B"), "cr");
}

TEST(RenderTest, UsersOwnAnnotationWinsOverTheScaleDownShield) {
  const Pod pod = Worker(Runtime("metadata: {annotations: {karpenter.sh/do-not-disrupt: 1h}}, "
                                 "spec: {containers: [{name: node, image: a}]}") +
                         Job(""));
  EXPECT_EQ(pod.object["metadata.annotations"].Key("karpenter.sh/do-not-disrupt").text(), "1h");
  EXPECT_EQ(pod.object["metadata.annotations"].Key("cluster-autoscaler.kubernetes.io/safe-to-evict").text(), "false");
}

TEST(RenderTest, SharedMemoryFitsTheLimitAndYieldsToTheUsersMount) {
  EXPECT_EQ(Worker(Job("")).object["spec.volumes.0.emptyDir"].text(), R"({"medium":"Memory"})");
  const std::string resized = Job(Limits("memory: 64Gi") + ", " + Choices("{type: l4, resources: {memory: 8Gi}}"));
  EXPECT_EQ(Worker(resized).object["spec.volumes.0.emptyDir.sizeLimit"].text(), "4Gi");

  const Pod own = Worker(
      Trainer("volumeMounts: [{name: mine, mountPath: /dev/shm}]", "volumes: [{name: mine, emptyDir: {}}]") + Job(""));
  EXPECT_EQ(own.object["spec.volumes"].text(), R"([{"emptyDir":{},"name":"mine"}])");
  EXPECT_THAT(own.trainer()["volumeMounts"].items(), SizeIs(1));
}

TEST(RenderTest, TemplateIsKeptAndItsAffinityNarrowed) {
  const Pod pod =
      Worker(Document(Node("a").Gpus("l4").Label("zone", "y")) + Job(Choices("{type: l4}")) +
             Trainer("workingDir: /w, ports: [{containerPort: 80}]",
                     "serviceAccountName: sa, terminationGracePeriodSeconds: 300, affinity: {nodeAffinity: {"
                     "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["
                     "{matchExpressions: [{key: zone, operator: In, values: [x]}]}, "
                     "{matchExpressions: [{key: zone, operator: Exists}]}]}}}"));
  EXPECT_EQ(pod.trainer()["workingDir"].text(), "/w");
  EXPECT_EQ(pod.trainer()["ports"].text(), R"([{"containerPort":80},{"containerPort":29500}])");
  EXPECT_EQ(pod.object["spec.serviceAccountName"].text(), "sa");
  EXPECT_EQ(pod.Env("TORCH_ELASTIC_SHUTDOWN_TIMEOUT"), "300");
  const auto terms =
      pod.object["spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"].items();
  EXPECT_THAT(terms, SizeIs(2));
  for (const Value& term : terms) {
    EXPECT_EQ(term["matchExpressions.0.key"].text() + term["matchFields.0.values.0"].text(), "zonea");
  }
}

TEST(RenderTest, LongestNamesStayValidAndDistinctForAThousandWorkersAndTenRestarts) {
  std::set<std::string> pods;
  std::set<std::string> hosts;
  for (const char* last : {"a", "b"}) {
    const render::Workload workload = Resolve(Job("", "uid: u, name: " + std::string(62, 'x') + last));
    for (int rank = 0; rank < 1000; ++rank) {
      hosts.insert(render::HostName(workload, 1000, {rank}));
      for (int attempt = 1; attempt <= 11; ++attempt) pods.insert(render::PodName(workload, 1000, {rank}, attempt));
    }
    for (const auto& [key, value] : render::WorkerMeta(workload, 1000, {999}, 11).labels)
      EXPECT_LE(value.size(), 63U) << key;
  }
  EXPECT_EQ(hosts.size(), 2000U);
  EXPECT_EQ(pods.size(), 22000U);
  for (const std::string& name : pods) {
    ASSERT_TRUE(name.size() <= 63 && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == name.npos)
        << name;
  }
}

// A running job finds its choice again by this key after an upgrade.
TEST(RenderTest, StoredKeyOfAChoiceNeverChanges) {
  EXPECT_EQ(Resolve(Job(Choices("{type: A100, count: 4, numNodes: 4, waitSeconds: 9}"))).choices[0].key,
            "a100:4x4/44136fa3");
}

TEST(RenderTest, RefusalsNameTheFieldAndTheFix) {
  const auto annotated = [](const std::string& list) {
    return Job("", "name: train, annotations: {shunter.dev/accelerators: '" + list + "'}");
  };
  const Cases cases = {
      {Job("", "name: " + std::string(64, 'x')), "metadata.name: must be at most 63"},
      {Job("", "name: Llama"), "metadata.name: must start with a lower-case letter"},
      {Job(Choices("{type: h100, count: 0}")), "[0].count: must be at least 1"},
      {Job(Choices("{count: 1}")), "[0].type: is missing"},
      {Job(Choices("{type: any}, {type: l4}")), "[0].type: \"any\" must be the last"},
      {Job(Choices("{type: h100}, {type: H100, count: 1, waitSeconds: 5}")), "[1]: repeats"},
      {Job(Choices("{mig: 1g.10gb+me}, {type: mig-1g.10gb.me}")), "[1]: repeats"},
      {Job(Choices("{mig: 3g}")), "[0].mig: \"3g\" is not a MIG profile"},
      {Job(Choices("{type: l4, minCuda: new}")), "[0].minCuda: must be a version"},
      {Job(Choices("{type: any, minMemory: 80}")), "[0].minMemory: needs a unit"},
      {Job(Choices("{type: l4, resources: {nvidia.com/gpu: 2}}")), "is an accelerator"},
      {Job(Choices("{type: l4, resources: {cpus: 2}}")), "resources.cpus: is no resource"},
      {Job(Choices("{type: h1000}")), "did you mean h100"},
      {Job(Limits("mig-1g.5gb: 1, nvidia.com/mig-2g.10gb: 1")), "one kind of accelerator"},
      {Job(Limits("mig-1g.5gb: 1, nvidia.com/gpu: 1")), "one kind of accelerator"},
      {Job(Limits("nvidia.com/gpu: 500m")), "whole number of devices"},
      {Job(Limits("gpus: 8")), "limits.gpus: is no resource"},
      {Trainer("resources: {requests: {memory: 64Gi}}") + Job(Limits("memory: 8Gi")),
       "spec.trainer.resourcesPerNode: the request for memory (64Gi) is above its limit (8Gi)"},
      {Job("trainer: {env: [{name: PET_NNODES, value: '2'}]}"), "env[0].name: PET_NNODES is set by Shunter"},
      {Job("runtimeRef: {name: mine}"), "no file defines the ClusterTrainingRuntime \"mine\""},
      {annotated("h100:0"), "\"h100:0\" is not a choice"},
      {annotated("h100,,l4"), "is not a choice"},
      {annotated("any, l4"), "accelerators: choice 1"},
      {annotated("h1000"), "metadata.annotations.shunter.dev/accelerators: the catalogue has no"},
      {Runtime("spec: {containers: [{name: node}]}") + Job(""), "spec.trainer.image: is missing"},
      {Runtime("spec: {containers: [{name: main, image: a}, {name: log, image: b}]}"), "one container named \"node\""},
      {Runtime("spec: {containers: [{name: node}]}", Choices("{type: any}, {type: l4}")), "must be the last"},
      {Trainer("", "nodeName: a"), "would bypass placement"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Refusal(text), HasSubstr(message)) << text;
}

TEST(RenderTest, TypoInAnotherChoiceEarnsAWarning) {
  EXPECT_THAT(TryRender(Job(Choices("{type: h100}, {type: a1000}")))->warnings,
              ElementsAre(HasSubstr("accelerators[1].type: the catalogue has no \"a1000\"")));
}

TEST(RenderTest, GivenNodesDecideTheResourceNameAndMakeAModelKnown) {
  const std::string single = Document(Node("a").Gpus("h100").SingleMig("1g.10gb", 7));
  EXPECT_EQ(Worker(single + Job(Limits("mig-1g.10gb: 1"))).trainer()["resources.limits"].text(),
            R"({"nvidia.com/gpu":"1"})");
  EXPECT_EQ(
      Worker(Document(Node("a").Gpus("NVIDIA-H20")) + Job(Choices("{type: h20}"))).object["spec.nodeSelector"].text(),
      R"({"nvidia.com/gpu.product":"NVIDIA-H20"})");
  EXPECT_THAT(Refusal(single + Job(Choices("{type: h1000}"))), HasSubstr("the cluster has h100-mig-1g.10gb"));
  EXPECT_THAT(TryRender(single + Job(Choices("{type: h100}")))->warnings, ElementsAre(HasSubstr("does not fit")));
}

}  // namespace
}  // namespace shunter::test
