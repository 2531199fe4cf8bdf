#include "engine/cluster_state.h"

#include <gtest/gtest.h>

namespace shunter::engine {
namespace {

constexpr const char* kGpu = "nvidia.com/gpu";

api::TrainJobStatus PlannedOn(const std::string& node) {
  return {.placement = api::Placement{.accelerator = "nvidia-gpu", .count = 8, .num_nodes = 1, .pool = "nvidia-gpu"},
          .internal = {.state = api::Starting{{.nodes = {node}, .generation = 1}}}};
}

TEST(ClusterStateTest, MoveThatIsNotStoredYetHoldsBothSeats) {
  const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  ClusterState state(catalogue, [](const std::string& /*key*/) {});
  for (const char* name : {"old", "new"}) {
    state.cache.SetNode({.name = name, .allocatable = api::Resources(api::ResourceList{{kGpu, api::Quantity(8)}})});
  }
  state.SetJob(std::make_shared<const api::TrainJob>(
      api::TrainJob{.meta = {.name = "train", .ns = "lab", .uid = "job"}, .status = PlannedOn("old")}));
  JobSlot& slot = state.slots.at("lab/train");
  state.Resolve(*slot.info);
  const auto free_on = [&](const char* node) {
    state.UpdateAllocation("lab/train", slot, state.ChildrenOf(slot));
    return state.cache.Find(node)->Free(kGpu);
  };

  slot.info->pending = PendingStatus{.status = PlannedOn("new")};
  EXPECT_EQ(free_on("old"), 0);
  EXPECT_EQ(free_on("new"), 0);
  slot.info->pending.reset();
  EXPECT_EQ(free_on("old"), 0);
  EXPECT_EQ(free_on("new"), 8);
}

TEST(ClusterStateTest, RuntimeThatWasReadLiveStandsUntilTheWatchReachesIt) {
  const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  ClusterState state(catalogue, [](const std::string& /*key*/) {});
  state.SetJob(std::make_shared<const api::TrainJob>(api::TrainJob{.meta = {.name = "train", .ns = "lab"}}));
  JobInfo& job = *state.slots.at("lab/train").info;
  const std::string key = ClusterState::RuntimeKeyOf(*job.job);
  const auto at = [](const std::string& version) {
    return std::make_shared<const api::Runtime>(api::Runtime{.meta = {.resource_version = version}, .hash = version});
  };
  const auto in_use = [&] {
    state.Resolve(job);
    return job.resolution.runtime ? job.resolution.runtime->hash : "none";
  };

  state.SetRuntime(key, at("8"));
  state.AdvanceRuntime(key, at("10"));
  state.SetRuntime(key, at("9"));
  EXPECT_EQ(in_use(), "10");
  state.SetRuntime(key, at("11"));
  state.AdvanceRuntime(key, at("10"));
  EXPECT_EQ(in_use(), "11");
  // As after etcd is restored from a backup.
  state.SetRuntime(key, at("5"));
  EXPECT_EQ(in_use(), "5");
  state.SetRuntime(key, nullptr);
  state.AdvanceRuntime(key, at("6"));
  EXPECT_EQ(in_use(), "none");
}

}  // namespace
}  // namespace shunter::engine
