// Random elastic, moving and plain jobs on two models, with crashes, lost nodes and operator restarts.
#include <random>

#include "../fixtures.h"
#include "placement/cache/totals.h"
#include "resize_fixture.h"

namespace shunter::test {
namespace {

class Churn {
 public:
  Churn(int seed, std::set<api::Cause>& reached) : random_(seed) {
    cluster_.faults.use_grace = true;
    cluster_.on_decision = [&reached](const api::TrainJob& job, const lifecycle::Decision& decision) {
      const auto& history = decision.status.history;
      if (history.empty() || history == job.status.history) return;
      const api::Cause cause = history.back().cause;
      reached.insert(cause);
      const bool spot = job.status.placement && job.status.placement->tier == api::Tier::kSpot;
      EXPECT_TRUE(cause != api::Cause::kEvicted || spot)
          << job.meta.Key() << " was evicted while Guaranteed: " << history.back().message;
      EXPECT_TRUE(!api::IsResizeOrMove(cause) || decision.status.restarts == job.status.restarts);
    };
    for (int index = 0; index < kNodes; ++index) AddNode(index);
  }

  void Move() {
    const int kind = Below(16);
    if (kind < 3) Submit();
    if (kind >= 3 && kind < 7) cluster_.Exit(AnyJob(), kind == 3 ? 1 : 0);
    if (kind == 7) cluster_.RestartOperator();
    if (kind == 8 && Below(3) == 0) cluster_.DeleteNode(NodeName(Below(kNodes)));
    if (kind == 9) RestoreNodes();
    if (kind == 10) cluster_.DeleteJob(AnyJob());
    if (kind == 11) Forgive();
    cluster_.Advance(Seconds(Below(3) == 0 ? Below(200) : Below(20)));
    Check();
  }

  void Drain() {
    RestoreNodes();
    for (int round = 0; round < jobs_ + 3; ++round) {
      cluster_.Advance(Seconds(900));
      for (int job = 0; job < jobs_; ++job) cluster_.Exit(NameOf(job), 0);
    }
    cluster_.Advance(Seconds(900));
    for (const auto& [key, job] : cluster_.store().jobs)
      EXPECT_EQ(job.status.phase, api::Phase::kComplete) << key << ": " << job.status.message;
    EXPECT_TRUE(cluster_.state().cache.allocations().empty());
  }

 private:
  static constexpr int kNodes = 8;

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  static std::string NameOf(int job) { return fmt::format("ns{}/j{}", job % 3, job); }
  static std::string NodeName(int index) { return fmt::format("n{}", index); }
  std::string AnyJob() { return NameOf(std::max(0, jobs_ - 1 - Below(8))); }
  void AddNode(int index) {
    cluster_.AddNode(NodeName(index), index % 2 == 0 ? "" : "nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB");
  }

  // One that comes back has lost its pods.
  void RestoreNodes() {
    cluster_.Run();
    for (int index = 0; index < kNodes; ++index) AddNode(index);
  }

  void Forgive() {
    for (int index = 0; index < kNodes; ++index) cluster_.Forgive(NodeName(index));
  }

  void Submit() {
    const int least = 1 + Below(3);
    const int most = least + Below(4);
    const int count = 4 << Below(2);
    const std::string size = most > least ? fmt::format("elasticPolicy: {{minNodes: {}, maxNodes: {}}}", least, most)
                                          : fmt::format("numNodes: {}", least);
    const bool moves = Below(2) == 0;
    const char* tier = Below(4) == 0 ? "Spot" : "Guaranteed";
    cluster_.Apply(NameOf(jobs_++),
                   fmt::format("trainer: {{{0}}}, recovery: {{maxRestarts: 1000}}, placement: {{accelerators: [{{type: "
                               "h100, count: {1}}}, {{type: a100, count: {1}}}], "
                               "settleSeconds: 20, moveUp: {2}, tier: {3}}}",
                               size, count, moves, tier));
  }

  void Check() {
    std::map<std::string, int64_t> asked;
    for (const auto& [key, job] : cluster_.store().jobs) {
      std::set<int> ranks;
      std::set<int> generations;
      for (const lifecycle::WorkerPtr& pod : cluster_.PodsOf(key)) {
        if (pod->terminal) continue;
        EXPECT_TRUE(ranks.insert(pod->rank).second) << key << " has a rank twice";
        EXPECT_FALSE(pod->node.empty()) << key << " has a pod that fits nowhere";
        generations.insert(pod->generation);
        asked[pod->node] += pod->requests.Get("nvidia.com/gpu");
      }
      EXPECT_LE(generations.size(), 1) << key;
    }
    for (const auto& [node, devices] : asked) EXPECT_LE(devices, 8) << node;
    engine::Observer nobody;
    const auto rebuilt = cluster_.NewEngine(nobody);
    EXPECT_TRUE(TotalsByFlavor(cluster_.state().cache, cluster_.now()) ==
                TotalsByFlavor(rebuilt->snapshot().cluster.cache, cluster_.now()));
  }

  std::mt19937 random_;
  SharedCluster cluster_;
  int jobs_ = 0;
};

TEST(RandomResizeTest, NoRankOrDeviceIsSharedAndEveryJobFinishes) {
  constexpr int kChurnSeeds = 12;
  std::set<api::Cause> reached;
  const int seeds = SeedsOr(kChurnSeeds);
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Churn churn(seed, reached);
    for (int move = 0; move < 150 && !HasFailure(); ++move) {
      SCOPED_TRACE(fmt::format("seed {}, move {}", seed, move));
      ASSERT_NO_THROW(churn.Move());
    }
    SCOPED_TRACE(fmt::format("seed {}, once healed", seed));
    if (!HasFailure()) churn.Drain();
  }
  if (seeds < kChurnSeeds) return;  // A sample need not reach everything.
  EXPECT_THAT(reached, testing::IsSupersetOf(
                           {api::Cause::kResized, api::Cause::kMovedUp, api::Cause::kEvicted, api::Cause::kNodeLost}));
}

}  // namespace
}  // namespace shunter::test
