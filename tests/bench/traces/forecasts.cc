#include "forecasts.h"

#include <fmt/core.h>

#include <algorithm>

namespace shunter::bench {

void ForecastLog::Note(const simulator::Simulator& cluster) {
  const placement::Queue& queue = cluster.snapshot().queue;
  for (const placement::Hold& hold : queue.holds()) {
    if (hold.start) planned_.emplace(simulator::TraceIndexOf(hold.job), *hold.start);
  }
  if (cluster.now() < next_forecast_ || queue.size() == 0) return;
  next_forecast_ = cluster.now() + std::chrono::hours(1);
  for (const auto& [job, start] : queue.ForecastFirst(cluster.now()))
    estimated_.emplace(simulator::TraceIndexOf(job), start);
}

std::string ForecastLog::Report(const std::string& name, const simulator::Trace& trace,
                                const simulator::Summary& summary) const {
  std::string rows;
  for (const auto& [kind, told] : {std::pair("Planned start", &planned_), {"Estimate", &estimated_}}) {
    std::vector<Duration> early;
    std::vector<Duration> late;
    for (const auto& [job, start] : *told) {
      const Duration error = trace.jobs[job].submitted + summary.wait_of_job[job].value() - start;
      (error > Duration() ? late : early).push_back(std::chrono::abs(error));
    }
    const auto median = [](std::vector<Duration> errors) {
      std::ranges::sort(errors);
      return errors.empty() ? "-" : fmt::format("{:.2f}", InHours(errors[errors.size() / 2]));
    };
    rows += fmt::format("| {} | {} | {} | {} | {} | {} | {:.2f} |\n", name, kind, told->size(), median(early),
                        late.size(), median(late), InHours(simulator::Waits::Of(late).longest));
  }
  return rows;
}

}  // namespace shunter::bench
