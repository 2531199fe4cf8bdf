#include <map>
#include <set>

#include "devices/cards.h"
#include "devices/request.h"
#include "manager/config.h"
#include "support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Names = std::set<std::string>;

constexpr const char* kProduct = "nvidia.com/gpu.product";
constexpr const char* kGke = "cloud.google.com/gke-accelerator";

// One kind of card, as each platform labels it.
struct Card {
  Names types;  // Every request that must get it.
  std::vector<std::string> products;
  std::string reported_mib;
  std::vector<std::string> gke;
  Cases aws;  // Name and MiB.
  std::string autoscaler;
  std::string azure_size;
};

std::vector<Card> Cards() {
  return {
      {{"t4"}, {"Tesla-T4"}, "15360", {"nvidia-tesla-t4"}, {{"t4", "16384"}, {"t4g", "16384"}}, "nvidia-tesla-t4"},
      {{"v100", "v100-16gb"}, {"Tesla-V100-SXM2-16GB", "Tesla-V100-PCIE-16GB"}, "16384", {"nvidia-tesla-v100"}},
      {{"v100", "v100-32gb"},
       {"Tesla-V100-SXM2-32GB", "Tesla-V100-PCIE-32GB", "Tesla-V100S-PCIE-32GB"},
       "32768",
       {},
       {{"v100", "32768"}}},
      {.types = {"v100"}, .autoscaler = "nvidia-tesla-v100"},
      {{"l4"}, {"NVIDIA-L4"}, "23034", {"nvidia-l4"}, {{"l4", "22888"}}, "nvidia-l4"},
      {{"a10"}, {"NVIDIA-A10"}, "23028"},
      {{"a10g"}, {"NVIDIA-A10G"}, "23028", {}, {{"a10g", "22888"}}, "nvidia-a10g"},
      {{"a30"}, {"NVIDIA-A30"}, "24576"},
      {{"l40"}, {"NVIDIA-L40"}, "46068"},
      {{"l40s"}, {"NVIDIA-L40S"}, "46068", {}, {{"l40s", "45776"}}, "nvidia-l40s"},
      {{"a100", "a100-40gb"},
       {"NVIDIA-A100-SXM4-40GB", "NVIDIA-A100-PCIE-40GB", "NVIDIA-A100-PG509-200", "A100-SXM4-40GB", "A100-PCIE-40GB"},
       "40536",
       {"nvidia-tesla-a100"},
       {{"a100", "40960"}},
       "",
       "Standard_ND96asr_v4"},
      {{"a100", "a100-80gb"},
       {"NVIDIA-A100-SXM4-80GB", "NVIDIA-A100-80GB-PCIe"},
       "81920",
       {"nvidia-a100-80gb"},
       {{"a100", "81920"}},
       "",
       "Standard_NC24ads_A100_v4"},
      {.types = {"a100"}, .autoscaler = "nvidia-tesla-a100"},
      {{"h100", "h100-80gb"},
       {"NVIDIA-H100-80GB-HBM3", "NVIDIA-H100-PCIe"},
       "81559",
       {"nvidia-h100-80gb", "nvidia-h100-mega-80gb"},
       {{"h100", "81920"}},
       "",
       "Standard_ND96isr_H100_v5"},
      {{"h100", "h100-nvl"}, {"NVIDIA-H100-NVL", "NVIDIA-H100"}, "95830"},
      {{"h200"}, {"NVIDIA-H200", "NVIDIA-H200-NVL"}, "143771", {"nvidia-h200-141gb"}, {{"h200", "144384"}}},
      {{"gh200", "gh200-96gb"}, {"NVIDIA-GH200-120GB", "NVIDIA-GH200-480GB"}, "97871"},
      {{"gh200", "gh200-144gb"}, {"NVIDIA-GH200-144G-HBM3e"}},
      {{"b200"}, {"NVIDIA-B200"}, "183359", {"nvidia-b200"}, {{"b200", "183359"}}},
      {{"gb200"}, {"NVIDIA-GB200"}, "", {"nvidia-gb200"}},
      {{"b300"}, {"NVIDIA-B300-SXM6-AC"}, "", {}, {{"b300", "275040"}}},
      {{"gb300"}, {"NVIDIA-GB300"}, "", {"nvidia-gb300"}},
      {{"rtx-pro-6000"},
       {"NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition"},
       "",
       {"nvidia-rtx-pro-6000"},
       {{"rtx-pro-server-6000", "98304"}}},
      {{"h20"}, {"NVIDIA-H20"}, "97871"},
  };
}

