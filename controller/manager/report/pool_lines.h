#pragma once

#include <map>
#include "api/codec/fields.h"
#include "engine/engine.h"
#include "placement/cache/totals.h"

namespace shunter::manager {

// The nodes that an autoscaler can add.
struct GrowthReport {
  std::optional<int64_t> max_nodes;
  std::optional<int64_t> devices_per_node;
  std::optional<Time> out_of_stock_until;
};

struct PoolLine {
  placement::Flavor flavor;
  int nodes = 0;
  placement::Totals totals;
  int64_t pending = 0;
  bool use_known = true;  // Otherwise only the capacity and the unavailable devices mean anything.
  std::optional<double> price;
  std::optional<GrowthReport> growth;

  // Each is empty if it is not known.
  std::string Price() const;
  std::string Cost() const;
};

std::vector<PoolLine> ListPools(const engine::Snapshot& snapshot, const std::map<placement::Flavor, int64_t>& pending);

// docs/command-line.md gives the format.
void Map(api::Fields& field, PoolLine& line);

}  // namespace shunter::manager
