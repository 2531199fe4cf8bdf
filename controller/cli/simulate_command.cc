// `shunter simulate`.
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/manifests.h"
#include "cli/terminal.h"
#include "simulator/trace/csv.h"
#include "simulator/trace/plot.h"

namespace shunter::cli {
namespace {

using simulator::Trace;

template <typename Parse, typename Rows>
Result<void> ReadTable(const std::string& path, Parse parse, Rows& rows) {
  const auto file = ReadFile(path);
  if (!file) return Error(file.error());
  auto parsed = parse(file->text);
  if (!parsed) return Error(fmt::format("{}: {}", file->name, parsed.error()));
  rows = std::move(*parsed);
  return {};
}

Result<Trace> ReadTrace(const Flags& flags) {
  Trace trace;
  Result<void> read = ReadTable(flags.jobs_file, simulator::ReadJobs, trace.jobs);
  if (read) read = ReadTable(flags.nodes_file, simulator::ReadNodes, trace.nodes);
  if (read && !flags.faults_file.empty()) read = ReadTable(flags.faults_file, simulator::ReadFaults, trace.faults);
  if (!read) return Error(read.error());
  const size_t elsewhere =
      std::erase_if(trace.faults, [&](const simulator::TraceFault& fault) { return fault.node >= trace.nodes.size(); });
  if (elsewhere > 0) {
    std::cerr << fmt::format("warning: left out {}, since the nodes are 0 to {}\n",
                             Plural(static_cast<int64_t>(elsewhere), "fault"), trace.nodes.size() - 1);
  }
  return trace;
}

template <typename T>
Result<void> TakeValid(std::vector<Sourced<T>>& read, std::vector<T>& objects) {
  for (auto& [object, source] : read) {
    if (object.error) return Error(source.Locate(*object.error));
    object.status = {};
    objects.push_back(std::move(object));
  }
  return {};
}

Result<simulator::ReplayOptions> ReplayOptionsOf(const Flags& flags) {
  const auto interval = ParseDuration(flags.checkpoint_interval);
  if (!interval) return Error("--checkpoint-interval: write a length of time with its unit, such as 30m, or 0s");
  const auto cost = ParseDuration(flags.restart_cost);
  if (!cost) return Error("--restart-cost: write a length of time with its unit, such as 5m, or 0s");
  simulator::ReplayOptions options{.checkpoint_interval = *interval, .restart_cost = *cost};
  const auto files = ReadInputs(flags.files);
  if (!files) return Error(files.error());
  auto manifests = ParseManifests(*files, std::string(simulator::kDefaultTeam));
  if (!manifests) return Error(manifests.error());
  if (!files->empty() && !manifests->HasSharingRules())
    return Error("-f: the files hold no Team, AcceleratorPool or AcceleratorReservation");
  Result<void> taken = TakeValid(manifests->pools, options.pools);
  if (taken) taken = TakeValid(manifests->reservations, options.reservations);
  if (taken) taken = TakeValid(manifests->teams, options.teams);
  if (!taken) return Error(taken.error());
  return options;
}

// A Team, a pool or a reservation that does nothing would make the whole trial worthless.
void WarnOfIdleObjects(const simulator::Simulator::Store& store, Time last_submission) {
  for (const auto& [name, team] : store.teams) {
    if (team.status.reason != "Ready")
      std::cerr << OneLine(fmt::format("warning: team {}: {}", name, team.status.message)) << '\n';
  }
  for (const auto& [name, pool] : store.pools) {
    if (pool.status.phase != "Ready")
      std::cerr << OneLine(fmt::format("warning: pool {}: {}", name, pool.status.message)) << '\n';
  }
  for (const auto& [name, reservation] : store.reservations) {
    if (reservation.spec.start > last_submission) {
      std::cerr << OneLine(fmt::format("warning: reservation {} starts after the last submission, which is at {}", name,
                                       FormatTime(last_submission)))
                << '\n';
    }
    if (reservation.status.reason != "Honoured")
      std::cerr << OneLine(fmt::format("warning: reservation {}: {}", name, reservation.status.message)) << '\n';
  }
}

// On standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(size_t all) : all_(all) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_) std::cerr << "\r\x1b[K";
  }

  void Show(size_t done) {
    constexpr size_t kColumns = 40;
    const size_t percent = done * 100 / all_;
    if (!terminal_ || std::exchange(shown_, percent) == percent) return;
    std::cerr << fmt::format("\r[{:<{}}] {}% of {} jobs", std::string(percent * kColumns / 100, '#'), kColumns, percent,
                             all_);
  }