class CatalogueTest : public testing::Test {
 protected:
  std::string Add(const std::string& name, api::StringMap labels, const std::string& resource = "nvidia.com/gpu") {
    api::Node node{.name = name, .labels = std::move(labels)};
    std::erase_if(node.labels, [](const auto& label) { return label.second.empty(); });
    node.allocatable.Add(resource, 8);
    nodes.push_back(std::move(node));
    return name;
  }

  // Also checks that a pod sent to one of these nodes could be scheduled on no node outside them.
  Names Matching(const api::AcceleratorChoice& choice) const {
    const devices::DeviceRequest request = devices::RequestForChoice(choice, 1, catalogue).value();
    Names matching;
    Names reachable;
    for (const api::Node& node : nodes) {
      for (const devices::Offer& offer : devices::OffersOf(node, catalogue)) {
        if (!IsRequested(request, offer) || !HasMemory(request, offer) || !HasCuda(request, offer)) continue;
        matching.insert(node.name);
        reachable.merge(Reachable(AccessTo(request, offer)));
      }
    }
    EXPECT_EQ(reachable, matching) << choice.type << choice.mig;
    return matching;
  }

  Names Reachable(const devices::Access& access) const {
    Names names;
    for (const api::Node& node : nodes) {
      const bool required =
          access.requirements.empty() || api::Selects({{{.expressions = access.requirements}}}, node.name, node.labels);
      if (required && node.allocatable.Get(access.resource) > 0 && api::HasLabels(node.labels, access.selector)) {
        names.insert(node.name);
      }
    }
    return names;
  }

  // Returns the nodes that have the card whole.
  Names AddEverywhere(const Card& card) {
    Names whole;
    for (const std::string& product : card.products) {
      whole.insert(Add(product, {{kProduct, product}, {"nvidia.com/gpu.memory", card.reported_mib}}));
      for (const char* part : {"-SHARED", "-MIG-1g.10gb", "-MIG-INVALID"})
        Add(product + part, {{kProduct, product + part}});
    }
    for (const std::string& name : card.gke) {
      whole.insert(Add("gke " + name, {{kGke, name}}));
      Add("gke shared " + name, {{kGke, name}, {"cloud.google.com/gke-gpu-sharing-strategy", "mps"}});
      Add("gke sliced " + name, {{kGke, name}, {"cloud.google.com/gke-gpu-partition-size", "1g.10gb"}});
    }
    for (const auto& [name, mib] : card.aws) {
      for (const std::string key : {"karpenter.k8s.aws/instance-gpu-", "eks.amazonaws.com/instance-gpu-"}) {
        whole.insert(Add(key + name + mib, {{key + "name", name}, {key + "memory", mib}}));
      }
    }
    if (!card.autoscaler.empty()) {
      whole.insert(Add("autoscaler " + card.autoscaler, {{"k8s.amazonaws.com/accelerator", card.autoscaler}}));
    }
    if (!card.azure_size.empty()) {
      whole.insert(Add(card.azure_size, {{"kubernetes.azure.com/accelerator", "nvidia"},
                                         {"node.kubernetes.io/instance-type", card.azure_size}}));
    }
    return whole;
  }

  std::string AcceleratorOf(const Node& node) const {
    return devices::OffersOf(Decode(node), catalogue).at(0).accelerator;
  }

  devices::Catalogue catalogue = BuiltIn();
  std::vector<api::Node> nodes;
};

