// Named pools, and gangs that must stay in one domain or TPU slice.
#include <set>

#include "base/text.h"
#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using PoolTest = PoolFixture;
using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(PoolTest, PodsGetThePoolsSettingsAndItsStatusCountsTheDevices) {
  for (const char* name : {"lab-0", "lab-1"}) AddNode(Node(name).Gpus("h100").Label("site", "lab").Taint("lab"));
  Occupy("notebook", "lab-0", "nvidia.com/gpu: 1");
  StartOperator();
  AddPool("lab", "tolerations: [{key: lab, operator: Exists}], podAnnotations: {example.com/network: rdma}");
  Reserve("ours", "pool: lab, count: 6");
  AwaitStatusOf(kReservation, "ours", "phase", "Active");
  Submit("sure", Gang(1, "{type: h100, count: 4}"));
  Apply(Job("lent", Gang(1, "{type: h100, count: 2}"), "annotations: {shunter.dev/tier: spot}"));

  for (const auto& [job, tier] : Cases{{"sure", "Guaranteed"}, {"lent", "Spot"}}) {
    EXPECT_EQ(AwaitPool(job), "lab");
    EXPECT_EQ(Status(job)["placement.tier"].text(), tier);
    const Pod pod = Pods(job).at(0);
    const Value annotations = pod.object["metadata.annotations"];
    EXPECT_EQ(Selected(pod, "site"), "lab");
    EXPECT_TRUE(pod.object["spec.tolerations"].Find("key", "lab").exists());
    EXPECT_EQ(annotations.Key("example.com/network").text(), "rdma");
    EXPECT_EQ(annotations.Key("shunter.dev/tier").text() == "Spot", tier == "Spot");
  }
  const Value status = AwaitStatusOf(kPool, "lab", "free", "9");
  for (const auto& [field, text] : Cases{{"phase", "Ready"},
                                         {"nodes", "2"},
                                         {"accelerators", "h100"},
                                         {"capacity", "16"},
                                         {"guaranteed", "4"},
                                         {"spot", "2"},
                                         {"reserved", "6"}}) {
    EXPECT_EQ(status[field].text(), text) << field;
  }
  EXPECT_THAT(Kubectl({"get", "acceleratorpools"}).out, ContainsRegex("lab +h100 +2 +16 +9 +4 +2 +6 +Ready "));
}

TEST_F(PoolTest, TiersAndLimitsKeepJobsOutUntilTheyAreEdited) {
  AddSiteNodes("lab", 3);
  StartOperator();
  const std::string first = ns();
  const std::string second = NewNamespace();
  const auto limit = [&](int devices) {
    return fmt::format("limits: [{{namespaces: [{}, {}], maxDevices: {}}}]", first, second, devices);
  };
  AddPool("lab", "tiers: [Spot], " + limit(12));
  Submit("sure", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("sure", "TierNotAllowed")["message"].text(), AllOf(HasSubstr("lab"), HasSubstr("Spot")));
  Patch(kPool, "lab", "spec: {tiers: [Spot, Guaranteed]}");
  AwaitPhase("sure", "Running");

  UseNamespace(second);
  Submit("over", Gang(1, kEightH100, kSpot));
  EXPECT_THAT(AwaitReason("over", "PoolLimit")["message"].text(), HasSubstr("12"));
  UseNamespace(NewNamespace());
  Submit("unlisted", Gang(1, kEightH100));
  AwaitPhase("unlisted", "Running");
  UseNamespace(second);
  EXPECT_THAT(CreatedPods("over"), IsEmpty());
  Patch(kPool, "lab", "spec: {" + limit(16) + "}");
  AwaitPhase("over", "Running");
}

