// Plays each scenario cleanly, and then once for each fault at each of its writes. SHUNTER_SEEDS=20 goes on with other
// timings, and with faults in each scenario's set-up too. SHUNTER_FAULT, as a failure prints it, plays one run and
// shows every step.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "../fixtures.h"
#include "base/text.h"
#include "log/log.h"
#include "scenarios.h"

namespace shunter::faults {
namespace {

constexpr int kSeeds = 2;  // So that each fault is once brief and once long.
constexpr int kMaxReports = 5;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct Played {
  Outcome outcome;
  std::vector<std::string> problems;
  std::vector<Fault> possible_faults;  // Of a clean run.
};

Played Play(const Scenario& scenario, int seed, const std::optional<Fault>& fault, bool tracing = false) {
  log::Configure(tracing ? log::Level::kDebug : log::Level::kError, log::Format::kText);
  Cluster cluster(seed, fault, tracing);
  Played played;
  if (seed >= kSeeds) cluster.BeginFaults();
  try {
    scenario.play(cluster);
    played.outcome = cluster.Finish();
  } catch (const std::runtime_error& error) {
    played.problems = {error.what()};
  }
  std::ranges::move(cluster.Breaches(), std::back_inserter(played.problems));
  if (fault && !cluster.saboteur().struck()) played.problems.emplace_back("the fault never happened");
  if (!fault) played.possible_faults = cluster.saboteur().PossibleFaults();
  return played;
}

int Total(const std::map<std::string, int>& counts) {
  int total = 0;
  for (const auto& [key, count] : counts) total += count;
  return total;
}

class EveryWrite : public testing::TestWithParam<Scenario> {
 protected:
  static std::string HowToReplay(int seed, const std::string& fault) {
    return fmt::format("\nReplay: SHUNTER_FAULT={}/{} build/tests/unit/faults/faults_test --gtest_filter='*/{}'", seed,
                       fault, GetParam().name);
  }

  static Played PlayCleanly(int seed, bool tracing = false) {
    SCOPED_TRACE(HowToReplay(seed, "none"));
    Played clean = Play(GetParam(), seed, std::nullopt, tracing);
    EXPECT_EQ(Join(clean.problems, "\n"), "");
    EXPECT_EQ(Total(clean.outcome.created), GetParam().created);
    EXPECT_EQ(Total(clean.outcome.deleted), GetParam().deleted);
    std::map<std::string, std::string> end_state = clean.outcome.end_state;
    for (const auto& [key, fact] : GetParam().facts) EXPECT_EQ(end_state[key], fact) << key;
    return clean;
  }

  // Empty if the run ends as the clean one did.
  static std::string Judge(const Played& clean, int seed, const Fault& fault, bool tracing = false) {
    const Played faulty = Play(GetParam(), seed, fault, tracing);
    const auto problems = faulty.problems.empty() ? Differences(clean.outcome, faulty.outcome) : faulty.problems;
    return problems.empty() ? "" : Join(problems, "\n") + HowToReplay(seed, Format(fault));
  }

  static void Replay(const std::string& run) {
    const int seed = std::stoi(run);
    const std::string name = run.substr(run.find('/') + 1);
    const Played clean = PlayCleanly(seed, name == "none");
    if (name == "none") return;
    const std::optional<Fault> fault = ParseFault(name);
    ASSERT_TRUE(fault) << name << " names no fault";
    EXPECT_EQ(Judge(clean, seed, *fault, /*tracing=*/true), "");
  }
};

TEST_P(EveryWrite, EndsAsTheCleanRunDoes) {
  if (const std::string run = Variable("SHUNTER_FAULT"); !run.empty()) return Replay(run);
  // The sanitizers are thirty times slower, and take a sample.
  const auto step = static_cast<size_t>(std::max<int64_t>(1, ParseInteger(Variable("SHUNTER_FAULT_STEP")).value_or(1)));
  int runs = 0;
  std::vector<std::string> failed;
  for (int seed = 0; seed < SeedsOr(kSeeds); ++seed) {
    const Played clean = PlayCleanly(seed);
    ASSERT_FALSE(HasFailure());
    for (size_t at = seed % step; at < clean.possible_faults.size(); at += step) {
      ++runs;
      const std::string report = Judge(clean, seed, clean.possible_faults[at]);
      if (!report.empty()) failed.push_back(report);
    }
  }
  fmt::print("{} faulty runs, of which {} failed\n", runs, failed.size());
  for (size_t i = 0; i < failed.size(); i += 1 + failed.size() / kMaxReports) ADD_FAILURE() << failed[i];
}

INSTANTIATE_TEST_SUITE_P(Faults, EveryWrite, testing::ValuesIn(Scenarios()), testing::PrintToStringParamName());

}  // namespace
}  // namespace shunter::faults
