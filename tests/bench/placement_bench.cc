// What one event costs the cache and the queue, on a full cluster of simulated nodes. The argument is the number of
// nodes. There is a reservation for every 25 of them, and two queued jobs for each.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <random>

#include "placement/place.h"
#include "placement/queue/queue.h"

namespace shunter::placement {
namespace {

constexpr int kEvents = 2000;
constexpr int kGpusPerNode = 8;
constexpr auto kModels = std::to_array<const char*>({"b200", "a100-80gb", "h200", "l40s"});

api::Resources Amounts(int64_t gpus, int64_t cpus, int64_t pods = 1) {
  return api::Resources({{"nvidia.com/gpu", api::Quantity(gpus)},
                         {"cpu", api::Quantity(cpus)},
                         {"memory", api::Quantity(cpus << 33)},
                         {"pods", api::Quantity(pods)}});
}

// A quarter of the jobs are Spot, a third have a second choice, and a tenth each a deadline or a zone to keep to. All
// are overdue, so that nodes are held. With `limits`, each has a time limit of its own, up to two days.
class Cluster {
 public:
  explicit Cluster(const benchmark::State& state)
      : nodes_(state.range(0)), pools_(state.range(1)), limits_(state.range(2) != 0) {
    for (int64_t index = 0; index < nodes_; ++index) AddNode(index);
    for (size_t pool = 0; pool < pools_; ++pool) {
      if (!cache_.flavor_infos().contains({kModels.at(pool), kModels.at(pool)})) std::abort();
    }
    for (int64_t index = 0; index < nodes_ / 25; ++index) Reserve(index);
    // Devices come free and are given out a few times over, so that the cluster is as fragmented as in use.
    for (int64_t event = 0; event <= nodes_; ++event) {
      Refill();
      Start(queue_.Serve(now_));
      EndOne();
    }
    Refill();
    Start(queue_.Serve(now_));
  }

  // Times `event` and the round that follows, and reports the median and the tail.
  template <typename Event>
  void Measure(benchmark::State& state, Duration pause, const Event& event) {
    std::vector<double> micros;
    int64_t decisions = 0;
    for ([[maybe_unused]] const auto iteration : state) {
      Refill();
      Start(queue_.Serve(now_));
      Start(queue_.Serve(now_));
      now_ += pause;
      decisions -= queue_.decisions();
      const auto start = std::chrono::steady_clock::now();
      event();
      Round round = queue_.Serve(now_);
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      state.SetIterationTime(took.count());
      micros.push_back(took.count() * 1e6);
      decisions += queue_.decisions();

      Start(round);
    }
    std::ranges::sort(micros);
    state.counters["median_us"] = micros[micros.size() / 2];
    state.counters["p99_us"] = micros[micros.size() * 99 / 100];
    state.counters["decisions"] =
        benchmark::Counter(static_cast<double>(decisions), benchmark::Counter::kAvgIterations);
    state.counters["queued"] = static_cast<double>(queue_.size());
  }

  void EndOne() {
    std::swap(running_[Below(running_.size())], running_.back());
    cache_.SetAllocation(running_.back(), {});
    running_.pop_back();
  }

  // With a demand that no other job has, so that no verdict can be shared.
  QueuedJob Unique() {
    QueuedJob queued = NewQueuedJob();
    for (Option& option : queued.demand.options) option.requests.Add("memory", jobs_);
    return queued;
  }

  std::string FullNode() {
    for (;;) {
      const std::string name = NodeName(static_cast<int64_t>(Below(nodes_)));
      const NodeInfo& info = *cache_.Find(name);
      if (info.Free("nvidia.com/gpu") + info.spot.Get("nvidia.com/gpu") == 0) return name;
    }
  }

  ClusterCache& cache() { return cache_; }
  Queue& queue() { return queue_; }
  Time now() const { return now_; }

 private:
  size_t Below(size_t limit) { return random_() % limit; }
  static std::string NodeName(int64_t index) { return fmt::format("gke-training-pool-{:08x}", index * 7919); }
  std::string Team(int64_t index) const { return fmt::format("team-{}", index % (nodes_ / 50)); }

  void AddNode(int64_t index) {
    api::Node node{.name = NodeName(index), .capacity = Amounts(kGpusPerNode, 96, 110)};
    node.allocatable = node.capacity;
    node.labels = {{"nvidia.com/gpu.product", kModels.at(index % pools_)},
                   {"zone", std::to_string(index / pools_ % 3)}};
    for (int label = 0; label < 30; ++label) node.labels.emplace(fmt::format("example.com/label-{}", label), "value");
    node.taints = {{"nvidia.com/gpu", "present", "NoSchedule"}};
    cache_.AddForeignPod(node.name, Amounts(0, 1));
    cache_.SetNode(std::move(node));
  }

  // Half are active and half are to come. Together they reserve a third of the cluster.
  void Reserve(int64_t index) {
    const Time start = now_ + std::chrono::hours(index / static_cast<int64_t>(pools_) % 2 * (24 + index));
    cache_.SetReservation({.meta = {.name = fmt::format("reservation-{}", index), .uid = std::to_string(index + 1)},
                           .spec = {.pool = kModels.at(index % pools_),
                                    .count = 64,
                                    .namespaces = {Team(index)},
                                    .start = start,
                                    .end = start + std::chrono::days(30 + index)}});
  }

