// What a DRA driver would publish for a simulated node.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sim/node.h"

namespace shunter::sim {
namespace {

using nlohmann::json;

constexpr const char* kDriver = "gpu.nvidia.com";
constexpr const char* kDomainDriver = "compute-domain.nvidia.com";

struct Profile {
  std::string name;
  int units = 0;  // Of 7.
  int memory_slices = 0;
  std::vector<int> starts;
};

json SliceOf(const std::string& node, const std::string& driver, int index, int count, json devices) {
  return {{"apiVersion", "resource.k8s.io/v1"},
          {"kind", "ResourceSlice"},
          {"metadata", {{"name", fmt::format("{}-{}-{}", node, driver, index)}}},
          {"spec",
           {{"driver", driver},
            {"nodeName", node},
            {"pool", {{"name", node}, {"generation", 1}, {"resourceSliceCount", count}}},
            {"devices", std::move(devices)}}}};
}

json DeviceOf(const std::string& name, const std::map<std::string, std::string>& attributes) {
  json device = {{"name", name}};
  for (const auto& [key, value] : attributes)
    device["attributes"][key][key.ends_with("Version") ? "version" : "string"] = value;
  return device;
}

json GpuOf(const std::string& node, int index, const std::map<std::string, std::string>& labels) {
  std::string product = labels.at("nvidia.com/gpu.product");
  std::ranges::replace(product, '-', ' ');
  json gpu = DeviceOf(fmt::format("gpu-{}", index), {{"type", "gpu"},
                                                     {"productName", product},
                                                     {"uuid", fmt::format("GPU-{}-{}", node, index)},
                                                     {"cudaDriverVersion", "12.8.0"},
                                                     {"driverVersion", "570.124.6"},
                                                     {"brand", "Nvidia"}});
  if (labels.contains("nvidia.com/gpu.memory"))
    gpu["capacity"]["memory"]["value"] = labels.at("nvidia.com/gpu.memory") + "Mi";
  return gpu;
}

json CountersOf(int units, int start, int memory_slices) {
  json counters = {{"multiprocessors", {{"value", std::to_string(14 * units)}}}};
  for (int slice = start; slice < start + memory_slices; ++slice)
    counters[fmt::format("memory-slice-{}", slice)]["value"] = "1";
  return counters;
}

}  // namespace

Node& Node::Dra() {
  json devices;
  for (int index = 0; index < gpus_; ++index) devices.push_back(GpuOf(name_, index, labels_));
  slices_.emplace_back(SliceOf(name_, kDriver, 0, 1, std::move(devices)));
  resources_.erase("nvidia.com/gpu");
  return *this;
}

Node& Node::MigOnDemand() {
  const std::vector<Profile> profiles = {{"1g.10gb", 1, 1, {0, 1, 2, 3, 4, 5, 6}},
                                         {"1g.20gb", 1, 2, {0, 2, 4, 6}},
                                         {"2g.20gb", 2, 2, {0, 2, 4}},
                                         {"3g.40gb", 3, 4, {0, 4}},
                                         {"4g.40gb", 4, 4, {0}},
                                         {"7g.80gb", 7, 8, {0}}};
  for (int index = 0; index < gpus_; ++index) {
    const std::string set = fmt::format("gpu-{}-counter-set", index);
    const json whole = GpuOf(name_, index, labels_);
    json devices = json::array({whole});
    devices[0]["consumesCounters"].push_back({{"counterSet", set}, {"counters", CountersOf(7, 0, 8)}});
    for (const auto& [profile, units, memory_slices, starts] : profiles) {
      for (const int start : starts) {
        json part = DeviceOf(fmt::format("gpu-{}-mig-{}{}-{}", index, profile.substr(0, 2), profile.substr(3), start),
                             {{"type", "mig"}, {"profile", profile}});
        part["attributes"]["productName"] = whole["attributes"]["productName"];
        part["attributes"]["parentUUID"] = whole["attributes"]["uuid"];
        part["consumesCounters"].push_back(
            {{"counterSet", set}, {"counters", CountersOf(units, start, memory_slices)}});
        devices.push_back(std::move(part));
      }
    }
    json slice = SliceOf(name_, kDriver, index, gpus_, std::move(devices));
    slice["spec"]["sharedCounters"].push_back({{"name", set}, {"counters", CountersOf(7, 0, 8)}});
    slices_.emplace_back(std::move(slice));
  }
  resources_.erase("nvidia.com/gpu");
  return *this;
}

Node& Node::Clique(const std::string& clique) {
  slices_.emplace_back(
      SliceOf(name_, kDomainDriver, 0, 1,
              json::array({DeviceOf("channel-0", {{"type", "channel"}}), DeviceOf("daemon-0", {{"type", "daemon"}})})));
  return Label("nvidia.com/gpu.clique", clique);
}

std::vector<Value> DeviceClasses() {
  std::vector<Value> classes;
  for (const auto& [name, driver, type] : {std::tuple(kDriver, kDriver, "gpu"),
                                           {"mig.nvidia.com", kDriver, "mig"},
                                           {"compute-domain-default-channel.nvidia.com", kDomainDriver, "channel"}}) {
    json object = {{"apiVersion", "resource.k8s.io/v1"}, {"kind", "DeviceClass"}, {"metadata", {{"name", name}}}};
    object["spec"]["selectors"][0]["cel"]["expression"] =
        fmt::format("device.driver == '{0}' && device.attributes['{0}'].type == '{1}'", driver, type);
    classes.emplace_back(std::move(object));
  }
  return classes;
}

}  // namespace shunter::sim
