// Reservations, the Spot jobs that borrow their devices, and eviction.
#include "pool_fixture.h"
#include "support/chart.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

constexpr std::chrono::hours kDay(24);

class SharingTest : public PoolFixture {
 protected:
  Value AwaitReservation(const std::string& name, const std::string& phase, Where where = Where::current()) {
    return AwaitStatusOf(kReservation, name, "phase", phase, where);
  }

  // Submits a job and waits until it runs.
  void Start(const std::string& job, const std::string& spec, Where where = Where::current()) {
    Submit(job, spec, where);
    AwaitPhase(job, "Running", where);
  }

  // Returns once the wall clock has passed the second in which the object was made, so that the next is younger.
  void LetAge(const char* kind, const std::string& name) {
    const Time created = TimeOf(Get(kind, name)["metadata.creationTimestamp"]);
    Eventually([&] { return kube::WallTime() >= created + Seconds(1); });
  }
};

using ReservationTest = SharingTest;
using EvictionTest = SharingTest;

TEST_F(ReservationTest, FutureReservationLendsItsDevicesAndStartsOnTheClock) {
  AddGpuNodes("h100", 2);
  Operator& shunter = StartOperator();
  const std::string owner = ns();
  Reserve("launch", fmt::format("pool: h100, count: 16, start: '{}'", FromNow(kDay)));
  AwaitReservation("launch", "Scheduled");
  EXPECT_EQ(shunter.Metric("shunter_pool_upcoming_reserved_devices"), 16);
  EXPECT_EQ(shunter.Metric("shunter_pool_reserved_devices"), 0);

  const std::string other = NewNamespace();
  UseNamespace(other);
  Submit("endless", Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("endless", "Reserved")["message"].text(), HasSubstr("activeDeadlineSeconds"));
  Start("brief", Gang(1, kEightH100) + ", activeDeadlineSeconds: 3600");
  Complete("brief");
  Start("borrower", Gang(2, kEightH100, kSpot));
  UseNamespace(owner);
  Submit("train", Gang(2, kEightH100));
  AwaitPhase("train", "Queued");

  const std::string start = FromNow(Seconds(3));
  Patch(kReservation, "launch", fmt::format("spec: {{start: '{}'}}", start));
  const Value status = AwaitPhase("train", "Running");
  EXPECT_GE(status["startTime"].text(), start);
  EXPECT_EQ(status["placement.reservation"].text(), "launch");
  EXPECT_EQ(AwaitStatusOf(kReservation, "launch", "used", "16")["phase"].text(), "Active");
  EXPECT_EQ(shunter.Metric("shunter_reservations", {{"phase", "Active"}}), 1);
  UseNamespace(other);
  EXPECT_THAT(AwaitEvent("borrower", "Evicted").message, AllOf(HasSubstr(owner + "/train"), HasSubstr("launch")));
  Eventually([&] { return shunter.Metric("shunter_evictions_total", {{"reason", "Reservation"}}) == 1; });
  EXPECT_THAT(CreatedPods("endless"), IsEmpty());
}

TEST_F(ReservationTest, OneThatDoesNotFitSaysByHowMuchAndWhenAndPromisesNothing) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string crowded = FromNow(2 * kDay);
  Reserve("first", fmt::format("pool: h100, count: 12, start: '{}', end: '{}'", crowded, FromNow(3 * kDay)));
  AwaitReservation("first", "Scheduled");
  Reserve("afterwards", "pool: h100, count: 16, start: " + Get(kReservation, "first")["spec.end"].text());
  AwaitReservation("afterwards", "Scheduled");
  Delete(kReservation, "afterwards");
  Reserve("second", fmt::format("pool: h100, count: 10, end: '{}'", FromNow(3 * kDay - Seconds(3600))));

  const Value status = AwaitReservation("second", "Unhonoured");
  EXPECT_EQ(status["reason"].text(), "InsufficientCapacity");
  EXPECT_EQ(status["shortBy"].number(), 6);
  EXPECT_EQ(status["shortAt"].text(), crowded);
  EXPECT_THAT(status["message"].text(), AllOf(HasSubstr("6"), HasSubstr(crowded)));

  UseNamespace(NewNamespace());
  Start("brief", Gang(2, kEightH100) + ", activeDeadlineSeconds: 3600");
  Delete(kReservation, "first");
  AwaitStatusOf(kReservation, "second", "shortBy", "10");
  Complete("brief");
  EXPECT_FALSE(AwaitReservation("second", "Active")["shortAt"].exists());
}

TEST_F(ReservationTest, PoolThatShrinksKeepsItsOldestPromisesAlsoAcrossARestart) {
  AddGpuNodes("h100", 3);
  Operator& first = StartOperator();
  for (const char* name : {"c-oldest", "b-middle", "a-newest"}) {
    Reserve(name, "pool: h100, count: 8");
    const Time since = TimeOf(AwaitReservation(name, "Active")["honouredSince"]);
    Eventually([&] { return kube::WallTime() > since; });
  }
  DeleteNode("h100-0");
  EXPECT_EQ(AwaitReservation("a-newest", "Unhonoured")["shortBy"].number(), 8);
  EXPECT_EQ(Get(kReservation, "b-middle")["status.phase"].text(), "Active");

  first.Kill();
  DeleteNode("h100-1");
  StartOperator();
  AwaitReservation("b-middle", "Unhonoured");
  EXPECT_EQ(Get(kReservation, "c-oldest")["status.phase"].text(), "Active");
  AddGpuNodes("h100", 3);
  for (const char* name : {"b-middle", "a-newest"}) AwaitReservation(name, "Active");
}

