#include "manager/cluster_state.h"

#include <gtest/gtest.h>

namespace shunter::manager {
namespace {

constexpr const char* kGpu = "nvidia.com/gpu";

api::TrainJobStatus PlannedOn(const std::string& node) {
  return {.placement = api::Placement{.accelerator = "nvidia-gpu", .count = 8, .num_nodes = 1, .pool = "nvidia-gpu"},
          .internal = {.stage = api::Stage::kStarting, .plan = {{node}}, .generation = 1}};
}

TEST(ClusterStateTest, MoveThatIsNotStoredYetHoldsBothSeats) {
  const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  ClusterState state(catalogue, [](const std::string& /*key*/) {});
  for (const char* name : {"old", "new"}) {
    state.books.SetNode({.name = name, .allocatable = api::Resources(api::ResourceList{{kGpu, api::Quantity(8)}})});
  }
  state.SetJob(std::make_shared<const api::TrainJob>(
      api::TrainJob{.meta = {.name = "train", .ns = "lab", .uid = "job"}, .status = PlannedOn("old")}));
  JobSlot& slot = state.slots.at("lab/train");
  state.Resolve(*slot.state);
  const auto free_on = [&](const char* node) {
    state.UpdateHolding("lab/train", slot, state.ChildrenOf(slot));
    return state.books.Find(node)->Free(kGpu);
  };

  slot.state->pending = PendingStatus{.status = PlannedOn("new")};
  EXPECT_EQ(free_on("old"), 0);
  EXPECT_EQ(free_on("new"), 0);
  slot.state->pending.reset();
  EXPECT_EQ(free_on("old"), 0);
  EXPECT_EQ(free_on("new"), 8);
}

}  // namespace
}  // namespace shunter::manager
