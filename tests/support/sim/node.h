#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/value.h"

namespace shunter::sim {

// Describes a simulated node. It starts as a Ready machine with 96 CPUs, 1 TiB of memory and room for 110 pods.
class Node {
 public:
  explicit Node(std::string name);

  // Whole GPUs, with GPU Feature Discovery's labels and the nvidia.com/gpu taint. `model` is one of GpuModels(), or
  // else the product label itself.
  Node& Gpus(const std::string& model, int count = 8);
  // After Gpus: slices under the mixed strategy, each profile a resource of its own. `gpus` of the whole GPUs go.
  Node& MixedMig(const std::map<std::string, int>& slices, int gpus);
  // After Gpus: every GPU cut alike, and the slices offered as nvidia.com/gpu.
  Node& SingleMig(const std::string& profile, int slices_per_gpu);
  // After Gpus: they are published as ResourceSlices, by a driver that only pretends.
  Node& Dra();
  // After Gpus, of 80 GB: the same, and each can be cut into any MIG profile.
  Node& MigOnDemand();
  // A node of an NVLink rack, with its IMEX channel.
  Node& Clique(const std::string& clique);
  // One host of a TPU slice, as GKE labels and taints it. `accelerator` is GKE's name, such as "tpu-v6e-slice".
  Node& Tpus(const std::string& accelerator, const std::string& topology, const std::string& slice, int chips = 4);

  Node& Label(const std::string& key, const std::string& value);
  Node& Taint(const std::string& key, const std::string& value = "", const std::string& effect = "NoSchedule");
  Node& Resource(const std::string& name, const std::string& quantity);
  Node& Cpu(const std::string& quantity) { return Resource("cpu", quantity); }
  Node& Memory(const std::string& quantity) { return Resource("memory", quantity); }

  const std::string& name() const { return name_; }
  Value Manifest() const;
  const std::vector<Value>& slices() const { return slices_; }

 private:
  struct TaintSpec {
    std::string key;
    std::string value;
    std::string effect;
  };

  std::string name_;
  int gpus_ = 0;
  std::map<std::string, std::string> labels_;
  std::map<std::string, std::string> resources_;
  std::vector<TaintSpec> taints_;
  std::vector<Value> slices_;
};

// Those that NVIDIA's driver installs.
std::vector<Value> DeviceClasses();

// "h100", "a100-80gb" and so on.
std::vector<std::string> GpuModels();

}  // namespace shunter::sim
