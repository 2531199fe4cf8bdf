// Pod templates that differ from Kubeflow's own.
#include "runtime_support.h"

namespace shunter::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kAlone = "containers: [{name: trainer, image: base}]";

Value Container(const Pod& pod, const std::string& name) { return pod.object["spec.containers"].Find("name", name); }

std::string MainOf(const Pod& pod) {
  return pod.object["metadata.annotations"].Key("shunter.dev/main-container").text();
}

TEST(HostNetworkTest, EveryPodOnItResolvesClusterNames) {
  const std::string pod = std::string(kNode) + ", hostNetwork: true";
  const Objects objects(
      JobSet("", {{"fetch", "dataset-initializer", pod}, {"node", "trainer", pod}, {"server", "", pod}}) + Job(""));
  for (const char* host : {"train-fetch-0-0", "train-node-0-0", "train-server-0-0"}) {
    EXPECT_EQ(objects.Host(host).object["spec.dnsPolicy"].text(), "ClusterFirstWithHostNet") << host;
  }
}

TEST(HostNetworkTest, OtherTemplatesKeepTheirPolicy) {
  for (const auto& [fields, policy] : Cases{{"hostNetwork: true, dnsPolicy: Default", "Default"},
                                            {"hostNetwork: true, dnsPolicy: ClusterFirst", "ClusterFirst"},
                                            {"hostNetwork: false", ""},
                                            {"dnsPolicy: None", "None"}}) {
    const Pod pod = Objects(Single("torch: {}", std::string(kNode) + ", " + fields) + Job("")).Leader();
    EXPECT_EQ(pod.object["spec.dnsPolicy"].text(), policy) << fields;
  }
}

TEST(TrainerContainerTest, TakesTheJobsSettingsUnderAnyName) {
  const std::string job =
      Job("trainer: {image: mine, command: [go], env: [{name: A, value: a}], "
          "resourcesPerNode: {limits: {nvidia.com/gpu: 2}}}, recovery: {strategy: InPlace}");
  const std::string sidecar = ", initContainers: [{name: node, image: proxy, restartPolicy: Always}]";
  const std::string pair = "containers: [{name: log, image: log}, {name: trainer}]";
  for (const auto& [runtime, name] : Cases{
           {Single("torch: {}", "containers: [{name: trainer}]"), "trainer"},
           {Single("torch: {}", "containers: [{name: pytorch}]" + sidecar), "pytorch"},
           {Single("torch: {}", pair), "trainer"},
           {JobSet("mlPolicy: {torch: {}}", {{"node", "", pair}}), "trainer"},
           {Single("torch: {}", "containers: [{name: trainer, image: log}, {name: node}]"), "node"},
       }) {
    SCOPED_TRACE(runtime);
    const Pod pod = Objects(runtime + job).Leader();
    const Value trainer = Container(pod, name);
    EXPECT_EQ(MainOf(pod), name == "node" ? "" : name);
    EXPECT_EQ(trainer["image"].text(), "mine");
    EXPECT_EQ(trainer["command"].text(), R"(["/.shunter/work/shunter-agent","run","--","go"])");
    EXPECT_EQ(trainer["resources.limits"].Key("nvidia.com/gpu").text(), "2");
    EXPECT_THAT(Column(trainer["env"]), testing::IsSupersetOf({"A", "PET_MASTER_ADDR"}));
    EXPECT_THAT(Column(pod.object["spec.containers"], "image"), Contains("mine").Times(1));
  }
}

TEST(TrainerContainerTest, MpiLauncherAndNodesMayEachHaveTheirOwnName) {
  const Objects objects(JobSet("mlPolicy: {mpi: {}}", {{"node", "", "containers: [{name: sshd, image: sshd}]"},
                                                       {"launcher", "", "containers: [{name: mpirun}]"}}) +
                        Job("trainer: {image: mine, resourcesPerNode: {limits: {nvidia.com/gpu: 2}}}"));
  const Value launcher = Container(objects.Host("train-launcher-0-0"), "mpirun");
  EXPECT_EQ(launcher["image"].text(), "mine");
  EXPECT_THAT(Column(launcher["volumeMounts"]), ElementsAre("mpi-ssh-auth", "mpi-hostfile"));
  const Value node = Container(objects.Leader(), "sshd");
  EXPECT_EQ(MainOf(objects.Leader()), "sshd");
  EXPECT_EQ(node["resources.limits"].Key("nvidia.com/gpu").text(), "2");
  EXPECT_THAT(Column(node["volumeMounts"]), Contains("mpi-ssh-auth"));
}

TEST(TrainerContainerTest, PatchesReachItByItsNameButSetNoVariables) {
  const auto patched = [](const std::string& fields) {
    return Single("torch: {}", kAlone) +
           Job("podSpecOverrides: [{targetJobs: [{name: node}], containers: [{name: trainer, " + fields + "}]}]");
  };
  const Pod pod = Objects(patched("volumeMounts: [{name: data, mountPath: /data}]")).Leader();
  EXPECT_THAT(Column(Container(pod, "trainer")["volumeMounts"]), Contains("data"));
  EXPECT_THAT(Refusal(patched("env: [{name: A, value: a}]")), HasSubstr("use spec.trainer.env"));
}

TEST(TrainerContainerTest, IsNeverGuessedAmongSeveral) {
  for (const auto& [containers, refusal] :
       Cases{{"{name: a, image: a}, {name: b, image: b}", "one container named"},
             {"{name: node, image: a}, {name: node, image: b}", "one container named"},
             {"{name: trainer}, {name: log}", "containers[1].image: is missing"},
             {"", "containers: is empty"}}) {
    EXPECT_THAT(Refusal(Single("", "containers: [" + containers + "]") + Job("")), HasSubstr(refusal));
  }
}

}  // namespace
}  // namespace shunter::test
