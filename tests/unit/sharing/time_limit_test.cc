#include "../fixtures.h"
#include "lifecycle/clock.h"
#include "timed_fixture.h"

namespace shunter::test {
namespace {

using namespace std::chrono_literals;
using api::Tier;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class TimeLimitTest : public TimedFixture {
 protected:
  TimeLimitTest() { AddNodes(1); }

  std::optional<Seconds> LimitOf(const std::string& job) const {
    return cluster.Status(job).internal.admission.time_limit;
  }

  void ApplyWith(const std::string& metadata, const std::string& spec, const std::string& name = "job") {
    cluster.Apply(
        FromYaml(api::DecodeTrainJob,
                 fmt::format("{{metadata: {{namespace: a, name: {}, {}}}, spec: {{{}}}}}", name, metadata, spec)));
    cluster.Run();
  }
};

TEST_F(TimeLimitTest, JobIsWarnedAndThenRunsOnAsSpotWithItsPod) {
  Start("a/job", For(1, 8, 1h));
  const std::string pod = cluster.PodsOf("a/job").at(0)->uid;
  AdvanceTo(54min - 1s);
  EXPECT_THAT(events["a/job"], ElementsAre("Placed"));
  AdvanceTo(1h - 1s);
  EXPECT_THAT(events["a/job"], ElementsAre("Placed", "TimeLimitNear"));
  EXPECT_EQ(TierOf("a/job"), Tier::kGuaranteed);
  cluster.RestartOperator();
  AdvanceTo(100h);
  EXPECT_THAT(events["a/job"], ElementsAre("Placed", "TimeLimitNear", "Demoted"));
  EXPECT_EQ(TierOf("a/job"), Tier::kSpot);
  EXPECT_EQ(cluster.PodsOf("a/job").at(0)->uid, pod);
}

TEST_F(TimeLimitTest, FailGivesTheGangItsGracePeriod) {
  Start("a/job", For(1, 8, 1h, "afterTimeLimit: Fail"));
  AdvanceTo(1h + kGrace - 1s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Failed/TimeLimitExceeded");
  EXPECT_EQ(cluster.PodsOf("a/job").size(), 1);
  AdvanceTo(1h + kGrace);
  EXPECT_EQ(cluster.PodsOf("a/job").size(), 0);
}

TEST_F(TimeLimitTest, ClockAddsUpOverRestartsAndSuspensionsAndSkipsTheQueue) {
  Start("a/first", Wanting(1, 8));
  const std::string spec = For(1, 8, 1h, "afterTimeLimit: Fail");
  Start("a/job", spec);
  AdvanceTo(5h);
  End("a/first");
  cluster.Advance(20min);
  cluster.Exit("a/job", 1);
  cluster.Advance(10min);
  Start("a/job", spec + ", suspend: true");
  cluster.Advance(7h);
  cluster.RestartOperator();
  Start("a/job", spec);
  cluster.Advance(30min - 1s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Running");
  cluster.Advance(1s);
  EXPECT_EQ(cluster.StateOf("a/job"), "Failed/TimeLimitExceeded");
  EXPECT_EQ(lifecycle::TimeUsed(cluster.Status("a/job").internal, cluster.now() + 9h), 1h);
}

TEST_F(TimeLimitTest, ClockWaitsForVictimsAndForNewNodes) {
  Start("a/spot", Wanting(1, 8, "tier: Spot") + WithGrace(10min));
  Start("a/job", For(1, 8, 1h));
  cluster.SetPool("cloud",
                  "nodeSelector: {pool: cloud}, autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 1}");
  Start("a/cloud", For(1, 8, 1h, "pools: [cloud]"));
  AdvanceTo(10min);
  cluster.AddNode("new", "pool: cloud");
  AdvanceTo(70min - 1s);
  EXPECT_THAT((std::array{TierOf("a/job"), TierOf("a/cloud")}), testing::Each(Tier::kGuaranteed));
  AdvanceTo(70min);
  EXPECT_THAT((std::array{TierOf("a/job"), TierOf("a/cloud")}), testing::Each(Tier::kSpot));
}

TEST_F(TimeLimitTest, EvictedPastItsLimitItGoesToTheBackWithTwiceTheLimitAndSparesItsEvictor) {
  Start("a/job", For(1, 8, 1h) + ", recovery: {maxRestarts: 0}");
  AdvanceTo(50min);
  Start("a/evictor", For(1, 8, 1h));
  AdvanceTo(55min);
  Start("a/later", For(1, 8, 2h));
  AdvanceTo(61min);
  EXPECT_EQ(cluster.StateOf("a/evictor"), "Running");
  EXPECT_THAT(events["a/job"], Contains("TimeLimitRenewed"));
  EXPECT_EQ(cluster.Status("a/job").restarts, 0);
  const std::vector<placement::QueuedJob> order = cluster.queue().InOrder();
  EXPECT_EQ(order.at(0).job, "a/later");
  cluster.DeleteJob("a/later");

  AdvanceTo(50h);
  EXPECT_EQ(TierOf("a/evictor"), Tier::kSpot);
  EXPECT_EQ(cluster.Status("a/evictor").attempt, 1);
  End("a/evictor");
  EXPECT_EQ(LimitOf("a/job"), 2h);
  cluster.Advance(2h - 1s);
  EXPECT_EQ(TierOf("a/job"), Tier::kGuaranteed);
}

TEST_F(TimeLimitTest, ResumingPastTheLimitBuysNoNewGuarantee) {
  Start("a/job", For(1, 8, 1h));
  AdvanceTo(2h);
  Start("a/job", For(1, 8, 1h) + ", suspend: true");
  cluster.Advance(1min);
  Start("a/job", For(1, 8, 1h));
  EXPECT_EQ(TierOf("a/job"), Tier::kSpot);
  Start("a/job", For(1, 8, 3h) + ", suspend: true");
  cluster.Advance(1min);
  Start("a/job", For(1, 8, 3h));
  cluster.Advance(59min);
  EXPECT_EQ(TierOf("a/job"), Tier::kGuaranteed);
  cluster.Advance(1min);
  EXPECT_EQ(TierOf("a/job"), Tier::kSpot);
}

TEST_F(TimeLimitTest, JobThatResumesWithAMomentLeftIsDemotedAgain) {
  Start("a/job", For(1, 8, 1h));
  AdvanceTo(2h - 50ms);
  Start("a/job", For(1, 8, 2h) + ", suspend: true");
  cluster.Advance(1min);
  cluster.Apply("a/job", For(1, 8, 2h));
  while (!cluster.Status("a/job").placement) {
    cluster.RunOperator();
    cluster.StoreStatuses();
  }
  cluster.Skip(1s);
  cluster.Run();
  EXPECT_EQ(TierOf("a/job"), Tier::kSpot);
}

TEST_F(TimeLimitTest, JobWhoseLimitIsLoweredPastItsUseFails) {
  Start("a/job", For(1, 8, 3h));
  AdvanceTo(2h);
  Start("a/job", For(1, 8, 3h) + ", suspend: true");
  cluster.Advance(1min);
  EXPECT_EQ(Start("a/job", For(1, 8, 1h, "afterTimeLimit: Fail")), "Failed/TimeLimitExceeded");
}

TEST_F(TimeLimitTest, NoStartIsPlannedOnAJobThatMayNotBeEvicted) {
  Start("a/job", For(1, 8, 1h));
  Start("a/evictor", For(1, 8, 9h));
  AdvanceTo(2h);
  EXPECT_THAT(cluster.Status("a/job").message, HasSubstr("hold nodes against later jobs"));
}

TEST_F(TimeLimitTest, EditOfTheAnnotationDoesNotStretchARunningJobsLimit) {
  ApplyWith("annotations: {shunter.dev/time-limit: 1h}", Wanting(1, 8));
  ApplyWith("annotations: {shunter.dev/time-limit: 30d}", Wanting(1, 8));
  ASSERT_EQ(cluster.store().jobs.at("a/job").meta.annotations.begin()->second, "30d");
  cluster.Exit("a/job", 1);
  AdvanceTo(1h);
  EXPECT_EQ(TierOf("a/job"), Tier::kSpot);
}

TEST_F(TimeLimitTest, NearestSourceOfALimitDecides) {
  api::Runtime runtime = *TheRuntime();
  runtime.spec.placement.time_limit_seconds = 500;
  cluster.Apply(runtime);
  const std::string label = "labels: {kueue.x-k8s.io/max-exec-time-seconds: '400'}";
  const std::string both = label + ", annotations: {shunter.dev/time-limit: 5m}";
  ApplyWith(both, "placement: {timeLimitSeconds: 200, accelerators: [{type: h100, timeLimitSeconds: 100}]}", "j1");
  ApplyWith(both, For(1, 1, 200s), "j2");
  ApplyWith(both, Wanting(1, 1), "j3");
  ApplyWith(label, Wanting(1, 1), "j4");
  ApplyWith("", Wanting(1, 1), "j5");
  for (int index = 1; index <= 5; ++index) {
    const std::string job = fmt::format("a/j{}", index);
    EXPECT_EQ(LimitOf(job), index * 100s) << job;
    EXPECT_EQ(cluster.Status(job).internal.admission.fails_at_limit, index == 4) << job;
  }
}

TEST_F(TimeLimitTest, MistakeInALimitNamesTheFieldAndTheFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"annotations: {shunter.dev/time-limit: '4'}", "shunter.dev/time-limit: \"4\" is not a time limit; write one"},
      {"annotations: {shunter.dev/time-limit: 0h}", "is not a time limit"},
      {"annotations: {shunter.dev/timelimit: 4h}", "did you mean shunter.dev/time-limit?"},
      {"labels: {kueue.x-k8s.io/max-exec-time-seconds: 1h1}", "must be a positive number of seconds"}};
  for (const auto& [metadata, message] : cases) {
    ApplyWith(metadata, Wanting(1, 1));
    EXPECT_THAT(cluster.Status("a/job").message, HasSubstr(message));
  }
}

TEST(DurationTest, ReadsUnitsAndNothingElse) {
  EXPECT_EQ(ParseDuration("1d12h"), 36h);
  EXPECT_EQ(ParseDuration("1.5H"), 90min);
  EXPECT_EQ(ParseDuration("1h 30m"), 90min);
  for (const char* text : {"", "4", "h", "-1h", "4hours", "1:30", "5ms", "9999999999d"})
    EXPECT_FALSE(ParseDuration(text)) << text;
}

}  // namespace
}  // namespace shunter::test
