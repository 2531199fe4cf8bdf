#include "devices/offer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "devices/cards.h"
#include "devices/tpu.h"

namespace shunter::devices {
namespace {

constexpr std::string_view kKarpenterTaint = "karpenter.sh/disrupted";
constexpr std::string_view kRebalanceTaint = "aws-node-termination-handler/rebalance-recommendation";

using api::ValueOf;

constexpr std::string_view kGkeModel = "cloud.google.com/gke-accelerator";
constexpr std::string_view kAmdPartition = "amd.com/compute-memory-partition";
constexpr std::string_view kSharedSuffix = "-SHARED";
constexpr std::string_view kMigInfix = "-MIG-";
constexpr int64_t kMebibyte = int64_t{1} << 20;

// GPU Feature Discovery's "<model>[-MIG-<profile>][-SHARED]".
struct Product {
  std::string_view model;
  std::optional<std::string_view> profile;
  bool shared = false;
};

Product ParseProduct(std::string_view value) {
  Product product{.model = value, .shared = value.ends_with(kSharedSuffix)};
  if (product.shared) product.model.remove_suffix(kSharedSuffix.size());
  if (const size_t infix = product.model.find(kMigInfix); infix != std::string_view::npos) {
    product.profile = product.model.substr(infix + kMigInfix.size());
    product.model = product.model.substr(0, infix);
  }
  return product;
}

// MiB, though old drivers gave bytes and AMD writes "192G". Gives 0 when it cannot tell.
int64_t ReportedBytes(std::string_view value) {
  constexpr int64_t kMaxMebibytes = 10'000'000;
  const bool gibibytes = value.ends_with('G');
  const int64_t number = ParseInteger(value.substr(0, value.size() - (gibibytes ? 1 : 0))).value_or(0);
  if (number > kMaxMebibytes) return gibibytes ? 0 : std::min(number, kMaxMebibytes * kMebibyte);
  return std::max<int64_t>(number, 0) * kMebibyte * (gibibytes ? 1024 : 1);
}

int64_t MarketedBytes(const Model& model) { return model.memory ? model.memory->RoundedUp() : 0; }

// Drivers report up to 7% less than the marketed size.
int64_t WithTolerance(int64_t reported) { return reported + (reported * 8 / 100); }

// What the node's labels say of its GPUs, before partitions and sharing.
struct Identity {
  std::string model;
  int64_t memory_bytes = 0;
  Product product;
  bool fractional = false;
  bool by_platform = false;
  Access access;
};

void Select(const api::Node& node, std::string_view label, Access& access) {
  if (const auto found = node.labels.find(label); found != node.labels.end()) {
    access.selector.insert(*found);
  } else {
    access.requirements.push_back({.key = std::string(label), .op = "DoesNotExist"});
  }
}

void NameModel(std::vector<const Model*> candidates, int64_t reported, Identity& identity) {
  if (candidates.empty()) {
    identity.model = NormalizeModel(identity.product.model);
    identity.memory_bytes = WithTolerance(reported);
    return;
  }
  std::ranges::sort(candidates, {}, [&](const Model* model) { return std::abs(MarketedBytes(*model) - reported); });
  const Model& closest = *candidates.front();
  const bool size_unknown = candidates.size() > 1 && reported == 0 && !closest.family.empty();
  identity.model = size_unknown ? closest.family : closest.name;
  identity.memory_bytes = closest.memory ? MarketedBytes(closest) : WithTolerance(reported);
  identity.fractional = reported > 0 && !identity.product.profile && reported < MarketedBytes(closest) * 3 / 4;
}

// False if the type is unknown: these labels also carry values that are no model, such as "professional".
bool NameByType(std::string_view type, const Catalogue& catalogue, Identity& identity) {
  if (auto candidates = catalogue.Resolve(type); !candidates.empty()) {
    NameModel(std::move(candidates), 0, identity);
    return true;
  }
  const auto cards = FindCards(type);
  if (!cards) return false;
  identity.model = NormalizeModel(type);
  identity.memory_bytes = cards->memory_bytes;
  return true;
}

bool NameByPlatform(const api::Node& node, std::string_view vendor, const Catalogue& catalogue, Identity& identity) {
  for (const Platform& platform : Platforms()) {
    if (!platform.vendor.empty() && platform.vendor != vendor) continue;
    for (const std::string& label : platform.labels) {
      const std::string_view value = ValueOf(node.labels, label);
      const std::string_view listed = platform.TypeOf(value);
      if (platform.on_every_node && listed.empty()) continue;
      Select(node, label, identity.access);
      if (NameByType(listed.empty() ? value : listed, catalogue, identity)) return true;
    }
  }
  return false;
}

Identity Identify(const api::Node& node, std::string_view vendor, const Catalogue& catalogue) {
  Identity identity;
  for (const LabelSource& source : catalogue.sources()) {
    if (!source.vendor.empty() && source.vendor != vendor) continue;
    identity.product = ParseProduct(ValueOf(node.labels, source.label));
    auto candidates = catalogue.Identify(source, identity.product.model);
    if (source.listed_only && candidates.empty()) continue;
    // A more exact label on another node could contradict this one, so its absence is part of the identity.
    Select(node, source.label, identity.access);
    if (identity.product.model.empty()) continue;

    const int64_t reported = ReportedBytes(ValueOf(node.labels, source.memory_label));
    // A vendor's product name settles the size. A cloud's short name is also used for other sizes and for fractions.
    if (reported > 0 && source.vendor.empty()) Select(node, source.memory_label, identity.access);
    NameModel(std::move(candidates), reported, identity);
    return identity;
  }
  identity.product = {};
  identity.by_platform = NameByPlatform(node, vendor, catalogue, identity);
  if (!identity.by_platform) identity.model = UnnamedModelOf(vendor);
  return identity;
}

bool IsTimeShared(const api::Node& node, std::string_view resource) {
  const auto label = [&](std::string_view field) {
    return ValueOf(node.labels, fmt::format("{}.{}", resource, field));
  };
  const std::string_view strategy = label("sharing-strategy");
  // MPS and time-slicing are set for the node, and reach only the resources that have replicas.
  const auto replicas = ParseInteger(label("replicas"));
  return label("product").ends_with(kSharedSuffix) ||
         (replicas ? *replicas > 1 : !strategy.empty() && strategy != "none");
}

// How many devices the node's labels say stand behind the offer. 0 if they do not tell.
int64_t CountedDevices(const api::Node& node, const Identity& identity, const Offer& offer) {
  static constexpr auto kCloudCounts =
      std::to_array<std::string_view>({"cloud.google.com/gke-accelerator-count", "karpenter.k8s.aws/instance-gpu-count",
                                       "eks.amazonaws.com/instance-gpu-count", "karpenter.azure.com/sku-gpu-count",
                                       "gpu.nvidia.com/count", "aliyun.accelerator/nvidia_count"});
  const auto count = [&](std::string_view label) { return ParseInteger(ValueOf(node.labels, label)); };
  const bool plain_name = offer.access.resource == kNvidiaGpu;
  // GKE makes slices without GPU Feature Discovery, which then counts whole GPUs.
  if (plain_name && !offer.profile.empty() && !identity.product.profile) return 0;
  if (const auto own = count(offer.access.resource + ".count")) return *own;
  if (!offer.profile.empty()) return 0;
  for (const std::string_view label : kCloudCounts) {
    if (const auto gpus = count(label)) return *gpus;
  }
  return 0;
}

// Sharing is set in the device plugin, and whatever labels the node may not know of it.
bool OffersMoreThanItHas(const api::Node& node, const Identity& identity, const Offer& offer) {
  const std::string& resource = offer.access.resource;
  const int64_t counted = CountedDevices(node, identity, offer);
  return counted > 0 && std::max(node.capacity.Get(resource), node.allocatable.Get(resource)) > counted;
}

void ReadCuda(const api::Node& node, Offer& offer) {
  for (const std::string_view prefix : {"nvidia.com/cuda.runtime-version.", "nvidia.com/cuda.runtime."}) {
    const auto major = node.labels.find(fmt::format("{}major", prefix));
    const auto minor = node.labels.find(fmt::format("{}minor", prefix));
    if (major == node.labels.end() || minor == node.labels.end()) continue;
    offer.cuda = CudaVersion::Parse(major->second + "." + minor->second);
    offer.cuda_selector = {*major, *minor};
    return;
  }
}

void MarkPartial(std::string_view suffix, Offer& offer) {
  offer.kind = DeviceKind::kPartialGpu;
  offer.accelerator += fmt::format("-{}", suffix);
}

// False when the profile is malformed, as it is on a node whose layout is invalid.
bool MarkSlice(std::string_view profile_text, Offer& offer) {
  auto profile = NormalizeProfile(profile_text);
  if (!profile) return false;
  offer.kind = DeviceKind::kMigSlice;
  offer.profile = std::move(*profile);
  offer.accelerator += "-mig-" + offer.profile;
  offer.memory_bytes = ProfileBytes(offer.profile);
  return true;
}

bool RefineNvidia(const api::Node& node, const Identity& identity, Offer& offer) {
  constexpr std::string_view kRenamed = ".shared";
  ReadCuda(node, offer);
  if (node.labels.contains(kGkeModel) || node.labels.contains(kGkePartition) || node.labels.contains(kGkeSharing)) {
    Select(node, kGkePartition, offer.access);
    Select(node, kGkeSharing, offer.access);
  }
  std::string_view resource = offer.access.resource;
  const bool renamed = resource.ends_with(kRenamed);
  if (renamed) resource.remove_suffix(kRenamed.size());

  auto profile = identity.product.profile;
  if (node.labels.contains(kGkePartition)) profile = ValueOf(node.labels, kGkePartition);
  if (resource.starts_with(kMigResourcePrefix)) {
    profile = resource.substr(kMigResourcePrefix.size());
    // The GPU's product label does not tell whether its slices are shared. Only their own does.
    const auto product = node.labels.find(fmt::format("{}.product", resource));
    if (product != node.labels.end()) offer.access.selector.insert(*product);
  }
  if (profile && !MarkSlice(*profile, offer)) return false;

  if (renamed || node.labels.contains(kGkeSharing) || IsTimeShared(node, resource) ||
      OffersMoreThanItHas(node, identity, offer)) {
    MarkPartial("shared", offer);
  } else if (identity.fractional && !profile) {
    MarkPartial("fraction", offer);
  }
  return true;
}

void RefineAmd(const api::Node& node, Offer& offer) {
  std::string_view partition = std::string_view(offer.access.resource).substr(kAmd.size() + 1);
  if (offer.access.resource == kAmdGpu) {
    partition = ValueOf(node.labels, kAmdPartition);
    Select(node, kAmdPartition, offer.access);
  }
  if (!partition.empty() && !partition.starts_with("spx")) MarkPartial(NormalizeModel(partition), offer);
}

Offer TpuOfferOf(const api::Node& node, const Catalogue& catalogue) {
  const std::string_view label = ValueOf(node.labels, kTpuModelLabel);
  const TpuModel* known = catalogue.FindTpu(label);
  const std::string model = NormalizeModel(known != nullptr ? known->name : label);
  Offer offer{.model = model,
              .accelerator = model,
              .access = {.resource = std::string(kTpuResource)},
              .topology = std::string(ValueOf(node.labels, kTpuTopologyLabel))};
  Select(node, kTpuModelLabel, offer.access);
  Select(node, kTpuTopologyLabel, offer.access);
  return offer;
}

std::optional<Offer> OfferOf(const api::Node& node, const std::string& resource, const Catalogue& catalogue) {
  const std::string_view vendor = VendorOf(resource);
  if (vendor != kNvidia && vendor != kAmd) {
    if (resource == kTpuResource && !ValueOf(node.labels, kTpuModelLabel).empty()) return TpuOfferOf(node, catalogue);
    const std::string name = NormalizeModel(resource.substr(resource.find('/') + 1));
    return Offer{.model = name, .accelerator = name, .access = {.resource = resource}};
  }
  const Identity identity = Identify(node, vendor, catalogue);
  Offer offer{.kind = DeviceKind::kWholeGpu,
              .model = identity.model,
              .accelerator = identity.model,
              .memory_bytes = identity.memory_bytes,
              .access = identity.access,
              .named_by_platform = identity.by_platform};
  offer.access.resource = resource;
  if (vendor == kAmd) {
    RefineAmd(node, offer);
  } else if (!RefineNvidia(node, identity, offer)) {
    return std::nullopt;
  }
  return offer;
}

}  // namespace

std::vector<Offer> OffersOf(const api::Node& node, const Catalogue& catalogue) {
  // Capacity keeps a device in the cache while it is unhealthy and so not allocatable.
  api::Resources present = node.capacity;
  present.RaiseTo(node.allocatable);
  std::vector<Offer> offers;
  for (const auto& [resource, amount] : present) {
    auto offer = catalogue.IsAccelerator(resource) ? OfferOf(node, resource, catalogue) : std::nullopt;
    if (!offer) continue;
    auto& tolerations = offer->access.tolerations;
    tolerations.push_back(TolerationFor(resource));
    for (const api::Taint& taint : node.taints) {
      const bool guards_devices =
          taint.key == resource || std::ranges::find(catalogue.taints(), taint) != catalogue.taints().end();
      if (!guards_devices || api::Tolerates(tolerations, taint)) continue;
      tolerations.push_back({.key = taint.key, .op = "Equal", .value = taint.value, .effect = taint.effect});
    }
    offers.push_back(std::move(*offer));
  }
  return offers;
}

bool IsRepartitioning(const api::Node& node) {
  const std::string_view state = ValueOf(node.labels, "nvidia.com/mig.config.state");
  return state == "pending" || state == "rebooting";
}

bool IsDraining(const api::Node& node) {
  return std::ranges::any_of(node.taints, [](const api::Taint& taint) {
    return taint.key == kKarpenterTaint || taint.key == kRebalanceTaint;
  });
}

std::string ShutdownSignOf(const api::Node& node) {
  constexpr std::string_view kMaintenance = "cloud.google.com/active-node-maintenance";
  // Karpenter uses one taint whether the cloud takes a Spot machine back or a node only expires, when it waits for
  // pods.
  const bool spot = ValueOf(node.labels, "karpenter.sh/capacity-type") == "spot";
  for (const api::Taint& taint : node.taints) {
    const std::string& key = taint.key;
    if (key == "cloud.google.com/impending-node-termination" || key == "ToBeDeletedByClusterAutoscaler" ||
        (key == kKarpenterTaint && spot) ||
        (key.starts_with("aws-node-termination-handler/") && key != kRebalanceTaint)) {
      return "the taint " + key;
    }
  }
  if (ValueOf(node.labels, kMaintenance) == "ONGOING") return fmt::format("the label {}", kMaintenance);
  return node.kubelet_stopping ? "its Ready condition" : "";
}

std::string UnnamedModelOf(std::string_view vendor) {
  return fmt::format("{}-gpu", vendor.substr(0, vendor.find('.')));
}

api::Toleration TolerationFor(std::string_view resource) {
  const std::string_view vendor = VendorOf(resource);
  return {.key = vendor == kNvidia || vendor == kAmd ? GpuResourceOf(vendor) : std::string(resource),
          .op = "Exists",
          .effect = "NoSchedule"};
}

}  // namespace shunter::devices
