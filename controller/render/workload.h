#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "api/runtime.h"
#include "api/train_job.h"
#include "devices/request.h"
#include "render/role.h"

namespace shunter::render {

enum class Framework : uint8_t { kPlain, kTorch, kJax, kXgboost, kMpi };

// One way to run a job.
struct Choice {
  std::optional<devices::DeviceRequest> devices;
  int num_nodes = 1;
  Seconds wait{0};
  api::ResourceList resources;
  std::vector<api::EnvVar> env;
  // Such as "h100:8x4/1f2e3d4c": the gang's shape, then a hash of the rest. It is stored, so it must not change.
  std::string key;
  int position = 0;  // In the user's list. A TPU shape that two machine types offer makes two choices of one entry.
  std::optional<api::RequestedTier> tier;  // Nothing leaves it to the job's team.
  std::vector<std::string> pools;          // Empty for any.
  std::optional<Seconds> time_limit;

  int borrowed = 0;  // The workers above an elastic job's least. Its sizes follow each other, the smallest first.

  // Without regard to its team.
  api::Tier FirstTier() const { return FirstTierOf(tier.value_or(api::RequestedTier::kGuaranteed)); }
};

struct Torchtune {
  enum class Method : uint8_t { kFull, kLora, kQlora };
  std::string model;  // As the runtime's name ends.
  Method method = Method::kFull;
  std::vector<std::string> paths;  // The runtime's settings for the model's files and the output.
};

// A claim that is created for the job.
struct OwnClaim {
  api::Claim claim;
  bool retained = false;
};

// What the workers' own ResourceClaims come to.
struct OwnResourceClaims {
  std::string missing_template;
  int gpus = 0;  // Of each trainer. Zero where that is not known.
  bool uncounted_gpus = false;
  bool planned = false;  // The choice's devices are all that they ask for.
};

// A job merged with its runtime and checked: all that is needed to make its pods.
struct Workload {
  api::ObjectMeta job;  // Name, namespace and UID.
  // The JobSet's labels and annotations, which go on the Service.
  api::StringMap labels;
  api::StringMap annotations;

  std::vector<Role> roles;  // In the runtime's order.
  size_t trainer = 0;       // The role that takes the job's image and command.
  size_t nodes = 0;         // The role that fills the seats, but for a seated launcher's.
  std::optional<size_t> launcher;
  bool any_succeeds = false;  // One replica of a role that decides success is enough.
  api::Network network;       // Its subdomain, which is never empty, names the Service.
  std::optional<api::Coordinator> coordinator;
  std::vector<OwnClaim> claims;
  std::vector<std::string> ignored_fields;

  Framework framework = Framework::kPlain;
  api::ProcessCount processes;
  api::MpiPolicy mpi;
  std::optional<Torchtune> torchtune;

  std::vector<Choice> choices;  // Never empty.
  Seconds schedule_timeout{120};
  Seconds start_timeout{1800};
  bool fails_at_limit = false;
  bool keep_choice = false;
  bool move_up = false;
  Seconds settle{600};
  std::string priority_class;
  std::string same_topology;
  std::vector<api::Segment> segments;  // Widest first.
  std::string preferred_topology;
  bool unconstrained_topology = false;
  bool compute_domain = true;  // It gets one where its nodes allow.
  OwnResourceClaims resource_claims;
  bool sdk_choices = false;  // They come from the annotation or the runtime, which is how SDK jobs get fallbacks.
  bool in_place = false;
  std::string agent_image;

  const Role& Nodes() const { return roles[nodes]; }
  // Of each worker. Nothing if it has none, or how many is not known.
  std::optional<int> DevicesOf(const Choice& choice) const;
  // The smallest size of the choice with this index.
  int SmallestOf(int choice) const;
  // The longest that its pods may take to stop.
  Seconds Grace() const;
};

// Why a job cannot run as written.
struct Defect {
  api::FieldError error;
  bool in_runtime = false;
  bool unsupported = false;  // Kubeflow Trainer would run it.
};

// The chart's default image.
inline constexpr std::string_view kDefaultAgentImage = "localhost/shunter:dev";

std::expected<Workload, Defect> ResolveWorkload(const api::TrainJob& job, const api::Runtime& runtime,
                                                const devices::Catalogue& catalogue,
                                                std::string_view agent_image = kDefaultAgentImage);

struct RecoveryPolicy {
  api::Strategy strategy = api::Strategy::kRecreate;
  int max_restarts = 3;
  bool limit_by_job = false;  // Nothing sets maxRestarts, so a job that has a backoffLimit keeps to that.
  std::optional<Seconds> reset_after;
  std::vector<int> fatal_exit_codes;
  std::optional<Seconds> stall;
};

// Never fails, since running workers need a policy whatever has happened to the job's runtime.
RecoveryPolicy ResolveRecovery(const api::TrainJob& job, const api::Runtime* runtime);

}  // namespace shunter::render