TEST_F(PoolTest, EditingOrDeletingAPoolStopsNoJob) {
  AddSiteNodes("lab", 2);
  Operator& shunter = StartOperator();
  AddPool("lab");
  Submit("sure", Gang(1, kEightH100, "pools: [lab]"));
  Submit("lent", Gang(1, kEightH100, kSpot));
  for (const char* job : {"sure", "lent"}) AwaitPhase(job, "Running");

  int generation = 1;
  for (const std::string& edit : std::vector<std::string>{
           "tiers: [Spot]", "tiers: [Guaranteed]", "limits: [{maxDevices: 0, namespaces: [" + ns() + "]}]",
           "podAnnotations: {example.com/new: 'yes'}", "nodeSelector: {site: elsewhere}",
           "nodeSelector: {site: lab}"}) {
    Patch(kPool, "lab", "spec: {" + edit + "}");
    AwaitStatusOf(kPool, "lab", "observedGeneration", std::to_string(++generation));
  }
  Delete(kPool, "lab");
  const auto counted = [](const Operator& running) {
    return running.Metric("shunter_pool_committed_devices", {{"pool", "h100"}}) == 16;
  };
  Eventually([&] { return counted(shunter); });
  shunter.Kill();
  const Operator& fresh = StartOperator();
  Submit("next", Gang(1, kEightH100, kSpot));
  AwaitReason("next", "InsufficientCapacity");
  EXPECT_TRUE(counted(fresh));
  for (const char* job : {"sure", "lent"}) ExpectUndisturbed(job);
}

TEST_F(PoolTest, MalformedInputIsRefusedAtApply) {
  const auto pool = [](const std::string& spec) {
    return Manifest(kPool, "bad", "nodeSelector: {site: lab}, " + spec);
  };
  const auto reservation = [](const std::string& spec) {
    return Manifest(kReservation, "bad", "pool: lab, namespaces: [nlp], " + spec);
  };
  const auto job = [](const std::string& spec) { return Job("bad", spec); };
  const Cases cases = {
      {Manifest(kPool, "bad", "nodeSelector: {}"), "nodeSelector"},
      {pool("costPerDeviceHour: '$2'"), "costPerDeviceHour"},
      {pool("costPerDeviceHour: '-1'"), "costPerDeviceHour"},
      {pool("tiers: [Cheap]"), "tiers"},
      {pool("limits: [{namespaces: [nlp], maxDevices: -1}]"), "maxDevices"},
      {pool("limits: [{namespaces: [], maxDevices: 1}]"), "namespaces"},
      {pool("autoscaling: {accelerator: h100, devicesPerNode: 8}"), "maxNodes"},
      {pool("autoscaling: {accelerator: h100, devicesPerNode: 0, maxNodes: 1}"), "devicesPerNode"},
      {pool("autoscaling: {accelerator: tpu-v6e, topology: 4by4, devicesPerNode: 4, maxNodes: 4}"), "topology"},
      {reservation("count: 0"), "count"},
      {reservation("count: 1, mig: small"), "mig"},
      {reservation("count: 1, start: tomorrow"), "start"},
      {reservation("count: 1, start: '2030-01-02T00:00:00Z', end: '2030-01-01T00:00:00Z'"), "after start"},
      {Manifest(kReservation, "bad", "pool: lab, count: 1, namespaces: []"), "namespaces"},
      {job(Gang(1, "{type: tpu-v6e, topology: '4x'}")), "topology"},
      {job(Gang(1, "{type: tpu-v6e, topology: '0x4'}")), "topology"},
      {job(Gang(1, kEightH100, "tier: Cheap")), "tier"},
      {job("after: [{name: prepare, when: Sometime}]"), "when"},
      {job("after: [{name: prepare}, {name: prepare}]"), "after"},
      {job("concurrency: {group: nightly, limit: 0}"), "limit"},
      {job("concurrency: {limit: 1}"), "group"}};
  for (const auto& [manifest, field] : cases) EXPECT_THAT(TryApply(manifest), HasSubstr(field)) << manifest;
  EXPECT_EQ(TryApply(pool("costPerDeviceHour: '2.10'")), "");
  EXPECT_EQ(TryApply(reservation("count: 1, start: '2030-01-01T12:00:00+02:00', end: '2030-01-01T11:00:00Z'")), "");
}

class TopologyTest : public PoolFixture {
 protected:
  static constexpr const char* kZone = "topology.kubernetes.io/zone";
  static constexpr const char* kSlice = "cloud.google.com/gke-nodepool";

  // Adds NAME-0, NAME-1 and so on.
  void AddSlice(const std::string& name, const std::string& accelerator, const std::string& topology, int hosts) {
    for (int index = 0; index < hosts; ++index) {
      AddNode(Node(fmt::format("{}-{}", name, index)).Tpus(accelerator, topology, name));
    }
  }

