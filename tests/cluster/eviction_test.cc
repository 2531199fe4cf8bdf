// Spot jobs give back the devices that they borrowed.
#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

using EvictionTest = PoolFixture;

TEST_F(EvictionTest, WholeGangGoesWithItsGracePeriodAndComesBackAtNoCost) {
  AddGpuNodes("h100", 2);
  Apply(Runtime(std::string(kTrainer) + "terminationGracePeriodSeconds: 120"));
  Operator& shunter = StartOperator();
  const auto expect_books = [&](int guaranteed, int spot) {
    const std::string text = shunter.Metrics();
    EXPECT_EQ(FindMetric(text, "shunter_pool_committed_devices", {{"tier", "guaranteed"}}), guaranteed);
    EXPECT_EQ(FindMetric(text, "shunter_pool_committed_devices", {{"tier", "spot"}}), spot);
    EXPECT_EQ(FindMetric(text, "shunter_pool_free_devices"), 16 - guaranteed - spot);
    EXPECT_EQ(FindMetric(text, "shunter_pool_capacity_devices"), 16);
  };
  EXPECT_EQ(shunter.Metric("shunter_evictions_total", {{"reason", "GuaranteedJob"}}), 0);
  Start("victim", kOwnRuntime + Gang(2, kEightH100, kSpot) + ", recovery: {maxRestarts: 0}");
  expect_books(0, 16);
  kubelet().HoldDeletion();
  // A trainer that saves on SIGTERM and exits cleanly has not finished.
  kubelet().ExitOnSigterm(0);
  Submit("claimant", Gang(1, kEightH100));

  const Value waiting = AwaitReason("claimant", "EvictingSpotJobs");
  EXPECT_EQ(waiting["phase"].text(), "Starting");
  Eventually([&] { return std::ranges::count_if(Pods("victim"), &Pod::deleting) == 2; });
  for (const Pod& pod : Pods("victim")) EXPECT_EQ(pod.object["metadata.deletionGracePeriodSeconds"].number(), 120);
  const JobEvent event = AwaitEvent("victim", "Evicted");
  EXPECT_EQ(event.type, "Warning");
  EXPECT_THAT(event.message, HasSubstr("claimant"));
  EXPECT_THAT(CreatedPods("claimant"), IsEmpty());
  const std::string meanwhile = shunter.Metrics();
  EXPECT_EQ(FindMetric(meanwhile, "shunter_pool_committed_devices"), 16);
  EXPECT_EQ(FindMetric(meanwhile, "shunter_pool_capacity_devices"), 16);

  kubelet().ReleaseDeletion();
  AwaitPhase("claimant", "Running");
  const Value queued = AwaitReason("victim", "InsufficientCapacity");
  EXPECT_EQ(queued["phase"].text(), "Queued");
  EXPECT_EQ(queued["history.0.cause"].text(), "Evicted");
  EXPECT_EQ(queued["history.0.counted"].text(), "false");
  expect_books(8, 0);

  Complete("claimant");
  const Value again = AwaitPhase("victim", "Running");
  EXPECT_EQ(again["attempt"].number(), 2);
  EXPECT_EQ(again["restarts"].number(), 0);
  expect_books(0, 16);
  EXPECT_EQ(shunter.Metric("shunter_evictions_total"), 1);
  EXPECT_EQ(shunter.Metric("shunter_evictions_total", {{"reason", "GuaranteedJob"}}), 1);
  EXPECT_GT(shunter.Metric("shunter_device_seconds_total", {{"tier", "spot"}}), 0);
}

TEST_F(EvictionTest, NobodyGoesUnlessTheClaimantThenFits) {
  AddGpuNodes("h100", 2);
  Occupy("notebook", "h100-0", "nvidia.com/gpu: 1");
  StartOperator();
  Start("large", Gang(1, kEightH100, kSpot));
  Start("small", Gang(1, "{type: h100, count: 7}", kSpot));
  Submit("claimant", Gang(2, kEightH100));
  Submit("also-spot", Gang(1, kEightH100, kSpot));
  for (const char* job : {"claimant", "also-spot"}) AwaitReason(job, "InsufficientCapacity");
  for (const char* job : {"large", "small"}) ExpectUndisturbed(job);

  Delete("Pod", "notebook");
  AwaitPhase("claimant", "Running");
  for (const char* job : {"large", "small"}) EXPECT_EQ(AwaitHistory(job, 0)["cause"].text(), "Evicted");
}

TEST_F(EvictionTest, LowestPriorityGoesFirstThenTheNewest) {
  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: research}, value: 100}");
  StartOperator();
  const auto fill = [&](const std::string& job, const std::string& node, int devices, const std::string& more = "") {
    AddNode(Node(node).Gpus("h100"));
    Start(job, Gang(1, fmt::format("{{type: h100, count: {}}}", devices), "tier: Spot, " + more));
  };
  fill("old", "a", 8);
  LetAge("TrainJob", "old");
  fill("new", "b", 8);
  LetAge("TrainJob", "new");
  fill("half-1", "c", 4);
  fill("half-2", "c", 4);
  fill("urgent", "d", 8, "priorityClassName: research");

  const auto victims_of = [&](const std::string& claimant) {
    const auto running = [&] {
      std::vector<std::string> jobs;
      for (const char* job : {"old", "new", "half-1", "half-2", "urgent"}) {
        if (Status(job)["phase"].text() == "Running") jobs.emplace_back(job);
      }
      return jobs;
    };
    std::vector<std::string> victims = running();
    Start(claimant, Gang(1, kEightH100));
    for (const std::string& job : running()) std::erase(victims, job);
    return victims;
  };
  EXPECT_THAT(victims_of("first"), UnorderedElementsAre("half-1", "half-2"));
  EXPECT_THAT(victims_of("second"), ElementsAre("new"));
  EXPECT_THAT(victims_of("third"), ElementsAre("old"));
  ExpectUndisturbed("urgent");
}

TEST_F(EvictionTest, FreedDevicesGoToTheJobThatFreedThemAcrossAnOperatorKill) {
  AddGpuNodes("h100", 2);
  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: research}, value: 100}");
  Operator& first = StartOperator();
  for (const char* job : {"quick", "slow"}) Start(job, Gang(1, kEightH100, kSpot));
  kubelet().HoldDeletion({.job = "slow"});
  Submit("claimant", Gang(2, kEightH100));
  AwaitReason("claimant", "EvictingSpotJobs");

  first.Kill();
  Submit("rival", Gang(1, kEightH100, "priorityClassName: research"));
  StartOperator();
  Eventually([&] { return Pods("quick").empty(); });
  for (const char* job : {"rival", "quick"}) AwaitReason(job, "InsufficientCapacity");
  EXPECT_THAT(CreatedPods("claimant"), IsEmpty());

  kubelet().ReleaseDeletion();
  AwaitPhase("claimant", "Running");
  ExpectUndisturbed("claimant");
  EXPECT_THAT(CreatedPods("rival"), IsEmpty());
  for (const char* job : {"quick", "slow"}) {
    EXPECT_THAT(CreatedPods(job), SizeIs(1));
    EXPECT_THAT(Status(job)["history"].items(), SizeIs(1));
  }
}

}  // namespace
}  // namespace shunter::test
