// Replays each trace of a folder under Shunter and the textbook schedulers, with all jobs in one team. One that
// has several teams is replayed with those too.
//
// usage: shunter-trace-bench FOLDER [CHART.svg]
//
// A trace is the files NAME.jobs.csv and NAME.tight.nodes.csv. It exits with 1 if a goal is missed.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>

#include "baselines.h"
#include "chart.h"
#include "folder.h"
#include "forecasts.h"

namespace shunter::bench {
namespace {

namespace fs = std::filesystem;
using simulator::Summary;
using simulator::Trace;

enum Scheduler : uint8_t { kFifo, kEasy, kUnlimited, kLimited };  // As in kSchedulers.

Summary UnderShunter(const Trace& trace, ForecastLog* forecasts) {
  simulator::ReplayOptions options;
  if (forecasts != nullptr)
    options.on_step = [&](const simulator::Simulator& cluster, size_t /*done*/) { forecasts->Note(cluster); };
  const simulator::ReplayResult result = simulator::Replay(trace, {.explains = false}, options);
  if (!result.unfinished.empty())
    throw std::invalid_argument("a job never finished: " + result.unfinished.begin()->second);
  return Summary::Of(trace, result.runs);
}

using Summaries = std::array<Summary, kSchedulers.size()>;

Summaries UnderEach(const Trace& trace, ForecastLog* forecasts) {
  Trace unlimited = trace;
  for (simulator::TraceJob& job : unlimited.jobs) job.limit.reset();
  auto limited = std::async(std::launch::async, UnderShunter, std::cref(trace), forecasts);
  return {Summary::Of(trace, Schedule(trace, Baseline::kFifo)), Summary::Of(trace, Schedule(trace, Baseline::kEasy)),
          UnderShunter(unlimited, nullptr), limited.get()};
}

std::map<std::string, double> HoursByTeam(const Trace& trace) {
  std::map<std::string, double> hours;
  for (const simulator::TraceJob& job : trace.jobs) hours[job.team] += InHours(job.duration * job.gpus());
  return hours;
}

class Comparison {
 public:
  void Add(const fs::path& folder, const std::string& name) {
    Trace trace = ReadTrace(folder, name);
    if (HoursByTeam(trace).size() > 1) AddWithTeams(name, trace);
    for (simulator::TraceJob& job : trace.jobs) job.team = simulator::kDefaultTeam;
    ForecastLog forecasts;
    const Summaries summaries = UnderEach(trace, &forecasts);
    TraceWaits& result = results_.emplace_back(name);
    for (size_t i = 0; i < summaries.size(); ++i) {
      const Summary& summary = summaries.at(i);
      std::tie(result.all.at(i), result.gangs.at(i)) = std::tie(summary.all, summary.gangs);
      waits_ += fmt::format("| {} | {} | {:.2f} | {:.2f} | {:.1f} | {:.1f}% | {:.0f} |\n", name, kSchedulers.at(i),
                            InHours(summary.all.mean), InHours(summary.gangs.mean), InHours(summary.all.longest),
                            100 * summary.Utilisation(trace.jobs.front().submitted, trace.jobs.back().submitted),
                            summary.idle_while_wanted_hours);
    }
    goals_ += GoalsOf(name, summaries, /*binding=*/true);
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
    if (by_team_.empty()) return;
    std::cout
        << "\nWith the teams:\n\n| Trace | Limits | Mean wait | Of gangs | Longest |\n|---|---|---|---|---|\n"
        << with_teams_
        << "\n| Trace | Teams below an equal share | Their jobs | Mean wait under EASY, h | With limits | Without |\n"
        << "|---|---|---|---|---|---|\n"
        << light_teams_ << "\n| Trace | Team | Share of GPU-hours | Mean wait under EASY, h | With limits | Without |\n"
        << "|---|---|---|---|---|---|\n"
        << by_team_;
  }

  const std::vector<TraceWaits>& results() const { return results_; }
  bool missed() const { return missed_; }

 private:
  void AddWithTeams(const std::string& name, const Trace& trace) {
    const Summaries summaries = UnderEach(trace, nullptr);
    with_teams_ += GoalsOf(name, summaries, /*binding=*/false);
    const std::map<std::string, double> hours = HoursByTeam(trace);
    double total = 0;
    for (const auto& [team, own] : hours) total += own;
    // Of the teams below an equal share.
    int teams = 0;
    int64_t jobs = 0;
    std::array<Duration, kSchedulers.size()> waited{};
    for (const auto& [team, own] : hours) {
      const auto mean = [&](size_t scheduler) { return summaries.at(scheduler).teams.at(team).mean; };
      by_team_ += fmt::format("| {} | {} | {:.1f}% | {:.2f} | {:.2f} | {:.2f} |\n", name, team, 100 * own / total,
                              InHours(mean(kEasy)), InHours(mean(kLimited)), InHours(mean(kUnlimited)));
      if (own * static_cast<double>(hours.size()) >= total) continue;
      const int64_t count = summaries[kEasy].teams.at(team).jobs;
      ++teams;
      jobs += count;
      for (size_t i = 0; i < waited.size(); ++i) waited.at(i) += mean(i) * count;
    }
    if (jobs == 0) return;
    light_teams_ += fmt::format("| {} | {} of {} | {} | {:.2f} | {} | {} |\n", name, teams, hours.size(), jobs,
                                InHours(waited[kEasy] / jobs), Goal(waited[kLimited], waited[kEasy], 1),
                                Goal(waited[kUnlimited], waited[kEasy], 1));
  }

  // Two rows: with limits, and without.
  std::string GoalsOf(const std::string& name, const Summaries& summaries, bool binding) {
    const auto& [fifo, easy, unlimited, limited] = summaries;
    const auto most = [&](double share) { return binding ? std::optional(share) : std::nullopt; };
    return fmt::format(
        "| {0} | With | {1} | {2} | {3} |\n| {0} | Without | {4} | {5} | {6} |\n", name,
        Goal(limited.all.mean, easy.all.mean, most(0.75)), Goal(limited.gangs.mean, easy.gangs.mean, most(0.75)),
        Goal(limited.all.longest, easy.all.longest, most(2)), Goal(unlimited.all.mean, fifo.all.mean, most(0.8)),
        Goal(unlimited.gangs.mean, easy.gangs.mean, most(1.2)),
        Goal(unlimited.all.longest, easy.all.longest, std::nullopt));
  }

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
  std::string with_teams_;
  std::string light_teams_;
  std::string by_team_;
  bool missed_ = false;
};

int Main(const std::vector<std::string>& words) {
  if (words.empty() || words.size() > 2) throw std::invalid_argument("usage: shunter-trace-bench FOLDER [CHART.svg]");
  Comparison comparison;
  for (const std::string& name : TracesIn(words[0])) comparison.Add(words[0], name);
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
