#include "sim/node.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"

namespace shunter::sim {
namespace {

constexpr const char* kGpu = "nvidia.com/gpu";
constexpr const char* kTpu = "google.com/tpu";
constexpr const char* kProduct = "nvidia.com/gpu.product";

struct Model {
  const char* name;
  const char* product;
  const char* memory_mib;
  const char* family;
};

constexpr auto kModels = std::to_array<Model>({
    {"t4", "Tesla-T4", "15360", "turing"},
    {"a10", "NVIDIA-A10", "23028", "ampere"},
    {"l4", "NVIDIA-L4", "23034", "ada-lovelace"},
    {"l40s", "NVIDIA-L40S", "46068", "ada-lovelace"},
    {"a100-40gb", "NVIDIA-A100-SXM4-40GB", "40960", "ampere"},
    {"a100-80gb", "NVIDIA-A100-SXM4-80GB", "81920", "ampere"},
    {"h100", "NVIDIA-H100-80GB-HBM3", "81559", "hopper"},
    {"h200", "NVIDIA-H200", "143771", "hopper"},
    {"b200", "NVIDIA-B200", "183359", "blackwell"},
});

// A slice reports a little less than its name says: 9984 MiB for 1g.10gb.
std::string SliceMemory(const std::string& profile) {
  const size_t start = profile.find('.') + 1;
  const int64_t gigabytes = ParseInteger(profile.substr(start, profile.find("gb") - start)).value_or(1);
  return std::to_string(gigabytes * 1024 - 256);
}

}  // namespace

Node::Node(std::string name) : name_(std::move(name)) {
  Label("kubernetes.io/hostname", name_).Label("kubernetes.io/os", "linux").Label("kubernetes.io/arch", "amd64");
  Cpu("96").Memory("1Ti").Resource("ephemeral-storage", "2Ti").Resource("pods", "110");
}

Node& Node::Gpus(const std::string& model, int count) {
  gpus_ = count;
  Label(kProduct, model);
  for (const Model& known : kModels) {
    if (known.name != model) continue;
    Label(kProduct, known.product);
    Label("nvidia.com/gpu.memory", known.memory_mib);
    Label("nvidia.com/gpu.family", known.family);
  }
  Label("nvidia.com/gpu.present", "true");
  Label("nvidia.com/gpu.count", std::to_string(count));
  Label("nvidia.com/gpu.replicas", "1");
  Label("nvidia.com/gpu.sharing-strategy", "none");
  Label("nvidia.com/mig.strategy", "single");
  Label("nvidia.com/cuda.driver-version.major", "570");
  Label("nvidia.com/cuda.driver-version.full", "570.124.06");
  Label("nvidia.com/cuda.runtime-version.major", "12");
  Label("nvidia.com/cuda.runtime-version.minor", "8");
  Label("nvidia.com/cuda.runtime-version.full", "12.8");
  return Resource(kGpu, std::to_string(count)).Taint(kGpu, "present");
}

Node& Node::MixedMig(const std::map<std::string, int>& slices, int gpus) {
  for (const auto& [profile, count] : slices) {
    std::string spelt = profile;
    std::ranges::replace(spelt, '+', '.');
    const std::string resource = "nvidia.com/mig-" + spelt;
    Resource(resource, std::to_string(count));
    Label(resource + ".count", std::to_string(count));
    Label(resource + ".memory", SliceMemory(profile));
    Label(resource + ".product", labels_[kProduct] + "-MIG-" + spelt);
  }
  Label("nvidia.com/mig.capable", "true").Label("nvidia.com/mig.strategy", "mixed");
  return Resource(kGpu, std::to_string(gpus_ - gpus));
}

Node& Node::SingleMig(const std::string& profile, int slices_per_gpu) {
  const std::string slices = std::to_string(gpus_ * slices_per_gpu);
  std::string product = labels_[kProduct] + "-MIG-" + profile;
  std::ranges::replace(product, '+', '.');
  Label(kProduct, product).Label("nvidia.com/mig.capable", "true");
  Label("nvidia.com/gpu.count", slices).Label("nvidia.com/gpu.memory", SliceMemory(profile));
  return Resource(kGpu, slices);
}

Node& Node::Tpus(const std::string& accelerator, const std::string& topology, const std::string& slice, int chips) {
  Label("cloud.google.com/gke-tpu-accelerator", accelerator);
  Label("cloud.google.com/gke-tpu-topology", topology);
  Label("cloud.google.com/gke-nodepool", slice);
  return Resource(kTpu, std::to_string(chips)).Taint(kTpu, "present");
}

Node& Node::Label(const std::string& key, const std::string& value) {
  labels_[key] = value;
  return *this;
}

Node& Node::Taint(const std::string& key, const std::string& value, const std::string& effect) {
  taints_.push_back({key, value, effect});
  return *this;
}

Node& Node::Resource(const std::string& name, const std::string& quantity) {
  resources_[name] = quantity;
  return *this;
}

Value Node::Manifest() const {
  nlohmann::json node = {{"apiVersion", "v1"}, {"kind", "Node"}};
  node["metadata"] = {{"name", name_}, {"labels", labels_}};
  for (const TaintSpec& taint : taints_) {
    node["spec"]["taints"].push_back({{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}});
  }
  node["status"] = {{"capacity", resources_}, {"allocatable", resources_}};
  node["status"]["conditions"].push_back({{"type", "Ready"}, {"status", "True"}, {"reason", "KubeletReady"}});
  return Value(std::move(node));
}

std::vector<std::string> GpuModels() {
  std::vector<std::string> names;
  names.reserve(kModels.size());
  for (const Model& model : kModels) names.emplace_back(model.name);
  return names;
}

}  // namespace shunter::sim