  QueuedJob NewQueuedJob() {
    constexpr auto kGangs =
        std::to_array<std::pair<int, int>>({{1, 1}, {1, 2}, {1, 4}, {1, 8}, {2, 8}, {4, 8}, {16, 8}});
    const auto [workers, count] = kGangs.at(Below(kGangs.size()));
    QueuedJob queued{.created = now_ - std::chrono::days(30) + Seconds(jobs_),
                     .waiting_since = now_ - std::chrono::hours(1),
                     .requester = {Team(static_cast<int64_t>(Below(nodes_)))}};
    queued.job = fmt::format("{}/job-{}", queued.requester.ns, ++jobs_);
    if (Below(10) == 0) queued.requester.deadline = now_ + Seconds(36000 + jobs_);
    Option option{.workers = workers, .requests = Amounts(0, int64_t{8} * count)};
    option.tier = Below(4) == 0 ? api::Tier::kSpot : api::Tier::kGuaranteed;
    if (workers > 1 && Below(4) == 0) option.together_by = {"zone"};
    for (size_t model = Below(pools_), choices = pools_ > 1 && Below(3) == 0 ? 2 : 1; choices > 0; --choices) {
      const std::string name = kModels.at(model++ % pools_);
      option.devices = {.name = name, .models = {name}, .count = count};
      queued.demand.options.push_back(option);
      ++option.choice;
    }
    const Seconds limit(limits_ ? 600 + Below(172'800) : 0);
    for (int choice = 0; limits_ && choice < option.choice; ++choice) queued.requester.time_left[choice] = limit;
    return queued;
  }

  void Refill() {
    while (queue_.size() < static_cast<size_t>(2 * nodes_)) queue_.Set(NewQueuedJob());
  }

  // Victims are gone at once.
  void Start(const Round& round) {
    for (const auto& [queued, verdict] : round.grants) {
      const Allocation allocation = *cache_.FindAllocation(queued.job);
      for (const api::Victim& victim : allocation.terms.victims) {
        cache_.SetAllocation(victim.job, {});
        std::erase(running_, victim.job);
      }
      AllocationTerms terms = allocation.terms;
      terms.victims.clear();
      cache_.SetAllocation(queued.job, allocation.footprint, std::move(terms));
      running_.push_back(queued.job);
    }
  }

  const int64_t nodes_;
  const size_t pools_;
  const bool limits_;
  const devices::Catalogue catalogue_ = devices::Catalogue::BuiltIn();
  ClusterCache cache_{catalogue_};
  Queue queue_{cache_, {Seconds(600)}};
  Time now_{Seconds(1'900'000'000)};
  std::mt19937 random_{1};
  std::vector<std::string> running_;
  int64_t jobs_ = 0;
};

// A job ends, and the queue decides who gets its devices.
void JobEnds(benchmark::State& state) {
  Cluster cluster(state);
  cluster.Measure(state, Duration(0), [&] { cluster.EndOne(); });
}

// A job is submitted, and gets its plan or its explanation.
void JobArrives(benchmark::State& state) {
  Cluster cluster(state);
  std::string last;
  cluster.Measure(state, Duration(0), [&] {
    QueuedJob queued = cluster.Unique();
    cluster.queue().Remove(std::exchange(last, queued.job));
    cluster.queue().Set(std::move(queued));
  });
}

// Someone else's pod comes and goes on a node whose GPUs are all taken.
void NothingUsefulIsFreed(benchmark::State& state) {
  Cluster cluster(state);
  cluster.Measure(state, Duration(0), [&, node = cluster.FullNode(), pod = Amounts(0, 1)] {
    cluster.cache().AddForeignPod(node, pod);
    cluster.cache().RemoveForeignPod(node, pod);
  });
}

// The round that brings every waiting job's explanation and the holds up to date, some seconds after a change.
void ExplanationsAreRefreshed(benchmark::State& state) {
  Cluster cluster(state);
  cluster.Measure(state, Seconds(20), [&] { cluster.EndOne(); });
}

// The estimated starts of the first jobs, which are worked out apart from any event.
void StartsAreForecast(benchmark::State& state) {
  Cluster cluster(state);
  size_t starts = 0;
  cluster.Measure(state, Duration(0), [&] { starts = cluster.queue().ForecastFirst(cluster.now()).size(); });
  state.counters["starts"] = static_cast<double>(starts);
}

void Sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"nodes", "pools", "limits"})->ArgsProduct({{500, 5000}, {4, 1}, {0, 1}});
  benchmark->UseManualTime()->Unit(benchmark::kMicrosecond)->Iterations(kEvents);
}

BENCHMARK(JobEnds)->Apply(Sizes);
BENCHMARK(JobArrives)->Apply(Sizes);
BENCHMARK(NothingUsefulIsFreed)->Apply(Sizes);
BENCHMARK(ExplanationsAreRefreshed)->Apply(Sizes)->Iterations(20);
BENCHMARK(StartsAreForecast)->Apply(Sizes)->Iterations(5);

}  // namespace
}  // namespace shunter::placement
