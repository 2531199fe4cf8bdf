// Replays each trace of a folder under Shunter and the textbook schedulers, with all jobs in one team.
//
// usage: shunter-trace-bench FOLDER [CHART.svg]
//
// A trace is the files NAME.jobs.csv and NAME.tight.nodes.csv. It exits with 1 if a goal is missed.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <sstream>

#include "baselines.h"
#include "chart.h"
#include "forecasts.h"

namespace shunter::bench {
namespace {

namespace fs = std::filesystem;
using simulator::InHours;
using simulator::Summary;
using simulator::Trace;

enum Scheduler : uint8_t { kFifo, kEasy, kUnlimited, kLimited };  // As in kSchedulers.

template <typename Parse>
auto Read(const fs::path& path, Parse parse) {
  std::stringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::invalid_argument("cannot read " + path.string());
  auto rows = parse(text.str());
  if (!rows) throw std::invalid_argument(path.string() + ": " + rows.error());
  return std::move(*rows);
}

Summary UnderShunter(const Trace& trace, ForecastLog* forecasts) {
  simulator::ReplayOptions options;
  if (forecasts != nullptr)
    options.on_step = [&](const simulator::Simulator& cluster, size_t /*done*/) { forecasts->Note(cluster); };
  const simulator::ReplayResult result = simulator::Replay(trace, {.explains = false}, options);
  if (!result.unfinished.empty())
    throw std::invalid_argument("a job never finished: " + result.unfinished.begin()->second);
  return Summary::Of(trace, result.runs);
}

class Comparison {
 public:
  void Add(const fs::path& folder, const std::string& name) {
    Trace trace{Read(folder / (name + ".jobs.csv"), simulator::ReadJobs),
                Read(folder / (name + ".tight.nodes.csv"), simulator::ReadNodes)};
    for (simulator::TraceJob& job : trace.jobs) job.team = simulator::kDefaultTeam;
    Trace unlimited = trace;
    for (simulator::TraceJob& job : unlimited.jobs) job.limit.reset();
    ForecastLog forecasts;
    auto limited = std::async(std::launch::async, UnderShunter, std::cref(trace), &forecasts);
    const std::array summaries = {Summary::Of(trace, Schedule(trace, Baseline::kFifo)),
                                  Summary::Of(trace, Schedule(trace, Baseline::kEasy)),
                                  UnderShunter(unlimited, nullptr), limited.get()};
    TraceWaits& result = results_.emplace_back(name);
    for (size_t i = 0; i < summaries.size(); ++i) {
      const Summary& summary = summaries.at(i);
      std::tie(result.all.at(i), result.gangs.at(i)) = std::tie(summary.all, summary.gangs);
      waits_ += fmt::format("| {} | {} | {:.2f} | {:.2f} | {:.1f} | {:.1f}% | {:.0f} |\n", name, kSchedulers.at(i),
                            InHours(summary.all.mean), InHours(summary.gangs.mean), InHours(summary.all.longest),
                            100 * summary.Utilisation(trace.jobs.front().submitted, trace.jobs.back().submitted),
                            summary.idle_while_wanted_hours);
    }
    const auto& [unused, all, gangs] = result;
    goals_ += fmt::format("| {} | With | {} | {} | {} |\n", name, Goal(all[kLimited].mean, all[kEasy].mean, 0.75),
                          Goal(gangs[kLimited].mean, gangs[kEasy].mean, 0.75),
                          Goal(all[kLimited].longest, all[kEasy].longest, 2));
    goals_ += fmt::format("| {} | Without | {} | {} | {} |\n", name, Goal(all[kUnlimited].mean, all[kFifo].mean, 0.8),
                          Goal(gangs[kUnlimited].mean, gangs[kEasy].mean, 1.2),
                          Goal(all[kUnlimited].longest, all[kEasy].longest, std::nullopt));
    forecasts_ += forecasts.Report(name, trace, summaries[kLimited]);
  }

  void Print() const {
    std::cout
        << "| Trace | Scheduler | Mean wait, h | Of gangs | Longest | Utilisation | GPU-hours idle while wanted |\n"
        << "|---|---|---|---|---|---|---|\n"
        << waits_ << "\nAs a share of EASY backfill's, and the mean without limits of strict FIFO's:\n\n"
        << "| Trace | Limits | Mean wait | Of gangs | Longest |\n|---|---|---|---|---|\n"
        << goals_ << "\n| Trace | First told | Jobs | Median early, h | Jobs late | Median late, h | Latest, h |\n"
        << "|---|---|---|---|---|---|---|\n"
        << forecasts_;
  }

  const std::vector<TraceWaits>& results() const { return results_; }
  bool missed() const { return missed_; }

 private:
  std::string Goal(Duration wait, Duration baseline, std::optional<double> most) {
    const bool met = !most || InHours(wait) <= *most * InHours(baseline);
    missed_ = missed_ || !met;
    const std::string share = baseline > Duration() ? fmt::format("{:.2f}", InHours(wait) / InHours(baseline)) : "-";
    return most ? fmt::format("{} ({} {})", share, met ? "goal" : "MISSES", *most) : share;
  }

  std::vector<TraceWaits> results_;
  std::string waits_;
  std::string goals_;
  std::string forecasts_;
  bool missed_ = false;
};

int Main(const std::vector<std::string>& words) {
  constexpr std::string_view kSuffix = ".jobs.csv";
  if (words.empty() || words.size() > 2) throw std::invalid_argument("usage: shunter-trace-bench FOLDER [CHART.svg]");
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(words[0])) {
    const std::string file = entry.path().filename();
    if (file.ends_with(kSuffix)) names.insert(file.substr(0, file.size() - kSuffix.size()));
  }
  if (names.empty()) throw std::invalid_argument(words[0] + " holds no NAME.jobs.csv");
  Comparison comparison;
  for (const std::string& name : names) comparison.Add(words[0], name);
  comparison.Print();
  if (words.size() == 2 && !(std::ofstream(words[1]) << DrawWaits(comparison.results())))
    throw std::invalid_argument("cannot write " + words[1]);
  return comparison.missed() ? 1 : 0;
}

}  // namespace
}  // namespace shunter::bench

int main(int argc, char** argv) {
  try {
    return shunter::bench::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
