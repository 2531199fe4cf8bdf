#pragma once

#include <map>
#include <string>

#include "simulator/trace/summary.h"

namespace shunter::bench {

// The first start that each job was told, to compare with its real one.
class ForecastLog {
 public:
  // Planned starts are noted at each call, and estimates once in each simulated hour.
  void Note(const simulator::Simulator& cluster);
  // Two rows of a Markdown table.
  std::string Report(const std::string& name, const simulator::Trace& trace, const simulator::Summary& summary) const;

 private:
  std::map<size_t, Time> planned_;
  std::map<size_t, Time> estimated_;
  Time next_forecast_;
};

}  // namespace shunter::bench
