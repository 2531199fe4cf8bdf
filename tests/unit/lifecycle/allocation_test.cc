#include "lifecycle/allocation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace shunter::lifecycle {
namespace {

using testing::ElementsAre;
using testing::Pair;

constexpr const char* kGpu = "nvidia.com/gpu";

// A job of two workers with 8 GPUs each, planned on the nodes "a" and "b".
class FootprintTest : public testing::Test {
 protected:
  FootprintTest() {
    for (const char* name : {"a", "b", "c"}) cache_.SetNode({.name = name, .allocatable = Gpus()});
    job_.meta.uid = "job";
    status().placement = {.accelerator = "nvidia-gpu", .count = 8, .num_nodes = 2, .pool = "nvidia-gpu"};
    status().internal = {.state = api::Starting{{.nodes = {"a", "b"}, .generation = 1}}};
  }

  api::TrainJobStatus& status() { return job_.status; }

  void Bind(int rank, const std::string& node) {
    workers_.push_back(std::make_shared<const api::Worker>(
        api::Worker{.job_uid = "job", .rank = rank, .generation = 1, .node = node, .requests = Gpus()}));
  }

  std::map<std::string, int64_t> Held() const {
    std::map<std::string, int64_t> held;
    const Resolution resolution = Resolve(job_, nullptr, catalogue_);
    for (const auto& [node, amounts] : FootprintOf(job_, job_.status, resolution, workers_, cache_).nodes) {
      held[node] = amounts.Get(kGpu);
    }
    return held;
  }

 private:
  static api::Resources Gpus() { return api::Resources(api::ResourceList{{kGpu, api::Quantity(8)}}); }

  const devices::Catalogue catalogue_ = devices::Catalogue::BuiltIn();
  placement::ClusterCache cache_{catalogue_};
  api::TrainJob job_;
  std::vector<WorkerPtr> workers_;
};

TEST_F(FootprintTest, PodInAnotherRanksSeatLeavesItsOwnToThatRank) {
  Bind(0, "b");
  EXPECT_THAT(Held(), ElementsAre(Pair("a", 8), Pair("b", 8)));
}

TEST_F(FootprintTest, PodOutsideThePlanFreesOneSeat) {
  Bind(0, "c");
  EXPECT_THAT(Held(), ElementsAre(Pair("b", 8), Pair("c", 8)));
  Bind(1, "a");
  EXPECT_THAT(Held(), ElementsAre(Pair("a", 8), Pair("c", 8)));
}

TEST_F(FootprintTest, PlanThatContradictsThePlacementHoldsOnlyThePods) {
  Bind(0, "a");
  status().placement->num_nodes = 0;
  EXPECT_THAT(Held(), ElementsAre(Pair("a", 8)));
}

}  // namespace
}  // namespace shunter::lifecycle
