#pragma once

#include <expected>
#include <memory>
#include <string>
#include <vector>

#include "api/runtime.h"
#include "api/train_job.h"
#include "placement/demand.h"
#include "render/workload.h"

namespace shunter::lifecycle {

// Why a job cannot start until someone changes something.
struct Problem {
  std::string_view reason;
  std::string message;
};

// What a job needs wherever it runs. It follows from the spec alone.
struct Blueprint {
  render::Workload workload;
  placement::Demand demand;  // Without what depends on time or on other objects.
  std::vector<std::string> volume_claims;
  // False when its pods have constraints that a plan cannot see, so that the scheduler must choose their nodes.
  bool pinnable = true;
};

Blueprint BlueprintFor(render::Workload workload);

// A job read together with its runtime. It changes only when one of them does.
struct Resolution {
  std::shared_ptr<const api::Runtime> runtime;  // Null when there is none.
  std::expected<std::shared_ptr<const Blueprint>, Problem> blueprint;
  render::RecoveryPolicy recovery;
  std::string trainer_hash;  // It is stored, so it must not change.
};

Resolution Resolve(const api::TrainJob& job, std::shared_ptr<const api::Runtime> runtime,
                   const devices::Catalogue& catalogue, std::string_view agent_image = render::kDefaultAgentImage);

// True when the job must use the runtime with `status.internal.runtime_hash`, whatever its runtime says now. A job that
// has never run a pod takes edits while it waits, so that fixing a runtime fixes its jobs.
bool KeepsRuntime(const api::TrainJobStatus& status);

}  // namespace shunter::lifecycle
