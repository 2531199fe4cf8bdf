#include <fmt/core.h>

#include <algorithm>

#include "api/codec/mappings.h"
#include "base/text.h"
#include "cli/queue_report.h"
#include "lifecycle/reasons.h"

namespace shunter::cli {

void Map(api::Fields& field, QueueLine& line) {
  field("namespace", line.ns);
  field("name", line.name);
  field.Output("phase", std::string(line.phase ? NameOf(*line.phase) : ""));
  field("reason", line.reason);
  field("accelerator", line.accelerator);
  field("count", line.count);
  field("numNodes", line.num_nodes);
  field("tier", line.tier);
  field("position", line.position);
  field.Output("usedSeconds", int64_t{line.used.count()});
  if (line.left) field.Output("leftSeconds", int64_t{line.left->count()});
  field("progressPercentage", line.progress);
  field("estimatedStart", line.estimated_start);
  field.Sparse("startIsPlanned", line.start_is_planned);
}

void Map(api::Fields& field, QueueReport& report) {
  field.Always("jobs", report.jobs);
  field.Always("hidden", report.hidden);
  field("publishedAt", report.published);
}

namespace {

constexpr int64_t kWidestTimeline = 40;
constexpr int64_t kNarrowestTimeline = 10;

// From now, if the job runs or is known to start.
std::optional<Duration> StartOf(const QueueLine& line, Time now) {
  if (line.has_devices) return Duration();
  return line.estimated_start ? std::optional(std::max(*line.estimated_start - now, Duration())) : std::nullopt;
}

// It shows every start. A very long job must not squeeze those together.
Duration HorizonOf(const QueueReport& report) {
  Duration last_start{};
  Duration last_end = std::chrono::minutes(1);
  for (const QueueLine& line : report.jobs) {
    const auto start = StartOf(line, report.now);
    if (start) last_start = std::max(last_start, *start);
    if (start && line.left) last_end = std::max(last_end, *start + *line.left);
  }
  return std::chrono::ceil<std::chrono::minutes>(
      last_start > Duration() ? std::clamp(last_end, last_start * 9 / 8, 2 * last_start) : last_end);
}

std::string Timeline(const QueueLine& line, Time now, Duration horizon, int64_t width, const Style& style) {
  const auto start = StartOf(line, now);
  if (!start) return "";
  const int64_t first = std::min(*start * width / horizon, width - 1);
  const bool goes_on = !line.left || *line.left == Seconds() || *start + *line.left > horizon;
  const int64_t last = goes_on ? width : std::max((*start + *line.left) * width / horizon, first + 1);
  std::string waits;
  std::string runs;
  for (int64_t column = 0; column < last; ++column) {
    const char* glyph = line.has_devices ? "█" : "▒";
    column < first ? waits += "·" : runs += glyph;
  }
  const Colour colour = line.tier == api::Tier::kSpot ? Colour::kBlue : Colour::kGreen;
  return style.Paint(waits, Colour::kDim) +
         style.Paint(runs + (goes_on ? ">" : ""), line.has_devices ? colour : Colour::kYellow);
}

// In what is left of the terminal's width. If that is too little, they take the place of the last column.
void AddTimelines(const QueueReport& report, const Style& style, std::vector<Row>& rows) {
  const auto room = [&] {
    Row header = rows.front();
    rows.front().push_back({">"});
    const auto taken = static_cast<int64_t>(FormatTable(rows, {}).find('\n'));
    rows.front() = std::move(header);
    return style.columns == 0 ? kWidestTimeline : static_cast<int64_t>(style.columns) - taken;
  };
  if (room() < kNarrowestTimeline) {
    for (Row& row : rows) row.pop_back();
  }
  const int64_t width = std::clamp(room(), kNarrowestTimeline, kWidestTimeline);
  const Duration horizon = HorizonOf(report);
  rows.front().push_back({fmt::format("NOW{:>{}}", "+" + FormatDuration(horizon), width - 3)});
  for (size_t index = 0; index < report.jobs.size(); ++index)
    rows[index + 1].push_back({Timeline(report.jobs[index], report.now, horizon, width, style)});
}

std::string DescribeStart(const QueueLine& line, Time now) {
  if (!line.estimated_start) return line.position ? "unknown" : "-";
  if (*line.estimated_start <= now) return "now";
  return fmt::format("in {}{}", FormatDuration(*line.estimated_start - now), line.start_is_planned ? " (planned)" : "");
}

}  // namespace

std::string ToJson(const QueueReport& report) { return api::Write(report); }

std::string ToText(const QueueReport& report, const Style& style) {
  if (report.jobs.empty())
    return report.all_namespaces ? "No job runs or waits.\n" : "No job runs or waits in this namespace.\n";

  std::vector<Row> rows = {{{"NAMESPACE"},
                            {"NAME"},
                            {"PHASE"},
                            {"PLACE"},
                            {"WORKERS"},
                            {"EACH"},
                            {"USED"},
                            {"LEFT"},
                            {"START"},
                            {"REASON"}}};
  for (const QueueLine& line : report.jobs) {
    const std::string each = line.count > 0 ? fmt::format("{} x {}", line.count, line.accelerator) : "no devices";
    rows.push_back({{line.ns},
                    {line.name},
                    {Dashed(line.phase ? NameOf(*line.phase) : "")},
                    {line.position ? std::to_string(*line.position) : "-"},
                    {line.num_nodes > 0 ? std::to_string(line.num_nodes) : "-"},
                    {line.num_nodes > 0 ? OneLine(each) + (line.tier == api::Tier::kSpot ? " (Spot)" : "") : "-"},
                    {line.used > Seconds() ? FormatDuration(line.used) : "-"},
                    {line.left ? FormatDuration(*line.left) : "-"},
                    {DescribeStart(line, report.now)},
                    {line.phase == api::Phase::kRunning && line.reason == lifecycle::reason::kWorkersRunning
                         ? "-"
                         : Dashed(line.reason)}});
  }
  if (std::ranges::any_of(report.jobs, [](const QueueLine& line) { return line.progress.has_value(); })) {
    constexpr int kAfterPhase = 3;
    auto row = rows.begin();
    row->insert(row->begin() + kAfterPhase, {"PROGRESS"});
    for (const QueueLine& line : report.jobs) {
      ++row;
      row->insert(row->begin() + kAfterPhase, {line.progress ? fmt::format("{}%", *line.progress) : "-"});
    }
  }
  for (Row& row : rows) {
    if (!report.all_namespaces) row.erase(row.begin());
  }
  if (style.terminal) AddTimelines(report, style, rows);
  std::string text = FormatTable(rows, style);
  if (report.published) {
    text += DescribePublication("Places and starts are", *report.published, report.now);
  } else if (!report.hidden.empty()) {
    text += "\nYou may not see the whole cluster, so the places count only the jobs that you may see.\n";
  }
  return text;
}

}  // namespace shunter::cli
