#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/job_set.h"
#include "api/ml_policy.h"
#include "api/policy.h"

namespace shunter::api {

struct PodGroupPolicy {
  std::optional<int> schedule_timeout_seconds;  // Of coscheduling.
  Opaque network_topology;                      // Of Volcano.
};

struct RuntimeSpec {
  MlPolicy ml_policy;
  PodGroupPolicy pod_group_policy;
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
