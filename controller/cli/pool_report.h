#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "manager/report/pool_lines.h"
#include "placement/cache/totals.h"

// `shunter pools`.
namespace shunter::cli {

using manager::PoolLine;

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
  Time now;
  std::optional<Time> published;  // Set if the operator's report stands in for what is hidden.
};

Result<PoolReport> ReportPools(const ClusterView& view);

// docs/command-line.md gives the format.
std::string ToJson(const PoolReport& report);
std::string ToText(const PoolReport& report, const Style& style);

}  // namespace shunter::cli
