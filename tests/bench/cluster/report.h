#pragma once

#include <string>

#include "bench/sample.h"
#include "bench/trial.h"

namespace shunter::bench {

// What the standard workloads cost together, with the controller's start.
inline constexpr const char* kWholeRun = "all";

// A Markdown table of medians, with the least and the most in brackets. `each_write` breaks the writes down.
std::string Table(const Samples& samples, const Sizes& sizes, bool each_write);

// The times as an SVG bar chart, in colours that read on white and on black.
std::string Chart(const Samples& samples, const Sizes& sizes);

}  // namespace shunter::bench