TEST_F(CatalogueTest, EachTypeMatchesExactlyItsOwnNodesOnEveryPlatform) {
  std::map<std::string, Names> expected;
  for (const Card& card : Cards()) {
    const Names whole = AddEverywhere(card);
    for (const std::string& type : card.types) expected[type].insert(whole.begin(), whole.end());
    expected["any"].insert(whole.begin(), whole.end());
  }
  Add("provisioned", {{"karpenter.azure.com/sku-gpu-name", "A100"}});
  for (const char* type : {"a100", "any"}) expected[type].insert("provisioned");
  Add("fraction", {{"karpenter.k8s.aws/instance-gpu-name", "l4"}, {"karpenter.k8s.aws/instance-gpu-memory", "2861"}});

  for (const auto& [type, names] : expected) EXPECT_EQ(Matching({.type = type}), names) << type;
  EXPECT_EQ(Matching({.type = "NVIDIA A100_80GB"}), expected["a100-80gb"]);
}

TEST_F(CatalogueTest, ProfileMatchesUnderEveryLayoutAndATypePinsTheModel) {
  nodes.push_back(Decode(Node("mixed").Gpus("h100").MixedMig({{"1g.10gb", 7}, {"1g.10gb+me", 1}}, 2)));
  nodes.push_back(Decode(Node("single").Gpus("a100-40gb").SingleMig("1g.10gb", 4)));
  nodes.push_back(Decode(Node("single-me").Gpus("a100-80gb").SingleMig("1g.10gb+me", 1)));
  Add("gke", {{kGke, "nvidia-a100-80gb"}, {"cloud.google.com/gke-gpu-partition-size", "1g.10gb"}});
  Add("shared", {{kProduct, "A100-SXM4-40GB-MIG-1g.10gb-SHARED"}});

  EXPECT_THAT(Matching({.mig = "1g.10gb"}), ElementsAre("gke", "mixed", "single"));
  EXPECT_THAT(Matching({.mig = "1G.10GB+me"}), ElementsAre("mixed", "single-me"));
  EXPECT_THAT(Matching({.type = "a100", .mig = "1g.10gb"}), ElementsAre("gke", "single"));
  EXPECT_THAT(Matching({.type = "a100-80gb-mig-1g.10gb"}), ElementsAre("gke"));
  EXPECT_EQ(Matching({.type = "1g.10gb"}), Matching({.mig = "1g.10gb"}));
  EXPECT_THAT(Matching({.type = "any"}), ElementsAre("mixed"));
}

TEST_F(CatalogueTest, ProfilesAreSpeltAsInResourceNames) {
  const Cases cases = {{"MIG-7g.189gb", "7g.189gb"},
                       {"1g.24gb+me.all", "1g.24gb.me.all"},
                       {"1g.24gb+gfx", "1g.24gb.gfx"},
                       {"1g.24gb-me", "1g.24gb-me"},
                       {"1c.3g.20gb", "1c.3g.20gb"},
                       {"3g", ""},
                       {"0g.5gb", ""},
                       {"1g.5g", ""},
                       {"1g.5gb+x", ""}};
  for (const auto& [text, spelt] : cases) EXPECT_EQ(devices::NormalizeProfile(text).value_or(""), spelt) << text;
}

TEST_F(CatalogueTest, RenamedSharesAndAmdPartitionsAreNotWholeGpus) {
  Add("renamed", {{kProduct, "Tesla-T4"}, {"nvidia.com/gpu.replicas", "4"}}, "nvidia.com/gpu.shared");
  const auto amd = [](const char* partition) -> api::StringMap {
    return {{"amd.com/gpu.product-name", "AMD_Instinct_MI300X_OAM"},
            {"amd.com/gpu.vram", "192G"},
            {"amd.com/compute-memory-partition", partition}};
  };
  Add("plain", amd(""), "amd.com/gpu");
  Add("spx", amd("spx_nps1"), "amd.com/gpu");
  Add("spx-named", amd("spx_nps1"), "amd.com/spx_nps1");
  Add("cpx", amd("cpx_nps4"), "amd.com/gpu");
  Add("cpx-named", amd("cpx_nps4"), "amd.com/cpx_nps4");

  EXPECT_THAT(Matching({.type = "t4"}), IsEmpty());
  EXPECT_THAT(Matching({.type = "MI300X"}), ElementsAre("plain", "spx", "spx-named"));
}

