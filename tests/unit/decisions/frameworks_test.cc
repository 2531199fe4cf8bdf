// The pods of each framework.
#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <array>
#include <memory>
#include "manager/calls/ssh_key.h"
#include "runtime_support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

TEST(FrameworkTest, JaxFollowsThePlacedChoice) {
  const std::string text = Single("jax: {}") + Job(Choices("{type: h100, numNodes: 2}, {type: l4, numNodes: 4}"));
  const Pod pod = Objects(text, 1).Host("train-node-0-3");
  EXPECT_EQ(pod.Env("JAX_NUM_PROCESSES"), "4");
  EXPECT_EQ(pod.Env("JAX_COORDINATOR_ADDRESS"), "train-node-0-0.train:29500");
  EXPECT_EQ(FieldOf(pod.trainer(), "JAX_PROCESS_ID"), kIndex);
  EXPECT_EQ(pod.trainer()["ports"].text(), R"([{"containerPort":29500}])");
  EXPECT_EQ(pod.Env("PET_NNODES"), "");
}

TEST(FrameworkTest, XgboostHasAWorkerForEachPod) {
  const std::string runtime = Single("xgboost: {}, numNodes: 3");
  const Pod pod = Objects(runtime + Job(Choices("{type: l4, count: 4}"))).Leader();
  EXPECT_EQ(pod.Env("DMLC_NUM_WORKER"), "3");
  EXPECT_EQ(pod.Env("DMLC_TRACKER_URI") + ":" + pod.Env("DMLC_TRACKER_PORT"), "train-node-0-0.train:29500");
  EXPECT_EQ(FieldOf(pod.trainer(), "DMLC_TASK_ID"), kIndex);
  EXPECT_EQ(pod.trainer()["ports.0.containerPort"].number(), 29500);
  EXPECT_EQ(Objects(runtime + Job("trainer: {resourcesPerNode: {limits: {cpu: 8}}}")).Leader().Env("DMLC_NUM_WORKER"),
            "3");
}

TEST(FrameworkTest, XgboostCountsMoreWorkersOnlyIfTheJobStartsThem) {
  const auto job = [](const std::string& processes, const std::string& gpus) {
    return Single("xgboost: {}, numNodes: 3") +
           Job("trainer: {numProcPerNode: " + processes +
               ", resourcesPerNode: {limits: {cpu: 8, nvidia.com/gpu: " + gpus + "}}}");
  };
  for (const auto& [processes, workers] : Cases{{"gpu", "12"}, {"2", "6"}, {"9", "12"}, {"auto", "3"}, {"cpu", "3"}}) {
    EXPECT_EQ(Objects(job(processes, "4")).Leader().Env("DMLC_NUM_WORKER"), workers) << processes;
    EXPECT_EQ(Objects(job(processes, "0")).Leader().Env("DMLC_NUM_WORKER"), "3") << processes;
  }
  const auto warns = testing::Contains(HasSubstr("uses one of its 4 devices"));
  EXPECT_THAT(TryRender(job("auto", "4")).value().warnings, warns);
  for (const std::string& text : {job("gpu", "4"), job("1", "4"), job("auto", "1")}) {
    EXPECT_THAT(TryRender(text).value().warnings, testing::Not(testing::Contains(HasSubstr("XGBoost"))));
  }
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
                          "JOB_COMPLETION_INDEX", "NVIDIA_VISIBLE_DEVICES"));
  EXPECT_THAT(Column(pod.object["spec.initContainers.1.env"]),
              ElementsAre("JOB_COMPLETION_INDEX", "NVIDIA_VISIBLE_DEVICES"));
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

TEST(MpiTest, AnotherUserCanReadTheKeyWithOrWithoutAGroup) {
  for (const auto& [context, mode] : Cases{{"runAsUser: 1000", "420"}, {"runAsUser: 1000, fsGroup: 1000", "416"}}) {
    const std::string pod = std::string(kNode) + ", securityContext: {" + context + "}";
    const Objects objects(JobSet("mlPolicy: {mpi: {sshAuthMountPath: /home/mpi/.ssh}}",
                                 {{"node", "", pod}, {"launcher", "trainer", pod}}) +
                          Job(""));
    EXPECT_EQ(objects.Leader().object["spec.volumes"].Find("name", "mpi-ssh-auth")["secret.items.0.mode"].text(), mode);
  }
}

TEST(FrameworkTest, TrainerBeyondTheSchemasBoundsIsRefused) {
  EXPECT_THAT(Refusal(Job("trainer: {image: " + std::string(501, 'a') + "}")), HasSubstr("at most 500 characters"));
}

}  // namespace
}  // namespace shunter::test
