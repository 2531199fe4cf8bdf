// Who is evicted, and for whom nobody is.
#include <nlohmann/json.hpp>

#include "queue_fixture.h"

namespace shunter::faults {
namespace {

using testing::HasSubstr;

constexpr const char* kVictim = "sweep/spot";

class VictimTest : public QueueFixture {
 protected:
  void FillWithSpot(int nodes) {
    cluster_.AddNodes("h100", nodes);
    Submit(kVictim, {.workers = nodes}, kSpot);
  }
  void ExpectNoEviction(const std::string& state, const std::string& words) {
    cluster_.Wait(2 * kHoldAfter);
    EXPECT_EQ(StateOf(kJob), state);
    EXPECT_THAT(MessageOf(kJob), HasSubstr(words));
    EXPECT_TRUE(IsUndisturbed(kVictim));
  }
  static std::string Requiring(const std::string& kind, const std::string& label, const std::string& topology) {
    return Overriding(
        fmt::format("affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
                    "labelSelector: {{matchLabels: {{{}}}}}}}]}}}}",
                    kind, topology, label));
  }
  static constexpr const char* kOwnLabel = "jobset.sigs.k8s.io/jobset-name: llama";
  static constexpr const char* kHost = "kubernetes.io/hostname";
};

TEST_F(VictimTest, FewestDevicesGoAndThenTheNewest) {
  cluster_.AddNodes("h100", 15);
  Submit("sweep/old", {}, kSpot);
  Submit("sweep/new", {}, kSpot);
  Submit("sweep/large", {.workers = 13}, kSpot);
  Submit(kJob, {});
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_EQ(cluster_.Status("sweep/new", "history.0.cause"), "Evicted");
  EXPECT_TRUE(IsUndisturbed("sweep/old") && IsUndisturbed("sweep/large"));
}

TEST_F(VictimTest, SeveralSmallJobsGoBeforeOneWithMoreDevices) {
  cluster_.AddNodes("h100", 5);
  for (const char* job : {"sweep/a", "sweep/b"}) Submit(job, {.gpus = 5}, kSpot);
  Submit("sweep/large", {.workers = 3}, kSpot);
  Submit(kJob, {.workers = 2});
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_TRUE(IsUndisturbed("sweep/large"));
}

TEST_F(VictimTest, NobodyGoesForAGangPastItsQuota) {
  FillWithSpot(2);
  AddQuota("nlp", "requests.nvidia.com/gpu: 8");
  Submit(kJob, {.workers = 2});
  ExpectNoEviction("Queued/QuotaExceeded", "needs 16 of its 8");
}

TEST_F(VictimTest, NobodyGoesForAJobWhoseServiceIsPastItsQuota) {
  FillWithSpot(1);
  AddQuota("nlp", "count/services: 0");
  Submit(kJob, {});
  ExpectNoEviction("Queued/QuotaExceeded", "count/services");
}

TEST_F(VictimTest, QuotaThatHoldsOneOfTwoPreemptorsCostsOneVictim) {
  cluster_.AddNodes("h100", 2);
  for (const char* job : {kVictim, "sweep/newer"}) Submit(job, {}, kSpot);
  AddQuota("nlp", "requests.nvidia.com/gpu: 8");
  cluster_.Submit("nlp/first", Gang(1));
  cluster_.Submit(kJob, Gang(1));
  ExpectNoEviction("Queued/QuotaExceeded", "needs 8, and others use 8 of its 8");
  EXPECT_EQ(StateOf("nlp/first"), "Running");
}

TEST_F(VictimTest, QuotaCountsAJobThatWasPlacedInTheSameRound) {
  cluster_.AddNodes("h100", 2);
  Submit(kVictim, {}, kSpot);
  AddQuota("nlp", "requests.nvidia.com/gpu: 16", "requests.nvidia.com/gpu: 4");
  // It keeps both from being placed before the other has come.
  cluster_.ReplaceOperator();
  cluster_.nodes().unschedulable = {"h100-0", "h100-1"};
  cluster_.Submit("nlp/first", Gang(1));
  cluster_.Submit(kJob, Gang(1));
  cluster_.Await(kJob, "reason", "QuotaExceeded");
  EXPECT_TRUE(IsUndisturbed(kVictim));
}

TEST_F(VictimTest, QuotaCountsALauncherThatHasNoSeat) {
  FillWithSpot(1);
  const std::string pod = fmt::format("template: {{spec: {{template: {{spec: {{{}}}}}}}}}", kTrainer);
  cluster_.Create(
      fmt::format("{{kind: ClusterTrainingRuntime, metadata: {{name: own}}, spec: {{mlPolicy: {{mpi: {{}}}}, "
                  "template: {{spec: {{replicatedJobs: [{{name: node, {0}}}, {{name: launcher, {0}}}]}}}}}}}}",
                  pod));
  AddQuota("nlp", "pods: 1");
  Submit(kJob, {}, "", kOwnRuntime);
  ExpectNoEviction("Queued/QuotaExceeded", "needs 2 of its 1");
}

TEST_F(VictimTest, VictimOfItsOwnNamespaceFreesTheQuota) {
  FillWithSpot(1);
  AddQuota("sweep", "requests.nvidia.com/gpu: 8", "requests.nvidia.com/gpu: 8");
  Submit("sweep/urgent", {});
  cluster_.Await("sweep/urgent", "phase", "Running");
}

TEST_F(VictimTest, NobodyGoesWhileTheVeryPodsOfThePlanWouldBeRefused) {
  FillWithSpot(1);
  cluster_.server().admit_pod = [](nlohmann::json& pod) {
    return pod["spec"].contains("affinity") ? std::optional(Refusal(403, "Forbidden", "no pins")) : std::nullopt;
  };
  Submit(kJob, {});
  ExpectNoEviction("Queued/CreateRefused", "no pins");
  cluster_.server().admit_pod = nullptr;
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(VictimTest, NobodyGoesWhileTheDryRunHasNoAnswer) {
  FillWithSpot(1);
  cluster_.server().admit_pod = [](nlohmann::json& /*pod*/) { return Refusal(500, "InternalError"); };
  Submit(kJob, {});
  ExpectNoEviction("Queued/CreateRefused", "did not answer");
  cluster_.server().admit_pod = nullptr;
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(VictimTest, RefusalOfOneJobsPodIsNotTakenForItsLikes) {
  FillWithSpot(1);
  cluster_.server().admit_pod = [](nlohmann::json& pod) {
    return pod.dump().contains("mine-coins") ? std::optional(Refusal(403, "Forbidden", "no mining")) : std::nullopt;
  };
  cluster_.Submit("nlp/bad", Gang(1, "", "", "command: [mine-coins]"));
  cluster_.Submit(kJob, Gang(1, "", "", "command: [train]"));
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_EQ(StateOf("nlp/bad"), "Queued/CreateRefused");
}

TEST_F(VictimTest, NobodyGoesForWorkersThatMayNotShareTheOnlyNode) {
  FillWithSpot(1);
  Submit(kJob, {.workers = 2, .gpus = 4}, "", Requiring("podAntiAffinity", kOwnLabel, kHost));
  ExpectNoEviction("Queued/InsufficientCapacity", "one worker on a node");
}

TEST_F(VictimTest, NobodyGoesForWorkersThatMayNotShareTheOnlyZone) {
  FillWithSpot(2);
  for (const char* node : {"h100-0", "h100-1"}) cluster_.Label(node, "zone");
  Submit(kJob, {.workers = 2}, "", Requiring("podAntiAffinity", kOwnLabel, "zone"));
  ExpectNoEviction("Queued/InsufficientCapacity", "evicting Spot jobs would not make room");
  cluster_.EditNode("h100-1", "metadata: {labels: {zone: other}}");
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(VictimTest, NobodyGoesForWorkersThatMustSpreadOverALabelThatNoNodeHas) {
  FillWithSpot(1);
  AddRuntime(std::string(kTrainer) +
             "topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]");
  Submit(kJob, {}, "", kOwnRuntime);
  ExpectNoEviction("Queued/NoMatchingNodes", "topology spread");
}

TEST_F(VictimTest, NobodyGoesUntilThePodThatTheWorkersMustJoinExists) {
  FillWithSpot(1);
  Submit(kJob, {}, "", Requiring("podAffinity", "app: cache", kHost));
  ExpectNoEviction("Queued/NoMatchingNodes", "pod affinity");
  cluster_.Create(
      "{kind: Pod, metadata: {namespace: nlp, name: cache, labels: {app: cache}}, spec: {nodeName: h100-0, "
      "containers: [{name: node, image: cache}]}}");
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(VictimTest, VictimIsNotOnTheNodeOfAPodThatTheWorkersMustAvoid) {
  cluster_.AddNodes("h100", 2);
  for (const char* job : {"sweep/older", kVictim}) Submit(job, {}, kSpot);
  cluster_.Create(
      fmt::format("{{kind: Pod, metadata: {{namespace: nlp, name: db, labels: {{app: db}}}}, spec: {{nodeName: "
                  "{}, containers: [{{name: node, image: db}}]}}}}",
                  cluster_.AwaitPods(kVictim, 1)[0].node));
  Submit(kJob, {}, "", Requiring("podAntiAffinity", "app: db", kHost));
  cluster_.Await(kJob, "phase", "Running");
  EXPECT_TRUE(IsUndisturbed(kVictim));
}

TEST_F(VictimTest, NobodyGoesForWorkersWhoseClaimHasNoVolume) {
  FillWithSpot(1);
  cluster_.Create("{kind: PersistentVolumeClaim, metadata: {namespace: nlp, name: data}}");
  Submit(kJob, {}, "", Overriding("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"));
  ExpectNoEviction("Queued/InsufficientCapacity", "until the claim data is bound");
}

TEST_F(VictimTest, NobodyGoesFromANodeWhereAClaimInUseCannotBeMounted) {
  cluster_.AddNodes("h100", 2);
  const std::string mounting = Overriding("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]");
  cluster_.Create("{kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce]}}");
  cluster_.Create("{kind: PersistentVolumeClaim, metadata: {namespace: nlp, name: data}, spec: {volumeName: disk}}");
  Submit("nlp/first", {}, "", mounting);
  Submit(kVictim, {}, kSpot);
  Submit(kJob, {}, "", mounting);
  ExpectNoEviction("Queued/InsufficientCapacity", "another pod's use of its claim");
  Finish("nlp/first");
  cluster_.Await(kJob, "phase", "Running");
}

TEST_F(VictimTest, SpotJobsDoNotHideThatNoNodeIsLargeEnough) {
  FillWithSpot(1);
  Submit(kJob, {.cpus = 200});
  ExpectNoEviction("Queued/InsufficientCapacity", "no node has the 200 of cpu that a worker needs");
}

TEST_F(VictimTest, GangThatTheSchedulerHasRefusedForAHiddenReasonEvictsOnceAnHourAtMost) {
  FillWithSpot(1);
  AddRuntime(std::string(kTrainer) + "schedulerName: absent");
  cluster_.server().admit_pod = [](nlohmann::json& pod) {
    if (pod["spec"].contains("schedulerName")) pod["spec"]["nodeSelector"]["hidden"] = pod["metadata"]["name"];
    if (pod["metadata"]["name"].get<std::string>().ends_with("dry")) pod["spec"].erase("nodeSelector");
    return std::nullopt;
  };
  Submit(kJob, {}, "", kOwnRuntime);
  cluster_.Wait(std::chrono::minutes(55));
  EXPECT_EQ(cluster_.Status(kVictim, "attempt") + " " + StateOf(kVictim), "2 Running");
}

TEST_F(VictimTest, JobThatTurnedSpotHasAnHourToStop) {
  cluster_.AddNodes("h100", 1);
  Reserve("brief", 8, "sweep");
  AddRuntime(std::string(kTrainer) + "terminationGracePeriodSeconds: 86400");
  Submit(kVictim, {}, "", kOwnRuntime);
  const sim::Pod pod = cluster_.AwaitPods(kVictim, 1)[0];
  cluster_.nodes().silent.insert(pod.node);
  cluster_.server().Patch({"acceleratorreservations", "", "brief"},
                          fmt::format(R"({{"spec":{{"end":"{}"}}}})", cluster_.Now()));
  cluster_.Await(kVictim, "placement.tier", "Spot");
  Submit(kJob, {});
  EXPECT_EQ(cluster_.server().Find({"pods", pod.ns, pod.name})["metadata.deletionGracePeriodSeconds"].number(), 3600);
}

}  // namespace
}  // namespace shunter::faults
