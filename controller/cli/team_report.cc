#include "cli/team_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/codec/mappings.h"
#include "base/text.h"
#include "manager/api_resources.h"

namespace shunter::cli {

Result<TeamReport> ReportTeams(const ClusterView& view) {
  if (!view.Sees(manager::resource::Teams()) || !view.Sees(manager::resource::Usages()))
    return Error("you may not list teams and deviceusages; ask an administrator for the role that reads pools");
  const placement::Teams& teams = view.snapshot().cluster.cache.teams();
  TeamReport report{.hidden = view.hidden};
  for (placement::TeamUse& use : teams.All()) {
    TeamLine line{use, {use.name}, view.SeesAllUse() || use.team != nullptr};
    if (use.team != nullptr) {
      line.namespaces = teams.members().at(use.name).namespaces;
      line.status = view.SeesAllUse() ? StatusOf(use, teams) : use.team->status;
      if (!view.SeesAllUse()) line.use.devices = line.status.devices;
    }
    report.teams.push_back(std::move(line));
  }
  std::ranges::stable_sort(report.teams, {}, [](const TeamLine& line) { return line.use.Standing(); });
  return report;
}

void Map(api::Fields& field, TeamLine& line) {
  placement::TeamUse& use = line.use;
  field("name", use.name);
  field.Output("kind", std::string(use.team != nullptr ? "Team" : "Namespace"));
  field("namespaces", line.namespaces);
  field("weight", use.weight);
  if (line.devices_known) field("devices", use.devices);
  field("recentDeviceHours", use.recent_hours);
  if (line.devices_known) field.Output("standing", use.Standing());
  field("share", use.share);
  field("deviceHours", use.spent.device_hours);
  field("cost", use.spent.cost);
  const api::Budget* budget = use.budget();
  field.Output("period", budget != nullptr ? budget->period : api::Budget().period);
  if (budget != nullptr) field.Output("budgetDeviceHours", budget->device_hours);
  field("reason", line.status.reason);
  field("message", line.status.message);
}

void Map(api::Fields& field, TeamReport& report) {
  field.Always("teams", report.teams);
  field.Always("hidden", report.hidden);
}

std::string ToJson(const TeamReport& report) { return api::Write(report); }

std::string ToText(const TeamReport& report, const Style& style) {
  constexpr double kNearlySpent = 0.9;
  if (report.teams.empty()) return "There is no Team, and no namespace has used a device.\n";
  std::vector<Row> rows = {{{"TEAM"},
                            {"WEIGHT"},
                            {"DEVICES"},
                            {"RECENT"},
                            {"STANDING"},
                            {"SHARE"},
                            {"HOURS"},
                            {"BUDGET"},
                            {"COST"},
                            {"NAMESPACES"}}};
  std::string faults;
  for (const auto& [use, namespaces, devices_known, status] : report.teams) {
    const api::Budget* budget = use.budget();
    Colour colour = budget != nullptr && use.spent.device_hours >= kNearlySpent * budget->device_hours ? Colour::kYellow
                                                                                                       : Colour::kNone;
    if (budget != nullptr && use.spent.device_hours >= budget->device_hours) colour = Colour::kRed;
    rows.push_back(
        {{use.team != nullptr ? use.name : "(" + use.name + ")"},
         {std::to_string(use.weight)},
         {devices_known ? fmt::format("{:g}", std::round(use.devices * 100) / 100) : "?"},
         {fmt::format("{:.1f}", use.recent_hours)},
         {devices_known ? fmt::format("{:.1f}", use.Standing()) : "?"},
         {fmt::format("{:.0f}%", 100 * use.share)},
         {fmt::format("{:.1f}", use.spent.device_hours), colour},
         {budget != nullptr ? fmt::format("{}/{}", budget->device_hours, Lower(NameOf(budget->period))) : "-"},
         {use.spent.cost > 0 ? fmt::format("{:.2f}", use.spent.cost) : "-"},
         {Dashed(Join(namespaces, ","))}});
    if (!status.reason.empty() && status.reason != "Ready")
      faults += OneLine(fmt::format("Team {} ({}): {}", use.name, status.reason, status.message)) + "\n";
  }
  return FormatTable(rows, style) + (faults.empty() ? "" : "\n" + faults);
}

}  // namespace shunter::cli
