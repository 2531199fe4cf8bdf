#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bench/trial.h"

namespace shunter::bench {

struct Workload {
  std::string_view name;
  std::string (*title)(const Sizes& sizes);
  void (*run)(Trial& trial);
  // Otherwise it runs only when asked for, on a control plane of its own.
  bool standard = false;
  bool shunter_only = false;
  int nodes = 0;             // Zero: as many as the sizes say.
  bool own_network = false;  // It runs in a network namespace where every pod's address is local.
};

// In the order in which they run.
std::span<const Workload> Workloads();

}  // namespace shunter::bench
