#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"

// `shunter teams`.
namespace shunter::cli {

struct TeamLine {
  placement::TeamUse use;
  std::vector<std::string> namespaces;
  bool devices_known = true;
  api::TeamStatus status;  // Empty for a namespace in no Team.
};

struct TeamReport {
  std::vector<TeamLine> teams;  // In the order in which they are served.
  std::vector<std::string> hidden;
};

Result<TeamReport> ReportTeams(const ClusterView& view);

// docs/command-line.md gives the format.
std::string ToJson(const TeamReport& report);
std::string ToText(const TeamReport& report, const Style& style);

}  // namespace shunter::cli
