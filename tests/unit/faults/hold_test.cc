// Nodes that drain for a job that has waited long, and what a long queue costs.
#include <deque>
#include <nlohmann/json.hpp>

#include "queue_fixture.h"

namespace shunter::faults {
namespace {

using testing::HasSubstr;
using testing::Not;

class HoldTest : public QueueFixture {
 protected:
  // On four nodes, of which "other/running" has one.
  void ExpectHoldsNothing(const std::string& job) {
    cluster_.Wait(2 * kHoldAfter);
    EXPECT_THAT(MessageOf(job), Not(HasSubstr("hold nodes")));
    Submit("other/later", {.workers = 3});
    EXPECT_EQ(StateOf("other/later"), "Running");
  }
  void StartOneOfFour() {
    cluster_.AddNodes("h100", 4);
    Submit("other/running", {});
  }
};

TEST_F(HoldTest, HoldsOfAGpuJobAndACpuJobDoNotBlockEachOther) {
  cluster_.AddNodes("h100", 2);
  Submit("a/first", {.workers = 2, .cpus = 90});
  Submit("a/gpu", {.workers = 2, .cpus = 90});
  Submit("a/cpu", {.workers = 2, .gpus = 0, .cpus = 90});
  cluster_.Wait(2 * kHoldAfter);
  ASSERT_THAT(MessageOf("a/cpu"), HasSubstr("hold nodes"));
  Finish("a/first");
  EXPECT_EQ(StateOf("a/gpu"), "Running");
  Finish("a/gpu");
  EXPECT_EQ(StateOf("a/cpu"), "Running");
}

TEST_F(HoldTest, EndOfACpuJobsHoldLetsAGpuJobIn) {
  cluster_.AddNodes("h100", 2);
  Submit("a/first", {.gpus = 1, .cpus = 90});
  Submit("a/cpu", {.workers = 2, .gpus = 0, .cpus = 90});
  cluster_.Wait(2 * kHoldAfter);
  Submit("a/gpu", {.cpus = 90});
  EXPECT_EQ(StateOf("a/gpu"), "Queued/NodesHeld");
  EXPECT_EQ(MessageOf("a/gpu"), "h100: the nodes that it needs are held for a job that has waited longer");
  cluster_.Delete("a/cpu");
  cluster_.Wait(Seconds(1));
  EXPECT_EQ(StateOf("a/gpu"), "Running");
}

TEST_F(HoldTest, JobPastItsQuotaHoldsNothing) {
  StartOneOfFour();
  AddQuota("nlp", "requests.nvidia.com/gpu: 8");
  Submit(kJob, {.workers = 4});
  EXPECT_EQ(StateOf(kJob), "Queued/QuotaExceeded");
  EXPECT_THAT(MessageOf(kJob), HasSubstr("too little requests.nvidia.com/gpu left: the job needs 32 of its 8"));
  ExpectHoldsNothing(kJob);
}

TEST_F(HoldTest, JobWhoseQuotaOtherPodsUseHoldsNothing) {
  StartOneOfFour();
  AddQuota("nlp", "pods: 5", "pods: 2");
  Submit(kJob, {.workers = 4});
  ExpectHoldsNothing(kJob);
}

TEST_F(HoldTest, QuotaThatItsOwnTeamWillFreeOrThatIsForOtherPodsStopsNoHold) {
  cluster_.AddNodes("h100", 2);
  Submit("nlp/running", {});
  AddQuota("nlp", "requests.nvidia.com/gpu: 16", "requests.nvidia.com/gpu: 8");
  AddQuota("vision", "pods: 0", "", "scopes: [Terminating]");
  for (const char* job : {kJob, "vision/large"}) {
    Submit(job, {.workers = 2});
    cluster_.Wait(2 * kHoldAfter);
    EXPECT_THAT(MessageOf(job), HasSubstr("hold nodes"));
    cluster_.Delete(job);
  }
}

TEST_F(HoldTest, JobWhosePodsAreRefusedHoldsNothing) {
  StartOneOfFour();
  cluster_.server().admit_pod = [](nlohmann::json& pod) {
    return pod["metadata"]["namespace"] == "nlp" ? std::optional(Refusal(403, "Forbidden", "no GPUs here"))
                                                 : std::nullopt;
  };
  Submit(kJob, {.workers = 4});
  EXPECT_EQ(StateOf(kJob), "Queued/CreateRefused");
  EXPECT_THAT(MessageOf(kJob), HasSubstr("no GPUs here"));
  ExpectHoldsNothing(kJob);
  cluster_.server().admit_pod = nullptr;
  cluster_.Await(kJob, "reason", "InsufficientCapacity");
}

TEST_F(HoldTest, JobThatNeedsAPlainPodsDevicesHoldsNothing) {
  cluster_.AddNodes("h100", 4);
  Occupy("h100-0", 1);
  Submit(kJob, {.workers = 4});
  ExpectHoldsNothing(kJob);
}

TEST_F(HoldTest, HoldEndsWhenAPlainPodOrACordonMakesItVain) {
  StartOneOfFour();
  Submit(kJob, {.workers = 4, .cpus = 90});
  cluster_.Wait(2 * kHoldAfter);
  ASSERT_THAT(MessageOf(kJob), HasSubstr("hold nodes"));
  Cordon("h100-0");
  EXPECT_THAT(MessageOf(kJob), Not(HasSubstr("hold nodes")));
  Cordon("h100-0", false);
  ASSERT_THAT(MessageOf(kJob), HasSubstr("hold nodes"));
  Occupy("h100-0", 0, 10);
  ExpectHoldsNothing(kJob);
}

TEST_F(HoldTest, HoldOnANodeThatNeverDrainsWidens) {
  cluster_.AddNodes("h100", 3);
  Submit("a/long", {.gpus = 1});
  // One lands beside the long job, and four fill the other nodes.
  std::deque<std::string> small;
  int submitted = 0;
  const auto add_small = [&] { Submit(small.emplace_back(fmt::format("a/small-{:02}", ++submitted)), {.gpus = 4}); };
  for (int i = 0; i < 5; ++i) add_small();
  Submit(kJob, {.workers = 2});
  for (int minutes = 0; minutes < 60 && StateOf(kJob) != "Running"; minutes += 2) {
    cluster_.Wait(Seconds(116));
    add_small();
    const auto running = std::ranges::find(small, "Running", [&](const std::string& job) { return StateOf(job); });
    Finish(*running);
    small.erase(running);
  }
  EXPECT_EQ(StateOf(kJob), "Running");
  EXPECT_TRUE(IsUndisturbed("a/long"));
}

TEST_F(HoldTest, HolderKeepsWhatItWasGrantedThroughASlowDryRunAndAChangeOfItsQuota) {
  cluster_.AddNodes("h100", 2);
  AddQuota("nlp", "pods: 9");
  Submit("other/running", {});
  Submit("nlp/own", {.gpus = 0});
  Submit(kJob, {.workers = 2});
  cluster_.Wait(2 * kHoldAfter);
  Submit("a/small", {.gpus = 1});
  cluster_.server().admit_pod = [this, first = true](nlohmann::json& /*pod*/) mutable {
    if (!std::exchange(first, false)) return std::nullopt;
    cluster_.server().Patch({"resourcequotas", "nlp", "limit"}, R"({"status":{"used":{"pods":"1"}}})");
    Submit("a/newcomer", {.gpus = 1});
    return std::nullopt;
  };
  Finish("other/running");
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_EQ(cluster_.Status("a/small", "attempt") + cluster_.Status("a/newcomer", "attempt"), "00");
}

TEST_F(HoldTest, SystemPriorityClassIsRefused) {
  cluster_.AddNodes("h100", 1);
  Submit(kJob, {}, "priorityClassName: system-node-critical");
  EXPECT_EQ(StateOf(kJob), "Queued/InvalidSpec");
  EXPECT_THAT(MessageOf(kJob), HasSubstr("spec.placement.priorityClassName"));
  cluster_.Edit(kJob, "placement: {priorityClassName: null}");
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(HoldTest, DeadlineOfAJobThatNeverRanSaysWhatItWaitedFor) {
  StartOneOfFour();
  Submit(kJob, {.workers = 4}, "", "activeDeadlineSeconds: 60");
  cluster_.Await(kJob, "phase", "Failed");
  EXPECT_THAT(MessageOf(kJob), HasSubstr("(60) ran out before the job ever ran (InsufficientCapacity: h100: needs 4"));
}

class LongQueueTest : public QueueFixture, public testing::WithParamInterface<int> {};

TEST_P(LongQueueTest, CordonCostsFewWritesAndOneThatLastsReachesEveryJob) {
  cluster_.AddNodes("h100", 2);
  Submit("a/running", {});
  for (int i = 0; i < GetParam(); ++i) cluster_.Submit(fmt::format("a/job-{:03}", i), Gang(2));
  cluster_.Wait(2 * kHoldAfter);
  EXPECT_LE(cluster_.server().dry_runs, 2) << "like jobs share one";
  cluster_.BeginFaults();
  for (const bool cordoned : {true, false}) {
    Cordon("h100-1", cordoned);
    cluster_.Wait(Seconds(60));
    EXPECT_EQ(MessageOf("a/job-001").contains("cordoned"), cordoned);
  }
  cluster_.Wait(kHoldAfter);
  EXPECT_LE(cluster_.saboteur().writes(), 40);
  Cordon("h100-1");
  cluster_.Wait(kHoldAfter);
  EXPECT_THAT(MessageOf(fmt::format("a/job-{:03}", GetParam() - 1)), HasSubstr("cordoned"));
}
INSTANTIATE_TEST_SUITE_P(Jobs, LongQueueTest, testing::Values(50, 200));

}  // namespace
}  // namespace shunter::faults
