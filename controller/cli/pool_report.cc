#include "cli/pool_report.h"

#include <fmt/core.h>

#include "api/fields.h"
#include "manager/api_resources.h"
#include "placement/pending.h"

namespace shunter::cli {

void Map(api::Fields& field, PoolLine& line) {
  int64_t capacity = line.totals.capacity();
  field("pool", line.supply.pool);
  field("accelerator", line.supply.accelerator);
  field("nodes", line.nodes);
  field("capacity", capacity);
  field("unavailable", line.totals.unavailable);
  if (!line.use_known) return;
  field("committed", line.totals.committed);
  field("foreign", line.totals.foreign);
  field("free", line.totals.free);
  field("largestFreeBlock", line.totals.largest_free_block);
  field("pending", line.pending);
}

void Map(api::Fields& field, PoolReport& report) {
  field.Always("pools", report.pools);
  field.Always("hidden", report.hidden);
}

namespace {

constexpr int64_t kBarWidth = 24;

struct Segment {
  std::string_view name;
  std::string_view glyph;
  Colour colour;
  int64_t placement::Totals::* devices;
};

constexpr auto kSegments =
    std::to_array<Segment>({{"committed", "█", Colour::kBlue, &placement::Totals::committed},
                            {"foreign", "▒", Colour::kYellow, &placement::Totals::foreign},
                            {"free", "░", Colour::kGreen, &placement::Totals::free},
                            {"unavailable", "x", Colour::kRed, &placement::Totals::unavailable}});

std::string Bar(const placement::Totals& totals, const Style& style) {
  const int64_t all = totals.capacity() + totals.unavailable;
  std::string bar;
  int64_t devices = 0;
  int64_t drawn = 0;
  for (const Segment& segment : kSegments) {
    devices += totals.*segment.devices;
    std::string run;
    for (; drawn * all < devices * kBarWidth; ++drawn) run += segment.glyph;
    if (!run.empty()) bar += style.Paint(run, segment.colour);
  }
  return bar;
}

Row RowOf(const PoolLine& line, const Style& style) {
  const placement::Totals& totals = line.totals;
  const auto use = [&](int64_t devices, Colour colour = Colour::kNone) {
    return line.use_known ? Cell{std::to_string(devices), devices > 0 ? colour : Colour::kNone} : Cell{"?"};
  };
  Row row = {{line.supply.pool},
             {line.supply.accelerator},
             {std::to_string(line.nodes)},
             {std::to_string(totals.capacity())},
             use(totals.committed),
             use(totals.foreign),
             use(totals.free),
             use(totals.largest_free_block),
             {std::to_string(totals.unavailable), totals.unavailable > 0 ? Colour::kRed : Colour::kNone},
             use(line.pending, Colour::kYellow)};
  if (style.terminal && line.use_known) row.push_back({Bar(totals, style)});
  return row;
}

}  // namespace

Result<PoolReport> ReportPools(const ClusterView& view) {
  if (!view.Sees(manager::resource::Nodes())) {
    return Error("you may not list nodes, of which pools are made; `shunter explain JOB` works without them");
  }
  std::map<placement::Supply, int64_t> pending;
  for (const auto& [key, turn] : view.queue) {
    if (!turn.verdict.plan) placement::AddPending(turn.applicant.demand, turn.verdict, pending);
  }
  PoolReport report{.hidden = view.hidden};
  for (const auto& [supply, totals] : placement::TotalsBySupply(view.state.books, view.World().now)) {
    const auto nodes = static_cast<int>(view.state.books.stocks().at(supply).members().size());
    report.pools.push_back({supply, nodes, totals, pending[supply], view.SeesAllUse()});
  }
  return report;
}

std::string ToJson(const PoolReport& report) { return api::Write(report); }

std::string ToText(const PoolReport& report, const Style& style) {
  if (report.pools.empty()) return "No node offers an accelerator.\n";
  std::vector<Row> rows = {{{"POOL"},
                            {"ACCELERATOR"},
                            {"NODES"},
                            {"CAPACITY"},
                            {"COMMITTED"},
                            {"FOREIGN"},
                            {"FREE"},
                            {"LARGEST-BLOCK"},
                            {"UNAVAILABLE"},
                            {"PENDING"},
                            {""}}};
  for (const PoolLine& line : report.pools) rows.push_back(RowOf(line, style));
  std::string text = FormatTable(rows, style);
  if (!report.pools.front().use_known)
    return text + "\nYou may not list pods and TrainJobs across the cluster, so their use is unknown.\n";
  if (!style.terminal) return text;
  text += '\n';
  for (const Segment& segment : kSegments)
    text += fmt::format("{} {}  ", style.Paint(segment.glyph, segment.colour), segment.name);
  return text + "\n";
}

}  // namespace shunter::cli
