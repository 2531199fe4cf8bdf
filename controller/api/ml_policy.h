#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

// A runtime's framework.
namespace shunter::api {

// `numProcPerNode`: a number, or the word for what to count.
struct ProcessCount {
  enum class Word : uint8_t { kAuto, kCpu, kGpu };
  std::optional<int> number;
  Word word = Word::kAuto;
};

struct InjectionTarget {
  std::string job;
  std::vector<std::string> containers;
};

struct TorchPolicy {
  std::optional<ProcessCount> processes;
  std::vector<InjectionTarget> env_injection;
  Opaque elastic;
};

struct MpiPolicy {
  int slots = 1;
  std::string implementation = "OpenMPI";
  std::string ssh_path = "/root/.ssh";
  bool launcher_is_node = false;
};

struct NoOptions {};

struct MlPolicy {
  bool present = false;
  std::optional<int> num_nodes;
  std::optional<TorchPolicy> torch;
  std::optional<MpiPolicy> mpi;
  std::optional<NoOptions> jax;
  std::optional<NoOptions> xgboost;
  std::optional<Opaque> flux;
};

}  // namespace shunter::api
