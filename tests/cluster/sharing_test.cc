// Jobs that compete for the same devices.
#include "pool_fixture.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;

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

TEST_F(SharingTest, NamespacesThatQueueTrialsOneAfterAnotherShareTheSlicesEvenly) {
  constexpr int kTrials = 200;
  constexpr int kSlices = 21;
  AddNode(Node("sliced").Gpus("a100-80gb", 3).MixedMig({{"1g.10gb", kSlices}}, 3));
  const Operator& shunter = StartOperator();
  const std::vector<std::string> homes = {ns(), NewNamespace(), NewNamespace()};
  const auto await_jobs = [&](const Labels& labels, int count) {
    Eventually([&] { return shunter.Metric("shunter_trainjobs", labels) == count; }, 3 * kPatience);
  };
  for (const std::string& home : homes) {
    UseNamespace(home);
    for (int trial = 0; trial < kTrials; ++trial) Submit(fmt::format("trial-{:03}", trial), Gang(1, "{mig: 1g.10gb}"));
    await_jobs({{"phase", "Running"}}, kSlices);
  }
  await_jobs({{"phase", "Queued"}}, 3 * kTrials - kSlices);

  const auto running = [&] {
    std::vector<Pod> pods;
    for (const Value& pod : api().List("Pod", "", {.fields = "status.phase=Running"})) pods.push_back(Pod::From(pod));
    return pods;
  };
  // Ends the first of the running trials, and returns each namespace's share once others have taken their place.
  int completed = 0;
  const auto shares_after_ending = [&](int count) {
    const std::vector<Pod> before = running();
    for (int index = 0; index < count; ++index) EndContainer(before.at(index), {});
    await_jobs({{"phase", "Complete"}}, completed += count);
    await_jobs({{"phase", "Running"}}, kSlices);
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
}  // namespace shunter::test
