#include "cli/node_report.h"

#include "api/codec/fields.h"
#include "base/text.h"

namespace shunter::cli {
namespace {

std::vector<std::string> ProblemsOf(const placement::NodeInfo& info, const placement::NodeDevices& member,
                                    bool suspect) {
  const api::Node& node = *info.node;
  const std::string& resource = member.offer->access.resource;
  const auto signs = std::to_array<std::pair<bool, const char*>>({
      {node.readiness == api::Readiness::kNotReady, "NotReady"},
      {node.readiness == api::Readiness::kUnreachable, "Unreachable"},
      {node.cordoned, "Cordoned"},
      {info.gpu_fault, "GpuFault"},
      {info.capacity.Get(resource) > info.allocatable.Get(resource), "UnhealthyDevices"},
      {suspect, "RecentFaults"},
      {info.in_maintenance, "Maintenance"},
      {info.shutting_down, "ShuttingDown"},
      {info.draining, "Draining"},
      {info.repartitioning, "Repartitioning"},
      {member.usable && !member.open, "Tainted"},
  });
  std::vector<std::string> problems;
  for (const auto& [holds, name] : signs) {
    if (holds) problems.emplace_back(name);
  }
  return problems;
}

}  // namespace

Result<NodeReport> ReportNodes(const ClusterView& view) {
  if (!view.SeesAllUse())
    return Error("this needs the right to list nodes, and all pods and TrainJobs; `shunter pools` works without that");
  const lifecycle::World world = view.snapshot().world;
  NodeReport report;
  for (const auto& [flavor, flavor_info] : world.cache.flavor_infos()) {
    for (const auto& [name, member] : flavor_info.members()) {
      NodeLine line{.node = std::string(name),
                    .flavor = flavor,
                    .devices = member.devices,
                    .free = member.usable ? std::max<int64_t>(member.free, 0) : 0,
                    .foreign = member.foreign,
                    .problems = ProblemsOf(*member.info, member, world.cache.IsSuspect(name, "", world.now))};
      for (const placement::Allocation* holder : member.info->holders) {
        if (holder->On(line.node).Get(member.offer->access.resource) > 0) line.jobs.push_back(holder->key);
      }
      std::ranges::sort(line.jobs);
      report.nodes.push_back(std::move(line));
    }
  }
  std::ranges::stable_sort(report.nodes, {}, &NodeLine::node);
  return report;
}

void Map(api::Fields& field, NodeLine& line) {
  field("node", line.node);
  field("pool", line.flavor.pool);
  field("accelerator", line.flavor.accelerator);
  field("devices", line.devices);
  field("free", line.free);
  field("foreign", line.foreign);
  field.Always("problems", line.problems);
  field.Always("jobs", line.jobs);
}

void Map(api::Fields& field, NodeReport& report) { field.Always("nodes", report.nodes); }

std::string ToJson(const NodeReport& report) { return api::Write(report); }

std::string ToText(const NodeReport& report, const Style& style) {
  if (report.nodes.empty()) return "No node offers an accelerator.\n";
  std::vector<Row> rows = {
      {{"NODE"}, {"POOL"}, {"ACCELERATOR"}, {"DEVICES"}, {"FREE"}, {"FOREIGN"}, {"HEALTH"}, {"JOBS"}}};
  for (const NodeLine& line : report.nodes) {
    rows.push_back(
        {{line.node},
         {line.flavor.pool},
         {line.flavor.accelerator},
         {std::to_string(line.devices)},
         {std::to_string(line.free)},
         {std::to_string(line.foreign)},
         line.problems.empty() ? Cell{"Ready", Colour::kGreen} : Cell{Join(line.problems, ","), Colour::kRed},
         {Dashed(Join(line.jobs, ","))}});
  }
  return FormatTable(rows, style);
}

}  // namespace shunter::cli
