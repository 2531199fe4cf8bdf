#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"
#include "api/policy.h"

namespace shunter::api {

struct TorchPolicy {};

struct MlPolicy {
  std::optional<int> num_nodes;
  std::optional<TorchPolicy> torch;
};

struct JobSpec {
  std::optional<int> backoff_limit;
  Pod pod;
};

struct JobTemplate {
  ObjectMeta meta;
  JobSpec spec;
};

struct ReplicatedJob {
  std::string name;
  std::optional<int> replicas;
  JobTemplate job;
};

struct FailurePolicy {
  std::optional<int> max_restarts;
};

struct JobSetSpec {
  std::vector<ReplicatedJob> replicated_jobs;
  FailurePolicy failure_policy;
};

struct JobSetTemplate {
  ObjectMeta meta;
  JobSetSpec spec;
};

struct RuntimeSpec {
  MlPolicy ml_policy;
  JobSetTemplate job_set;
  PlacementSpec placement;
  RecoverySpec recovery;
};

// A TrainingRuntime, or with no namespace a ClusterTrainingRuntime.
struct Runtime {
  ObjectMeta meta;
  RuntimeSpec spec;
  // The spec as it was read, which is what a started job keeps, and the hash that names it.
  Opaque frozen;
  std::string hash;
  // Fields that could not be read.
  std::vector<FieldError> errors;
};

}  // namespace shunter::api
