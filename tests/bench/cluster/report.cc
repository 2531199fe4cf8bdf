#include "bench/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "bench/workloads.h"

namespace shunter::bench {
namespace {

using Row = std::vector<std::string>;

std::string TitleOfWorkload(const std::string& name, const Sizes& sizes) {
  const auto workloads = Workloads();
  const auto found = std::ranges::find(workloads, name, &Workload::name);
  return found == workloads.end() ? "All of it, from the start" : found->title(sizes);
}

std::string TitleOfContender(const std::string& name) {
  const auto kinds = ContenderKinds();
  return std::string(std::ranges::find(kinds, name, &ContenderKind::name)->title);
}

Samples OfWorkload(Samples samples, const std::string& workload) {
  std::erase_if(samples, [&](const Sample& sample) { return sample.workload != workload; });
  return samples;
}

std::string Cell(const std::optional<Spread>& spread) {
  if (!spread) return "";
  if (spread->least == spread->most) return FormatFigure(spread->median);
  return fmt::format("{} ({} to {})", FormatFigure(spread->median), FormatFigure(spread->least),
                     FormatFigure(spread->most));
}

// Empty for the floor itself, or without it.
std::string TimesTheFloor(const Samples& samples, const std::string& contender, const std::string& workload) {
  const auto own = SpreadOf(samples, contender, workload, kSeconds);
  const auto floor = SpreadOf(samples, kFloor, workload, kSeconds);
  return own && floor && contender != kFloor ? fmt::format(", {:.2f} x floor", own->median / floor->median) : "";
}

std::string Aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) text += fmt::format("| {:{}} ", row[column], widths[column]);
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (const size_t width : widths) text += "|" + std::string(width + 2, '-');
    text += "|\n";
  }
  return text;
}

constexpr int kWidth = 720;
constexpr int kBarsLeft = 100;
constexpr int kLongestBar = 440;
constexpr int kRowHeight = 22;
constexpr const char* kGrey = "#7b848f";
constexpr const char* kBlue = "#2f81f7";

std::string Bar(int top, const std::string& contender, const Spread& seconds, double scale, const std::string& ratio) {
  const bool ours = contender.starts_with(kShunter);
  const std::string style = ours ? fmt::format(R"( fill="{}" font-weight="bold")", kBlue) : "";
  return fmt::format(R"svg(<g transform="translate({},{})"{}><text x="-8" y="13" text-anchor="end">{}</text>)svg"
                     R"(<rect width="{:.1f}" height="16" rx="2" opacity="{}"/>)"
                     R"(<path d="M{:.1f} 8H{:.1f}" stroke="{}" stroke-width="2"/>)"
                     R"(<text x="{:.1f}" y="13">{} s{}</text></g>)"
                     "\n",
                     kBarsLeft, top, style, TitleOfContender(contender), seconds.median * scale, ours ? 0.75 : 0.45,
                     seconds.least * scale, seconds.most * scale, ours ? kBlue : kGrey, (seconds.most * scale) + 8,
                     FormatFigure(seconds.median), ratio);
}

}  // namespace

std::string Table(const Samples& samples, const Sizes& sizes, bool each_write) {
  const std::vector<std::string> contenders = Distinct(samples, &Sample::contender);
  std::vector<Row> rows = {{"Work", "Measure"}};
  for (const std::string& contender : contenders) rows.front().push_back(TitleOfContender(contender));
  for (const std::string& workload : Distinct(samples, &Sample::workload)) {
    std::string title = TitleOfWorkload(workload, sizes);
    for (const std::string& measure : Distinct(OfWorkload(samples, workload), &Sample::measure)) {
      if (measure.starts_with(kWritesOf) && !each_write) continue;
      Row& row = rows.emplace_back(Row{std::exchange(title, ""), measure});
      for (const std::string& contender : contenders) {
        row.push_back(Cell(SpreadOf(samples, contender, workload, measure)) +
                      (measure == kSeconds ? TimesTheFloor(samples, contender, workload) : ""));
      }
    }
  }
  return Aligned(rows);
}

std::string Chart(const Samples& samples, const Sizes& sizes) {
  Samples times = samples;
  std::erase_if(times, [](const Sample& sample) { return sample.measure != kSeconds; });
  std::string body;
  int top = 0;
  for (const std::string& workload : Distinct(times, &Sample::workload)) {
    const Samples own = OfWorkload(times, workload);
    const double scale = kLongestBar / std::ranges::max(own, {}, &Sample::value).value;
    body += fmt::format(R"(<text y="{}" font-size="15" font-weight="bold">{}</text>)"
                        "\n",
                        top + 16, TitleOfWorkload(workload, sizes));
    top += 26;
    for (const std::string& contender : Distinct(own, &Sample::contender)) {
      body += Bar(top, contender, *SpreadOf(own, contender, workload, kSeconds), scale,
                  TimesTheFloor(own, contender, workload));
      top += kRowHeight;
    }
    top += 12;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="-8 -4 {0} {1}" role="img" )"
      R"(font-family="sans-serif" font-size="13" fill="{2}">
<title>Time until every pod runs</title>
{3}<text y="{4}" font-size="12">Time until every pod runs: medians and ranges, on a real control plane with {5} simulated nodes.</text>
<text y="{6}" font-size="12">The floor is a bare client that only creates and deletes the same pods. Each group has its own scale.</text>
</svg>
)",
      kWidth, top + 42, kGrey, body, top + 12, sizes.nodes, top + 28);
}

}  // namespace shunter::bench
