// The features that a replay of the traces shows.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <random>
#include <ranges>

#include "../traces/folder.h"
#include "base/text.h"
#include "features.h"
#include "simulator/trace/summary.h"

namespace shunter::bench {
namespace {

namespace fs = std::filesystem;
using simulator::Summary;
using simulator::Trace;
using simulator::TraceJob;
using simulator::TraceRun;
using Runs = std::vector<TraceRun>;

Runs RunsOf(const Trace& trace, const engine::Settings& settings) {
  simulator::ReplayResult result = simulator::Replay(trace, settings);
  if (!result.unfinished.empty())
    throw std::invalid_argument("a job never finished: " + result.unfinished.begin()->second);
  return std::move(result.runs);
}

std::pair<Runs, Runs> OffAndOn(const Trace& off, const Trace& on,
                               const engine::Settings& settings_off = {.explains = false}) {
  auto without = std::async(std::launch::async, RunsOf, std::cref(off), std::cref(settings_off));
  Runs with = RunsOf(on, {.explains = false});
  return {without.get(), std::move(with)};
}

// In one team. A made-up limit would not suit a job whose pace changes.
Trace PlainTrace(const fs::path& folder, const std::string& name, bool limits = false) {
  Trace trace = ReadTrace(folder, name);
  for (TraceJob& job : trace.jobs) {
    job.team = simulator::kDefaultTeam;
    if (!limits) job.limit.reset();
  }
  return trace;
}

std::string Change(double off, double on, int decimals = 2) {
  return fmt::format("{0:.{2}f} → {1:.{2}f}", off, on, decimals);
}

template <typename Predicate>
double MeanCompletion(const Trace& trace, const Summary& summary, Predicate counts) {
  std::vector<Duration> times;
  for (size_t job = 0; job < trace.jobs.size(); ++job) {
    if (counts(trace.jobs[job])) times.push_back(summary.completion_of_job[job].value());
  }
  return InHours(simulator::Waits::Of(std::move(times)).mean);
}

// A row of the completion times of the jobs that `counts`, and of all. The gain is judged by the latter.
template <typename Predicate>
void AddCompletion(const std::string& name, const Trace& off, const Trace& on, Predicate counts, Finding& finding) {
  const auto [without, with] = OffAndOn(off, on);
  const Summary before = Summary::Of(off, without);
  const Summary after = Summary::Of(on, with);
  const std::pair chosen(MeanCompletion(off, before, counts), MeanCompletion(off, after, counts));
  finding.table += fmt::format("| {} | {} | {} | {} |\n", name, Change(chosen.first, chosen.second),
                               Change(InHours(before.completion.mean), InHours(after.completion.mean)), after.restarts);
  finding.gains = finding.gains && after.completion.mean < before.completion.mean;
}

constexpr int kNodesPerRack = 8;

// Means over the gangs.
struct Spread {
  double racks = 0;
  double fewest = 0;  // That would hold them.