TEST_F(CatalogueTest, MinMemoryIsTheMarketedSize) {
  for (const char* model : {"h100", "a100-40gb", "l40s", "t4"}) nodes.push_back(Decode(Node(model).Gpus(model)));
  Add("h20", {{kProduct, "NVIDIA-H20"}, {"nvidia.com/gpu.memory", "97871"}});
  Add("in-bytes", {{kProduct, "NVIDIA-A40"}, {"nvidia.com/gpu.memory", "48305799168"}});
  Add("unlabelled", {});
  Add("size-unknown", {{"k8s.amazonaws.com/accelerator", "nvidia-tesla-a100"}});
  const auto at_least = [&](const char* size) {
    return Matching({.type = "any", .min_memory = api::Quantity::Parse(size)});
  };
  EXPECT_THAT(at_least("96Gi"), ElementsAre("h20"));
  EXPECT_THAT(at_least("80Gi"), ElementsAre("h100", "h20"));
  EXPECT_THAT(at_least("48Gi"), ElementsAre("h100", "h20", "in-bytes", "l40s"));
}

TEST_F(CatalogueTest, MinCudaComparesNumbersAndPassesOverUnlabelledNodes) {
  for (const std::string version : {"12.2", "12.4", "12.10", "13.0"}) {
    Add(version, {{kProduct, "NVIDIA-L4"},
                  {"nvidia.com/cuda.runtime-version.major", version.substr(0, 2)},
                  {"nvidia.com/cuda.runtime-version.minor", version.substr(3)}});
  }
  Add("unlabelled", {{kProduct, "NVIDIA-L4"}});
  EXPECT_THAT(Matching({.type = "l4", .min_cuda = "12.4"}), ElementsAre("12.10", "12.4", "13.0"));
  EXPECT_THAT(Matching({.type = "l4", .min_cuda = "13"}), ElementsAre("13.0"));
}

TEST_F(CatalogueTest, OnlyTaintsThatGuardDevicesAreTolerated) {
  const api::Node node =
      Decode(Node("a").Gpus("h100", 1).MixedMig({{"1g.10gb", 7}}, 1).Taint("sku", "gpu").Taint("team"));
  const auto tolerations = devices::OffersOf(node, catalogue).at(0).access.tolerations;
  for (const api::Taint& taint : node.taints) EXPECT_EQ(api::Tolerates(tolerations, taint), taint.key != "team");
}

TEST_F(CatalogueTest, AdministratorAddsModelsValuesSourcesAndResources) {
  catalogue = manager::ParseConfig(R"(
catalogue:
  sources: [{name: site, label: example.com/card}]
  resources: [example.com/npu]
  models:
    - {name: x900, aliases: [big], memory: 256Gi, labels: {site: [Rack-9]}}
    - {name: h100, labels: {nvidia: [NVIDIA-H800]}}
    - {name: h100-pcie, family: h100, memory: 80Gi, labels: {nvidia: [NVIDIA-H100-PCIe]}}
)")
                  .value()
                  .catalogue;
  Add("site", {{"example.com/card", "Rack-9"}});
  Add("h800", {{kProduct, "NVIDIA-H800"}});
  Add("pcie", {{kProduct, "NVIDIA-H100-PCIe"}});

  EXPECT_THAT(Matching({.type = "big", .min_memory = api::Quantity::Parse("256Gi")}), ElementsAre("site"));
  EXPECT_THAT(Matching({.type = "h100"}), ElementsAre("h800", "pcie"));
  EXPECT_THAT(Matching({.type = "h100-pcie"}), ElementsAre("pcie"));
  EXPECT_TRUE(catalogue.IsAccelerator("example.com/npu"));
}

