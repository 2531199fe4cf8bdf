#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/trace/summary.h"

namespace shunter::bench {

inline constexpr auto kSchedulers = std::to_array<std::string_view>(
    {"Strict FIFO", "EASY backfill, told every duration", "Shunter, no time limits", "Shunter, with time limits"});

struct TraceWaits {
  std::string trace;
  std::array<simulator::Waits, kSchedulers.size()> all;
  std::array<simulator::Waits, kSchedulers.size()> gangs;
};

// An SVG of the mean waits.
std::string DrawWaits(const std::vector<TraceWaits>& results);

}  // namespace shunter::bench
