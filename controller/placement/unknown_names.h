#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "devices/request.h"
#include "placement/cache/node_info.h"

// Names in a spec that the cluster does not have, and what it has instead.
namespace shunter::placement {

struct UnknownPool {
  std::string name;
  std::set<std::string> pools;

  // Nothing if it is a named or a discovered pool.
  static std::optional<UnknownPool> Find(const std::string& name, const FlavorInfos& flavor_infos, const Pools& pools);
  // Such as `there is no pool "clod"; did you mean cloud?`.
  std::string Describe() const;
  bool operator==(const UnknownPool&) const = default;
};

// No node offers the devices.
struct AbsentDevices {
  devices::DeviceRequest request;
  std::set<std::string> present;
  bool in_pools = false;  // Only the job's pools were looked at.

  static AbsentDevices Of(const devices::DeviceRequest& request, const FlavorInfos& flavor_infos,
                          const std::vector<std::string>& pools = {});
  std::string Describe() const;
  bool operator==(const AbsentDevices&) const = default;
};

}  // namespace shunter::placement