 private:
  const size_t all_;
  const bool terminal_ = isatty(STDERR_FILENO) == 1;
  std::optional<size_t> shown_;
};

std::string ListRuns(const Trace& trace, const std::vector<simulator::TraceRun>& runs) {
  const auto second = [](Time time) { return std::chrono::floor<Seconds>(time).time_since_epoch().count(); };
  std::string csv = "job,start_s,end_s,nodes\n";
  for (const simulator::TraceRun& run : runs) {
    csv += fmt::format("{},{},{},{}\n", simulator::CsvCell(trace.jobs[run.job].name), second(run.start),
                       second(run.end), Join(run.nodes, " "));
  }
  return csv;
}

std::string DescribeSummary(const Trace& trace, const simulator::Summary& summary, const Style& style) {
  std::vector<Row> waits = {{{"HOURS WAITED"}, {"JOBS"}, {"MEAN"}, {"95TH PERCENTILE"}, {"LONGEST"}}};
  const auto add = [&](std::string name, const simulator::Waits& of) {
    const auto hours = [&](Duration wait) { return Cell{of.jobs > 0 ? fmt::format("{:.2f}", InHours(wait)) : "-"}; };
    waits.push_back({{std::move(name)}, {std::to_string(of.jobs)}, hours(of.mean), hours(of.p95), hours(of.longest)});
  };
  add("all jobs", summary.all);
  add("gangs", summary.gangs);
  for (const auto& [team, of] : summary.teams) add("team " + team, of);

  const Time first = summary.load.front().from;
  const auto until = [&](Time end, std::string_view what) {
    return fmt::format("{:.1f}% until the last {}, after {}", 100 * summary.Utilisation(first, end), what,
                       FormatDuration(end - first));
  };
  std::vector<Row> totals = {{{"Utilisation:"}, {until(summary.load.back().from, "end")}}};
  if (const Time last = trace.jobs.back().submitted; last > first)
    totals.push_back({{""}, {until(last, "submission")}});
  totals.push_back(
      {{"Completion:"}, {fmt::format("{:.2f} hours from submission, on average", InHours(summary.completion.mean))}});
  totals.push_back({{"Idle while wanted:"}, {fmt::format("{:.1f} GPU-hours", summary.idle_while_wanted_hours)}});
  totals.push_back({{"Lost to restarts:"},
                    {fmt::format("{:.1f} GPU-hours, in {}", summary.lost_hours, Plural(summary.restarts, "restart"))}});
  return FormatTable(waits, style) + "\n" + FormatTable(totals, style);
}

}  // namespace

Result<std::string> SimulateCommand(const Flags& flags) {
  auto config = LoadConfig(flags.config);
  if (!config) return Error(config.error());
  const auto trace = ReadTrace(flags);
  if (!trace) return Error(trace.error());
  auto options = ReplayOptionsOf(flags);
  if (!options) return Error(options.error());
  const auto cannot_write = [&] {
    return Error(fmt::format("{}: {}", flags.plot_file, std::generic_category().message(errno)));
  };
  if (!flags.plot_file.empty() && !Lower(flags.plot_file).ends_with(".svg"))
    return Error("--plot: the file's name must end in .svg");
  if (!flags.plot_file.empty() && !std::ofstream(flags.plot_file, std::ios::app)) return cannot_write();

  config->explains = false;
  std::optional<ProgressBar> progress;
  options->on_step = [&](const simulator::Simulator& cluster, size_t finished) {
    if (!progress) WarnOfIdleObjects(cluster.store(), trace->jobs.back().submitted);
    (progress ? *progress : progress.emplace(trace->jobs.size())).Show(finished);
  };
  const simulator::ReplayResult result = simulator::Replay(*trace, *config, *options);
  progress.reset();
  if (!result.unfinished.empty()) {
    const auto& [job, why] = *result.unfinished.begin();
    std::cerr << OneLine(fmt::format("warning: {} could never finish. The first is {}: {}",
                                     Plural(std::ssize(result.unfinished), "job"), trace->jobs[job].name, why))
              << '\n';
  }
  const auto summary = simulator::Summary::Of(*trace, result.runs);
  if (!flags.plot_file.empty() && !(std::ofstream(flags.plot_file) << simulator::Plot(*trace, summary) << std::flush))
    return cannot_write();
  return flags.output == "csv" ? ListRuns(*trace, result.runs) : DescribeSummary(*trace, summary, Style::OfOutput());
}

}  // namespace shunter::cli
