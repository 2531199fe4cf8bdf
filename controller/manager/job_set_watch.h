#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "engine/engine.h"
#include "kube/watch/cache.h"

namespace shunter::manager {

// Nothing for an object that no TrainJob controls.
std::optional<engine::OwningJob> DecodeOwningJob(const nlohmann::json& object);

// Tells the engine of the cluster's JobSets. Their CRD may be absent, and may come and go. Use it on the loop thread.
class JobSetWatch {
 public:
  // Begins to list and watch. All three must outlive it.
  JobSetWatch(kube::Client& client, kube::EventLoop& loop, engine::Engine& engine);

  // True once the engine knows every JobSet, or it is certain that there are none.
  bool synced() const { return definition_.synced() && (!job_sets_ || job_sets_->synced()); }

 private:
  // Follows the JobSets of an API version, or with empty text none.
  void Follow(const std::string& version);

  kube::Client& client_;
  kube::EventLoop& loop_;
  engine::Engine& engine_;
  std::optional<kube::Cache<engine::OwningJob>> job_sets_;
  kube::Cache<std::string> definition_;  // Holds the version in which JobSets are stored.
};

}  // namespace shunter::manager
