#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/runtime.h"
#include "api/train_job.h"
#include "lifecycle/spec/pod_needs.h"
#include "placement/demand.h"
#include "render/resource_claims.h"
#include "render/workload.h"

namespace shunter::lifecycle {

// Why a job cannot start until someone changes something.
struct Problem {
  std::string_view reason;
  std::string message;
};

// What the API server made of a dry run of one pod.
struct DryRunResult {
  std::optional<PodNeeds> needs;  // Without its devices. Nothing unless admission changed them.
  std::string refusal;
  std::vector<api::Requirement> node_requirements;  // Of its nodes, for the pods that it must be near or far from.

  bool operator==(const DryRunResult&) const = default;
};
// By choice and role.
using DryRunResults = std::map<std::pair<int, size_t>, DryRunResult>;

// What a job needs wherever it runs. It follows from the spec, and from what admission does to its pods.
struct Blueprint {
  render::Workload workload;
  placement::Demand demand;  // Without what depends on time or on other objects.
  std::vector<std::string> volume_claims;
  std::vector<std::string> shared_claims;  // Those that every worker mounts.
  api::StringMap quota_scopes;
  bool unseen_constraints = false;
  // False when the scheduler must choose the nodes of its pods.
  bool pinnable = true;
};

Blueprint BlueprintFor(render::Workload workload, const DryRunResults& dry_runs = {});

// A job read together with its runtime. It changes only when one of them does.
struct Resolution {
  std::shared_ptr<const api::Runtime> runtime;  // Null when there is none.
  std::expected<std::shared_ptr<const Blueprint>, Problem> blueprint;
  render::RecoveryPolicy recovery;
  std::string trainer_hash;  // It is stored, so it must not change.

  // Makes the blueprint again, which must exist.
  void Admit(const DryRunResults& dry_runs);
};

Resolution Resolve(const api::TrainJob& job, std::shared_ptr<const api::Runtime> runtime,
                   const devices::Catalogue& catalogue, std::string_view agent_image = render::kDefaultAgentImage,
                   const render::ClaimLookup* claims = nullptr);

// True when the job must use the runtime with `status.internal.runtime_hash`, whatever its runtime says now. A job that
// has never run a pod takes edits while it waits, so that fixing a runtime fixes its jobs.
bool KeepsRuntime(const api::TrainJobStatus& status);

}  // namespace shunter::lifecycle