TEST_F(CatalogueTest, PodsForSlicesOfTheirOwnCannotReachSharedOnes) {
  nodes.push_back(Decode(Node("own").Gpus("h100").MixedMig({{"1g.10gb", 7}}, 1)));
  nodes.push_back(Decode(Node("shared")
                             .Gpus("h100")
                             .MixedMig({{"1g.10gb", 28}}, 1)
                             .Label("nvidia.com/mig-1g.10gb.product", "NVIDIA-H100-80GB-HBM3-MIG-1g.10gb-SHARED")));
  EXPECT_THAT(Matching({.mig = "1g.10gb"}), ElementsAre("own"));
}

TEST_F(CatalogueTest, NodeThatOffersMoreThanItCountsIsShared) {
  const auto offering = [](Node node, const char* amount) { return node.Resource("nvidia.com/gpu", amount); };
  const Node bare = Node("a").Label(kProduct, "NVIDIA-H100-80GB-HBM3").Label("nvidia.com/gpu.count", "8");
  EXPECT_EQ(AcceleratorOf(offering(bare, "80")), "h100-shared");
  EXPECT_EQ(AcceleratorOf(offering(bare, "8")), "h100");
  EXPECT_EQ(AcceleratorOf(offering(bare, "7")), "h100");
  // Its labels deny the sharing.
  EXPECT_EQ(AcceleratorOf(offering(Node("a").Gpus("h100", 8), "16")), "h100-shared");
  for (const char* count : {"0", "-1", "many"}) {
    EXPECT_EQ(AcceleratorOf(offering(Node(bare).Label("nvidia.com/gpu.count", count), "8")), "h100") << count;
  }
  for (const char* label : {"karpenter.k8s.aws/instance-gpu-count", "cloud.google.com/gke-accelerator-count"}) {
    EXPECT_EQ(AcceleratorOf(offering(Node("a").Label(label, "1"), "4")), "nvidia-gpu-shared") << label;
    EXPECT_EQ(AcceleratorOf(offering(Node("a").Label(label, "4"), "4")), "nvidia-gpu") << label;
  }

  nodes.push_back(Decode(offering(bare, "80")));
  nodes.back().allocatable.Add("nvidia.com/gpu", -72);
  EXPECT_THAT(Matching({.type = "h100"}), IsEmpty());
  EXPECT_THAT(Matching({.type = "any"}), IsEmpty());
}

TEST_F(CatalogueTest, SlicesAreSharedOnlyIfTheyOutnumberACountOfSlices) {
  Node single = Node("a").Gpus("h100", 8).SingleMig("1g.10gb", 7).Label("karpenter.k8s.aws/instance-gpu-count", "8");
  EXPECT_EQ(AcceleratorOf(single), "h100-mig-1g.10gb");
  EXPECT_EQ(AcceleratorOf(single.Resource("nvidia.com/gpu", "112")), "h100-mig-1g.10gb-shared");
  Node mixed = Node("a").Gpus("h100", 1).MixedMig({{"1g.10gb", 7}}, 1);
  EXPECT_EQ(AcceleratorOf(mixed), "h100-mig-1g.10gb");
  EXPECT_EQ(AcceleratorOf(mixed.Resource("nvidia.com/mig-1g.10gb", "14")), "h100-mig-1g.10gb-shared");
  Node gke = Node("a").Gpus("h100", 8).Label("cloud.google.com/gke-gpu-partition-size", "1g.10gb");
  EXPECT_EQ(AcceleratorOf(gke.Resource("nvidia.com/gpu", "56")), "h100-mig-1g.10gb");
}

