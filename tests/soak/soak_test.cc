// Jobs churn under random faults, first with one operator, whose footprint must stay flat, and then with kills too.
#include <fmt/core.h>

#include <iostream>
#include <thread>

#include "churn.h"
#include "footprint.h"
#include "proxy/invariant_watch.h"
#include "support/setting.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kConcurrentWrites = 8;
constexpr Duration kMoveInterval{400};
constexpr int kMovesPerScrape = 5;
constexpr Seconds kLongRun{300};
// A watch or a job may be backing off for a minute when the faults stop, and a queue of jobs follows.
constexpr Seconds kCalmLimit{300};
// A sender thread, and its connection, is made when a write first needs it.
constexpr Footprint kSlack = {.heap_kib = 1024, .threads = kConcurrentWrites, .descriptors = kConcurrentWrites};

void Print(std::string_view title, const std::map<std::string, int>& counts) {
  std::cout << title << ':';
  for (const auto& [name, count] : counts) std::cout << ' ' << name << ' ' << count << ';';
  std::cout << '\n' << std::flush;
}

class SoakTest : public ChurnFixture {
 protected:
  // Returns the operator's footprint after each move, unless it is being killed.
  std::vector<Footprint> Soak(Seconds length, const Weather& weather) {
    Injector injector(
        {.config = fmt::format("{{maxConcurrentWrites: {}, unreachableWaitSeconds: 2}}", kConcurrentWrites),
         .leader_elect = !weather.kills});
    std::vector<Footprint> samples;
    try {
      // A burst, so that the operator's threads and buffers have their full size early.
      for (int count = 0; count < kConcurrentWrites; ++count) SubmitJob();
      const Instant end = kube::Clock::now() + length;
      for (int moves = 0; kube::Clock::now() < end || moves < kLeastMoves; ++moves) {
        const Instant next = kube::Clock::now() + kMoveInterval;
        Move(injector, weather);
        injector.supervisor().With([&](Operator& shunter) {
          samples.push_back(Footprint::Of(shunter.process().pid()));
          if (moves % kMovesPerScrape == 0) CheckGauges(shunter.Metrics());
        });
        CheckInvariants();
        std::this_thread::sleep_until(next);
      }
      injector.Arm(std::nullopt);
      AwaitCalm(injector.supervisor());
    } catch (const std::exception& error) {
      Fail(fmt::format("{}\nOperator log:\n{}", error.what(), injector.supervisor().Log()));
    }
    return samples;
  }

  std::optional<InvariantWatch> pod_invariants_;

 private:
  // Enough for a median in each quarter, however slow the machine.
  static constexpr int kLeastMoves = 12;

  void CheckInvariants() {
    for (const auto& breaches : {pod_invariants_->Breaches(), job_invariants().Read().breaches}) {
      if (!breaches.empty()) Fail(breaches.front());
    }
  }

  // A device that was committed twice would be counted twice. Those of a deleted node are not counted at all.
  void CheckGauges(const std::string& metrics) {
    for (const char* pool : {"h100", "a100-80gb"}) {
      const auto gauge = [&](const std::string& name) {
        const double value = FindMetric(metrics, "shunter_pool_" + name + "_devices", {{"pool", pool}}).value_or(0);
        if (value < 0) Fail(fmt::format("{} of {} is negative:\n{}", name, pool, metrics));
        return static_cast<int64_t>(value);
      };
      const int64_t usable = gauge("free") + gauge("committed") + gauge("foreign");
      if (usable != gauge("capacity") || usable + gauge("unavailable") > gpus() / 2) {
        Fail(fmt::format("the gauges of {} do not add up:\n{}", pool, metrics));
      }
    }
  }

  // Every job must finish and reach its TTL, and leave nothing.
  void AwaitCalm(Supervisor& supervisor) {
    Calm();
    const auto none = [&](const char* kind, const std::string& labels = "") {
      return api().List(kind, "", {.labels = labels}).empty();
    };
    if (!WaitFor([&] { return none("TrainJob"); }, kCalmLimit)) Fail("a job made no progress");
    if (!WaitFor([&] { return none("Pod") && none("Service", "app.kubernetes.io/managed-by=shunter"); })) {
      Fail("a pod or a Service was left behind");
    }
    std::string metrics;
    const auto all_free = [&] {
      supervisor.With([&](Operator& shunter) { metrics = shunter.Metrics(); });
      return FindMetric(metrics, "shunter_pool_free_devices") == gpus() && !FindMetric(metrics, "shunter_trainjobs");
    };
    if (!WaitFor(all_free, kCalmLimit)) Fail("the books of an empty cluster are not empty:\n" + metrics);
    CheckInvariants();
    std::cout << "The last operator used " << *FindMetric(metrics, "process_cpu_seconds_total") << " s of CPU and made "
              << *FindMetric(metrics, "rest_client_requests_total") << " calls" << '\n'
              << std::flush;
  }
};

TEST_F(SoakTest, InvariantsHoldAndTheFootprintStaysFlat) {
  const Seconds length(Setting("SHUNTER_SOAK_SECONDS", 12));
  const int64_t seed = Setting("SHUNTER_SOAK_SEED", 1);
  std::cout << "hack/soak " << length.count() << ' ' << seed << '\n' << std::flush;
  BuildCluster(seed);
  pod_invariants_.emplace(api());

  const std::vector<Footprint> samples = Soak(length, {.long_faults = length >= kLongRun});
  for (size_t index = 0; index < 4; ++index) {
    std::cout << "Quarter " << index + 1 << ": " << Footprint::Median(Quarter(samples, index)).ToString() << '\n';
  }
  Print("Moves with one operator", tally());
  EXPECT_THAT(Growth(samples, kSlack), IsEmpty());

  Soak(length / 10, {.kills = true});
  Print("Moves in all", tally());
  Print("Attempts ended", job_invariants().Read().causes);
  EXPECT_GT(job_invariants().Read().causes["Completed"], 0);
}

TEST(FootprintTest, GrowthAfterTheWarmUpIsReportedAndASpikeIsNot) {
  std::vector<Footprint> samples;
  samples.reserve(40);
  for (int step = 0; step < 40; ++step) {
    samples.push_back({.heap_kib = 100 * step, .threads = std::min(step, 10), .descriptors = step == 35 ? 99 : 20});
  }
  EXPECT_THAT(Growth(samples, kSlack), ElementsAre("heap KiB: 1500 to 3500"));
}

}  // namespace
}  // namespace shunter::test
