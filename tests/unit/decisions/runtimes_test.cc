// The pods of each framework, of runtimes with several jobs, and of jobs that change their runtime.
#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>

#include <array>
#include <memory>

#include "api/codec.h"
#include "cli/render_command.h"
#include "manager/ssh_key.h"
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

constexpr const char* kNode = "containers: [{name: node, image: base}]";
constexpr const char* kIndex = "metadata.annotations['batch.kubernetes.io/job-completion-index']";

struct Replicated {
  std::string name;
  std::string ancestor;
  std::string pod = kNode;
  std::string more;      // Members of the replicated job.
  std::string job_spec;  // Members of its Job's spec.

  std::string Text() const {
    const std::string labels = ancestor.empty() ? "" : "trainer.kubeflow.org/trainjob-ancestor-step: " + ancestor;
    return "{name: " + name + ", template: {metadata: {labels: {" + labels + "}}, spec: {template: {spec: {" + pod +
           "}}, " + job_spec + "}}, " + more + "}";
  }
};

std::string JobSet(const std::string& policy, const std::vector<Replicated>& jobs, const std::string& more = "",
                   const std::string& name = "torch-distributed") {
  std::string list;
  for (const Replicated& job : jobs) list += job.Text() + ", ";
  return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, metadata: {name: " + name +
         "}, spec: {template: {spec: {replicatedJobs: [" + list + "], " + more + "}}, " + policy + "}}\n---\n";
}

std::string Single(const std::string& framework, const std::string& pod = kNode, const std::string& more = "") {
  return JobSet("mlPolicy: {" + framework + "}", {{"node", "trainer", pod}}, more);
}

std::string Mpi(const std::string& options = "runLauncherAsNode: true, sshAuthMountPath: /home/mpi/.ssh") {
  return JobSet("mlPolicy: {mpi: {" + options + "}}",
                {{"node", "", "containers: [{name: node, image: sshd, command: [sshd]}]"},
                 {"launcher", "trainer", kNode, "dependsOn: [{name: node, status: Ready}]"}},
                "successPolicy: {operator: All, targetReplicatedJobs: [launcher]}");
}

Replicated Initializer(const std::string& name) {
  return {name, name,
          "containers: [{name: " + name +
              ", image: fetch, env: [{name: STORAGE_URI, value: 'hf://a/b'}, {name: KEEP, value: k}], "
              "volumeMounts: [{name: initializer, mountPath: /workspace}]}]"};
}

std::string Tuning(const std::string& name = "torchtune-llama3.2-1b", const std::string& retention = "") {
  return JobSet("mlPolicy: {torch: {}}",
                {Initializer("dataset-initializer"),
                 Initializer("model-initializer"),
                 {"node", "trainer",
                  "containers: [{name: node, image: tune, resources: {limits: {nvidia.com/gpu: 2}}, "
                  "command: [tune, run, recipe, epochs=1, output_dir=/workspace/out, tokenizer.path=/workspace/t], "
                  "volumeMounts: [{name: initializer, mountPath: /workspace}]}]",
                  "dependsOn: [{name: dataset-initializer, status: Complete}, "
                  "{name: model-initializer, status: Complete}]"}},
                "volumeClaimPolicies: [{templates: [{metadata: {name: initializer, labels: {team: a}}, "
                "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}}], " +
                    retention + "}]",
                name);
}

class Objects {
 public:
  explicit Objects(const std::string& text, int choice = 0) {
    const auto rendered = TryRender(text, choice);
    if (!rendered) Fail(rendered.error());
    items_ = Yaml(rendered->output)["items"];
  }

  Value Only(const std::string& kind) const { return items_.Find("kind", kind); }
  Pod Host(const std::string& hostname) const {
    const Value pod = items_.Find("spec.hostname", hostname);
    if (!pod.exists()) Fail("no pod has the host name " + hostname);
    return Pod::From(pod);
  }
  Pod Leader() const { return Host("train-node-0-0"); }
  std::vector<std::string> Hosts() const {
    std::vector<std::string> hosts;
    for (const Value& item : items_.items()) {
      if (item["kind"].text() == "Pod") hosts.push_back(item["spec.hostname"].text());
    }
    return hosts;
  }

 private:
  Value items_;
};

std::string FieldOf(const Value& container, const std::string& variable) {
  return container["env"].Find("name", variable)["valueFrom.fieldRef.fieldPath"].text();
}

std::vector<std::string> Column(const Value& list, const std::string& field = "name") {
  std::vector<std::string> names;
  for (const Value& item : list.items()) names.push_back(field.empty() ? item.text() : item[field].text());
  return names;
}

std::string Label(const Pod& pod, const std::string& name) {
  return pod.object["metadata.labels"].Key("jobset.sigs.k8s.io/" + name).text();
}

std::string Patch(const std::string& job, const std::string& pod, const std::string& manager = "example.com/a") {
  return "{manager: " + manager + ", trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: " + job +
         ", template: {spec: {template: {" + pod + "}}}}]}}}}";
}

TEST(FrameworkTest, JaxFollowsThePlacedChoice) {
  const std::string text = Single("jax: {}") + Job(Choices("{type: h100, numNodes: 2}, {type: l4, numNodes: 4}"));
  const Pod pod = Objects(text, 1).Host("train-node-0-3");
  EXPECT_EQ(pod.Env("JAX_NUM_PROCESSES"), "4");
  EXPECT_EQ(pod.Env("JAX_COORDINATOR_ADDRESS"), "train-node-0-0.train:29500");
  EXPECT_EQ(FieldOf(pod.trainer(), "JAX_PROCESS_ID"), kIndex);
  EXPECT_EQ(pod.trainer()["ports"].text(), R"([{"containerPort":29500}])");
  EXPECT_EQ(pod.Env("PET_NNODES"), "");
}

TEST(FrameworkTest, XgboostHasAWorkerForEachDeviceElseEachNode) {
  const std::string runtime = Single("xgboost: {}, numNodes: 3");
  const Pod pod = Objects(runtime + Job(Choices("{type: l4, count: 4}"))).Leader();
  EXPECT_EQ(pod.Env("DMLC_NUM_WORKER"), "12");
  EXPECT_EQ(pod.Env("DMLC_TRACKER_URI") + ":" + pod.Env("DMLC_TRACKER_PORT"), "train-node-0-0.train:29500");
  EXPECT_EQ(FieldOf(pod.trainer(), "DMLC_TASK_ID"), kIndex);
  EXPECT_EQ(pod.trainer()["ports.0.containerPort"].number(), 29500);
  EXPECT_EQ(Objects(runtime + Job("trainer: {resourcesPerNode: {limits: {cpu: 8}}}")).Leader().Env("DMLC_NUM_WORKER"),
            "3");
}

TEST(FrameworkTest, VariablesAreSetWithNoTrainerBlockAndFollowTheSubdomain) {
  const std::string network = "network: {subdomain: ring, publishNotReadyAddresses: false}";
  for (const auto& [framework, variable] : Cases{{"torch: {}", "PET_MASTER_ADDR"},
                                                 {"jax: {}", "JAX_COORDINATOR_ADDRESS"},
                                                 {"xgboost: {}", "DMLC_TRACKER_URI"}}) {
    const Objects objects(Single(framework, kNode, network) + Job(""));
    EXPECT_THAT(objects.Leader().Env(variable), testing::StartsWith("train-node-0-0.ring"));
    EXPECT_EQ(objects.Leader().object["spec.subdomain"].text(), "ring");
    EXPECT_EQ(objects.Only("Service")["metadata.name"].text(), "ring");
    EXPECT_EQ(objects.Only("Service")["spec.publishNotReadyAddresses"].text(), "false");
  }
  const Objects nameless(Single("", kNode, "network: {enableDNSHostnames: false}") + Job(""));
  EXPECT_FALSE(nameless.Leader().object["spec.subdomain"].exists());
}

TEST(FrameworkTest, TorchTakesTheProcessCountAsANumberOrAWord) {
  const auto count = [](const std::string& policy, const std::string& own, const std::string& gpus) {
    const std::string job = Job("trainer: {resourcesPerNode: {limits: {cpu: 6, " + gpus + "}}, " + own + "}");
    return Objects(Single("torch: {" + policy + "}") + job).Leader().Env("PET_NPROC_PER_NODE");
  };
  EXPECT_EQ(count("numProcPerNode: auto", "", "nvidia.com/gpu: 2"), "2");
  EXPECT_EQ(count("numProcPerNode: auto", "", ""), "6");
  EXPECT_EQ(count("numProcPerNode: 3", "", "nvidia.com/gpu: 2"), "3");
  EXPECT_EQ(count("numProcPerNode: 3", "numProcPerNode: cpu", "nvidia.com/gpu: 2"), "6");
  EXPECT_EQ(count("numProcPerNode: cpu", "numProcPerNode: gpu", "nvidia.com/gpu: 2"), "2");
  EXPECT_EQ(count("", "numProcPerNode: gpu", ""), "gpu");
  EXPECT_EQ(count("", "numProcPerNode: '5'", ""), "5");
  // Another resource with "gpu" in its name is not counted.
  EXPECT_EQ(count("", "", "nvidia.com/gpu: 2, example.com/gpu-memory: 40"), "2");
}

TEST(FrameworkTest, TorchVariablesAlsoReachTheContainersThatTheRuntimeNames) {
  const Pod pod =
      Objects(Single("torch: {envInjection: {targets: [{jobName: node, containerNames: [check]}]}}",
                     std::string(kNode) + ", initContainers: [{name: check, image: c}, {name: other, image: o}]") +
              Job("trainer: {numNodes: 2}"))
          .Leader();
  EXPECT_THAT(Column(pod.object["spec.initContainers.0.env"]),
              ElementsAre("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT",
                          "JOB_COMPLETION_INDEX"));
  EXPECT_THAT(Column(pod.object["spec.initContainers.1.env"]), ElementsAre("JOB_COMPLETION_INDEX"));
}

TEST(FrameworkTest, PlainRuntimeTakesResourcesClaimsAndItsJobsParallelism) {
  const Objects objects(JobSet("", {{"node", "trainer", kNode, "", "parallelism: 2, completions: 2"}}) +
                        Job("trainer: {resourcesPerNode: {limits: {cpu: 3}, claims: [{name: gpu}]}}"));
  EXPECT_THAT(objects.Hosts(), SizeIs(2));
  EXPECT_EQ(objects.Leader().trainer()["resources"].text(), R"({"claims":[{"name":"gpu"}],"limits":{"cpu":"3"}})");
}

std::string TuneJob(const std::string& model, const std::string& trainer, const std::string& choices = "") {
  return Tuning("torchtune-" + model) +
         Job(fmt::format("runtimeRef: {{name: torchtune-{}}}, trainer: {{command: [tune, run], {}}}, {}", model,
                         trainer, choices.empty() ? "" : Choices(choices)));
}

TEST(TorchtuneTest, CommandGainsTheEndpointRecipeConfigAndTheRuntimesPaths) {
  const Pod pod = Objects(TuneJob("llama3.2-1b", "args: [epochs=3]")).Leader();
  EXPECT_THAT(Column(pod.trainer()["command"], ""),
              ElementsAre("tune", "run", "--rdzv_endpoint=train-node-0-0.train:29500", "full_finetune_distributed",
                          "--config", "llama3_2/1B_full", "output_dir=/workspace/out", "tokenizer.path=/workspace/t"));
  EXPECT_EQ(pod.trainer()["args"].text(), R"(["epochs=3"])");
  EXPECT_EQ(pod.Env("PET_NPROC_PER_NODE"), "2");
  EXPECT_EQ(pod.Env("PET_MASTER_ADDR") + pod.Env("PET_MASTER_PORT"), "");
}

TEST(TorchtuneTest, RecipeFollowsTheArgumentsAndThePlacedChoice) {
  const std::string lora = "args: ['model.lora_attn_modules=[q_proj]']";
  const std::string qlora = "args: ['model.lora_attn_modules=[q_proj]', model.quantize_base=True]";
  const std::string dora = "args: ['model.lora_attn_modules=[q_proj]', model.quantize_base=True, model.use_dora=True]";
  const std::string one = "{type: h100, count: 1}";
  const Cases cases = {
      {TuneJob("llama3.2-3b", "", one),
       R"("run","full_finetune_single_device","--config","llama3_2/3B_full_single_device")"},
      {TuneJob("qwen2.5-1.5b", lora), R"("lora_finetune_distributed","--config","qwen2_5/1.5B_lora")"},
      {TuneJob("llama3.2-1b", lora, one),
       R"("lora_finetune_single_device","--config","llama3_2/1B_lora_single_device")"},
      {TuneJob("llama3.2-1b", qlora, one),
       R"("lora_finetune_single_device","--config","llama3_2/1B_qlora_single_device")"},
      {TuneJob("llama3.2-1b", dora, one), "llama3_2/1B_lora_single_device"},
      {TuneJob("llama3.3-70b", qlora), R"("lora_finetune_distributed","--config","llama3_3/70B_qlora")"},
      {TuneJob("llama3.3-70b", "numNodes: 2"),
       R"("full_finetune_distributed","--config","llama3_3/70B_full_multinode")"},
      {TuneJob("mine", "args: [recipe, --config, own]"), R"(["tune","run"])"}};
  for (const auto& [text, part] : cases)
    EXPECT_THAT(Objects(text).Leader().trainer()["command"].text(), HasSubstr(part));

  const std::string fallback = TuneJob("llama3.2-1b", "", one + ", {type: l4, count: 4}");
  EXPECT_THAT(Objects(fallback, 1).Leader().trainer()["command"].text(), HasSubstr("full_finetune_distributed"));
  for (const auto& [text, message] :
       Cases{{TuneJob("gemma-2b", ""), "spec.runtimeRef.name: names no model"},
             {TuneJob("llama3.2-1b", "", one + ", {type: l4, numNodes: 2}"), "spec.trainer.numNodes: must be 1"},
             {TuneJob("llama3.3-70b", "numNodes: 2, " + lora), "no LoRA config"},
             {TuneJob("qwen2.5-1.5b", qlora, one), "no QLoRA config"},
             {TuneJob("llama3.2-1b", qlora), "ask for one GPU"}}) {
    EXPECT_THAT(Refusal(text), HasSubstr(message));
  }
}

TEST(MpiTest, LauncherIsOneOfTheNodes) {
  const Objects objects(Mpi() +
                        Job("trainer: {image: mine, command: [mpirun], numNodes: 3, env: [{name: A, value: a}], "
                            "resourcesPerNode: {limits: {nvidia.com/gpu: 4, memory: 8Gi}}}",
                            "name: train, uid: u"));
  EXPECT_THAT(objects.Hosts(), ElementsAre("train-launcher-0-0", "train-node-0-0", "train-node-0-1"));
  EXPECT_EQ(objects.Only("ConfigMap")["metadata.name"].text(), "train-mpi-hostfile");
  EXPECT_EQ(objects.Only("ConfigMap")["data.hostfile"].text(),
            "train-node-0-0.train slots=4\ntrain-node-0-1.train slots=4\ntrain-launcher-0-0.train slots=4\n");
  const Value secret = objects.Only("Secret");
  EXPECT_EQ(secret["type"].text() + " " + secret["immutable"].text(), "kubernetes.io/ssh-auth true");
  EXPECT_EQ(secret["metadata.ownerReferences.0.uid"].text(), "u");

  const Pod launcher = objects.Host("train-launcher-0-0");
  const Pod node = objects.Host("train-node-0-1");
  for (const Pod* pod : {&launcher, &node}) {
    EXPECT_EQ(pod->trainer()["resources.limits"].text(), R"({"memory":"8Gi","nvidia.com/gpu":"4"})");
    EXPECT_EQ(pod->Env("A"), "a");
    EXPECT_EQ(pod->trainer()["volumeMounts"].Find("name", "mpi-ssh-auth")["mountPath"].text(), "/home/mpi/.ssh");
    const Value keys = pod->object["spec.volumes"].Find("name", "mpi-ssh-auth")["secret"];
    EXPECT_EQ(keys["secretName"].text(), "train-mpi-ssh-auth");
    EXPECT_THAT(Column(keys["items"], "path"), ElementsAre("id_rsa", "id_rsa.pub", "authorized_keys"));
    EXPECT_THAT(Column(keys["items"], "key"), ElementsAre("ssh-privatekey", "ssh-publickey", "ssh-publickey"));
    EXPECT_THAT(Column(keys["items"], "mode"), ElementsAre("416", "420", "420"));
  }
  EXPECT_EQ(launcher.trainer()["image"].text() + launcher.trainer()["command.0"].text(), "minempirun");
  EXPECT_EQ(node.trainer()["image"].text() + node.trainer()["command.0"].text(), "sshdsshd");
  EXPECT_EQ(node.rank, 1);
  EXPECT_EQ(launcher.trainer()["volumeMounts"].Find("name", "mpi-hostfile")["mountPath"].text(), "/etc/mpi");
  EXPECT_EQ(launcher.Env("OMPI_MCA_orte_default_hostfile"), "/etc/mpi/hostfile");
  EXPECT_EQ(launcher.Env("OMPI_MCA_orte_keep_fqdn_hostnames"), "true");
  EXPECT_EQ(launcher.Env("OMPI_MCA_orte_set_default_slots"), "4");
  EXPECT_EQ(launcher.Env("OMPI_MCA_plm_rsh_args"), "-o ConnectionAttempts=10");
  EXPECT_EQ(node.Env("OMPI_MCA_orte_default_hostfile"), "");
}

TEST(MpiTest, OneNodeIsOnePod) {
  const Objects objects(Mpi() + Job("trainer: {numNodes: 1}"));
  EXPECT_THAT(objects.Hosts(), ElementsAre("train-launcher-0-0"));
  EXPECT_EQ(objects.Only("ConfigMap")["data.hostfile"].text(), "train-launcher-0-0.train slots=1\n");
}

TEST(MpiTest, PlainLauncherTakesNoDevicesAndRootGetsAKeyThatSshAccepts) {
  const Objects objects(Mpi("") + Job("trainer: {numNodes: 2}, " + Choices("{type: l4, count: 2}")));
  EXPECT_THAT(objects.Hosts(), ElementsAre("train-node-0-0", "train-node-0-1", "train-launcher-0-0"));
  EXPECT_EQ(objects.Only("ConfigMap")["data.hostfile"].text(),
            "train-node-0-0.train slots=2\ntrain-node-0-1.train slots=2\n");
  const Pod launcher = objects.Host("train-launcher-0-0");
  EXPECT_FALSE(launcher.trainer()["resources"].exists());
  EXPECT_EQ(launcher.trainer()["volumeMounts.0.mountPath"].text(), "/root/.ssh");
  EXPECT_EQ(launcher.object["spec.volumes.0.secret.items.0.mode"].number(), 0600);
  EXPECT_EQ(objects.Leader().trainer()["resources.limits"].text(), R"({"nvidia.com/gpu":"2"})");
}

TEST(MpiTest, SlotsAreTheJobsElseTheRuntimesElseTheChoicesDevices) {
  const std::string choices = Choices("{type: h100, count: 8}, {type: l4, count: 2}");
  const auto slots = [&](const std::string& options, const std::string& trainer, int choice) {
    const Objects objects(Mpi(options) + Job("trainer: {" + trainer + "}, " + choices), choice);
    return objects.Host("train-launcher-0-0").Env("OMPI_MCA_orte_set_default_slots");
  };
  EXPECT_EQ(slots("numProcPerNode: 1", "", 0), "8");
  EXPECT_EQ(slots("numProcPerNode: 1", "", 1), "2");
  EXPECT_EQ(slots("numProcPerNode: 3", "", 0), "3");
  EXPECT_EQ(slots("numProcPerNode: 3", "numProcPerNode: 1", 0), "1");
}

TEST(MpiTest, KeysAreNewEachTimeAndThePublicLineBelongsToThePrivateKey) {
  const manager::SshKey key = manager::MakeSshKey().value();
  EXPECT_NE(key.private_key, manager::MakeSshKey()->private_key);
  EXPECT_THAT(key.private_key, HasSubstr("BEGIN EC PRIVATE KEY"));

  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new_mem_buf(key.private_key.c_str(), -1), BIO_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> parsed(
      PEM_read_bio_PrivateKey(pem.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  ASSERT_EQ(EVP_PKEY_get_bits(parsed.get()), 521);
  using std::string_view_literals::operator""sv;
  constexpr auto kLead = "\0\0\0\023ecdsa-sha2-nistp521\0\0\0\010nistp521\0\0\0\205"sv;
  std::array<unsigned char, kLead.size() + 133> blob{};
  std::ranges::copy(kLead, blob.begin());
  ASSERT_EQ(
      EVP_PKEY_get_octet_string_param(parsed.get(), OSSL_PKEY_PARAM_PUB_KEY, &blob.at(kLead.size()), 133, nullptr), 1);
  std::array<unsigned char, 2 * blob.size()> text{};
  const int size = EVP_EncodeBlock(text.data(), blob.data(), static_cast<int>(blob.size()));
  EXPECT_EQ(key.public_key, "ecdsa-sha2-nistp521 " + std::string(text.begin(), text.begin() + size) + "\n");
}

TEST(JobSetTest, InitializerWithNoVolumeCanReadItsJobsNameFromItsLabel) {
  const std::string path = "metadata.labels['jobset.sigs.k8s.io/jobset-name']";
  const Replicated cache{"dataset-initializer", "dataset-initializer",
                         "containers: [{name: dataset-initializer, image: cache, env: [{name: JOB, valueFrom: "
                         "{fieldRef: {apiVersion: v1, fieldPath: \"" +
                             path + "\"}}}]}]"};
  const Pod pod = Objects(JobSet("mlPolicy: {torch: {}}", {cache, {"node", "trainer"}}) +
                          Job("initializer: {dataset: {storageUri: 'cache://a/b'}}"))
                      .Host("train-dataset-initializer-0-0");
  EXPECT_EQ(FieldOf(pod.object["spec.containers.0"], "JOB"), path);
  EXPECT_EQ(pod.job, "train");
}

TEST(JobSetTest, TrainerGetsNoPodGroupAndNoAddressForProgressReports) {
  const Objects objects(JobSet("mlPolicy: {torch: {}}, podGroupPolicy: {volcano: {}}", {{"node", "trainer"}}) +
                        Job(""));
  EXPECT_FALSE(objects.Only("PodGroup").exists());
  EXPECT_THAT(objects.Leader().object.text(),
              testing::Not(testing::AnyOf(HasSubstr("scheduling.k8s.io"), HasSubstr("KUBEFLOW_TRAINER_SERVER"))));
}

TEST(JobSetTest, PodWithNoMainContainerEndsWhenOneFailsOrAllHaveEnded) {
  const Pod pod = Objects(JobSet("", {{"node", "trainer"},
                                      {"pair", "", "containers: [{name: a, image: i}, {name: b, image: i}]"}}) +
                          Job("", "name: train, uid: u"))
                      .Host("train-pair-0-0");
  const auto exit_code = [&](const std::string& first, const std::string& second) {
    const Value seen = Yaml("{metadata: " + pod.object["metadata"].text() +
                            ", status: {phase: Running, containerStatuses: "
                            "[{name: a, state: {" +
                            first + "}}, {name: b, state: {" + second + "}}]}}");
    const auto worker = api::DecodePod(seen.json()).value().worker;
    EXPECT_EQ(worker->role + std::to_string(worker->rank), "pair1");
    return worker->exit ? worker->exit->code : std::nullopt;
  };
  EXPECT_EQ(exit_code("terminated: {exitCode: 0}", "running: {}"), std::nullopt);
  EXPECT_EQ(exit_code("running: {}", "terminated: {exitCode: 3}"), 3);
  EXPECT_EQ(exit_code("terminated: {exitCode: 0}", "terminated: {exitCode: 0}"), 0);
}

TEST(JobSetTest, InitializersTakeTheJobsSettingsAndNoDevicesAndShareItsClaim) {
  const Objects objects(Tuning("torch-distributed") +
                        Job("initializer: {dataset: {storageUri: 's3://b/k', env: [{name: B, value: b}], "
                            "secretRef: {name: keys}}}",
                            "name: train, uid: u"));
  const Pod dataset = objects.Host("train-dataset-initializer-0-0");
  const Value container = dataset.object["spec.containers.0"];
  EXPECT_THAT(Column(container["env"]), ElementsAre("STORAGE_URI", "KEEP", "B", "JOB_COMPLETION_INDEX"));
  EXPECT_EQ(container["env.0.value"].text(), "s3://b/k");
  EXPECT_EQ(container["envFrom"].text(), R"([{"secretRef":{"name":"keys"}}])");
  EXPECT_FALSE(container["resources"].exists());
  EXPECT_EQ(Label(dataset, "replicatedjob-name"), "dataset-initializer");
  const Pod model = objects.Host("train-model-initializer-0-0");
  EXPECT_EQ(model.object["spec.containers.0.env.0.value"].text(), "hf://a/b");
  for (const Pod& pod : {dataset, model, objects.Leader()}) {
    EXPECT_EQ(pod.object["spec.volumes.0"].text(),
              R"({"name":"initializer","persistentVolumeClaim":{"claimName":"initializer-train"}})");
    EXPECT_FALSE(pod.object["metadata.labels"].Key("trainer.kubeflow.org/trainjob-ancestor-step").exists());
  }
  const Value claim = objects.Only("PersistentVolumeClaim");
  EXPECT_EQ(claim["metadata.name"].text() + claim["metadata.labels.team"].text(), "initializer-traina");
  EXPECT_EQ(claim["spec.resources.requests.storage"].text(), "20Gi");
  EXPECT_EQ(claim["metadata.ownerReferences.0.uid"].text(), "u");

  const Objects retained(Tuning("torch-distributed", "retentionPolicy: {whenDeleted: Retain}") +
                         Job("", "name: train, uid: u"));
  EXPECT_EQ(retained.Only("PersistentVolumeClaim")["metadata.name"].text(), "initializer-train");
  EXPECT_FALSE(retained.Only("PersistentVolumeClaim")["metadata.ownerReferences"].exists());
}

TEST(JobSetTest, ReplicasHaveJobSetsIdentity) {
  const Objects objects(JobSet("",
                               {{"server", "", kNode, "replicas: 2, groupName: aux", "parallelism: 2"},
                                {"node", "trainer"},
                                {"board", "", "containers: [{name: web, image: w}]", "groupName: aux"}},
                               "coordinator: {replicatedJob: server, jobIndex: 1, podIndex: 1}") +
                        Job(""));
  EXPECT_THAT(objects.Hosts(), ElementsAre("train-node-0-0", "train-server-0-0", "train-server-0-1", "train-server-1-0",
                                           "train-server-1-1", "train-board-0-0"));
  const Pod pod = objects.Host("train-server-1-0");
  for (const auto& [name, value] : Cases{{"replicatedjob-replicas", "2"},
                                         {"global-replicas", "4"},
                                         {"job-index", "1"},
                                         {"job-global-index", "1"},
                                         {"group-name", "aux"},
                                         {"group-replicas", "3"},
                                         {"job-group-index", "1"},
                                         {"coordinator", "train-server-1-1.train"}}) {
    EXPECT_EQ(Label(pod, name), value) << name;
    EXPECT_EQ(pod.object["metadata.annotations"].Key("jobset.sigs.k8s.io/" + name).text(), value) << name;
  }
  EXPECT_EQ(pod.rank, 0);
  EXPECT_EQ(pod.object["metadata.labels"].Key("batch.kubernetes.io/job-name").text(), "train-server-1");
  const Pod board = objects.Host("train-board-0-0");
  EXPECT_EQ(Label(board, "job-global-index") + Label(board, "job-group-index"), "32");
  EXPECT_NE(Label(board, "job-key"), Label(pod, "job-key"));
  EXPECT_EQ(FieldOf(board.object["spec.containers.0"], "JOB_COMPLETION_INDEX"), kIndex);
}

TEST(JobSetTest, LongestNameFitsEveryRole) {
  const Objects objects(Tuning("torch-distributed") + Job("", "name: " + std::string(63, 'x')));
  EXPECT_THAT(objects.Hosts(), testing::AllOf(SizeIs(3), testing::Each(SizeIs(testing::Le(57)))));
}

TEST(AgentTest, WrapsTheCommandAndLeavesItsArgumentsAlone) {
  const Pod pod =
      Objects(Job("trainer: {command: [torchrun, 'a b'], args: [$(X)]}, recovery: {strategy: InPlace}")).Leader();
  EXPECT_EQ(pod.trainer()["command"].text(), R"x(["/.shunter/work/shunter-agent","run","--","torchrun","a b"])x");
  EXPECT_EQ(pod.trainer()["args"].text(), R"x(["$(X)"])x");
  EXPECT_EQ(pod.Env("SHUNTER_ATTEMPT"), "1");
  EXPECT_THAT(Column(pod.object["spec.initContainers"]), ElementsAre("shunter-agent"));
  const Objects mpi(Mpi() + Job("trainer: {command: [mpirun], numNodes: 2}, recovery: {strategy: InPlace}"));
  EXPECT_EQ(mpi.Leader().agent_mode(), "attached");
}

TEST(AgentTest, IsLeftOutWithAWarningWhereOnlyANewContainerWouldDo) {
  const auto main = [](const std::string& more) { return "containers: [{name: node, image: base, " + more + "}]"; };
  const std::string awaited =
      JobSet("", {{"node", "trainer", main("command: [a], readinessProbe: {tcpSocket: {port: 1}}")},
                  {"client", "", main("command: [b]"), "dependsOn: [{name: node, status: Ready}]"}});
  for (const auto& [runtime, fix] :
       Cases{{Single("torch: {}"), "repeat it in spec.trainer.command"},
             {Single("torch: {}", main("command: [a], livenessProbe: {tcpSocket: {port: 1}}")), "use stallSeconds"},
             {Single("torch: {}", main("command: [a], lifecycle: {postStart: {sleep: {seconds: 1}}}")),
              "into the command"},
             {Single("torch: {}", main("command: [a, '--id=$(PET_RDZV_ID)']")), "read the variable"},
             {Single("torch: {}", main("command: [a], args: ['$(SHUNTER_ATTEMPT)']")), "read the variable"},
             {awaited, "would not start anew"}}) {
    const std::string text = runtime + Job("recovery: {strategy: InPlace}");
    EXPECT_EQ(Objects(text).Leader().agent_mode(), "") << fix;
    EXPECT_THAT(TryRender(text).value().warnings, testing::Contains(HasSubstr(fix)));
  }
}

TEST(JobSetTest, ExclusiveTopologyKeepsOtherJobsOutOfTheDomain) {
  const std::string key = "alpha.jobset.sigs.k8s.io/exclusive-topology: rack";
  const Pod pod = Objects(Job("annotations: {" + key + "}")).Leader();
  const Value own = pod.object["spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"];
  const Value others = pod.object["spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"];
  EXPECT_EQ(own["topologyKey"].text() + others["topologyKey"].text(), "rackrack");
  EXPECT_EQ(own["labelSelector.matchExpressions.0.values.0"].text(), Label(pod, "job-key"));
  EXPECT_THAT(Column(others["labelSelector.matchExpressions"], "operator"), ElementsAre("Exists", "NotIn"));
  EXPECT_EQ(others["namespaceSelector"].text(), "{}");

  const Pod labelled = Objects(Job("annotations: {alpha.jobset.sigs.k8s.io/node-selector: 'true', " + key + "}",
                                   "name: train, namespace: lab"))
                           .Leader();
  EXPECT_EQ(labelled.object["spec.nodeSelector"].text(),
            R"({"alpha.jobset.sigs.k8s.io/namespaced-job":"lab_train-node-0"})");
  EXPECT_FALSE(labelled.object["spec.affinity"].exists());
}

TEST(JobSetTest, FieldsThatRestateWhatHappensAreTakenAndOthersAreNamed) {
  const std::string harmless =
      JobSet(
          "mlPolicy: {torch: {}}, podGroupPolicy: {coscheduling: {scheduleTimeoutSeconds: 60}}",
          {{"node", "trainer", std::string(kNode) + ", schedulerName: volcano, restartPolicy: OnFailure",
            "replicas: 1, groupName: default",
            "completionMode: Indexed, parallelism: 1, completions: 1, suspend: false, podReplacementPolicy: Failed"}},
          "suspend: false, failurePolicy: {restartStrategy: Recreate}, startupPolicy: {startupPolicyOrder: AnyOrder}") +
      Job("");
  EXPECT_EQ(Objects(harmless).Leader().object["spec.schedulerName"].text(), "volcano");
  EXPECT_THAT(TryRender(harmless)->warnings, IsEmpty());

  const std::string idle = JobSet(
                               "mlPolicy: {torch: {elasticPolicy: {minNodes: 1}}}, podGroupPolicy: {volcano: "
                               "{networkTopology: {mode: hard}}}",
                               {{"node", "trainer", kNode, "", "maxFailedIndexes: 1"}}, "ttlSecondsAfterFinished: 0") +
                           Job("");
  EXPECT_THAT(TryRender(idle)->warnings,
              ElementsAre(HasSubstr("torch.elasticPolicy"), HasSubstr("volcano.networkTopology"),
                          HasSubstr("spec.template.spec.ttlSecondsAfterFinished"),
                          HasSubstr("replicatedJobs[0].template.spec.maxFailedIndexes")));
  EXPECT_THAT(TryRender(Single("jax: {}") + Job("trainer: {env: [{name: JAX_PROCESS_ID, value: '0'}]}"))->warnings,
              ElementsAre(HasSubstr("spec.trainer.env[0]: JAX_PROCESS_ID is set by Shunter")));
  EXPECT_THAT(TryRender(Single("flux: {}"))->warnings, ElementsAre(HasSubstr("spec.mlPolicy.flux")));
}

const std::string& Patchable() {
  static const std::string kText = Single(
      "torch: {}",
      "containers: [{name: node, image: base, volumeMounts: [{name: a, mountPath: /a, readOnly: true}], "
      "securityContext: {runAsUser: 1}}, {name: proxy, image: p, env: [{name: X, value: x}, {name: Z, value: z}]}], "
      "initContainers: [{name: first, image: i}, {name: second, image: i}], nodeSelector: {zone: a, disk: ssd}, "
      "tolerations: [{key: old, operator: Exists}], imagePullSecrets: [{name: old}], "
      "volumes: [{name: a, emptyDir: {}}, {name: b, configMap: {name: c, optional: true}}]");
  return kText;
}

TEST(OverrideTest, EveryReleasesFormMergesByKubernetesKeys) {
  const std::string spec =
      "serviceAccountName: sa, nodeSelector: {zone: b}, tolerations: [{key: new, operator: Exists}], "
      "schedulingGates: [{name: gate}], imagePullSecrets: [{name: new}], terminationGracePeriodSeconds: 90, "
      "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, configMap: {name: d}}], "
      "initContainers: [{name: second, env: [{name: I, value: i}]}, {name: first}], "
      "containers: [{name: proxy, env: [{name: Z, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}, "
      "{name: node, volumeMounts: [{name: b, mountPath: /a}], securityContext: {runAsGroup: 2}}]";
  const Value patched = Objects(Patchable() + Job("runtimePatches: [" + Patch("node", "spec: {" + spec + "}") + "]"))
                            .Leader()
                            .object["spec"];
  EXPECT_EQ(patched["serviceAccountName"].text(), "sa");
  EXPECT_EQ(patched["nodeSelector"].text(), R"({"disk":"ssd","zone":"b"})");
  EXPECT_THAT(Column(patched["tolerations"], "key"), ElementsAre("new"));
  EXPECT_THAT(Column(patched["imagePullSecrets"]), ElementsAre("new", "old"));
  EXPECT_THAT(Column(patched["schedulingGates"]), ElementsAre("gate"));
  EXPECT_EQ(patched["volumes.0"].text(), R"({"name":"a","persistentVolumeClaim":{"claimName":"data"}})");
  EXPECT_EQ(patched["volumes.1.configMap"].text(), R"({"name":"d","optional":true})");
  EXPECT_THAT(Column(patched["initContainers"]), ElementsAre("first", "second"));
  EXPECT_EQ(patched["initContainers.1.env.0.value"].text(), "i");
  EXPECT_THAT(Column(patched["containers.1.env"], "value"), ElementsAre("x", "", ""));
  EXPECT_EQ(FieldOf(patched["containers.1"], "Z"), "spec.nodeName");
  EXPECT_EQ(patched["containers.0.volumeMounts.0"].text(), R"({"mountPath":"/a","name":"b","readOnly":true})");
  EXPECT_EQ(patched["containers.0.securityContext"].text(), R"({"runAsGroup":2,"runAsUser":1})");
  EXPECT_EQ(patched["containers.0.env"].Find("name", "TORCH_ELASTIC_SHUTDOWN_TIMEOUT")["value"].text(), "90");

  for (const std::string& older : {"podSpecOverrides: [{targetJobs: [{name: node}], " + spec + "}]",
                                   "podTemplateOverrides: [{targetJobs: [{name: node}], spec: {" + spec + "}}]"}) {
    EXPECT_EQ(Objects(Patchable() + Job(older)).Leader().object["spec"].text(), patched.text());
  }
}

TEST(OverrideTest, LaterPatchWinsAndOnlyPodMetadataReachesPods) {
  const Objects objects(
      Job("labels: {team: a}, annotations: {note: b}, runtimePatches: [" +
          Patch("node", "metadata: {labels: {x: '1', z: '1'}, annotations: {shunter.dev/rank: '7'}}") + ", " +
          Patch("node", "metadata: {labels: {z: '2', jobset.sigs.k8s.io/jobset-name: other}}", "example.com/b") +
          ", {manager: example.com/c, time: '2030-01-01T00:00:00Z', "
          "trainingRuntimeSpec: {template: {metadata: {labels: {cost: c}}}}}]"));
  const Pod pod = objects.Leader();
  EXPECT_EQ(pod.object["metadata.labels.x"].text() + pod.object["metadata.labels.z"].text() + pod.job, "12train");
  EXPECT_FALSE(pod.object["metadata.labels.team"].exists());
  EXPECT_FALSE(pod.object["metadata.annotations"].Key("shunter.dev/rank").exists());
  const Value service = objects.Only("Service")["metadata"];
  EXPECT_EQ(service["labels.team"].text() + service["annotations.note"].text() + service["labels.cost"].text(), "abc");
}

TEST(OverrideTest, PatchNarrowsTheNodesThatArePlannedOn) {
  const std::string nodes =
      Document(Node("a").Gpus("l4").Label("zone", "x")) + Document(Node("b").Gpus("l4").Label("zone", "z"));
  const Pod pod = Objects(nodes + Job(Choices("{type: l4}") + ", runtimePatches: [" +
                                      Patch("node", "spec: {nodeSelector: {zone: z}}") + "]"))
                      .Leader();
  EXPECT_THAT(pod.object["spec.affinity"].text(), HasSubstr(R"("values":["b"])"));
}

TEST(OverrideTest, RefusalsNameTheFieldAndTheFix) {
  const auto patched = [](const std::string& job, const std::string& spec) {
    return Patchable() + Job("runtimePatches: [" + Patch(job, "spec: {" + spec + "}") + "]");
  };
  const auto env = [](const std::string& name) { return Job("trainer: {env: [{name: " + name + ", value: x}]}"); };
  const Replicated trainer{"node", "trainer"};
  const Cases cases = {
      {patched("nodes", ""), "replicatedJobs[0].name: the runtime has no job \"nodes\"; it has node"},
      {patched("node", "containers: [{name: main}]"), "template.spec.containers[0].name: the runtime's job"},
      {patched("node", "initContainers: [{name: proxy}]"), "it has first, second"},
      {patched("node", "containers: [{name: node, env: [{name: A}]}]"), "containers[0].env: cannot be set"},
      {patched("node", "priorityClassName: high"), "priorityClassName: unknown field"},
      {Job("podSpecOverrides: [{targetJobs: [{name: launcher}]}]"), "spec.podSpecOverrides[0].targetJobs[0].name"},
      {Job("runtimePatches: [{manager: a.io/b}, {manager: a.io/b}]"), "two entries of the manager"},
      {Job("runtimePatches: [{}]"), "spec.runtimePatches[0]: needs the field manager"},
      {Job("initializer: {model: {storageUri: 'hf://a/b'}}"), "spec.initializer.model: needs a runtime with a job"},
      {Job("initializer: {dataset: {storageUri: a/b}}"), "spec.initializer.dataset.storageUri: must be a URI"},
      {Job("trainer: {numProcPerNode: all}"), "must be a number, auto, cpu or gpu"},
      {Single("xgboost: {}") + env("DMLC_TASK_ID"), "spec.trainer.env[0].name: DMLC_TASK_ID is set by Shunter"},
      {Mpi() + env("OMPI_MCA_plm_rsh_args"), "OMPI_MCA_plm_rsh_args is set by Shunter"},
      {Single("flux: {}") + Job(""), "spec.mlPolicy.flux: Shunter does not support Flux"},
      {Mpi("mpiImplementation: MPICH") + Job(""), "mpiImplementation: Shunter supports only OpenMPI"},
      {Single("torch: {}, jax: {}"), "names several frameworks"},
      {Single("torch: {envInjection: {targets: [{jobName: node, containerNames: [x]}]}}"), "has no container \"x\""},
      {JobSet("", {{"a"}, {"b"}}), "has no trainer"},
      {JobSet("", {{"node", "trainer", kNode, "replicas: 2"}}), "replicas: must be 1"},
      {JobSet("", {{"node", "trainer", kNode, "dependsOn: [{name: b, status: Ready}]"}, {"b"}}),
       "no earlier job \"b\""},
      {JobSet("", {trainer, {"b", "", "containers: [{name: b}]"}}), "containers[0].image: is missing"},
      {JobSet("", {trainer, {"b", "", kNode, "replicas: 10000", "parallelism: 10000"}}), "the most is 10000"},
      {JobSet("", {trainer}, "successPolicy: {operator: Any, targetReplicatedJobs: [b]}"), "there is no job \"b\""},
      {JobSet("", {trainer}, "coordinator: {replicatedJob: node, podIndex: 1}") + Job(""),
       "podIndex: must be at most 0"},
      {JobSet("", {trainer}, "failurePolicy: {rules: [{action: FailJobSet, onJobFailureMessagePatterns: ['(']}]}"),
       "is no RE2 expression"},
      {JobSet("mlPolicy: {mpi: {}}", {{"launcher"}}) + Job("trainer: {numNodes: 2}"), "no job named \"node\""},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Refusal(text), HasSubstr(message)) << text;
}

TEST(RuntimesTest, AnotherUserCanReadTheKeyWithOrWithoutAGroup) {
  for (const auto& [context, mode] : Cases{{"runAsUser: 1000", "420"}, {"runAsUser: 1000, fsGroup: 1000", "416"}}) {
    const std::string pod = std::string(kNode) + ", securityContext: {" + context + "}";
    const Objects objects(JobSet("mlPolicy: {mpi: {sshAuthMountPath: /home/mpi/.ssh}}",
                                 {{"node", "", pod}, {"launcher", "trainer", pod}}) +
                          Job(""));
    EXPECT_EQ(objects.Leader().object["spec.volumes"].Find("name", "mpi-ssh-auth")["secret.items.0.mode"].text(), mode);
  }
}

TEST(RuntimesTest, AcceleratorsOutsideTheSeatsAreNamed) {
  const Replicated judge{"judge", "", "containers: [{name: node, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]"};
  EXPECT_THAT(TryRender(JobSet("mlPolicy: {torch: {}}", {{"node", "trainer"}, judge}) + Job(""))->warnings,
              ElementsAre(HasSubstr("the accelerators of the runtime's job judge")));
}

TEST(RuntimesTest, TrainerBeyondTheSchemasBoundsIsRefused) {
  EXPECT_THAT(Refusal(Job("trainer: {image: " + std::string(501, 'a') + "}")), HasSubstr("at most 500 characters"));
}

}  // namespace
}  // namespace shunter::test
