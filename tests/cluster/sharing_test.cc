// Jobs that compete for the same devices, and spot jobs that give back what they borrowed.
#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using SharingTest = PoolFixture;

TEST_F(SharingTest, RaceForTheLastDevicesHasExactlyOneWinner) {
  Operator* shunter = &StartOperator();
  // Each pair has a model, and so a pool, of its own. "R" stands for a reservation and "J" for a job.
  const std::vector<std::pair<std::string, std::string>> races = {{"RR", "h100"}, {"JJ", "h200"}, {"RJ", "b200"},
                                                                  {"JR", "l4"},   {"RR", "l40s"}, {"JJ", "t4"}};
  const std::vector<std::string> homes = {ns(), NewNamespace()};
  for (const auto& [rivals, model] : races) AddGpuNodes(model, 1);
  Eventually([&] { return shunter->Metric("shunter_pool_free_devices") == 8 * races.size(); });

  const auto for_each_rival = [&](const std::string& rivals, const std::string& model, const auto& visit) {
    for (size_t side = 0; side < 2; ++side) {
      UseNamespace(homes[side]);
      visit(rivals[side] == 'R', fmt::format("{}-{}", model, side));
    }
  };
  for (size_t index = 0; index < races.size(); ++index) {
    // The first pairs reach the operator in one batch, and the rest one by one.
    if (index == 0) shunter->Pause();
    if (index == 4) shunter->Resume();
    const std::string& model = races[index].second;
    for_each_rival(races[index].first, model, [&](bool reserves, const std::string& name) {
      if (reserves) return Reserve(name, "count: 6, pool: " + model);
      Submit(name, Gang(1, "{count: 6, type: " + model + "}"));
    });
  }

  // Empty until every race is decided.
  const auto winners = [&] {
    std::vector<std::string> names;
    for (const auto& [rivals, model] : races) {
      size_t losers = 0;
      for_each_rival(rivals, model, [&](bool reserves, const std::string& name) {
        const Value status = Get(reserves ? kReservation : "TrainJob", name)["status"];
        const std::string reason = status["reason"].text();
        if (reason == "Honoured" || reason == "WorkersRunning") names.push_back(name);
        if (reason == "InsufficientCapacity" || reason == "Reserved") ++losers;
      });
      if (losers != 1) return std::vector<std::string>();
    }
    return names;
  };
  std::vector<std::string> first;
  Eventually([&] { return (first = winners()).size() == races.size(); });

  shunter->Kill();
  shunter = &StartOperator();
  AwaitOperatorTimer(0);
  EXPECT_EQ(winners(), first);
  for (const PodEvent& event : pod_record().Events()) {
    EXPECT_TRUE(event.created) << event.pod;
    EXPECT_THAT(first, testing::Contains(event.pod.job));
  }
}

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
