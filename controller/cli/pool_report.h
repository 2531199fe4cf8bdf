#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "placement/totals.h"

// `shunter pools`.
namespace shunter::cli {

struct PoolLine {
  placement::Supply supply;
  int nodes = 0;
  placement::Totals totals;
  int64_t pending = 0;
  bool use_known = true;  // Otherwise only the capacity and the unavailable devices mean anything.
};

struct PoolReport {
  std::vector<PoolLine> pools;
  std::vector<std::string> hidden;
};

Result<PoolReport> ReportPools(const ClusterView& view);

// docs/command-line.md gives the format.
std::string ToJson(const PoolReport& report);
std::string ToText(const PoolReport& report, const Style& style);

}  // namespace shunter::cli
