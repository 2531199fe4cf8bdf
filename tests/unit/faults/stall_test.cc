// Random jobs, quotas, cordons and plain pods. Whether a job fits is worked out here, from what the API server holds.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "../fixtures.h"
#include "cluster/cluster.h"
#include "log/log.h"

namespace shunter::faults {
namespace {

constexpr int kStallSeeds = 12;
constexpr int kMoves = 30;
constexpr int kNodes = 3;
constexpr auto kNamespaces = std::to_array<const char*>({"a", "b", "limited"});
// Longer than any back-off after a refusal.
constexpr Seconds kTimeToStart{300};

struct Size {
  int64_t gpus = 0;
  int64_t cpus = 0;
};

class Trial {
 public:
  explicit Trial(int seed) : random_(seed), cluster_(seed, std::nullopt, /*tracing=*/false) {
    cluster_.AddNodes("h100", kNodes);
    cluster_.Create("{kind: ResourceQuota, metadata: {namespace: limited, name: gpus}}");
    CountQuota();
    cluster_.server().admit_pod = [this](nlohmann::json& pod) -> std::optional<kube::Response> {
      if (pod["metadata"]["namespace"] != "limited" || QuotaUsed() + GpusOfPod(sim::Value(pod)) <= quota_) return {};
      return Refusal(403, "Forbidden", "exceeded quota: gpus, requested: requests.nvidia.com/gpu");
    };
  }

  void Move() {
    const std::string node = fmt::format("h100-{}", Below(kNodes));
    const int kind = Below(12);
    if (kind < 6) Submit();
    if (kind == 6) cluster_.EditNode(node, fmt::format("spec: {{unschedulable: {}}}", Below(2) == 0));
    if (kind == 7) TogglePlainPod(node);
    if (kind == 8) quota_ = 8 * int64_t{1 + Below(3)};
    if (kind == 9) EndRunningJobs();
    Wait(kind >= 10 ? Seconds(700) : Seconds(5));
  }

  // Ends the jobs as they run. Returns one that fits the idle cluster and does not start, if there is one.
  std::string FindStalledJob() {
    for (;;) {
      if (EndRunningJobs()) {
        Wait(Seconds(5));
        continue;
      }
      Wait(kTimeToStart);
      if (!EndRunningJobs()) break;
    }
    for (const auto& [key, job] : jobs_) {
      if (cluster_.Status(key, "phase") != "Complete" && Fits(key, job))
        return key + ": " + cluster_.Status(key, "message");
    }
    return "";
  }

  int CountJobs(const std::string& path, const std::string& text) const {
    return static_cast<int>(
        std::ranges::count_if(jobs_, [&](const auto& job) { return cluster_.Status(job.first, path).contains(text); }));
  }

 private:
  struct Job {
    int workers = 1;
    Size size;
  };

  // The standard distributions differ between libraries, and a seed must mean the same everywhere.
  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  void Submit() {
    const std::string key = fmt::format("{}/job-{}", kNamespaces.at(Below(3)), jobs_.size());
    const Job job =
        jobs_[key] = {1 + Below(kNodes), {std::array{0, 1, 4, 8}.at(Below(4)), std::array{1, 40, 90}.at(Below(3))}};
    const std::string choice =
        job.size.gpus > 0 ? fmt::format("accelerators: [{{type: h100, count: {}}}]", job.size.gpus) : "";
    cluster_.Submit(key,
                    fmt::format("trainer: {{numNodes: {}, resourcesPerNode: {{requests: {{cpu: {}}}}}}}, "
                                "placement: {{tier: {}, {}}}, podTemplateOverrides: [{{targetJobs: [{{name: node}}], "
                                "spec: {{tolerations: [{{operator: Exists}}]}}}}]",
                                job.workers, job.size.cpus, Below(3) == 0 ? "Spot" : "Guaranteed", choice));
  }

