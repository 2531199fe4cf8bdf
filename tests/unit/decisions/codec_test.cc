#include "api/codec/codec.h"

#include <nlohmann/json.hpp>
#include "render/snapshot.h"
#include "support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::StartsWith;

// Clusters hold statuses in this format. Never edit it: a new format gets a second sample.
constexpr const char* kStoredStatus = R"({
  "phase": "Restarting", "reason": "WorkerFailed", "message": "rank 2 exited 1", "ready": "3/4",
  "placement": {"choice": 1, "accelerator": "a100-80gb", "count": 4, "numNodes": 4, "pool": "a100-80gb"},
  "attempt": 3, "restarts": 1, "observedGeneration": 2, "startTime": "2027-01-04T10:00:00Z",
  "history": [{"attempt": 2, "startTime": "2027-01-04T10:00:00Z", "endTime": "2027-01-04T11:00:00Z",
    "accelerator": "a100-80gb", "cause": "WorkerFailed", "counted": true, "message": "rank 2 exited 1",
    "failures": [{"rank": 2, "node": "b", "exitCode": 1, "reason": "Error", "logTail": "Traceback",
      "time": "2027-01-04T10:59:59Z"}]}],
  "jobsStatus": [{"name": "node", "ready": 0, "succeeded": 0, "failed": 0, "active": 1, "suspended": 0}],
  "internal": {"version": 1, "stage": "Stopping", "sequel": "SamePlacement", "runtimeHash": "0123abcd",
    "choiceKey": "a100:4x4/44136fa3", "ranOn": "a100:4x4/44136fa3", "plan": "a*2,b,c", "unpinned": true,
    "generation": 2, "replaced": "2:3", "succeeded": "0-1,3", "firstQueued": "2027-01-04T09:00:00.250Z",
    "waitingSince": "2027-01-04T09:00:01Z", "resumed": "2027-01-04T09:00:02Z",
    "attemptStarted": "2027-01-04T10:00:00Z", "runningSince": "2027-01-04T10:00:05Z",
    "restartingSince": "2027-01-04T11:00:00Z", "notBefore": "2027-01-04T11:00:02Z", "rapidRestarts": 2, "setbacks": 1,
    "coolDowns": [{"pool": "h100", "accelerator": "h100", "until": "2027-01-04T09:05:00Z"}],
    "avoidedNodes": [{"name": "d", "until": "2027-01-04T11:10:00Z", "excluded": true}], "quota": "gpus"}})";

api::TrainJob WithStatus(const std::string& status) {
  return api::DecodeTrainJob(Yaml("{spec: {}, status: " + status + "}").json());
}

TEST(CodecTest, ErrorsNameTheFieldAndTheFix) {
  const Cases cases = {
      {"trainer: {numNodes: two}", "spec.trainer.numNodes: must be a whole number"},
      {"trainer: {numNodes: 2.5}", "spec.trainer.numNodes: must be a whole number"},
      {"trainer: {numNodes: 4294967297}", "spec.trainer.numNodes: must be at most"},
      {"trainer: {numNode: 2}", "spec.trainer.numNode: unknown field; did you mean numNodes?"},
      {"trainer: {command: torchrun}", "spec.trainer.command: must be a list"},
      {"trainer: {env: [{name: A, value: 4}]}", "spec.trainer.env[0].value: must be text, not 4; put it in quotes"},
      {"trainer: []", "spec.trainer: must be a map"},
      {"suspend: 'true'", "spec.suspend: must be true or false"},
      {"recovery: {strategy: recreate}", "spec.recovery.strategy: must be one of Recreate"},
      {Choices("{type: l4}, {minMemory: 80GB}"), "spec.placement.accelerators[1].minMemory: must be a quantity"}};
  for (const auto& [spec, error] : cases) {
    EXPECT_THAT(api::DecodeTrainJob(Yaml(Job(spec)).json()).errors.at(0).ToString(), StartsWith(error));
  }
}

TEST(CodecTest, NumbersMayComeAsFloatsAsFromThePythonSdk) {
  const auto job =
      api::DecodeTrainJob(Yaml(Job("trainer: {numNodes: 2.0, resourcesPerNode: {limits: {cpu: 0.5}}}")).json());
  EXPECT_THAT(job.errors, IsEmpty());
  EXPECT_EQ(job.spec.trainer.num_nodes, 2);
  EXPECT_EQ(job.spec.trainer.resources_per_node.limits.at("cpu").milli(), 500);
}

TEST(CodecTest, PlanWithoutWhatItsStageNeedsIsDropped) {
  const auto planned = [](const std::string& members) {
    return WithStatus("{internal: {plan: 'a,+', " + members + "}}").status.internal.gang().nodes;
  };
  EXPECT_THAT(planned("stage: Running, attemptStarted: '2030-01-01T00:00:00Z'"), ElementsAre("a", std::nullopt));
  EXPECT_THAT(planned("stage: Running"), IsEmpty());
  EXPECT_THAT(planned("stage: Stopping"), IsEmpty());
}

