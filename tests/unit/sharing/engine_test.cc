#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "placement/cache/totals.h"
#include "shared_cluster.h"

namespace shunter::test {
namespace {

TEST(EngineTest, PreviewTellsWhatTheOperatorThenDoesAndGivesNothingOut) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.AddNode("n1");
  cluster.Apply(api::PriorityClass{"urgent", 10});
  cluster.Apply("a/running", Wanting(1, 8));
  cluster.Run();
  cluster.Apply("a/second", Wanting(1, 8));
  cluster.Apply("b/first", Wanting(1, 8));
  cluster.Apply("a/too-large", Wanting(3, 8, "priorityClassName: urgent"));

  engine::Observer nobody;
  const auto reader = cluster.NewEngine(nobody);
  const engine::Turns turns = reader->Preview();
  EXPECT_EQ(turns.at("a/too-large").position, 1);
  EXPECT_EQ(turns.at("b/first").position, 2);
  EXPECT_EQ(turns.at("a/second").position, 3);
  EXPECT_EQ(TotalsByFlavor(reader->snapshot().cluster.cache, cluster.now()).at({"h100", "h100"}).free, 8);

  cluster.Run();
  EXPECT_EQ(cluster.Status("b/first").internal.gang().nodes, turns.at("b/first").verdict.plan.value().nodes);
  for (const char* job : {"a/second", "a/too-large"})
    EXPECT_EQ(cluster.Status(job).message, turns.at(job).verdict.Summary());
}

TEST(EngineTest, NoPodIsCreatedBeforeItsPlanIsStored) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.Apply("a/job", Wanting(1, 8));
  cluster.RunOperator();
  EXPECT_EQ(cluster.state().cache.teams().StandingOf("a").devices, 8);
  EXPECT_THAT(cluster.PodsOf("a/job"), testing::IsEmpty());
  cluster.StoreStatuses();
  cluster.RunOperator();
  // The step that creates the Service also rewords the status, and the next one waits for that write.
  cluster.StoreStatuses();
  cluster.RunOperator();
  EXPECT_THAT(cluster.PodsOf("a/job"), testing::SizeIs(1));
}

TEST(EngineTest, CreateThatWaitsIsDroppedWhenAnEditShortensThePlan) {
  api::TrainJob stored{.status = {.internal = {.state = api::Starting{{.nodes = {"n0", "n1"}}}}}};
  const auto wants_second_seat = [&] {
    render::Seat seat{.pod = {1}, .pinned_node = "n1"};
    seat.generation = 0;
    return engine::JobInfo{.job = std::make_shared<const api::TrainJob>(stored)}.StillWants(seat);
  };
  EXPECT_TRUE(wants_second_seat());
  stored.status.internal.state = api::Starting{};
  EXPECT_FALSE(wants_second_seat());
}

TEST(EngineTest, ActionsKeepTheBlueprintOfTheirStep) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.Apply("a/job", Wanting(1, 8));
  cluster.RunOperator();
  cluster.StoreStatuses();

  engine::Observer nobody;
  const auto leader = cluster.NewEngine(nobody);
  std::optional<engine::Act> act;
  for (int tick = 0; tick < 2; ++tick) {
    for (const engine::Command& command : leader->Tick({cluster.now(), Instant(cluster.now().time_since_epoch())})) {
      if (const auto* check = std::get_if<engine::CheckPod>(&command)) leader->PodChecked(*check, engine::NoAnswer());
      if (const auto* one = std::get_if<engine::Act>(&command)) act = *one;
    }
  }
  ASSERT_TRUE(act && act->actions.create_service);
  // As after a later pass that withdraws the job, and finds its runtime gone.
  leader->cluster().slots.at("a/job").info->resolution.blueprint = std::unexpected(lifecycle::Problem());
  ASSERT_NE(act->blueprint, nullptr);
  EXPECT_EQ(act->blueprint->workload.job.name, "job");
}

// The status as the operator reads it after each edit of its stage and phase, with one member or none removed.
std::vector<api::TrainJobStatus> EditsOf(const api::TrainJob& job) {
  const auto stored = nlohmann::json::parse(api::EncodeStatusUpdate(job.meta, job.status));
  std::vector<api::TrainJobStatus> edits;
  for (const char* stage : {"Waiting", "Starting", "Running", "Stopping"}) {
    for (const char* phase : {"Queued", "Running", "Suspended", "Failed"}) {
      for (const char* removed : {"", "placement", "history", "plan", "attemptStarted"}) {
        nlohmann::json object = stored;
        nlohmann::json& status = object["status"];
        status["phase"] = phase;
        status["internal"].update({{"stage", stage}, {"sequel", "SamePlacement"}});
        status.erase(removed);
        status["internal"].erase(removed);
        edits.push_back(api::DecodeTrainJob(object).status);
      }
    }
  }
  return edits;
}

TEST(EngineTest, SurvivesAStatusThatWasEditedIntoAnyStage) {
  SharedCluster cluster;
  cluster.AddNode("n0");
  cluster.Apply("a/job", Wanting(2, 4));
  cluster.Run();
  cluster.Exit("a/job", 1);
  cluster.Run();
  ASSERT_EQ(cluster.StateOf("a/job"), "Running");
  cluster.Exit("a/job", 1);

  engine::Observer nobody;
  api::TrainJob job = cluster.store().jobs.at("a/job");
  for (const api::TrainJobStatus& edit : EditsOf(job)) {
    job.status = edit;
    const auto leader = cluster.NewEngine(nobody);
    leader->Apply(engine::Update<api::TrainJob>{.after = std::make_shared<const api::TrainJob>(job)});
    EXPECT_NO_THROW(leader->Preview());
  }
}

TEST(RefusalTest, IsEqualByItsReasonAndFacts) {
  struct Lacks {
    int devices = 0;

    std::string Describe() const { return std::to_string(devices); }
    bool operator==(const Lacks&) const = default;
  };
  struct Other : Lacks {};
  const placement::Refusal refusal(placement::reason::kReserved, Lacks{1});
  EXPECT_EQ(refusal, placement::Refusal(placement::reason::kReserved, Lacks{1}));
  EXPECT_NE(refusal, placement::Refusal(placement::reason::kReserved, Lacks{2}));
  EXPECT_NE(refusal, placement::Refusal(placement::reason::kPoolLimit, Lacks{1}));
  EXPECT_NE(refusal, placement::Refusal(placement::reason::kReserved, Other{{1}}));
}

}  // namespace
}  // namespace shunter::test
