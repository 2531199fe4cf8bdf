// `shunter nodes`.
#pragma once

#include "cli/cluster_view.h"
#include "cli/terminal.h"

namespace shunter::cli {

// One kind of device on one node.
struct NodeLine {
  std::string node;
  placement::Flavor flavor;
  int64_t devices = 0;
  int64_t free = 0;
  int64_t foreign = 0;
  std::vector<std::string> problems;
  std::vector<std::string> jobs;
};

struct NodeReport {
  std::vector<NodeLine> nodes;
};

Result<NodeReport> ReportNodes(const ClusterView& view);

// docs/command-line.md gives the format.
std::string ToJson(const NodeReport& report);
std::string ToText(const NodeReport& report, const Style& style);

}  // namespace shunter::cli
