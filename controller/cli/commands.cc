#include "cli/commands.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster.h"
#include "cli/explanation.h"
#include "cli/files.h"
#include "cli/node_report.h"
#include "cli/pool_report.h"
#include "cli/queue_report.h"
#include "cli/render_command.h"
#include "cli/team_report.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/config.h"
#include "manager/operator.h"
#include "yaml/yaml.h"

namespace shunter::cli {
namespace {

// Loads the cluster as ClusterView::Load() does, and gives the view and the namespace to `print`.
template <typename Print>
Result<std::string> WithCluster(const Flags& flags, const Focus& focus, Print print) {
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  auto published = (*cluster)->ReadReport();
  const auto config = ConfigFor(flags, published);
  if (!config) return Error(config.error());
  const auto view = ClusterView::Load((*cluster)->client, (*cluster)->ns, *config, kube::WallTime(), focus);
  if (!view) return Error(view.error());
  if (!(*view)->SeesAllUse()) (*view)->published = std::move(published);
  return print(**view, (*cluster)->ns);
}

template <typename Report>
Result<std::string> Format(const Result<Report>& report, const Flags& flags) {
  if (!report) return Error(report.error());
  if (flags.output.empty()) return ToText(*report, Style::OfOutput());
  const nlohmann::json document = kube::ParseJson(ToJson(*report)).value();
  return flags.output == "json" ? document.dump(2) + "\n" : yaml::Write(document);
}

}  // namespace

Result<std::string> RunCommand(const Flags& flags) {
  log::Configure(log::LevelNamed(flags.log_level),
                 flags.log_format == "json" ? log::Format::kJson : log::Format::kText);
  auto config = LoadConfig(flags.config);
  if (!config) return Error(config.error());
  auto connection = Connect(flags, /*as_operator=*/true);
  if (!connection) return Error(connection.error());
  const Result<void> outcome = manager::RunOperator({.connection = std::move(*connection),
                                                     .config = std::move(*config),
                                                     .leader_elect = flags.leader_elect,
                                                     .metrics_address = flags.metrics_address,
                                                     .health_address = flags.health_address});
  if (!outcome) return Error(outcome.error());
  return "";
}

Result<std::string> RenderCommand(const Flags& flags) {
  const auto config = LoadConfig(flags.config);
  if (!config) return Error(config.error());
  const auto files = ReadInputs(flags.files);
  if (!files) return Error(files.error());
  RenderOptions options{.choice = flags.choice, .json = flags.output == "json", .agent_image = config->agent_image};
  if (!flags.ns.empty()) options.default_namespace = flags.ns;
  auto rendered = RenderFiles(*files, options, config->catalogue);
  if (!rendered) return Error(rendered.error());
  for (const std::string& warning : rendered->warnings) std::cerr << "warning: " << warning << '\n';
  return std::move(rendered->output);
}

Result<std::string> ExplainCommand(const Flags& flags) {
  const std::string name = JobNameIn(flags.job);
  return WithCluster(flags, {.job = name}, [&](const ClusterView& view, const std::string& ns) {
    return Format(Explain(view, ns, name), flags);
  });
}

Result<std::string> PoolsCommand(const Flags& flags) {
  return WithCluster(
      flags, {}, [&](const ClusterView& view, const std::string& /*ns*/) { return Format(ReportPools(view), flags); });
}

Result<std::string> TeamsCommand(const Flags& flags) {
  return WithCluster(
      flags, {}, [&](const ClusterView& view, const std::string& /*ns*/) { return Format(ReportTeams(view), flags); });
}

Result<std::string> QueueCommand(const Flags& flags) {
  const bool csv = flags.output == "csv";
  const Focus focus{.own_namespace = !csv, .all_namespaces = !csv && flags.all_namespaces};
  return WithCluster(flags, focus, [&](const ClusterView& view, const std::string& own) -> Result<std::string> {
    const std::string ns = flags.all_namespaces ? "" : own;
    if (!csv) return Format(ReportQueue(view, ns, flags.with_finished), flags);
    const auto trace = TraceOf(view, ns, flags.with_finished);
    if (!trace) return Error(trace.error());
    return simulator::WriteJobs(*trace);
  });
}

Result<std::string> NodesCommand(const Flags& flags) {
  return WithCluster(
      flags, {}, [&](const ClusterView& view, const std::string& /*ns*/) { return Format(ReportNodes(view), flags); });
}

std::vector<std::string> ListJobNames(const Flags& flags) {
  const auto cluster = Cluster::Open(flags);
  return cluster ? (*cluster)->JobNames() : std::vector<std::string>();
}

}  // namespace shunter::cli
