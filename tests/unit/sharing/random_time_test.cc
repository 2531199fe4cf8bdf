// Random jobs that keep to their limits, and what they were told of their starts.
#include <random>

#include "../fixtures.h"
#include "timed_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;

class RandomDay {
 public:
  explicit RandomDay(int seed) : random_(seed) {
    cluster.faults.use_grace = true;
    for (int index = 0; index < 4; ++index)
      cluster.AddNode(fmt::format("n{}", index), fmt::format("zone: z{}", index / 2));
    cluster.on_decision = [this](const api::TrainJob& job, const lifecycle::Decision& decision) {
      const std::string key = job.meta.Key();
      const api::TrainJobStatus& status = decision.status;
      const auto* waiting = std::get_if<api::Waiting>(&status.internal.state);
      if (waiting != nullptr && status.message.contains("hold nodes for a planned start") && guaranteed_.contains(key))
        promised.emplace(key, status.estimated_start.value());
      backfills += decision.counts.backfill ? 1 : 0;
      evictions += decision.counts.eviction ? 1 : 0;
      if (status.phase == api::Phase::kRunning && started.emplace(key, cluster.now()).second && lengths_.contains(key))
        ends_.emplace(cluster.now() + lengths_.at(key), key);
    };
  }

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  // With `to_the_end`, it is stopped at its limit and takes its whole grace period.
  void Submit(bool to_the_end, bool spot = false) {
    const std::string key = fmt::format("team-{}/job-{:03}", Below(3), ++jobs_);
    const int workers = 1 + Below(3);
    const Seconds limit = 10min + Seconds(Below(10'000));
    const std::string terms = workers == 2 && Below(2) == 0 ? "sameTopology: zone, " : "";
    const std::string spec = spot ? Wanting(workers, 1 << Below(4), "tier: Spot")
                                  : For(workers, 1 << Below(4), limit, terms + "afterTimeLimit: Fail");
    if (!to_the_end) lengths_[key] = limit * (1 + Below(9)) / 10;
    if (!spot) guaranteed_.insert(key);
    cluster.Apply(key, spec + WithGrace(Seconds(std::array{0, 30, 30, 900}.at(Below(4)))));
  }

  void Advance(Duration duration) {
    const Time until = cluster.now() + duration;
    for (cluster.Run(); cluster.now() < until; cluster.Run()) {
      const Time next =
          std::min({until, cluster.NextWakeUp().value_or(until), ends_.empty() ? until : ends_.begin()->first});
      cluster.Skip(next - cluster.now());
      for (; !ends_.empty() && ends_.begin()->first <= next; ends_.erase(ends_.begin()))
        cluster.Exit(ends_.begin()->second, 0);
    }
  }

  SharedCluster cluster;
  // By job, the first of each.
  std::map<std::string, Time> promised;
  std::map<std::string, Time> started;
  int backfills = 0;
  int evictions = 0;

 private:
  std::mt19937 random_;
  int jobs_ = 0;
  std::set<std::string> guaranteed_;
  std::map<std::string, Seconds> lengths_;
  std::multimap<Time, std::string> ends_;
};

TEST(RandomTimeTest, FirstBlockedJobStartsNoLaterThanItWasTold) {
  constexpr int kSeeds = 12;
  std::array<int64_t, 3> reached{};
  const int seeds = SeedsOr(kSeeds);
  for (int seed = 0; seed < seeds; ++seed) {
    RandomDay day(seed);
    for (int arrival = 0; arrival < 30; ++arrival) {
      const bool spot = day.Below(5) == 0;
      day.Submit(/*to_the_end=*/!spot && day.Below(2) == 0, spot);
      day.Advance(Seconds(day.Below(1500)));
      if (day.Below(6) == 0) day.cluster.RestartOperator();
    }
    day.Advance(48h);
    for (const auto& [job, told] : day.promised) {
      ASSERT_TRUE(day.started.contains(job)) << "seed " << seed << ": " << job;
      EXPECT_LE(FormatTime(day.started.at(job)), FormatTime(told)) << "seed " << seed << ": " << job;
    }
    reached = {reached[0] + std::ssize(day.promised), reached[1] + day.backfills, reached[2] + day.evictions};
  }
  if (seeds >= kSeeds) {
    EXPECT_THAT(reached, testing::Each(testing::Ge(kSeeds)));
  }
}

TEST(RandomTimeTest, ForecastIsExactIfAllRunToTheirLimitsAndNobodyComes) {
  for (int seed = 0; seed < SeedsOr(12); ++seed) {
    RandomDay day(seed);
    for (int job = 0; job < 20; ++job) day.Submit(/*to_the_end=*/true);
    day.Advance(5min);
    const placement::Starts forecast = day.cluster.queue().ForecastFirst(day.cluster.now());
    ASSERT_EQ(forecast.size(), day.cluster.queue().size());
    ASSERT_FALSE(forecast.empty());
    day.Advance(72h);
    for (const auto& [job, start] : forecast)
      EXPECT_EQ(FormatTime(day.started.at(job)), FormatTime(start)) << "seed " << seed << ": " << job;
  }
}

}  // namespace
}  // namespace shunter::test
