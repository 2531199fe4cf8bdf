#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/resources.h"
#include "api/scheduling.h"
#include "api/status.h"
#include "devices/request.h"

namespace shunter::placement {

// What a gang needs under one of its job's choices.
struct Option {
  int choice = 0;
  std::optional<devices::DeviceRequest> devices;
  int workers = 1;
  api::Resources requests;  // For each worker, without its devices.
  api::Resources limits;
  std::vector<api::Toleration> tolerations;
  std::optional<Time> opens_at;  // Set while an earlier choice holds out.
  auto operator<=>(const Option&) const = default;
};

// All that placement knows of a job. Equal demands get equal answers.
struct Demand {
  std::vector<Option> options;  // Best first.
  api::StringMap node_selector;
  std::optional<api::NodeSelector> affinity;
  std::vector<api::NodeSelector> volumes;
  bool one_per_node = false;  // Its workers listen on host ports.
  std::vector<api::CoolDown> cool_downs;
  std::vector<api::AvoidedNode> avoided_nodes;  // None has expired.
  // What is left of a ResourceQuota that has refused the job before.
  std::optional<api::ResourceList> quota_room;
  auto operator<=>(const Demand&) const = default;
};

}  // namespace shunter::placement
