#include <fmt/core.h>

#include <algorithm>

#include "api/codec/fields.h"
#include "base/text.h"
#include "cli/pool_report.h"

namespace shunter::cli {
void Map(api::Fields& field, ReservationLine& line) {
  field("name", line.name);
  field("pool", line.spec.pool);
  field("accelerator", line.accelerator);
  field("count", line.spec.count);
  field("namespaces", line.spec.namespaces);
  if (line.spec.maintenance) field("maintenance", line.spec.maintenance->node_selector);
  field("start", line.spec.start);
  field("end", line.spec.end);
  field.Output("phase", std::string(NameOf(line.status.phase)));
  field("reason", line.status.reason);
  field("message", line.status.message);
  field("used", line.status.used);
  field.Sparse("shortBy", line.status.short_by);
  field("shortAt", line.status.short_at);
}

void Map(api::Fields& field, PoolFault& fault) {
  field("pool", fault.pool);
  field("reason", fault.reason);
  field("message", fault.message);
}

void Map(api::Fields& field, PoolReport& report) {
  field.Always("pools", report.pools);
  field.Always("reservations", report.reservations);
  field.Always("degraded", report.degraded);
  field.Always("hidden", report.hidden);
  field("publishedAt", report.published);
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
    std::to_array<Segment>({{"guaranteed", "█", Colour::kBlue, &placement::Totals::committed},
                            {"spot", "▓", Colour::kBlue, &placement::Totals::spot},
                            {"foreign", "▒", Colour::kYellow, &placement::Totals::foreign},
                            {"free", "░", Colour::kGreen, &placement::Totals::free},
                            {"unavailable", "x", Colour::kRed, &placement::Totals::unavailable}});

std::string Bar(placement::Totals totals, const Style& style) {
  const int64_t all = totals.capacity() + totals.unavailable;
  totals.committed -= totals.spot;  // It has a segment of its own.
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

Cell Use(const PoolLine& line, int64_t devices, Colour colour = Colour::kNone) {
  return line.use_known ? Cell{std::to_string(devices), devices > 0 ? colour : Colour::kNone} : Cell{"?"};
}

Row RowOf(const PoolLine& line, const Style& style) {
  const placement::Totals& totals = line.totals;
  Row row = {{line.flavor.pool},
             {line.flavor.accelerator},
             {std::to_string(line.nodes)},
             {std::to_string(totals.capacity())},
             Use(line, totals.committed),
             Use(line, totals.foreign),
             Use(line, totals.free),
             Use(line, totals.largest_free_block),
             {std::to_string(totals.unavailable), totals.unavailable > 0 ? Colour::kRed : Colour::kNone},
             Use(line, line.pending, Colour::kYellow)};
  if (style.terminal && line.use_known) row.push_back({Bar(totals, style)});
  return row;
}

std::string DescribeDevices(const std::vector<PoolLine>& lines, const Style& style) {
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
  for (const PoolLine& line : lines) rows.push_back(RowOf(line, style));
  std::string text = FormatTable(rows, style);
  if (!style.terminal || !lines.front().use_known) return text;
  text += '\n';
  for (const Segment& segment : kSegments)
    text += fmt::format("{} {}  ", style.Paint(segment.glyph, segment.colour), segment.name);
  return text + "\n";
}

// Whether its tiers, reservations, price or autoscaling add anything to its device counts.
bool HasTerms(const PoolLine& line) {
  return line.totals.spot > 0 || line.totals.reserved > 0 || line.totals.upcoming > 0 || line.price || line.growth;
}

Cell DescribeGrowth(const PoolLine& line) {
  if (!line.growth) return {"-"};
  const auto& [max_nodes, devices_per_node, out_of_stock_until] = *line.growth;
  std::string text = max_nodes && devices_per_node
                         ? fmt::format("up to {} of {}", Plural(*max_nodes, "node"), *devices_per_node)
                         : "no limit";
  if (line.totals.awaited > 0) text += fmt::format(", {} awaited", Plural(line.totals.awaited, "device"));
  if (!out_of_stock_until) return {text};
  return {fmt::format("{}, out of stock until {}", text, FormatTime(WholeSeconds(*out_of_stock_until))), Colour::kRed};
}

std::string DescribeCache(const std::vector<PoolLine>& lines, const Style& style) {
  std::vector<Row> rows = {{{"POOL"},
                            {"ACCELERATOR"},
                            {"GUARANTEED"},
                            {"SPOT"},
                            {"RESERVED"},
                            {"RESERVED-USED"},
                            {"UPCOMING"},
                            {"PRICE"},
                            {"COST/HOUR"},
                            {"AUTOSCALING"}}};
  for (const PoolLine& line : lines) {
    const placement::Totals& totals = line.totals;
    rows.push_back({{line.flavor.pool},
                    {line.flavor.accelerator},
                    Use(line, totals.guaranteed()),
                    Use(line, totals.spot),
                    Use(line, totals.reserved),
                    Use(line, totals.reserved_used),
                    Use(line, totals.upcoming),
                    {Dashed(line.Price())},
                    {Dashed(line.Cost())},
                    DescribeGrowth(line)});
  }
  return FormatTable(rows, style);
}

std::string DescribeReservations(const std::vector<ReservationLine>& lines, const Style& style) {
  const auto when = [](const std::optional<Time>& time) { return Cell{time ? FormatTime(*time) : "-"}; };
  std::vector<Row> rows = {
      {{"RESERVATION"}, {"POOL"}, {"ACCELERATOR"}, {"COUNT"}, {"USED"}, {"PHASE"}, {"START"}, {"END"}, {"NAMESPACES"}}};
  for (const auto& [name, accelerator, spec, status] : lines) {
    rows.push_back({{name},
                    {spec.maintenance ? "(maintenance)" : OneLine(spec.pool)},
                    {Dashed(accelerator)},
                    {spec.maintenance ? Plural(status.nodes.value_or(0), "node") : std::to_string(spec.count)},
                    {std::to_string(status.used)},
                    {std::string(NameOf(status.phase)), status.short_by > 0 ? Colour::kRed : Colour::kGreen},
                    when(spec.start),
                    when(spec.end),
                    {Join(spec.namespaces, ",")}});
  }
  return FormatTable(rows, style);
}

std::string DescribeFaults(const PoolReport& report) {
  std::string text;
  for (const auto& [pool, reason, message] : report.degraded)
    text += fmt::format("Pool {} ({}): {}\n", pool, reason, OneLine(message));
  for (const ReservationLine& line : report.reservations) {
    if (line.status.short_by == 0 && line.status.reason == "Honoured") continue;
    text +=
        fmt::format("Reservation {} ({}): {}\n", line.name, OneLine(line.status.reason), OneLine(line.status.message));
  }
  return text;
}

}  // namespace

std::string ToJson(const PoolReport& report) { return api::Write(report); }

std::string ToText(const PoolReport& report, const Style& style) {
  std::string text = report.pools.empty() ? "No node offers an accelerator.\n" : DescribeDevices(report.pools, style);
  if (std::ranges::any_of(report.pools, HasTerms)) text += "\n" + DescribeCache(report.pools, style);
  if (!report.reservations.empty()) text += "\n" + DescribeReservations(report.reservations, style);
  if (const std::string faults = DescribeFaults(report); !faults.empty()) text += "\n" + faults;
  if (report.published) text += DescribePublication("The figures are", *report.published, report.now);
  if (!report.pools.empty() && !report.pools.front().use_known) {
    text += fmt::format("\nYou may not list {} across the cluster, so the use of the devices is unknown.\n",
                        Join(report.hidden, ", "));
  }
  return text;
}

}  // namespace shunter::cli