  static Spread Of(const Runs& runs) {
    Spread sums;
    double gangs = 0;
    for (const TraceRun& run : runs) {
      const std::set nodes(run.nodes.begin(), run.nodes.end());
      if (nodes.size() < 2) continue;
      std::set<int> racks;
      for (const std::string& node : nodes) racks.insert(std::stoi(node) / kNodesPerRack);
      ++gangs;
      sums.racks += static_cast<double>(racks.size());
      sums.fewest += std::ceil(static_cast<double>(nodes.size()) / kNodesPerRack);
    }
    return {sums.racks / gangs, sums.fewest / gangs};
  }
};

// The job traces are shorter and smaller than the one of faults. So this draws from a trace's jobs of over a day,
// which hold most of its GPU time, until they fill the faults' nodes and span to the usual load.
Trace Stretched(const Trace& trace, std::vector<simulator::TraceFault> faults, int seed) {
  constexpr double kLoad = 0.85;
  const size_t nodes = std::ranges::max(faults, {}, &simulator::TraceFault::node).node + 1;
  const auto span =
      std::chrono::floor<Seconds>(std::ranges::max(faults, {}, &simulator::TraceFault::start).start - Time());
  Trace stretched{.nodes = std::vector(nodes, trace.nodes.front()), .faults = std::move(faults)};
  std::vector<TraceJob> long_jobs;
  std::ranges::copy_if(trace.jobs, std::back_inserter(long_jobs),
                       [](const TraceJob& job) { return job.duration > std::chrono::days(1); });
  if (long_jobs.empty()) throw std::invalid_argument("a trace has no job of over a day");
  std::mt19937 random(seed);
  for (double left = kLoad * InHours(span * nodes * trace.nodes.front().gpus); left > 0;) {
    TraceJob& job = stretched.jobs.emplace_back(long_jobs[random() % long_jobs.size()]);
    job.submitted = Time(Seconds(random() % span.count()));
    left -= InHours(job.duration * job.gpus());
  }
  std::ranges::stable_sort(stretched.jobs, {}, &TraceJob::submitted);
  return stretched;
}

}  // namespace

Finding MeasureRacks(const fs::path& folder) {
  Finding finding{
      "| Trace | Racks that a gang spans | The fewest possible | Mean wait, h | Of gangs |\n|---|---|---|---|---|\n"};
  for (const std::string& name : TracesIn(folder)) {
    const Trace off = PlainTrace(folder, name, /*limits=*/true);
    Trace on = off;
    for (size_t node = 0; node < on.nodes.size(); ++node)
      on.nodes[node].labels["network.topology.nvidia.com/leaf"] = std::to_string(node / kNodesPerRack);
    const auto [without, with] = OffAndOn(off, on);
    const Summary before = Summary::Of(off, without);
    const Summary after = Summary::Of(on, with);
    finding.table +=
        fmt::format("| {} | {} | {:.2f} | {} | {} |\n", name, Change(Spread::Of(without).racks, Spread::Of(with).racks),
                    Spread::Of(with).fewest, Change(InHours(before.all.mean), InHours(after.all.mean)),
                    Change(InHours(before.gangs.mean), InHours(after.gangs.mean)));
    finding.gains = finding.gains && Spread::Of(with).racks < Spread::Of(without).racks;
  }
  return finding;
}

Finding MeasureElastic(const fs::path& folder) {
  Finding finding{"| Trace | Mean completion of gangs, h | Of all jobs | Resizes |\n|---|---|---|---|\n"};
  const auto is_gang = [](const TraceJob& job) { return job.workers > 1; };
  for (const std::string& name : TracesIn(folder)) {
    const Trace off = PlainTrace(folder, name);
    for (const int times : {1, 2}) {
      Trace on = off;
      for (TraceJob& job : on.jobs | std::views::filter(is_gang)) {
        job.min_workers = (job.workers + 1) / 2;
        job.max_workers = job.workers * times;
      }
      AddCompletion(fmt::format("{}, up to {}x", name, times), off, on, is_gang, finding);
    }
  }
  return finding;
}

Finding MeasureMoveUp(const fs::path& folder) {
  Finding finding{"| Trace | Mean completion of jobs over an hour, h | Of all jobs | Moves |\n|---|---|---|---|\n"};
  for (const std::string& name : TracesIn(folder)) {
    Trace off = PlainTrace(folder, name);
    // The cluster does as much in an hour as before, half of it on each model.
    const size_t fast = (off.nodes.size() + 2) / 4;
    const int gpus = off.nodes.front().gpus;
    off.nodes.assign(off.nodes.size() - (2 * fast), {.accelerator = "a100-80gb", .gpus = gpus});
    off.nodes.insert(off.nodes.end(), fast, {.accelerator = "h100", .gpus = gpus, .speed = 2});
    for (TraceJob& job : off.jobs) job.accelerators = {"h100", "a100-80gb"};
    Trace on = off;
    for (TraceJob& job : on.jobs) job.move_up = true;
    AddCompletion(name, off, on, [](const TraceJob& job) { return job.duration > std::chrono::hours(1); }, finding);
  }
  return finding;
}

Finding MeasureFaultMemory(const fs::path& folder) {
  constexpr int kDraws = 3;
  Finding finding{
      "| Jobs drawn from | GPU-hours lost | Jobs interrupted | GPU-hours lost in each draw |\n|---|---|---|---|\n"};
  const auto faults = Read(folder / "stepfun.faults.csv", simulator::ReadFaults);
  for (const std::string& name : TracesIn(folder)) {
    std::array<double, 2> lost{};
    std::array<int64_t, 2> restarts{};
    std::vector<std::string> draws;
    for (int seed = 0; seed < kDraws; ++seed) {
      const Trace trace = Stretched(PlainTrace(folder, name), faults, seed);
      const auto [without, with] = OffAndOn(trace, trace, {.timings = {.fault_memory = {}}, .explains = false});
      const std::array summaries = {Summary::Of(trace, without), Summary::Of(trace, with)};
      for (size_t on = 0; on < summaries.size(); ++on) {
        lost.at(on) += summaries.at(on).lost_hours / kDraws;
        restarts.at(on) += summaries.at(on).restarts;
      }
      draws.push_back(Change(summaries[0].lost_hours, summaries[1].lost_hours, 0));
    }
    finding.table += fmt::format("| {} | {} | {} → {} | {} |\n", name, Change(lost[0], lost[1], 0),
                                 restarts[0] / kDraws, restarts[1] / kDraws, Join(draws, ", "));
    finding.gains = finding.gains && lost[1] < lost[0];
  }
  return finding;
}

}  // namespace shunter::bench
