#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"

namespace shunter::render {

// How a role's pods find their nodes.
enum class Part : uint8_t {
  kSeated,     // In the plan's seats, which are all alike.
  kCompanion,  // Beside the seats, wherever the scheduler puts them.
  kStep,       // The same, but to completion and before the job is placed.
};

// One of the runtime's replicated jobs, with the TrainJob's settings.
struct Role {
  struct Dependency {
    size_t role = 0;
    bool complete = false;  // Otherwise it only has to be ready.
  };

  std::string name;
  std::string group;
  Part part = Part::kCompanion;
  int replicas = 1;
  int pods = 1;  // In each replica. For `Workload::nodes` the choice decides.
  api::Pod pod;  // With no accelerators, if it is seated.
  // The container whose end is the pod's. Without one, they all have to end.
  std::optional<size_t> main;
  std::vector<size_t> device_init_containers;  // They asked for accelerators, and get the main container's.
  std::vector<Dependency> depends_on;          // On earlier roles, or on the seated nodes.
  bool decides_success = true;
  bool has_agent = false;
  std::string exclusive_topology;             // A node label, of which each replica gets a value to itself.
  std::vector<std::string> torch_containers;  // They get torchrun's variables too.

  api::Container& MainIn(api::PodSpec& spec) const { return spec.containers[main.value_or(0)]; }
  const api::Container& Main() const { return pod.spec.containers[main.value_or(0)]; }
};

}  // namespace shunter::render
