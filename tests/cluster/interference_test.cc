// Others delete, replace or imitate a job's objects behind the operator's back.
#include <nlohmann/json.hpp>

#include "proxy_fixture.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class InterferenceTest : public ProxyFixture {
 protected:
  // Just as the job's own would be, but for its owner.
  void AddForeignService() {
    Apply(R"(
apiVersion: v1
kind: Service
metadata: {name: train}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {jobset.sigs.k8s.io/jobset-name: train}}
)");
  }

  // A pod with all of a worker's labels and annotations, and its eight GPUs.
  Pod Imitate(const Pod& worker, const std::string& node, const nlohmann::json& owners) {
    nlohmann::json pod = ParseYaml(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: copy-on-{0}}}
spec: {{nodeName: {0}, restartPolicy: Never, containers: [{{name: node, image: other, resources: {{limits: {{nvidia.com/gpu: 8}}}}}}]}}
)",
                                               node))[0]
                             .json();
    for (const char* part : {"labels", "annotations"}) pod["metadata"][part] = worker.object["metadata"][part].json();
    pod["metadata"]["ownerReferences"] = owners;
    Apply(pod.dump());
    Eventually([&] { return GetPod("copy-on-" + node).ready; });
    return GetPod("copy-on-" + node);
  }

  std::string UidOfTrain() { return Get("TrainJob", "train")["metadata.uid"].text(); }
};

TEST_F(InterferenceTest, LateStatusOfADeletedJobDoesNotLandOnItsNamesake) {
  AddGpuNodes("h100", 3);
  StartBehind(proxy_);
  proxy_.Hold([](const Call& call) { return call.resource == "trainjobs/status"; });
  Submit("train", 3);
  Eventually([&] { return proxy_.held() == 1; });
  proxy_.Lag("trainjobs");
  Delete("TrainJob", "train");
  Submit("train", 1);
  proxy_.Release();
  Eventually([&] { return proxy_.Count("GET", "trainjobs") > 0; });
  EXPECT_FALSE(Status("train").exists());

  proxy_.CatchUp("trainjobs");
  EXPECT_THAT(AwaitAttempt(1), SizeIs(1));
  EXPECT_THAT(CreatedPods("train"), SizeIs(1));
}

TEST_F(InterferenceTest, JobRecreatedInMidStartKeepsNoLatePodOfItsNamesake) {
  AddGpuNodes("h100", 3);
  const Operator& shunter = StartBehind(proxy_);
  SubmitHalfway(3);
  Eventually([&] { return proxy_.held() == 2; });
  const std::string old_uid = UidOfTrain();
  proxy_.Hold([old_uid](const Call& call) { return CreatesPod(call) && call.body.contains(old_uid); });
  Delete("TrainJob", "train");
  Submit("train", 1);
  Eventually([&] { return Status("train").exists(); });
  proxy_.Release();

  Eventually([&] { return CreatedPods("train").size() >= 4 && Pods("train").size() == 1; });
  EXPECT_EQ(AwaitAttempt(1)[0].object["metadata.ownerReferences.0.uid"].text(), UidOfTrain());
  EXPECT_THAT(Causes(Status("train")), IsEmpty());
  EXPECT_THAT(CreatedPods("train"), SizeIs(4));
  Eventually([&] { return shunter.Metric("shunter_pool_committed_devices") == 8; });
}

TEST_F(InterferenceTest, JobThatStopsKeepsItsSeatsForPodsThatAreOnTheirWay) {
  AddGpuNodes("h100", 3);
  const Operator& shunter = StartBehind(proxy_);
  for (const bool deleted : {false, true}) {
    SCOPED_TRACE(deleted ? "deleted" : "suspended");
    SubmitHalfway(3);
    Eventually([&] { return proxy_.held() == 2; });
    deleted ? Delete("TrainJob", "train") : Patch("TrainJob", "train", "spec: {suspend: true}");
    Eventually([&] { return Pods("train").empty(); });
    Submit("next", 2);
    Eventually([&] { return Status("next").exists(); });
    ASSERT_EQ(Status("next")["phase"].text(), "Queued");

    proxy_.Release();
    AwaitAttempt(1, "next");
    for (const char* job : {"train", "next"}) Delete("TrainJob", job);
    Eventually([&] { return shunter.Metric("shunter_pool_free_devices") == 24 && List("Pod").empty(); });
  }
}

TEST_F(InterferenceTest, NamespaceDeletedInMidStartFreesItsDevicesAndLeavesNothing) {
  AddGpuNodes("h100", 3);
  const Operator& shunter = StartBehind(proxy_);
  SubmitHalfway(3);
  const std::string doomed = ns();
  Delete("Namespace", doomed);
  proxy_.Release();

  UseNamespace(NewNamespace());
  Submit("next", 3);
  AwaitAttempt(1, "next");
  // The namespace controller may still be busy with those of earlier tests.
  Eventually([&] { return api().List("TrainJob", doomed).empty() && api().List("Service", doomed).empty(); },
             3 * kPatience);
  EXPECT_THAT(api().List("Pod", doomed), IsEmpty());
  Eventually([&] { return shunter.Metric("shunter_trainjobs") == 1; });
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices"), 24);
}

