// How soon a job's ready count is written while many others start, with the real reconciler and no fault.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "cluster/cluster.h"
#include "log/log.h"

namespace shunter::faults {
namespace {

constexpr int kOthers = 80;

// No pod of the others ever starts, and only one of the job's two.
class CrowdTest : public testing::Test {
 protected:
  CrowdTest() {
    log::Configure(log::Level::kError, log::Format::kText);
    cluster_.AddNodes("h100", 2);
    cluster_.AddNodes("a100", kOthers / 8);
    cluster_.nodes().silent.insert("h100-1");
    for (int i = 0; i < kOthers; ++i) {
      cluster_.nodes().silent.insert(fmt::format("a100-{}", i / 8));
      Submit(Other(i), 1, "{type: a100, count: 1}");
    }
  }
  static std::string Other(int index) { return fmt::format("sweep/job{}", index); }
  void Submit(const std::string& job, int workers, const std::string& choice) {
    cluster_.Submit(job, fmt::format("trainer: {{command: [train], numNodes: {}}}, placement: {{accelerators: [{}]}}",
                                     workers, choice));
  }
  std::string ReadyTwoSecondsAfterItsStart() {
    Submit(kJob, 2, "{type: h100, count: 8}");
    cluster_.AwaitPods(kJob, 1);
    cluster_.Wait(Seconds(2));
    return cluster_.Status(kJob, "ready");
  }

  Cluster cluster_{0, std::nullopt, /*tracing=*/false};
};

TEST_F(CrowdTest, AWaveOfStartsPutsOffACountUntilItHasPassed) {
  EXPECT_EQ(ReadyTwoSecondsAfterItsStart(), "0/2");
  for (int i = 0; i < kOthers; ++i) cluster_.Delete(Other(i));
  cluster_.Wait(Seconds(10));
  EXPECT_EQ(cluster_.Status(kJob, "ready"), "1/2");
}

TEST_F(CrowdTest, StuckJobsAreNoWave) {
  cluster_.Wait(Seconds(130));
  ASSERT_EQ(cluster_.Status(Other(0), "reason"), "SlowStart");
  EXPECT_EQ(ReadyTwoSecondsAfterItsStart(), "1/2");
}

}  // namespace
}  // namespace shunter::faults