TEST_F(CatalogueTest, ShortNamesTakeTheirCardsAndRenameNothing) {
  struct Case {
    std::string product;
    std::string name;
    Names types;
  };
  const std::vector<Case> cases = {
      {"NVIDIA-A800-SXM4-80GB", "a800-sxm4-80gb", {"a800", "a800-80gb"}},
      {"NVIDIA-A800-40GB-Active", "a800-40gb-active", {"a800", "a800-40gb"}},
      {"NVIDIA-H800", "h800", {"h800"}},
      {"NVIDIA-H800-PCIe", "h800-pcie", {"h800"}},
      {"NVIDIA-A40", "a40", {"a40"}},
      {"NVIDIA-RTX-A4000", "rtx-a4000", {"a4000"}},
      {"NVIDIA-RTX-A6000", "rtx-a6000", {"a6000", "rtxa6000"}},
      {"NVIDIA-RTX-6000-Ada-Generation", "rtx-6000-ada-generation", {"rtx6000ada", "RTX 6000 Ada"}},
      {"NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", "rtx-pro-6000", {"rtx-pro-6000", "rtxpro6000"}},
      {"NVIDIA-RTX-PRO-6000-Blackwell-Workstation-Edition",
       "rtx-pro-6000-blackwell-workstation-edition",
       {"rtx-pro-6000", "rtxpro6000"}},
      {"NVIDIA-GeForce-RTX-4090", "geforce-rtx-4090", {"4090", "rtx4090", "RTX 4090"}},
      {"NVIDIA-GeForce-RTX-3090", "geforce-rtx-3090", {"3090"}},
      {"NVIDIA-GeForce-RTX-3090-Ti", "geforce-rtx-3090-ti", {"3090ti"}},
      {"NVIDIA-GeForce-RTX-2080-Ti", "geforce-rtx-2080-ti", {"2080ti"}},
      {"NVIDIA-TITAN-RTX", "titan-rtx", {"titan rtx", "titan-rtx"}},
      {"Tesla-P100-PCIE-16GB", "p100-pcie-16gb", {"p100"}},
      {"Tesla-V100-SXM3-32GB", "v100-sxm3-32gb", {"v100", "v100-32gb"}},
  };
  std::map<std::string, Names> expected;
  for (const auto& [product, name, types] : cases) {
    EXPECT_EQ(AcceleratorOf(Node("a").Gpus(product)), name);
    Add(product, {{kProduct, product}});
    Add(product + "-SHARED", {{kProduct, product + "-SHARED"}});
    for (const std::string& type : types) expected[type].insert(product);
    expected[name].insert(product);
  }
  for (const auto& [type, names] : expected) {
    EXPECT_EQ(Matching({.type = type}), names) << type;
    // A job's status finds its choice by this name.
    EXPECT_EQ(devices::RequestForChoice({.type = type}, 1, catalogue)->name, devices::NormalizeModel(type));
  }
  EXPECT_EQ(AcceleratorOf(Node("a").Label(kGke, "nvidia-tesla-p100").Resource("nvidia.com/gpu", "1")), "p100");
}

