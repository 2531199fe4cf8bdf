// Teams that compete for a long time, with random jobs.
#include <random>
#include <ranges>
#include <regex>

#include "team_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;

struct Shape {
  int workers = 1;
  int gpus = 8;
};

// Both teams always wait. The result is the heavier one's GPU-hours over the lighter one's.
double RatioOverAMonth(const std::vector<Shape>& heavy, const std::vector<Shape>& light, int nodes,
                       Seconds usual_length) {
  // More than can start at one moment.
  constexpr int kWaiting = 9;
  const engine::Settings settings{.paced = false, .explains = false};
  SharedCluster cluster(&settings);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  for (int index = 0; index < nodes; ++index) cluster.AddNode(fmt::format("n{}", index));
  SetTeam(cluster, "heavy", "namespaces: [heavy], weight: 3");
  SetTeam(cluster, "light", "namespaces: [light]");
  const Time end = cluster.now() + std::chrono::days(30);
  std::map<std::string, int> waiting{{"heavy", 0}, {"light", 0}};
  std::map<std::string, double> hours;
  std::map<std::string, Seconds> lengths;
  std::multimap<Time, std::string> ends;
  cluster.on_decision = [&](const api::TrainJob& job, const lifecycle::Decision& decision) {
    const auto length = lengths.find(job.meta.Key());
    if (decision.status.phase != api::Phase::kRunning || length == lengths.end()) return;
    const Time until = std::min(cluster.now() + length->second, end);
    hours[job.meta.ns] +=
        InHours(until - cluster.now()) * decision.status.placement->count * decision.status.placement->num_nodes;
    ends.emplace(until, length->first);
    lengths.erase(length);
    --waiting[job.meta.ns];
  };
  for (int jobs = 0; cluster.now() < end;) {
    for (auto& [team, count] : waiting) {
      for (; count < kWaiting; ++count) {
        const std::vector<Shape>& shapes = team == "heavy" ? heavy : light;
        const Shape shape = shapes[random() % shapes.size()];
        const std::string key = fmt::format("{}/job-{}", team, ++jobs);
        lengths[key] = usual_length * (50 + random() % 100) / 100;
        cluster.Apply(key, For(shape.workers, shape.gpus, 2 * usual_length));
      }
    }
    cluster.Run();
    if (std::ssize(lengths) < int64_t{2} * kWaiting) continue;
    const auto [time, job] = *ends.begin();
    ends.erase(ends.begin());
    cluster.Advance(time - cluster.now());
    cluster.Exit(job, 0);
    cluster.RunOperator();
    cluster.StoreStatuses();
    cluster.DeleteJob(job);
  }
  return hours["heavy"] / hours["light"];
}

TEST(RandomTeamTest, WeightsOfThreeToOneGiveThreeToOneWithinFivePercent) {
  const std::vector<Shape> small = {{1, 1}, {1, 2}};
  const std::vector<Shape> large = {{2, 8}, {3, 8}, {4, 8}};
  const std::vector<Shape> mixed = {{1, 1}, {1, 4}, {1, 8}, {2, 8}, {3, 8}};
  const auto mixes = std::to_array<std::tuple<std::string, std::vector<Shape>, std::vector<Shape>, int, Seconds>>(
      {{"whole cluster", {{2, 8}}, {{2, 8}}, 2, 4h},
       {"large", large, large, 5, 4h},
       {"small", small, small, 3, 24h},
       {"mixed", mixed, mixed, 6, 6h},
       {"small against large", {{1, 4}}, large, 6, 6h},
       {"large against small", large, {{1, 4}}, 6, 6h}});
  for (const auto& [jobs, heavy, light, nodes, length] :
       mixes | std::views::take(SeedsOr(static_cast<int>(mixes.size())))) {
    const double ratio = RatioOverAMonth(heavy, light, nodes, length);
    RecordProperty(jobs, fmt::format("{:.3f}", ratio));
    EXPECT_NEAR(ratio, 3, 0.15) << jobs;
  }
}

