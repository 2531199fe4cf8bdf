#pragma once

#include <string>
#include <vector>

#include "api/cluster.h"

namespace shunter::api {
class Fields;
}

namespace shunter::devices {

// What an administrator counts as a fault of a node's GPUs.
struct FaultSigns {
  std::vector<std::string> conditions;  // "Type", which means "Type=True", or "Type=False".
  std::vector<std::string> labels;      // "key", with any value, or "key=value".
};

void Map(api::Fields& field, FaultSigns& signs);

// Such as "the condition GpuXid=True". Empty if the node shows none.
std::string FaultSignOf(const api::Node& node, const FaultSigns& signs);

}  // namespace shunter::devices
