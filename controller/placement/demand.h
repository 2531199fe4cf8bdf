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
  api::Tier tier = api::Tier::kGuaranteed;
  std::vector<std::string> pools;        // Only these, in this order. Empty for any.
  std::vector<std::string> together_by;  // Labels whose value all workers must share.

  int64_t TotalDevices() const { return devices ? int64_t{workers} * devices->count : 0; }
  auto operator<=>(const Option&) const = default;
};

// What a job needs of nodes. Equal demands fit in the same places.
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
  std::optional<Time> evicts_from;  // Set while evicting for it would probably be in vain.
  bool failed_to_start = false;     // Its workers were bound and did not start, and it has not been edited since.

  // Whether others may be evicted or kept waiting for it.
  bool MayDisplace() const { return !evicts_from && !failed_to_start; }
  auto operator<=>(const Demand&) const = default;
};

// Who asks, as far as priorities, promises and limits tell jobs apart.
struct Tenant {
  std::string ns;
  int priority = 0;
  std::optional<Time> deadline;
  std::string group;  // Its concurrency group, as "namespace/group".
  int group_limit = 0;

  auto operator<=>(const Tenant&) const = default;
};

}  // namespace shunter::placement
