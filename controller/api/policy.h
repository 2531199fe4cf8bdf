#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "api/tier.h"

// `spec.placement` and `spec.recovery`, which jobs and runtimes share. An absent field takes the next default.
namespace shunter::api {

inline constexpr size_t kMaxChoices = 8;
inline constexpr int kMaxWorkers = 10000;
inline constexpr size_t kMaxPools = 16;

enum class AfterTimeLimit : uint8_t { kSpot, kFail };

struct AcceleratorChoice {
  std::string type;
  std::string mig;
  std::optional<int> count;
  std::optional<int> num_nodes;
  std::optional<int> wait_seconds;
  std::optional<int> time_limit_seconds;
  std::optional<Quantity> min_memory;
  std::string min_cuda;
  ResourceList resources;
  std::vector<EnvVar> env;
  std::string topology;
  std::optional<RequestedTier> tier;
  std::vector<std::string> pools;
  bool operator==(const AcceleratorChoice&) const = default;
};

// Each group of `size` consecutive ranks shares its value of the node label.
struct Segment {
  std::string topology;
  int size = 0;

  auto operator<=>(const Segment&) const = default;
};

struct PlacementSpec {
  std::vector<AcceleratorChoice> accelerators;
  std::optional<int> schedule_timeout_seconds;
  std::optional<int> start_timeout_seconds;
  std::optional<int> time_limit_seconds;
  std::optional<AfterTimeLimit> after_time_limit;
  std::optional<bool> keep_choice;
  std::optional<bool> move_up;
  std::optional<int> settle_seconds;
  std::string priority_class_name;
  std::optional<RequestedTier> tier;
  std::vector<std::string> pools;
  std::string same_topology;
  std::optional<Segment> segment;
  std::optional<bool> compute_domain;
};

enum class Strategy : uint8_t { kRecreate, kReplaceWorker, kInPlace };

struct RecoverySpec {
  std::optional<Strategy> strategy;
  std::optional<int> max_restarts;
  std::optional<int> reset_after_seconds;
  std::optional<std::vector<int>> fail_on_exit_codes;
  std::optional<int> stall_seconds;
};

}  // namespace shunter::api
