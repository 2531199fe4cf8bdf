#include "bench/sample.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "base/text.h"
#include "support/wait.h"

namespace shunter::bench {

void WriteSamples(const Samples& samples, std::ostream& out) {
  for (const auto& [contender, workload, measure, value] : samples) {
    out << fmt::format("{}\t{}\t{}\t{}\n", contender, workload, measure, value);
  }
}

Samples ReadSamples(std::string_view text) {
  Samples samples;
  for (const std::string_view line : Split(Trim(text), '\n')) {
    const std::vector<std::string_view> fields = Split(line, '\t');
    if (fields.size() != 4) test::Fail(fmt::format("not a sample: {}", line));
    samples.push_back(
        {std::string(fields[0]), std::string(fields[1]), std::string(fields[2]), std::stod(std::string(fields[3]))});
  }
  return samples;
}

Spread SpreadOf(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return {.median = median, .least = values.front(), .most = values.back()};
}

std::optional<Spread> SpreadOf(const Samples& samples, std::string_view contender, std::string_view workload,
                               std::string_view measure) {
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (sample.contender == contender && sample.workload == workload && sample.measure == measure) {
      values.push_back(sample.value);
    }
  }
  if (values.empty()) return std::nullopt;
  return SpreadOf(std::move(values));
}

std::vector<std::string> Distinct(const Samples& samples, std::string Sample::* field) {
  std::vector<std::string> values;
  for (const Sample& sample : samples) {
    if (std::ranges::find(values, sample.*field) == values.end()) values.push_back(sample.*field);
  }
  return values;
}

std::string FormatFigure(double value) {
  return value >= 100 || value == std::round(value) ? fmt::format("{:.0f}", value) : fmt::format("{:#.3g}", value);
}

}  // namespace shunter::bench