TEST(CodecTest, StatusOfFormatOneOpensAndLosesNothingWhenWrittenBack) {
  const api::TrainJob job = WithStatus(kStoredStatus);
  ASSERT_FALSE(job.unreadable_status);
  const api::InternalStatus& internal = job.status.internal;
  EXPECT_TRUE(internal.Is<api::Stopping>());
  EXPECT_THAT(internal.gang().nodes, ElementsAre("a", "a", "b", "c"));
  EXPECT_THAT(internal.gang().succeeded, ElementsAre(0, 1, 3));
  EXPECT_THAT(internal.gang().replaced, ElementsAre(Pair(2, 3)));
  EXPECT_EQ(job.status.history.at(0).failures.at(0).exit_code, 1);
  // A job that was placed before there were tiers is Guaranteed.
  std::string with_tier = kStoredStatus;
  with_tier.insert(with_tier.find(R"("numNodes")"), R"("tier": "Guaranteed", )");
  nlohmann::json expected = Yaml(with_tier).json();
  // These belong to other stages, so no operator stores them in this one. StoredStatusTest has each in its own.
  for (const char* member : {"waitingSince", "attemptStarted", "runningSince"}) expected["internal"].erase(member);
  EXPECT_EQ(Yaml(api::EncodeStatusUpdate(job.meta, job.status))["status"].json(), expected);
}

TEST(CodecTest, StatusMayGainFieldsButNotChangeItsFormat) {
  EXPECT_FALSE(WithStatus("{tier: Spot, internal: {version: 1, victims: []}}").unreadable_status);
  const Cases cases = {
      {"version: 2", "version"},         {"stage: Pausing", "stage"},     {"plan: a*x", "plan"},
      {"plan: a*2000000000", "plan"},    {"plan: a*2*3", "plan"},         {"succeeded: 0-2000000000", "succeeded"},
      {"succeeded: 1-2-3", "succeeded"}, {"succeeded: 3-1", "succeeded"}, {"replaced: '1'", "replaced"}};
  for (const auto& [internal, field] : cases) {
    const api::TrainJob job = WithStatus("{internal: {" + internal + "}}");
    EXPECT_EQ(job.unreadable_status.value_or(api::FieldError{}).path, "status.internal." + field) << internal;
  }
}

TEST(CodecTest, SnapshotOpensOnlyWithTheContentThatItsNameStandsFor) {
  const api::Runtime runtime = api::DecodeRuntime(Yaml(Runtime("spec: {containers: [{name: node, image: a}]}")).json());
  api::ConfigMap snapshot = render::RenderSnapshot(runtime, "team");
  EXPECT_EQ(render::ReadSnapshot(snapshot).value().hash, runtime.hash);
  for (const std::string& content : {std::string(R"({"mlPolicy":{}})"), std::string("{"), std::string(9999, '[')}) {
    snapshot.data.begin()->second = content;
    EXPECT_FALSE(render::ReadSnapshot(snapshot));
  }
}

TEST(CodecTest, OtherPeoplesPodsCountOnlyWhileTheyOccupyANode) {
  const auto decode = [](const std::string& node, const std::string& phase) {
    return api::DecodePod(Yaml("{status: {phase: " + phase + "}, spec: {nodeName: '" + node +
                               "', containers: [{resources: {limits: {nvidia.com/gpu: 2}}}]}}")
                              .json());
  };
  EXPECT_EQ(decode("a", "Pending").value().requests.Get("nvidia.com/gpu"), 2);
  EXPECT_FALSE(decode("", "Pending"));
  EXPECT_FALSE(decode("a", "Failed"));
}

TEST(CodecTest, PodThatIsBeingResizedCountsAsForTheScheduler) {
  const auto cpus = [](const std::string& wanted, const std::string& reported, const std::string& condition = "") {
    const Value pod =
        Yaml("{spec: {nodeName: a, containers: [{name: c, resources: {requests: {cpu: " + wanted +
             "}}}]}, status: {containerStatuses: [{name: c, " + reported + "}], conditions: [" + condition + "]}}");
    return api::DecodePod(pod.json()).value().requests.Get("cpu") / 1000;
  };
  EXPECT_EQ(cpus("1", "allocatedResources: {cpu: 4}"), 4);
  EXPECT_EQ(cpus("1", "allocatedResources: {cpu: 1}, resources: {requests: {cpu: 4}}"), 4);
  EXPECT_EQ(cpus("8", "allocatedResources: {cpu: 4}", "{type: PodResizePending, reason: Deferred}"), 8);
  EXPECT_EQ(cpus("999", "allocatedResources: {cpu: 4}", "{type: PodResizePending, reason: Infeasible}"), 4);
  EXPECT_EQ(cpus("999", "resources: {requests: {cpu: 4}}", "{type: PodResizePending, reason: Infeasible}"), 4);
}

}  // namespace
}  // namespace shunter::test