  // The values that the label has on the nodes of these pods.
  std::set<std::string> Domains(const std::vector<Pod>& pods, const std::string& label) {
    std::set<std::string> values;
    for (const Pod& pod : pods) values.insert(Get("Node", pod.node)["metadata.labels"].Key(label).text());
    return values;
  }
};

TEST_F(TopologyTest, GangTakesTheTightestDomainThatHoldsItAndNeverSpansTwo) {
  for (const auto& [zone, nodes] : {std::pair("a", 1), {"b", 4}, {"c", 2}}) {
    for (int index = 0; index < nodes; ++index) {
      AddNode(Node(fmt::format("{}-{}", zone, index)).Gpus("h100").Label(kZone, zone));
    }
  }
  AddNode(Node("no-zone").Gpus("h100"));
  StartOperator();
  const std::string same_zone = fmt::format("sameTopology: {}", kZone);
  Submit("pair", Gang(2, kEightH100, same_zone));
  const std::vector<Pod> pair = AwaitReadyPods("pair", 2);
  EXPECT_THAT(Domains(pair, kZone), ElementsAre("c"));
  for (const Pod& pod : pair) EXPECT_EQ(Selected(pod, kZone), "c");

  Submit("five", Gang(5, kEightH100, same_zone));
  EXPECT_THAT(AwaitReason("five", "InsufficientCapacity")["message"].text(), HasSubstr(kZone));
  EXPECT_THAT(CreatedPods("five"), IsEmpty());
  Patch("Node", "no-zone", fmt::format("metadata: {{labels: {{{}: b}}}}", kZone));
  EXPECT_THAT(Domains(AwaitReadyPods("five", 5), kZone), ElementsAre("b"));
}

TEST_F(TopologyTest, TpuWorkersShareOneSliceAndKeepTheirIdentityAcrossARestart) {
  for (const char* slice : {"broken", "whole"}) AddSlice(slice, "tpu-v5-lite-podslice", "4x4", 4);
  AddSlice("another-shape", "tpu-v5-lite-podslice", "4x8", 8);
  Cordon("broken-3");
  StartOperator();
  Submit("train", "placement: {accelerators: [{type: tpu-v5e, topology: 4x4}]}");

  // Returns the list of hosts.
  const auto check = [&](const std::vector<Pod>& pods) {
    std::vector<std::string> hosts;
    hosts.reserve(pods.size());
    for (const Pod& pod : pods)
      hosts.push_back(pod.object["spec.hostname"].text() + "." + pod.object["spec.subdomain"].text());
    for (int id = 0; const Pod& pod : pods) {
      EXPECT_EQ(pod.trainer()["resources.limits"].text(), R"({"google.com/tpu":"4"})");
      EXPECT_EQ(pod.Env("TPU_WORKER_ID"), std::to_string(id++));
      EXPECT_EQ(pod.Env("TPU_WORKER_HOSTNAMES"), Join(hosts, ","));
      EXPECT_EQ(pod.Env("PJRT_DEVICE"), "TPU");
      EXPECT_EQ(Selected(pod, "cloud.google.com/gke-tpu-accelerator"), "tpu-v5-lite-podslice");
      EXPECT_EQ(Selected(pod, "cloud.google.com/gke-tpu-topology"), "4x4");
      EXPECT_EQ(Selected(pod, kSlice), "whole");
    }
    EXPECT_THAT(Domains(pods, kSlice), ElementsAre("whole"));
    return hosts;
  };
  AwaitPhase("train", "Running");
  const std::vector<Pod> first = AwaitReadyPods("train", 4);
  const std::vector<std::string> hosts = check(first);
  EXPECT_THAT(std::set(hosts.begin(), hosts.end()), SizeIs(4));

  Uncordon("broken-3");
  EndContainer(first[2], {.code = 1});
  AwaitHistory("train", 0);
  EXPECT_EQ(AwaitPhase("train", "Running")["attempt"].number(), 2);
  EXPECT_EQ(check(AwaitReadyPods("train", 4)), hosts);

  Submit("three", Gang(3, "{type: tpu-v5e, topology: 4x4}"));
  EXPECT_THAT(AwaitReason("three", "InvalidSpec")["message"].text(),
              AllOf(HasSubstr("numNodes"), HasSubstr("needs 4")));
  EXPECT_THAT(CreatedPods("three"), IsEmpty());
}

}  // namespace
}  // namespace shunter::test