TEST_F(ReservationTest, SlicesAreReservedApartFromWholeDevices) {
  AddNode(Node("sliced").Gpus("a100-80gb", 2).MixedMig({{"1g.10gb", 7}}, 1));
  StartOperator();
  const std::string owner = ns();
  Reserve("slices", "pool: a100-80gb, mig: 1g.10gb, count: 5");
  AwaitReservation("slices", "Active");

  UseNamespace(NewNamespace());
  Start("whole", Gang(1, "{type: a100}"));
  Start("two", Gang(2, "{mig: 1g.10gb}"));
  Submit("third", Gang(1, "{mig: 1g.10gb}"));
  AwaitReason("third", "Reserved");
  UseNamespace(owner);
  Start("five", Gang(5, "{mig: 1g.10gb}"));
  AwaitStatusOf(kReservation, "slices", "used", "5");
}

TEST_F(ReservationTest, ItsEndMakesAJobSpotButItsDeletionDoesNot) {
  AddGpuNodes("h100", 2);
  StartOperator();
  const std::string keeper = ns();
  const std::string loser = NewNamespace();
  for (const auto& [home, name] : {std::pair(keeper, "deleted"), {loser, "ending"}}) {
    UseNamespace(home);
    Reserve(name, fmt::format("pool: h100, count: 8, end: '{}'", FromNow(kDay)));
    AwaitReservation(name, "Active");
    Start("train", Gang(1, kEightH100));
    EXPECT_EQ(Status("train")["placement.reservation"].text(), name);
  }
  Delete(kReservation, "deleted");
  const std::string end = FromNow(Seconds(2));
  Patch(kReservation, "ending", fmt::format("spec: {{end: '{}'}}", end));

  AwaitStatusOf("TrainJob", "train", "placement.tier", "Spot");
  EXPECT_GE(FormatTime(WholeSeconds(kube::WallTime())), end);
  EXPECT_THAT(AwaitEvent("train", "Demoted").message, HasSubstr("ending"));
  EXPECT_EQ(AwaitReservation("ending", "Expired")["reason"].text(), "Ended");
  ExpectUndisturbed("train");

  UseNamespace(NewNamespace());
  Start("claimant", Gang(1, kEightH100));
  Submit("too-late", Gang(1, kEightH100));
  AwaitReason("too-late", "InsufficientCapacity");
  UseNamespace(loser);
  EXPECT_EQ(AwaitHistory("train", 0)["cause"].text(), "Evicted");
  UseNamespace(keeper);
  EXPECT_EQ(Status("train")["placement.tier"].text(), "Guaranteed");
  ExpectUndisturbed("train");
}

TEST_F(ReservationTest, JobMovesToAnotherOfItsNamespacesReservationsWhenItsOwnEnds) {
  AddGpuNodes("h100", 2);
  StartOperator();
  Reserve("old", "pool: h100, count: 8");
  AwaitReservation("old", "Active");
  Start("train", Gang(1, kEightH100));
  Reserve("new", "pool: h100, count: 8");
  AwaitReservation("new", "Active");

  Patch(kReservation, "old", fmt::format("spec: {{end: '{}'}}", FromNow(Seconds(0))));
  EXPECT_EQ(AwaitStatusOf("TrainJob", "train", "placement.reservation", "new")["placement.tier"].text(), "Guaranteed");
  AwaitStatusOf(kReservation, "new", "used", "8");
  ExpectUndisturbed("train");
}

TEST_F(ReservationTest, NamespaceUserCanWriteNeitherReservationsNorPools) {
  for (const Value& role : RenderChart("user-roles.yaml")) Apply(role.text());
  for (const std::string role : {"admin", "shunter-edit"}) {
    ASSERT_EQ(Kubectl({"create", "rolebinding", role, "--clusterrole", role, "--user=ada"}).code, 0);
  }
  const auto create = [&](const std::string& manifest) {
    return Kubectl({"--as=ada", "create", "--validate=false", "--filename=-"}, "---\n" + manifest);
  };
  Eventually([&] { return create(Job("train", "")).code == 0; });

  EXPECT_THAT(create(Manifest(kReservation, "mine", "pool: h100, count: 8, namespaces: [" + ns() + "]")).err,
              HasSubstr("forbidden"));
  EXPECT_THAT(create(Manifest(kPool, "mine", "nodeSelector: {site: lab}")).err, HasSubstr("forbidden"));
  Reserve("granted", "pool: h100, count: 8");
  EXPECT_THAT(
      Kubectl({"--as=ada", "patch", kReservation, "granted", "--type=merge", R"(-p={"spec":{"count":64}})"}).err,
      HasSubstr("forbidden"));
  EXPECT_THAT(Kubectl({"--as=ada", "delete", kReservation, "granted"}).err, HasSubstr("forbidden"));
}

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

TEST_F(EvictionTest, LowestPriorityGoesFirstThenTheFewestGangsThenTheNewest) {
  Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: research}, value: 100}");
  StartOperator();
  const auto fill = [&](const std::string& job, const std::string& node, int devices, const std::string& more = "") {
    AddNode(Node(node).Gpus("h100"));
    Start(job, Gang(1, fmt::format("{{type: h100, count: {}}}", devices), "tier: Spot, " + more));
  };
  fill("old", "a", 8);
  LetAge("TrainJob", "old");
  fill("new", "b", 8);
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
  EXPECT_THAT(victims_of("first"), ElementsAre("new"));
  EXPECT_THAT(victims_of("second"), ElementsAre("old"));
  EXPECT_THAT(victims_of("third"), UnorderedElementsAre("half-1", "half-2"));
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
