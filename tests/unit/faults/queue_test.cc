// Who waits, for what, and who goes first.
#include "object_fixture.h"

namespace shunter::faults {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using QueueTest = ObjectFixture;

TEST_F(QueueTest, StreamOfSmallJobsCannotStarveALargeOne) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("first", Gang(1, "{type: h100}"));
  AwaitPhase("first", "Running");
  Submit("large", Gang(1));
  cluster_.Wait(std::chrono::minutes(10));
  AwaitMessage("large", "hold nodes");
  Submit("second", Gang(1, "{type: h100}"));
  AwaitMessage("second", "held for a job that has waited longer");

  Complete("first");
  AwaitPhase("large", "Running");
  EXPECT_THAT(CreatedPods("second"), IsEmpty());
  Complete("large");
  AwaitPhase("second", "Running");
}

TEST_F(QueueTest, OfTwoGangsThatCannotBothFitOneRunsWholeAndTheOtherHoldsNothing) {
  AddGpuNodes("h100", 4);
  Submit("a", Gang(3));
  Submit("b", Gang(3));
  StartOperator();

  AwaitPhase("a", "Running");
  AwaitMessage("b", "h100: needs 3 nodes with 8 free, 1 has them");
  EXPECT_THAT(CreatedPods("b"), IsEmpty());
  Complete("a");
  EXPECT_EQ(AwaitPhase("b", "Running")["attempt"].number(), 1);
  EXPECT_THAT(CreatedPods("a"), SizeIs(3));
  EXPECT_THAT(CreatedPods("b"), SizeIs(3));
}

TEST_F(QueueTest, NamespaceThatHoldsFewerDevicesGoesBeforeAnOlderJob) {
  AddGpuNodes("h100", 1);
  StartOperator();
  const std::string greedy = ns();
  Submit("busy", Gang(1));
  AwaitPhase("busy", "Running");
  Submit("early", Gang(1));
  AwaitReason("early", "InsufficientCapacity");
  UseNamespace(NewNamespace());
  Submit("late", Gang(1));
  AwaitReason("late", "InsufficientCapacity");

  AddNode(Node("new").Gpus("h100"));
  AwaitPhase("late", "Running");
  UseNamespace(greedy);
  EXPECT_THAT(CreatedPods("early"), IsEmpty());
}

TEST_F(QueueTest, FreshOperatorCountsEveryJobBeforeItReplansOne) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("a100-80gb", 1);
  StartOperator();
  Submit("z-last", Gang(1));
  AwaitPhase("z-last", "Running");
  Submit("a-first", Gang(1, kH100ThenA100));
  const Pod evicted = AwaitReadyPods("a-first", 1)[0];
  SetKubelets({.hold_deletion = true});
  cluster_.Evict(evicted);
  AwaitPhase("a-first", "Restarting");
  cluster_.KillOperator();
  SetKubelets({});
  Eventually([&] { return Pods("a-first").empty(); });

  StartOperator();
  EXPECT_EQ(AwaitAccelerator("a-first"), "a100-80gb");
  EXPECT_EQ(Status("a-first")["attempt"].number(), 2);
  EXPECT_THAT(EventMessages("a-first"), AllOf(Not(IsEmpty()), Each(Not(HasSubstr("8 x h100")))));
}

TEST_F(QueueTest, NamespacesThatQueueTrialsOneAfterAnotherShareTheSlicesEvenly) {
  constexpr int kTrials = 200;
  constexpr int kSlices = 21;
  AddNode(Node("sliced").Gpus("a100-80gb", 3).MixedMig({{"1g.10gb", kSlices}}, 3));
  StartOperator();
  const std::vector<std::string> homes = {ns(), NewNamespace(), NewNamespace()};
  const auto expect_jobs = [&](const std::string& phase, int count) {
    LetOperatorCatchUp();
    const auto in_phase = [&](const auto& job) { return job.second["status.phase"].text() == phase; };
    EXPECT_EQ(std::ranges::count_if(cluster_.server().All(kJobs), in_phase), count) << phase;
  };
  for (const std::string& home : homes) {
    UseNamespace(home);
    for (int trial = 0; trial < kTrials; ++trial) Submit(fmt::format("trial-{:03}", trial), Gang(1, "{mig: 1g.10gb}"));
    expect_jobs("Running", kSlices);
  }
  expect_jobs("Queued", 3 * kTrials - kSlices);

  const auto running = [&] {
    std::vector<Pod> pods;
    for (const auto& [key, pod] : cluster_.server().All("pods")) {
      if (pod["status.phase"].text() == "Running") pods.push_back(Pod::From(pod));
    }
    return pods;
  };
  // Ends the first of the running trials, and returns each namespace's share once others have taken their place.
  int completed = 0;
  const auto shares_after_ending = [&](int count) {
    const std::vector<Pod> before = running();
    for (int index = 0; index < count; ++index) EndContainer(before.at(index), {});
    expect_jobs("Complete", completed += count);
    expect_jobs("Running", kSlices);
    const std::vector<Pod> after = running();
    std::vector<int64_t> shares;
    shares.reserve(homes.size());
    for (const std::string& home : homes) shares.push_back(std::ranges::count(after, home, &Pod::ns));
    return shares;
  };
  EXPECT_THAT(shares_after_ending(0), ElementsAre(21, 0, 0));
  EXPECT_THAT(shares_after_ending(6), ElementsAre(15, 3, 3));
  EXPECT_THAT(shares_after_ending(8), ElementsAre(7, 7, 7));
  EXPECT_THAT(shares_after_ending(10), ElementsAre(7, 7, 7));
  EXPECT_THAT(shares_after_ending(kSlices), ElementsAre(7, 7, 7));
}

}  // namespace
}  // namespace shunter::faults
