#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/ml_policy.h"
#include "api/overrides.h"
#include "api/policy.h"
#include "api/status.h"

namespace shunter::api {

inline constexpr std::string_view kAcceleratorsAnnotation = "shunter.dev/accelerators";
inline constexpr std::string_view kTimeLimitAnnotation = "shunter.dev/time-limit";
inline constexpr std::string_view kProgressAnnotation = "shunter.dev/progress";
inline constexpr std::string_view kCancelAnnotation = "shunter.dev/cancel";
inline constexpr std::string_view kKueueTimeLimitLabel = "kueue.x-k8s.io/max-exec-time-seconds";

// Values of `spec.managedBy`. Kubeflow Trainer's CRD writes the second into every job that names no manager.
inline constexpr std::string_view kShunterManager = "shunter.dev/controller";
inline constexpr std::string_view kTrainerManager = "trainer.kubeflow.org/trainjob-controller";

struct RuntimeRef {
  std::string name = "torch-distributed";
  std::string api_group{kTrainerGroup};
  std::string kind{kClusterRuntimeKind};
};

// The sizes from `min_nodes` to `max_nodes`, in steps.
struct ElasticPolicy {
  int min_nodes = 1;
  int max_nodes = 1;
  int step = 1;
};

// Each size is planned like a choice of its own.
inline constexpr int kMaxElasticSizes = 128;

struct TrainerSpec {
  std::string image;
  std::optional<std::vector<std::string>> command;
  std::optional<std::vector<std::string>> args;
  std::vector<EnvVar> env;
  std::optional<int> num_nodes;
  std::optional<ElasticPolicy> elastic;
  std::optional<ProcessCount> num_proc_per_node;
  ResourceRequirements resources_per_node;
  std::vector<PodClaim> claims_per_node;
};

// How a job that another waits for must end.
enum class Outcome : uint8_t { kComplete, kFinished };

struct Dependency {
  std::string name;
  Outcome when = Outcome::kComplete;
};

struct Concurrency {
  std::string group;
  int limit = 1;
};

struct TrainJobSpec {
  RuntimeRef runtime_ref;
  TrainerSpec trainer;
  Initializers initializers;
  Overrides overrides;
  PlacementSpec placement;
  RecoverySpec recovery;
  bool suspend = false;
  std::optional<int64_t> active_deadline_seconds;
  std::optional<int> ttl_seconds_after_finished;
  std::vector<Dependency> after;
  std::optional<Concurrency> concurrency;
  std::string managed_by;
};

inline bool NamesThirdManager(const TrainJobSpec& spec) {
  return !spec.managed_by.empty() && spec.managed_by != kShunterManager && spec.managed_by != kTrainerManager;
}

struct TrainJob {
  ObjectMeta meta;
  TrainJobSpec spec;
  TrainJobStatus status;
  // Fields of the spec that could not be read.
  std::vector<FieldError> errors;
  // Set when the status is in a format this release does not know. Such a job must be left as it is.
  std::optional<FieldError> unreadable_status;
};

}  // namespace shunter::api