TEST_F(CatalogueTest, PlatformsLabelsNameTheModelWhereNoSourceDoes) {
  struct Case {
    std::string label;
    std::string value;
    std::string name;
  };
  const std::string machine = "node.kubernetes.io/instance-type";
  std::map<std::string, Names> expected;
  for (const auto& [label, value, name] : std::vector<Case>{
           {"gpu.nvidia.com/class", "H100_NVLINK_80GB", "h100"},
           {"gpu.nvidia.com/class", "A100_NVLINK", "a100-40gb"},
           {"gpu.nvidia.com/class", "RTX_A6000", "rtx-a6000"},
           {"gpu.nvidia.com/model", "H200", "h200"},
           {"nebius.com/gpu-name", "RTX6000", "rtx-pro-6000"},
           {"crusoe.ai/accelerator", "nvidia-a100-80gb-sxm-ib", "a100-80gb"},
           {"doks.digitalocean.com/gpu-model", "mi325x", "mi325x"},
           {"aliyun.accelerator/nvidia_name", "Tesla-V100-SXM2-16GB", "v100-16gb"},
           {"amd.com/gpu.device-id", "74b5", "mi300x"},
           {"amd.com/gpu.device-id", "740f", "mi210"},
           {machine, "BM.GPU.H100.8", "h100"},
           {machine, "L4-1-24G", "l4"},
       }) {
    expected[name].insert(Add(value, {{label, value}}, name.starts_with("mi") ? "amd.com/gpu" : "nvidia.com/gpu"));
    EXPECT_EQ(devices::OffersOf(nodes.back(), catalogue).at(0).accelerator, name);
  }
  Add("vf", {{"amd.com/gpu.product-name", "AMD_Instinct_MI300X_VF"}, {"amd.com/gpu.device-id", "74b5"}}, "amd.com/gpu");
  EXPECT_EQ(devices::OffersOf(nodes.back(), catalogue).at(0).accelerator, "mi300x-vf");
  expected["mi300x"].insert("vf");
  Add("partitioned", {{"amd.com/gpu.device-id", "74b5"}, {"amd.com/compute-memory-partition", "cpx_nps4"}},
      "amd.com/gpu");
  Add("no model", {{"gpu.nvidia.com/class", "professional"}});
  EXPECT_EQ(devices::OffersOf(nodes.back(), catalogue).at(0).accelerator, "nvidia-gpu");

  for (const auto& [type, names] : expected) EXPECT_EQ(Matching({.type = type}), names) << type;
  EXPECT_THAT(Matching({.type = "a6000", .min_memory = api::Quantity::Parse("48Gi")}), ElementsAre("RTX_A6000"));
  EXPECT_TRUE(devices::OffersOf(nodes.front(), catalogue).at(0).named_by_platform);
}

TEST_F(CatalogueTest, EveryListedPlatformValueNamesAModel) {
  for (const devices::Platform& platform : devices::Platforms()) {
    for (const auto& [type, values] : platform.models) {
      const auto request = devices::RequestForChoice({.type = type}, 1, catalogue).value();
      const std::string resource = devices::AssumedAccess(request, catalogue).resource;
      for (const std::string& value : values) {
        EXPECT_EQ(AcceleratorOf(Node("a").Label(platform.labels.front(), value).Resource(resource, "1")), type);
      }
    }
  }
}

TEST_F(CatalogueTest, PodsForNodesToComeReachAPlatformsLabel) {
  const auto request = devices::RequestForChoice({.type = "h100-80gb"}, 1, catalogue).value();
  const std::vector<api::Requirement> nebius = {{"nebius.com/gpu-name", "In", {"H100"}}};
  EXPECT_THAT(devices::ExpectedOffers(request, catalogue).at(0).access.alternatives, testing::Contains(nebius));
}

TEST_F(CatalogueTest, CardIsKnownWithNoNodeToLookAt) {
  const auto request = devices::RequestForChoice({.type = "mi210"}, 1, catalogue).value();
  EXPECT_FALSE(request.lookalikes);
  const devices::Offer offer = devices::ExpectedOffers(request, catalogue).at(0);
  EXPECT_EQ(offer.access.resource, "amd.com/gpu");
  EXPECT_EQ(offer.access.selector, (api::StringMap{{"amd.com/gpu.product-name", "AMD_Instinct_MI210"}}));
}

TEST_F(CatalogueTest, AdministratorsNamesWinOverCardsAndPlatforms) {
  catalogue = manager::ParseConfig(R"(
catalogue:
  sources: [{name: coreweave, label: gpu.nvidia.com/class}]
  models: [{name: quadro, labels: {nvidia: [NVIDIA-RTX-A6000]}}]
)")
                  .value()
                  .catalogue;
  EXPECT_EQ(AcceleratorOf(Node("a").Label("gpu.nvidia.com/class", "H100_NVLINK_80GB").Resource("nvidia.com/gpu", "8")),
            "h100-nvlink-80gb");
  EXPECT_EQ(AcceleratorOf(Node("a").Gpus("NVIDIA-RTX-A6000")), "quadro");
  Add("own", {{kProduct, "NVIDIA-RTX-A6000"}});
  for (const char* type : {"quadro", "rtx-a6000", "a6000"}) EXPECT_THAT(Matching({.type = type}), ElementsAre("own"));
}

}  // namespace
}  // namespace shunter::test
