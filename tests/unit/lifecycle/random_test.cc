// Random faults at random moments. TinyCluster checks its rules on every pass.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "../fixtures.h"
#include "tiny_cluster.h"

namespace shunter::lifecycle {
namespace {

constexpr int kSeeds = 400;
constexpr int kMoves = 120;
constexpr int kNodes = 4;
constexpr int kWorkers = 3;
constexpr const char* kPipeline = R"(template: {spec: {replicatedJobs: [
  {name: fetch, template: &job {spec: {template: {spec: {containers: [{name: node, image: a}]}}}}},
  {name: node, dependsOn: [{name: fetch, status: Complete}], template: *job},
  {name: export, dependsOn: [{name: node, status: Complete}], template: *job}]}})";

class Chaos {
 public:
  // With `several_jobs` a step comes first, and a follow-up last.
  Chaos(int seed, bool several_jobs)
      : random_(seed),
        recovery_(fmt::format("recovery: {{strategy: {}, maxRestarts: {}, failOnExitCodes: [42]}}",
                              seed % 2 == 0 ? "Recreate" : "ReplaceWorker", Below(8))),
        cluster_(kNodes, kWorkers, recovery_),
        extra_ranks_(several_jobs ? 1 : 0) {
    if (several_jobs) cluster_.UseRuntime(kPipeline);
  }

  void Move() {
    const int kind = Below(10);
    if (kind < 3) cluster_.Pass();
    if (kind == 3) cluster_.RunKubelets();
    if (kind == 4) cluster_.Settle();
    if (kind == 5) cluster_.Advance(Seconds(Below(90)));
    if (kind == 6) cluster_.Skip(Duration(Below(3000)));
    if (kind > 6) Fault();
    if (cluster_.status().phase == api::Phase::kComplete) {
      EXPECT_EQ(finished_ranks_.size(), kWorkers + (2 * extra_ranks_)) << "complete although a rank never finished";
    }
    if (extra_ranks_ > 0) CheckOrder();
    EXPECT_LE(cluster_.status().restarts, crashes_) << "charged for what was not a crash";
  }

  const TinyCluster& Heal() {
    for (int index = 0; index < kNodes; ++index) cluster_.SetReachable(NodeName(index), true);
    cluster_.faults.rejecting_nodes.clear();
    cluster_.faults.slow_nodes.clear();
    cluster_.EditSpec(recovery_);
    cluster_.Advance(std::chrono::hours(1));
    return cluster_;
  }

 private:
  // The standard distributions differ between libraries, and a seed must mean the same everywhere.
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  static std::string NodeName(int index) { return fmt::format("node-{}", index); }

  void CheckOrder() {
    const api::InternalStatus& internal = cluster_.status().internal;
    const WorkerPtr step = cluster_.PodOf(StepPod(1));
    EXPECT_TRUE(!cluster_.status().placement || internal.steps.done.contains(1)) << "placed before its step had ended";
    EXPECT_FALSE(step_done_ && (!internal.steps.done.contains(1) || (step != nullptr && !step->exit)))
        << "repeated its step";
    step_done_ = internal.steps.done.contains(1);
    const WorkerPtr last = cluster_.PodOf(kWorkers);
    if (last == nullptr || last->generation != internal.gang().GenerationOf(kWorkers)) return;
    for (int rank = 0; rank < kWorkers; ++rank)
      EXPECT_TRUE(internal.gang().succeeded.contains(rank)) << "followed up early";
  }

  void Fault() {
    const int rank = Below(kWorkers + (2 * extra_ranks_)) - extra_ranks_;
    const api::PodId pod = api::FromAnnotation(rank);
    const std::string node = NodeName(Below(kNodes));
    switch (Below(10)) {
      case 0:
        ++crashes_;
        return cluster_.Exit(pod, Below(20) == 0 ? 42 : 1);
      case 1:
        finished_ranks_.insert(rank);
        return cluster_.Exit(pod, 0);
      case 2:
        return cluster_.Evict(pod);
      case 3:
        return cluster_.Delete(pod);
      case 4:
        return cluster_.SetReachable(node, Below(3) > 0);
      case 5:
        return cluster_.EditSpec(recovery_ + (Below(3) == 0 ? ", suspend: true" : ""));
      case 6:
        return SometimesAdd(cluster_.faults.rejecting_nodes, node);
      case 7:
        return SometimesAdd(cluster_.faults.slow_nodes, node);
      case 8:
        cluster_.faults.sigterm_exit_code = std::array{0, 1, 42, 143}[Below(4)];
        return;
      default:
        return cluster_.RestartOperator();
    }
  }

  void SometimesAdd(std::set<std::string>& nodes, const std::string& node) {
    nodes.clear();
    if (Below(2) == 0) nodes.insert(node);
  }

  std::mt19937 random_;
  const std::string recovery_;
  TinyCluster cluster_;
  const int extra_ranks_;  // At each end.
  bool step_done_ = false;
  int crashes_ = 0;
  std::set<int> finished_ranks_;
};

TEST(RandomFaultsTest, RulesHoldAndTheJobRunsOrHasFinishedOnceFaultsStop) {
  std::set<api::Phase> outcomes;
  for (int seed = 0; seed < SeedsOr(kSeeds) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Chaos chaos(seed, /*several_jobs=*/false);
    for (int move = 0; move < kMoves && !HasFailure(); ++move) ASSERT_NO_THROW(chaos.Move());

    const TinyCluster& cluster = chaos.Heal();
    const api::TrainJobStatus& status = cluster.status();
    EXPECT_TRUE(status.IsFinished() || status.phase == api::Phase::kRunning) << status.message;
    EXPECT_EQ(std::ranges::count(cluster.pods(), false, &api::Worker::terminal),
              status.IsFinished() ? 0 : kWorkers - std::ssize(status.internal.gang().succeeded));
    outcomes.insert(*status.phase);
  }
  if (SeedsOr(kSeeds) < kSeeds) return;  // A sample need not reach everything.
  EXPECT_EQ(outcomes.size(), 3) << "the seeds should reach Running, Complete and Failed";
}

TEST(RandomFaultsTest, StepsAndFollowUpsKeepTheirOrder) {
  std::set<api::Phase> outcomes;
  for (int seed = 0; seed < SeedsOr(kSeeds / 4) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Chaos chaos(seed, /*several_jobs=*/true);
    for (int move = 0; move < 4 * kMoves && !HasFailure(); ++move) ASSERT_NO_THROW(chaos.Move());
    const api::TrainJobStatus& status = chaos.Heal().status();
    EXPECT_TRUE(status.IsFinished() || status.phase == api::Phase::kRunning || status.reason == "Initializing")
        << status.message;
    outcomes.insert(*status.phase);
  }
  if (SeedsOr(kSeeds) < kSeeds) return;
  EXPECT_TRUE(outcomes.contains(api::Phase::kRunning) && outcomes.contains(api::Phase::kFailed));
}

}  // namespace
}  // namespace shunter::lifecycle
