// Runs each trial as a child process, which has a control plane of its own, and reports on them all.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/text.h"
#include "bench/report.h"
#include "bench/workloads.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

using Names = std::vector<std::string>;

struct Flags {
  Names contenders;
  Names workloads;
  int runs = 3;
  Sizes sizes;
  bool each_write = false;
  std::string chart;
  std::string samples;
  std::string trial;  // Set for a child: its contender, a colon, and its workloads.
};

bool Has(const Names& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

std::vector<Workload> WorkloadsOf(std::string_view trial) {
  const auto workloads = Workloads();
  std::vector<Workload> chosen;
  for (const std::string_view name : Split(Split(trial, ':').at(1), ',')) {
    chosen.push_back(*std::ranges::find(workloads, name, &Workload::name));
  }
  return chosen;
}

Samples RunTrial(const Flags& flags) {
  const auto kinds = ContenderKinds();
  const std::vector<Workload> chosen = WorkloadsOf(flags.trial);
  Sizes sizes = flags.sizes;
  if (chosen.front().nodes != 0) sizes.nodes = chosen.front().nodes;
  Trial trial(*std::ranges::find(kinds, Split(flags.trial, ':').front(), &ContenderKind::name), sizes);
  for (const Workload& workload : chosen) {
    trial.Begin(std::string(workload.name));
    workload.run(trial);
  }
  if (chosen.front().standard) trial.Begin(kWholeRun);
  trial.RecordTotals();
  return trial.samples();
}

// The trials of one run.
Names PlanTrials(const Flags& flags) {
  Names trials;
  for (const std::string& contender : flags.contenders) {
    Names together;
    for (const Workload& workload : Workloads()) {
      if (!Has(flags.workloads, workload.name) || (workload.shunter_only && contender != kShunter)) continue;
      if (workload.standard) {
        together.emplace_back(workload.name);
      } else {
        trials.push_back(fmt::format("{}:{}", contender, workload.name));
      }
    }
    if (!together.empty()) trials.push_back(contender + ":" + Join(together, ","));
  }
  if (trials.empty()) test::Fail("none of these contenders runs these workloads");
  return trials;
}

Samples RunInChild(Names command, const std::string& trial) {
  command.front() = std::filesystem::read_symlink("/proc/self/exe");
  command.push_back("--trial=" + trial);
  if (WorkloadsOf(trial).front().own_network) {
    command.insert(command.begin(), {"unshare", "--net", geteuid() == 0 ? "--" : "--map-root-user", "sh", "-ec",
                                     R"(ip link set lo up; ip route add local 10.244.0.0/16 dev lo; exec "$@")", "sh"});
  }
  test::Process child(command);
  test::Eventually([&] { return !child.Running(); }, std::chrono::hours(2));
  if (child.Wait() != 0) test::Fail(fmt::format("the trial {} failed:\n{}", trial, child.err()));
  return ReadSamples(child.out());
}

void Save(const std::string& path, const std::function<void(std::ostream&)>& write) {
  if (path.empty()) return;
  std::ofstream file(path);
  write(file);
  if (!file.flush()) test::Fail("cannot write " + path);
}

void RunAll(const Flags& flags, const Names& command) {
  Samples samples;
  for (int run = 1; run <= flags.runs; ++run) {
    for (const std::string& trial : PlanTrials(flags)) {
      std::cerr << fmt::format("==> Run {} of {}: {}\n", run, flags.runs, trial);
      std::ranges::move(RunInChild(command, trial), std::back_inserter(samples));
      Save(flags.samples, [&](std::ostream& out) { WriteSamples(samples, out); });
    }
  }
  std::cout << Table(samples, flags.sizes, flags.each_write);
  Save(flags.chart, [&](std::ostream& out) { out << Chart(samples, flags.sizes); });
}

void AddFlags(CLI::App& app, Flags& flags) {
  Names workloads;
  for (const ContenderKind& kind : ContenderKinds()) flags.contenders.emplace_back(kind.name);
  for (const Workload& workload : Workloads()) {
    workloads.emplace_back(workload.name);
    if (workload.standard) flags.workloads.emplace_back(workload.name);
  }
  app.option_defaults()->always_capture_default();
  app.add_option("--contenders", flags.contenders)->delimiter(',')->check(CLI::IsMember(Names(flags.contenders)));
  app.add_option("--workloads", flags.workloads)->delimiter(',')->check(CLI::IsMember(workloads));
  const auto add_count = [&](const std::string& name, int& count, const std::string& help) {
    return app.add_option(name, count, help)->check(CLI::Range(1, 1'000'000));
  };
  Sizes& sizes = flags.sizes;
  add_count("--runs", flags.runs, "Of each contender, taken in turn");
  CLI::Option* tenfold = app.add_flag_callback(
      "--tenfold",
      [&sizes] {
        for (int* size : {&sizes.nodes, &sizes.workers, &sizes.jobs}) *size *= 10;
      },
      "Ten times the nodes, workers and jobs");
  add_count("--nodes", sizes.nodes, "With 8 GPUs each")->excludes(tenfold);
  add_count("--workers", sizes.workers, "Of the gang, which takes a node for each")->excludes(tenfold);
  add_count("--jobs", sizes.jobs, "Of the workload many, which takes a node for two")->excludes(tenfold);
  add_count("--repeats", sizes.repeats, "Of the small job, within a run");
  add_count("--foreign-pods", sizes.foreign_pods, "Of the workload foreign");
  add_count("--idle-seconds", sizes.idle_seconds, "Of the workload idle");
  app.add_flag("--each-write", flags.each_write, "Break the API writes down by verb and resource");
  app.add_option("--chart", flags.chart, "Draw the times into this SVG file");
  app.add_option("--samples", flags.samples, "Keep every run's figures in this tab-separated file");
  app.add_option("--trial", flags.trial)->group("");
}

int Main(int argc, char** argv) {
  CLI::App app("Times Shunter and its rivals, each on a fresh control plane with simulated nodes.", "hack/bench");
  Flags flags;
  AddFlags(app, flags);
  CLI11_PARSE(app, argc, argv);
  if (flags.trial.empty()) {
    RunAll(flags, {argv, argv + argc});
  } else {
    WriteSamples(RunTrial(flags), std::cout);
  }
  return 0;
}

}  // namespace
}  // namespace shunter::bench

int main(int argc, char** argv) {
  try {
    return shunter::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
