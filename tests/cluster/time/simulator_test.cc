// The simulator against a real API server and scheduler.
#include <filesystem>
#include <fstream>
#include <ranges>

#include "../command_fixture.h"
#include "base/text.h"

namespace shunter::test {
namespace {

struct ScriptedJob {
  std::string name;
  int submit = 0;
  int workers = 1;
  int gpus = 8;
  int duration = 0;
  int limit_hours = 0;
};

class SimulatorTest : public CommandFixture {
 protected:
  // By job, the seconds of its start and its end.
  std::map<std::string, std::pair<int, int>> Simulate(const std::vector<ScriptedJob>& jobs, const std::string& config) {
    const std::filesystem::path folder = std::filesystem::path(control_plane().kubeconfig()).parent_path();
    std::ofstream(folder / "nodes.csv") << "accelerator,nodes,gpus_per_node\nh100,3,8\n";
    std::ofstream(folder / "simulated.yaml") << config;
    std::string csv = "job,submit_s,workers,gpus_per_worker,duration_s,limit_s\n";
    for (const ScriptedJob& job : jobs)
      csv += fmt::format("{},{},{},{},{},{}\n", job.name, job.submit, job.workers, job.gpus, job.duration,
                         job.limit_hours * 3600);
    const Output output = RunCommand({SHUNTER_BINARY, "simulate", "--jobs", "-", "--nodes", folder / "nodes.csv",
                                      "--config", folder / "simulated.yaml", "-o", "csv"},
                                     csv);
    if (output.code != 0) Fail(output.err);
    std::map<std::string, std::pair<int, int>> runs;
    for (const std::string_view line : Split(Trim(output.out), '\n')) {
      const auto cells = Split(line, ',');
      if (const auto start = ParseInteger(cells.at(1)))
        runs[std::string(cells[0])] = {*start, ParseInteger(cells.at(2)).value()};
    }
    return runs;
  }
};

// The real cluster gets the same submissions and ends in the same order. Those are seconds apart and the limits are
// hours apart, so it does not matter how fast they come.
TEST_F(SimulatorTest, JobsStartInTheSameOrderOnARealControlPlane) {
  const std::vector<ScriptedJob> jobs = {{"a", 0, 1, 8, 100, 6},      {"b", 1, 1, 4, 60, 9},
                                         {"c-gang", 2, 3, 8, 30, 3},  {"d-long", 3, 1, 8, 17, 48},
                                         {"e-short", 4, 1, 8, 41, 1}, {"f-gang", 5, 2, 8, 23, 20},
                                         {"g-short", 6, 1, 8, 29, 2}, {"h-small", 7, 1, 2, 13, 4}};
  const std::string config = "holdAfterSeconds: 0";
  const auto runs = Simulate(jobs, config);
  std::map<int, std::string> simulated;
  std::set<int> moments;
  for (const ScriptedJob& job : jobs) {
    simulated[(runs.at(job.name).first * 100) + job.submit] = job.name;
    moments.insert({job.submit, runs.at(job.name).second});
  }
  const auto by_start = std::views::values(simulated);
  const std::vector<std::string> order(by_start.begin(), by_start.end());
  ASSERT_THAT(order, testing::ElementsAre("a", "b", "e-short", "h-small", "g-short", "c-gang", "d-long", "f-gang"));

  AddGpuNodes("h100", 3);
  StartOperator({.config = config});
  for (const int moment : moments) {
    for (const ScriptedJob& job : jobs) {
      if (job.submit == moment)
        Submit(job.name, Gang(job.workers, fmt::format("{{type: h100, count: {}}}", job.gpus),
                              fmt::format("timeLimitSeconds: {}", job.limit_hours * 3600)));
      if (runs.at(job.name).second == moment) Complete(job.name);
    }
    for (const ScriptedJob& job : jobs) {
      const auto [start, end] = runs.at(job.name);
      if (job.submit <= moment && moment < end) AwaitPhase(job.name, moment < start ? "Queued" : "Running");
    }
  }
  const auto admitted = [&](const std::string& job) {
    return ParseTime(Status(job)["internal.admission.time"].text()).value();
  };
  for (size_t index = 1; index < order.size(); ++index) {
    const bool together = runs.at(order[index - 1]).first == runs.at(order[index]).first;
    EXPECT_TRUE(together || admitted(order[index - 1]) < admitted(order[index])) << order[index];
  }
}

}  // namespace
}  // namespace shunter::test
