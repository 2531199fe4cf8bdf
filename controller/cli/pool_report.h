#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "placement/cache/totals.h"

// `shunter pools`.
namespace shunter::cli {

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
};

struct ReservationLine {
  std::string name;
  std::string accelerator;  // Empty when it names none that the pool has.
  api::ReservationSpec spec;
  api::ReservationStatus status;
};

// A named pool that is not as its administrator meant it.
struct PoolFault {
  std::string pool;
  std::string reason;
  std::string message;
};

struct PoolReport {
  std::vector<PoolLine> pools;
  std::vector<ReservationLine> reservations;  // Those that have not ended, by their start.
  std::vector<PoolFault> degraded;
  std::vector<std::string> hidden;
};

Result<PoolReport> ReportPools(const ClusterView& view);

// docs/command-line.md gives the format.
std::string ToJson(const PoolReport& report);
std::string ToText(const PoolReport& report, const Style& style);

}  // namespace shunter::cli