  void TogglePlainPod(const std::string& node) {
    const Address address{"pods", "plain", node};
    if (cluster_.server().Find(address).exists()) return cluster_.server().Delete(address, /*force=*/true);
    const Size size{Below(2), 10};
    if (const Size free = FreeOn(node); free.gpus < size.gpus || free.cpus < size.cpus) return;
    cluster_.Create(
        fmt::format("{{kind: Pod, metadata: {{namespace: plain, name: {0}}}, spec: {{nodeName: {0}, containers: "
                    "[{{name: node, resources: {{limits: {{nvidia.com/gpu: '{1}'}}, requests: {{cpu: {2}}}}}}}]}}}}",
                    node, size.gpus, size.cpus));
  }

  std::vector<sim::Pod> LivePods() {
    std::vector<sim::Pod> pods;
    for (const auto& [key, object] : cluster_.server().All("pods")) {
      if (sim::Pod pod = sim::Pod::From(object); pod.live()) pods.push_back(std::move(pod));
    }
    return pods;
  }

  bool EndRunningJobs() {
    bool any = false;
    for (const sim::Pod& pod : LivePods()) {
      if (pod.job.empty() || !pod.trainer_runs() || cluster_.Status(pod.ns + "/" + pod.job, "phase") != "Running")
        continue;
      cluster_.Exit(pod, 0);
      any = true;
    }
    return any;
  }

  Size FreeOn(const std::string& node) {
    Size free{8, 96};
    for (const sim::Pod& pod : LivePods()) {
      if (pod.node == node) free = {free.gpus - GpusOfPod(pod.object), free.cpus - CpusOfPod(pod.object)};
    }
    return free;
  }

  bool Fits(const std::string& key, const Job& job) {
    int64_t seats = 0;
    for (const auto& [name, node] : cluster_.server().All("nodes")) {
      const Size free = FreeOn(node["metadata.name"].text());
      if (node["spec.unschedulable"].text() == "true") continue;
      seats += std::min(free.cpus / job.size.cpus, job.size.gpus > 0 ? free.gpus / job.size.gpus : job.workers);
    }
    return seats >= job.workers && (!key.starts_with("limited/") || job.workers * job.size.gpus <= quota_);
  }

  int64_t QuotaUsed() {
    int64_t gpus = 0;
    for (const sim::Pod& pod : LivePods()) gpus += pod.ns == "limited" ? GpusOfPod(pod.object) : 0;
    return gpus;
  }

  void CountQuota() {
    cluster_.server().Patch({"resourcequotas", "limited", "gpus", /*status=*/true},
                            fmt::format(R"({{"status":{{"hard":{{"{0}":"{1}"}},"used":{{"{0}":"{2}"}}}}}})",
                                        "requests.nvidia.com/gpu", quota_, QuotaUsed()));
  }

  // As the quota controller's, its count lags.
  void Wait(Seconds duration) {
    constexpr int kCounts = 5;
    for (int count = 0; count < kCounts; ++count) {
      CountQuota();
      cluster_.Wait(duration / kCounts);
    }
  }

  std::mt19937 random_;
  Cluster cluster_;
  std::map<std::string, Job> jobs_;
  int64_t quota_ = 8;
};

TEST(RandomQueueTest, WheneverNoJobRunsAndOneFitsOneStarts) {
  log::Configure(log::Level::kError, log::Format::kText);
  const int seeds = SeedsOr(kStallSeeds);
  int holders = 0;
  int past_quota = 0;
  int evicted = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    Trial trial(seed);
    for (int round = 0; round < 2; ++round) {
      for (int move = 0; move < kMoves; ++move) trial.Move();
      holders += trial.CountJobs("message", "hold nodes");
      past_quota += trial.CountJobs("reason", "QuotaExceeded");
      EXPECT_EQ(trial.FindStalledJob(), "") << "seed " << seed << ", round " << round;
    }
    evicted += trial.CountJobs("history", "Evicted");
  }
  if (seeds < kStallSeeds) return;  // A sample need not reach everything.
  EXPECT_GT(std::min({holders, past_quota, evicted}), 0);
}

}  // namespace
}  // namespace shunter::faults
