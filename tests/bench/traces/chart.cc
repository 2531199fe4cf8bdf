#include "chart.h"

#include <fmt/core.h>

#include <algorithm>

namespace shunter::bench {

std::string DrawWaits(const std::vector<TraceWaits>& results) {
  constexpr auto kColours = std::to_array<std::string_view>({"#b8bec6", "#7b8490", "#8fbbe8", "#1f62b0"});
  constexpr double kBarLength = 320;
  constexpr size_t kRow = 17;
  constexpr size_t kGroup = (kSchedulers.size() + 1) * kRow;
  double most = 0.01;
  for (const TraceWaits& result : results) {
    for (size_t i = 0; i < kSchedulers.size(); ++i)
      most = std::max({most, InHours(result.all[i].mean), InHours(result.gangs[i].mean)});
  }
  std::string svg;
  const auto text = [&](double x, size_t y, std::string_view words, std::string_view weight = "normal") {
    svg += fmt::format("<text x=\"{:.0f}\" y=\"{}\" font-weight=\"{}\">{}</text>\n", x, y, weight, words);
  };
  const auto box = [&](double x, size_t y, double width, size_t scheduler) {
    svg += fmt::format("<rect x=\"{:.0f}\" y=\"{}\" width=\"{:.1f}\" height=\"13\" fill=\"{}\"/>\n", x, y, width,
                       kColours.at(scheduler));
  };
  for (const auto& [left, title, waits] :
       {std::tuple(80.0, "All jobs", &TraceWaits::all), {480.0, "Jobs of several nodes", &TraceWaits::gangs}}) {
    text(left, 24, fmt::format("{}: mean wait in hours", title), "bold");
    for (size_t top = 40; const TraceWaits& result : results) {
      if (waits == &TraceWaits::all) text(16, top + (2 * kRow) + 3, result.trace, "bold");
      for (size_t i = 0; i < kSchedulers.size(); ++i) {
        const double hours = InHours((result.*waits)[i].mean);
        box(left, top + (i * kRow), hours / most * kBarLength, i);
        text(left + (hours / most * kBarLength) + 6, top + (i * kRow) + 11, fmt::format("{:.2f}", hours));
      }
      top += kGroup;
    }
  }
  const size_t legend = 40 + (results.size() * kGroup);
  for (size_t i = 0; const double left : {80, 195, 465, 660}) {
    box(left, legend, 13, i);
    text(left + 19, legend + 11, kSchedulers.at(i++));
  }
  text(80, legend + 36, "Simulated, on public traces at 85% load. The time limits are made up.");
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 870 {}\" font-family=\"sans-serif\" font-size=\"13\" "
      "fill=\"#24292f\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}</svg>\n",
      legend + 50, svg);
}

}  // namespace shunter::bench
