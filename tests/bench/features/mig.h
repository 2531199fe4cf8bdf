#pragma once

#include <string>
#include <vector>

#include "sim/node.h"

namespace shunter::bench {

struct MigRequest {
  std::string profile;
  size_t until = 0;  // It ends before the request with this index.
};

// Each request is a plain pod with a claim, on a real control plane with no operator. Returns which were served.
std::vector<bool> UnderScheduler(const std::vector<sim::Node>& nodes, const std::vector<MigRequest>& requests);

}  // namespace shunter::bench
