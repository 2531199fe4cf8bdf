#include "simulator/trace/summary.h"

#include <algorithm>
#include <numeric>

namespace shunter::simulator {
namespace {

int64_t GpusOf(const TraceRun& run, const TraceJob& job) {
  return run.nodes.empty() ? job.gpus() : std::ssize(run.nodes) * job.gpus_per_worker;
}

std::vector<Load> LoadOf(const Trace& trace, const std::vector<TraceRun>& runs) {
  const Time first = trace.jobs.front().submitted;
  const Time last = runs.empty() ? first : std::ranges::max(runs, {}, &TraceRun::end).end;
  std::map<Time, Load> changes;
  const auto add = [&](int64_t Load::* member, int64_t gpus, Time from, Time until) {
    changes[std::clamp(from, first, last)].*member += gpus;
    changes[std::clamp(until, first, last)].*member -= gpus;
  };
  for (const TraceNode& node : trace.nodes) add(&Load::capacity, node.gpus, first, last);
  for (const TraceFault& fault : trace.faults)
    add(&Load::capacity, -trace.nodes[fault.node].gpus, fault.start, fault.end);
  std::map<size_t, Time> interrupted;
  for (const TraceRun& run : runs) {
    const TraceJob& job = trace.jobs[run.job];
    add(&Load::wanted, job.gpus(), std::max(job.submitted, placement::ValueIn(interrupted, run.job)), run.start);
    add(&Load::used, GpusOf(run, job), run.start, run.end);
    if (!run.finished) interrupted[run.job] = run.end;
  }
  std::vector<Load> load;
  for (Load sum; const auto& [time, change] : changes) {
    sum = {time, sum.capacity + change.capacity, sum.used + change.used, sum.wanted + change.wanted};
    load.push_back(sum);
  }
  return load;
}

}  // namespace

Waits Waits::Of(std::vector<Duration> waits) {
  if (waits.empty()) return {};
  std::ranges::sort(waits);
  const int64_t count = std::ssize(waits);
  return {count, std::reduce(waits.begin(), waits.end()) / count, waits[((waits.size() * 95) + 99) / 100 - 1],
          waits.back()};
}

Summary Summary::Of(const Trace& trace, const std::vector<TraceRun>& runs) {
  Summary summary{.wait_of_job = std::vector<std::optional<Duration>>(trace.jobs.size()), .load = LoadOf(trace, runs)};
  summary.completion_of_job.resize(trace.jobs.size());
  std::vector<Duration> completions;
  std::vector<Duration> all;
  std::vector<Duration> gangs;
  std::map<std::string, std::vector<Duration>> teams;
  for (const TraceRun& run : runs) {
    const TraceJob& job = trace.jobs[run.job];
    summary.restarts += run.finished ? 0 : 1;
    summary.lost_hours += InHours(run.lost) * static_cast<double>(GpusOf(run, job));
    if (run.finished) completions.push_back(summary.completion_of_job[run.job].emplace(run.end - job.submitted));
    if (summary.wait_of_job[run.job]) continue;
    const Duration wait = summary.wait_of_job[run.job].emplace(run.start - job.submitted);
    all.push_back(wait);
    teams[job.team].push_back(wait);
    if (job.workers > 1) gangs.push_back(wait);
  }
  summary.all = Waits::Of(std::move(all));
  summary.completion = Waits::Of(std::move(completions));
  summary.gangs = Waits::Of(std::move(gangs));
  for (auto& [team, waits] : teams) summary.teams[team] = Waits::Of(std::move(waits));
  for (size_t index = 1; index < summary.load.size(); ++index) {
    const Load& load = summary.load[index - 1];
    const int64_t idle = std::clamp<int64_t>(load.capacity - load.used, 0, load.wanted);
    summary.idle_while_wanted_hours += static_cast<double>(idle) * InHours(summary.load[index].from - load.from);
  }
  return summary;
}

double Summary::Mean(int64_t Load::* gpus, Time from, Time until) const {
  double hours = 0;
  auto next = std::max(std::ranges::upper_bound(load, from, {}, &Load::from), std::next(load.begin()));
  for (; next != load.end() && std::prev(next)->from < until; ++next) {
    const Load& step = *std::prev(next);
    hours += static_cast<double>(step.*gpus) * InHours(std::min(next->from, until) - std::max(step.from, from));
  }
  return until > from ? hours / InHours(until - from) : 0;
}

double Summary::Utilisation(Time from, Time until) const {
  const double capacity = Mean(&Load::capacity, from, until);
  return capacity > 0 ? Mean(&Load::used, from, until) / capacity : 0;
}

}  // namespace shunter::simulator
