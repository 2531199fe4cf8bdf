#include "simulator/trace/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace shunter::simulator {
namespace {

constexpr size_t kBins = 160;
constexpr double kLeft = 60;
constexpr double kWidth = 800;
constexpr double kHeight = 160;
constexpr double kPanelHeight = 240;

struct Series {
  std::string_view name;
  std::string_view colour;
  std::vector<double> values = std::vector<double>(kBins);
};

// The least of 1, 2 or 5 times a power of ten that parts `most` into no more than `parts`.
double RoundStep(double most, int parts) {
  const double least = std::max(most, 0.01) / parts;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::string Label(double x, double y, std::string_view text, std::string_view attributes) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes, text);
}

// Later series are drawn over earlier ones.
std::string Panel(double top, std::string_view title, const std::vector<Series>& all, Duration span) {
  double most = 0;
  for (const Series& series : all) most = std::max(most, std::ranges::max(series.values));
  const double step = RoundStep(most, 5);
  const int lines = std::max(1, static_cast<int>(std::ceil((most / step) - 1e-9)));
  const double bottom = top + kHeight;
  const auto y = [&](double value) { return bottom - (value / (step * lines) * kHeight); };
  std::string svg = Label(kLeft, top - 12, title, "font-weight=\"bold\"");
  for (int line = 0; line <= lines; ++line) {
    svg += fmt::format("<path d=\"M{} {:.1f}h{}\" stroke=\"#ddd\"/>\n", kLeft, y(line * step), kWidth);
    svg += Label(kLeft - 8, y(line * step) + 4, fmt::format("{:g}", line * step), "text-anchor=\"end\"");
  }
  for (double right = kLeft + kWidth; const auto& [name, colour, values] : all) {
    svg += fmt::format("<path fill=\"{}\" d=\"M{} {}", colour, kLeft, bottom);
    for (const double value : values) svg += fmt::format("V{:.1f}h{}", y(value), kWidth / kBins);
    svg += fmt::format("V{}z\"/>\n", bottom);
    svg += Label(right, top - 12, name, fmt::format("text-anchor=\"end\" fill=\"{}\"", colour));
    right -= 90;
  }
  const bool in_days = span > std::chrono::days(3);
  const double length = InHours(span) / (in_days ? 24 : 1);
  const double tick = RoundStep(length, 10);
  for (int index = 0; index * tick <= length; ++index) {
    svg += Label(kLeft + (index * tick / length * kWidth), bottom + 18,
                 fmt::format("{:g} {}", index * tick, in_days ? "d" : "h"), "text-anchor=\"middle\"");
  }
  return svg;
}

}  // namespace

std::string Plot(const Trace& trace, const Summary& summary) {
  constexpr auto kParts = static_cast<int64_t>(kBins);
  const Time first = summary.load.front().from;
  const Duration bin = (std::max(summary.load.back().from, trace.jobs.back().submitted) - first) / kParts + Duration(1);
  Series used{"in use", "#2b6cb0"};
  Series mean{"mean", "#c05621"};
  Series longest{"longest", "#e0a570"};
  auto job = trace.jobs.begin();
  for (size_t index = 0; index < kBins; ++index) {
    const Time from = first + bin * static_cast<int64_t>(index);
    used.values[index] = 100 * summary.Utilisation(from, from + bin);
    std::vector<Duration> waits;
    for (; job != trace.jobs.end() && job->submitted < from + bin; ++job) {
      if (const auto& wait = summary.wait_of_job[static_cast<size_t>(job - trace.jobs.begin())]) waits.push_back(*wait);
    }
    const Waits of_bin = Waits::Of(std::move(waits));
    mean.values[index] = InHours(of_bin.mean);
    longest.values[index] = InHours(of_bin.longest);
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 900 {}\" font-family=\"sans-serif\" font-size=\"13\" "
      "fill=\"#333\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}{}</svg>\n",
      2 * kPanelHeight, Panel(40, "Utilisation, in percent of the GPUs", {used}, bin * kParts),
      Panel(40 + kPanelHeight, "Hours waited, by the time of submission", {longest, mean}, bin * kParts));
}

}  // namespace shunter::simulator
