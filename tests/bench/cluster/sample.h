#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shunter::bench {

inline constexpr const char* kSeconds = "seconds";
// Begins the measures that break the writes down, such as "writes: POST pods".
inline constexpr std::string_view kWritesOf = "writes: ";

// One figure of one run.
struct Sample {
  std::string contender;
  std::string workload;
  std::string measure;
  double value = 0;
};
using Samples = std::vector<Sample>;

// One line of tab-separated fields for each sample.
void WriteSamples(const Samples& samples, std::ostream& out);
Samples ReadSamples(std::string_view text);

struct Spread {
  double median = 0;
  double least = 0;
  double most = 0;
};

// `values` must not be empty.
Spread SpreadOf(std::vector<double> values);
// Over the runs. Nothing if it was not measured.
std::optional<Spread> SpreadOf(const Samples& samples, std::string_view contender, std::string_view workload,
                               std::string_view measure);

// The values that a field takes, in order of first appearance.
std::vector<std::string> Distinct(const Samples& samples, std::string Sample::* field);

// Three significant digits, and every digit of a larger or whole number.
std::string FormatFigure(double value);

}  // namespace shunter::bench