TEST_F(InterferenceTest, PodsThatCopyAWorkersLabelsAreForeignAndAreLeftAlone) {
  const Gang first = Launch(2, 2);
  const std::vector<std::string> spare = AddGpuNodes("a100-80gb", 3);
  nlohmann::json bystander = first[0].object["metadata.ownerReferences"].json();
  bystander[0]["controller"] = false;
  const nlohmann::json other_kind = {{{"apiVersion", "v1"},
                                      {"kind", "Service"},
                                      {"name", "train"},
                                      {"uid", Get("Service", "train")["metadata.uid"].text()},
                                      {"controller", true}}};
  const Gang copies = {Imitate(first[0], spare[0], nlohmann::json::array()), Imitate(first[1], spare[1], other_kind),
                       Imitate(first[0], spare[2], bystander)};
  // The record goes by labels, so it took some of them for second holders of a rank.
  pod_record().TakeSharedRanks();
  LetOperatorCatchUp();
  EXPECT_EQ(launched().Metric("shunter_pool_foreign_devices"), 24);

  EndContainer(copies[2], {.code = 1});
  EndContainer(copies[1], {.code = 0});
  LetOperatorCatchUp();
  EXPECT_EQ(Status("train")["attempt"].number(), 1);
  EXPECT_FALSE(Status("train")["internal.succeeded"].exists());

  // A restart neither waits for them nor deletes them.
  EndContainer(first[0], {.code = 1});
  AwaitStatus("train", [](const Value& now) { return now["attempt"].number() == 2 && now["ready"].text() == "2/2"; });
  for (const Pod& copy : copies) {
    const Pod now = GetPod(copy.name);
    EXPECT_TRUE(now.uid == copy.uid && !now.deleting) << copy;
  }
}

TEST_F(InterferenceTest, ServiceOfSomeoneElseIsNeverAdopted) {
  AddGpuNodes("h100", 1);
  AddForeignService();
  const std::string version = Get("Service", "train")["metadata.resourceVersion"].text();
  StartOperator();
  Submit("train", 1);
  EXPECT_THAT(AwaitField("train", "history.0.cause", "CreateRefused")["history.0.message"].text(),
              HasSubstr("a Service named train exists and is not this job's"));
  EXPECT_THAT(CreatedPods("train"), IsEmpty());
  EXPECT_EQ(Get("Service", "train")["metadata.resourceVersion"].text(), version);

  Delete("Service", "train");
  AwaitPhase("train", "Running");
}

TEST_F(InterferenceTest, RunningJobWhoseServiceIsTakenBacksOff) {
  AddGpuNodes("h100", 1);
  StartBehind(proxy_);
  Submit("train", 1);
  const Gang gang = AwaitAttempt(1);
  proxy_.Lag("services");
  Delete("Service", "train");
  AddForeignService();

  const int creates = proxy_.Count("POST", "services");
  const Instant start = kube::Clock::now();
  proxy_.CatchUp("services");
  // Waits that double from 5 ms add up to 2.5 s by the tenth attempt. A slow machine only makes it later.
  Eventually([&] { return proxy_.Count("POST", "services") >= creates + 10; });
  EXPECT_GT(kube::Clock::now() - start, Seconds(2));
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
}

TEST_F(InterferenceTest, JobWhoseStatusIsTooLargeToStoreKeepsNoDevices) {
  AddGpuNodes("h100", 1);
  proxy_.Intercept([](const Call& call, const Proxy::Forward& forward) {
    return call.IsWrite() && call.name == "huge" ? Refusal(500, "", "etcdserver: request is too large") : forward();
  });
  StartBehind(proxy_);
  Submit("huge", 1);
  Eventually([&] { return proxy_.Count("PUT", "trainjobs/status") > 0; });

  Submit("train", 1);
  AwaitAttempt(1);
  EXPECT_THAT(CreatedPods("huge"), IsEmpty());
}

// Kubernetes' own collector would take the pod after 40 s or more, and the cause would then be another.
TEST_F(InterferenceTest, NodeDeletedWhileTheOperatorIsAwayIsLostOnItsReturn) {
  const Gang first = Launch(3, 2);
  launched().Kill();
  DeleteNode(first[0].node);
  const Operator& successor = StartOperator();

  AwaitAttempt(2);
  EXPECT_THAT(Causes(Status("train")), ElementsAre("NodeLost"));
  EXPECT_THAT(successor.Log(), HasSubstr("force-deleted"));
}

TEST_F(InterferenceTest, NodeThatTheWatchHasYetToShowIsNotLost) {
  StartBehind(proxy_, {.config = "autoscaleDiscoveredPools: true"});
  proxy_.Lag("nodes");
  AddGpuNodes("h100", 1);
  Apply(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train}
spec: {trainer: {image: train, resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}}
)");
  const Gang gang = AwaitAttempt(1);
  Eventually([&] { return proxy_.Count("LIST", "nodes") > 1; });

  proxy_.CatchUp("nodes");
  LetOperatorCatchUp();
  EXPECT_EQ(Uids(AwaitAttempt(1)), Uids(gang));
}

}  // namespace
}  // namespace shunter::test
