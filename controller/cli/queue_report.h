#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"
#include "simulator/trace/trace.h"

// `shunter queue`.
namespace shunter::cli {

struct QueueLine {
  std::string ns;
  std::string name;
  std::optional<api::Phase> phase;
  std::string reason;
  std::string accelerator;  // Where it is placed, or else of its first choice.
  int count = 0;
  int num_nodes = 0;
  api::Tier tier = api::Tier::kGuaranteed;
  std::optional<int> position;
  Seconds used{};
  std::optional<Seconds> left;  // Of its time limit, or until its deadline.
  bool has_devices = false;
  std::optional<Time> estimated_start;
  bool start_is_planned = false;
  std::optional<int> progress;  // In percent.
};

struct QueueReport {
  Time now;
  bool all_namespaces = false;
  std::vector<QueueLine> jobs;  // Placed ones, then the queue in its order, then the rest.
  std::vector<std::string> hidden;
  std::optional<Time> published;  // Set if the operator's report stands in for what is hidden.
};

// An empty `ns` stands for all.
Result<QueueReport> ReportQueue(const ClusterView& view, const std::string& ns, bool with_finished);
// The jobs that have run, each for as long as it has so far.
Result<std::vector<simulator::TraceJob>> TraceOf(const ClusterView& view, const std::string& ns, bool with_finished);

// docs/command-line.md gives the format.
std::string ToJson(const QueueReport& report);
std::string ToText(const QueueReport& report, const Style& style);

}  // namespace shunter::cli