// Random Teams, limits, reservations and jobs. It checks each eviction as it happens.
class Rivals {
 public:
  explicit Rivals(int seed) : random_(seed) {
    cluster.faults.use_grace = true;
    for (int index = 0; index < 4; ++index) cluster.AddNode(fmt::format("n{}", index), "site: lab");
    cluster.SetPool(
        "lab",
        fmt::format("nodeSelector: {{site: lab}}, minRunSeconds: {}, limits: [{{namespaces: [a, a2], maxDevices: {}}}]",
                    600 * Below(2), 8 * (1 + Below(4))));
    if (Below(2) == 0) cluster.SetReservation("r", "pool: lab, count: 8, namespaces: [b]");
    for (int value = 0; value < 3; ++value) cluster.Apply(api::PriorityClass{fmt::format("p{}", value), value});
    EditTeams();
    cluster.on_decision = [this](const api::TrainJob& job, const lifecycle::Decision& decision) {
      if (!decision.counts.eviction) return;
      ++evictions;
      const std::string victim = job.meta.Key();
      const bool guaranteed = job.status.internal.admission.tier == api::Tier::kGuaranteed;
      own_team += guaranteed ? 1 : 0;
      for (const std::string& evictor : EvictorsOf(victim, decision)) {
        if (evicted_.contains({victim, evictor}))
          faults.push_back(fmt::format("{} and {} evict each other", evictor, victim));
        evicted_.emplace(evictor, victim);
        if (guaranteed && evictor.front() != victim.front())
          faults.push_back(fmt::format("{} evicts the Guaranteed {}", evictor, victim));
      }
    };
  }

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  void EditTeams() {
    for (const auto& [name, namespaces] : {std::pair("a", "a, a2"), std::pair("b", "b")}) {
      SetTeam(cluster, name,
              fmt::format("namespaces: [{}], weight: {}, preemptLowerPriority: {}, priorityClassNames: [p{}], budget: "
                          "{{deviceHours: {}}}",
                          namespaces, 1 + Below(3), Below(4) > 0, Below(3), Below(3) == 0 ? Below(100) : 100'000));
    }
  }

  void Submit(bool with_limits) {
    const std::string limit =
        with_limits && Below(3) == 0 ? fmt::format(", timeLimitSeconds: {}", 600 + Below(7200)) : "";
    jobs_.push_back(fmt::format("{}/job-{}", std::array{"a", "a2", "b", "c"}.at(Below(4)), jobs_.size()));
    cluster.Apply(jobs_.back(), Wanting(1 + Below(2), 2 << Below(3),
                                        fmt::format("tier: {}, priorityClassName: p{}{}",
                                                    std::array{"Guaranteed", "Guaranteed", "Auto", "Spot"}.at(Below(4)),
                                                    Below(3), limit)));
  }

  void EndAny() {
    if (!jobs_.empty()) cluster.Exit(jobs_[Below(static_cast<int>(jobs_.size()))], 0);
  }

  SharedCluster cluster;
  std::vector<std::string> faults;
  int evictions = 0;
  int own_team = 0;

 private:
  // The job that its event names, and any other whose plan does.
  std::set<std::string> EvictorsOf(const std::string& victim, const lifecycle::Decision& decision) const {
    static const std::regex kNamed("Guaranteed job ([^ ,;]+)");
    std::smatch named;
    if (!std::regex_search(decision.status.history.back().message, named, kNamed))
      throw std::logic_error("no job is named");
    std::set<std::string> evictors = {named[1]};
    for (const auto& [key, job] : cluster.store().jobs) {
      if (std::ranges::count(job.status.internal.victims(), victim, &api::Victim::job) > 0) evictors.insert(key);
    }
    return evictors;
  }

  std::mt19937 random_;
  std::vector<std::string> jobs_;
  std::set<std::pair<std::string, std::string>> evicted_;  // The first evicted the second.
};

TEST(RandomTeamTest, NoTwoJobsEvictEachOtherAndNoTeamEvictsAnothersGuaranteedJob) {
  constexpr int kSeeds = 20;
  std::array<int, 2> reached{};
  const int seeds = SeedsOr(kSeeds);
  for (int seed = 0; seed < seeds; ++seed) {
    Rivals rivals(seed);
    const bool with_limits = seed % 2 == 0;
    for (int step = 0; step < 50; ++step) {
      rivals.Below(2) == 0 ? rivals.Submit(with_limits) : rivals.EndAny();
      if (rivals.Below(15) == 0) rivals.EditTeams();
      rivals.cluster.Advance(Seconds(rivals.Below(3) == 0 ? 5 : rivals.Below(1800)));
      if (rivals.Below(8) == 0) rivals.cluster.RestartOperator();
    }
    // With no job coming, ending or passing a limit, the evictions must stop too. Budgets run out within this time.
    rivals.cluster.Advance(with_limits ? 12h : 60h);
    const int settled = rivals.evictions;
    rivals.cluster.Advance(12h);
    EXPECT_TRUE(with_limits || rivals.evictions == settled) << "seed " << seed;
    EXPECT_THAT(rivals.faults, testing::IsEmpty()) << "seed " << seed;
    reached = {reached[0] + rivals.evictions, reached[1] + rivals.own_team};
  }
  if (seeds >= kSeeds) {
    EXPECT_THAT(reached, testing::Each(testing::Ge(kSeeds)));
  }
}

}  // namespace
}  // namespace shunter::test
