#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "api/runtime.h"
#include "api/train_job.h"
#include "devices/request.h"

namespace shunter::render {

enum class Framework : uint8_t { kPlain, kTorch };

// One way to run a job.
struct Choice {
  std::optional<devices::DeviceRequest> devices;
  int num_nodes = 1;
  Seconds wait{0};
  api::ResourceList resources;
  std::vector<api::EnvVar> env;
  // Such as "h100:8x4/1f2e3d4c": the gang's shape, then a hash of the rest. It is stored, so it must not change.
  std::string key;
};

// A job merged with its runtime and checked: all that is needed to make its pods.
struct Workload {
  api::ObjectMeta job;  // Name, namespace and UID.
  std::string role;     // The name of the runtime's replicated job.
  Framework framework = Framework::kPlain;
  std::optional<int> processes_per_node;
  api::Pod pod;  // With the job's settings, and no accelerators.
  size_t trainer = 0;
  std::vector<size_t> device_init_containers;  // They asked for accelerators, and get the trainer's.
  std::vector<Choice> choices;                 // Never empty.
  Seconds schedule_timeout{120};
  bool keep_choice = false;
  std::string priority_class;
};

// Why a job cannot run as written.
struct Defect {
  api::FieldError error;
  bool in_runtime = false;
};

std::expected<Workload, Defect> ResolveWorkload(const api::TrainJob& job, const api::Runtime& runtime,
                                                const devices::Catalogue& catalogue);

struct RecoveryPolicy {
  api::Strategy strategy = api::Strategy::kRecreate;
  int max_restarts = 3;
  std::optional<Seconds> reset_after;
  std::vector<int> fatal_exit_codes;
};

// Never fails, since running workers need a policy whatever has happened to the job's runtime.
RecoveryPolicy ResolveRecovery(const api::TrainJob& job, const api::Runtime* runtime);

}  // namespace shunter::render
