// What is refused at apply, and what the status says of the rest.
#include <filesystem>

#include "submission.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using BadInputTest = SubmissionTest;
using SchemaTest = SubmissionTest;
using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(BadInputTest, JobStartsWhenItsMissingRuntimeAppears) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", kOwnRuntime + Gang(1, kEightH100));
  const Value status = AwaitReason("train", "RuntimeNotFound");
  EXPECT_EQ(status["phase"].text(), "Queued");
  EXPECT_THAT(status["message"].text(), AllOf(HasSubstr("spec.runtimeRef"), HasSubstr("\"own\"")));
  EXPECT_EQ(AwaitEvent("train", "RuntimeNotFound").type, "Warning");

  Apply(Runtime(kTrainer));
  AwaitPhase("train", "Running");
}

TEST_F(BadInputTest, BadImageIsReportedAndDoesNotWalkTheList) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("a100-80gb", 1);
  Apply(Runtime("containers: [{name: node, image: example.com/missing}]"));
  StartOperator({.config = "coolDownSeconds: 0"});
  Submit("train", kOwnRuntime + Gang(1, kH100ThenA100, "scheduleTimeoutSeconds: 2"));
  const Value blocked = AwaitReason("train", "ImagePullFailed");
  EXPECT_THAT(blocked["message"].text(), HasSubstr("spec.trainer.image"));
  EXPECT_EQ(AwaitEvent("train", "ImagePullFailed").type, "Warning");

  AwaitOperatorTimer(3);
  const Value later = Status("train");
  for (const char* field : {"reason", "attempt", "placement"}) EXPECT_EQ(later[field].text(), blocked[field].text());
}

TEST_F(BadInputTest, KubectlGetShowsEachJobsOwnReason) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("l4", 2);
  Repel("refused", "l4-0");
  Repel("refused", "l4-1");
  StartOperator();
  Submit("healthy", Gang(2, "{type: h100, count: 4}"));
  Eventually([&] { return Status("healthy")["ready"].text() == "2/2"; });
  Submit("crowded", Gang(1, kEightH100));
  Submit("orphan", "runtimeRef: {name: absent}");
  Submit("refused", Gang(1, "{type: l4}"));
  Submit("typo", "trainer: {image: missing}, placement: {accelerators: [{type: l4}]}");
  AwaitReason("crowded", "InsufficientCapacity");
  AwaitReason("orphan", "RuntimeNotFound");
  EXPECT_THAT(AwaitReason("refused", "Unschedulable")["message"].text(), HasSubstr("anti-affinity"));
  AwaitReason("typo", "ImagePullFailed");

  const std::string table = Kubectl({"get", "trainjobs"}).out;
  for (const char* row : {"NAME +PHASE +ACCELERATOR +READY +RESTARTS +REASON +AGE +PROGRESS\n",
                          "crowded +Queued +0/1 +0 +InsufficientCapacity ", "healthy +Running +h100 +2/2 +0 ",
                          "orphan +Queued +0 +RuntimeNotFound ", "refused +Starting +l4 +0/1 +0 +Unschedulable ",
                          "typo +Starting +l4 +0/1 +0 +ImagePullFailed "}) {
    EXPECT_THAT(table, ContainsRegex(row));
  }
  EXPECT_THAT(Kubectl({"get", "trainjobs", "-o", "wide"}).out, HasSubstr("h100: needs 1 node with 8 free"));
}

TEST_F(BadInputTest, UnknownAcceleratorGetsTheNearestNamesAndWhatTheClusterHas) {
  AddGpuNodes("h100", 1);
  AddGpuNodes("NVIDIA-H20", 1);
  StartOperator();
  Submit("typo", Gang(1, "{type: h1000}"));
  const auto helpful = AllOf(HasSubstr("h1000"), HasSubstr("if you meant h100"), HasSubstr("cluster has h100, h20"));
  EXPECT_THAT(AwaitReason("typo", "UnknownAccelerator")["message"].text(), helpful);
  EXPECT_THAT(AwaitEvent("typo", "UnknownAccelerator").message, helpful);

  Submit("uncatalogued", Gang(1, "{type: NVIDIA-H20}"));
  EXPECT_EQ(AwaitAccelerator("uncatalogued"), "h20");
}

TEST_F(BadInputTest, MisspeltTemplateFieldIsReportedWhileOtherJobsGoOn) {
  AddGpuNodes("h100", 1);
  Apply(Runtime("containers: [{name: node, image: train, resorces: {limits: {cpu: 1}}}]"));
  StartOperator();
  Submit("typo", kOwnRuntime + Gang(1, kEightH100));
  EXPECT_THAT(AwaitReason("typo", "CreateRefused")["message"].text(), HasSubstr("resorces"));
  EXPECT_THAT(AwaitEvent("typo", "CreateRefused").message, HasSubstr("resorces"));
  Submit("other", Gang(1, kEightH100));
  Complete("other");
  EXPECT_THAT(CreatedPods("typo"), IsEmpty());

  Apply(Runtime(kTrainer));
  EXPECT_EQ(AwaitPhase("typo", "Running")["restarts"].number(), 0);
}

TEST_F(BadInputTest, MistakesThatTheSchemaCannotSeeNameTheirField) {
  Apply(Runtime("containers: {name: node}"));
  StartOperator();
  Submit("alias", Gang(1, "{type: a100-80gb}, {type: NVIDIA-A100-80GB}"));
  Submit("split", "trainer: {resourcesPerNode: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/mig-1g.5gb: 1}}}");
  Apply(Job("annotated", "", "annotations: {shunter.dev/accelerators: 'h100:eight'}"));
  Submit("template", kOwnRuntime);

  for (const auto& [job, field] : Cases{{"alias", "spec.placement.accelerators[1]: repeats"},
                                        {"split", "spec.trainer.resourcesPerNode: asks for both"},
                                        {"annotated", "shunter.dev/accelerators: \"h100:eight\""}}) {
    EXPECT_THAT(AwaitReason(job, "InvalidSpec")["message"].text(), HasSubstr(field));
    EXPECT_THAT(AwaitEvent(job, "InvalidSpec").message, HasSubstr(field));
  }
  EXPECT_THAT(AwaitReason("template", "InvalidRuntime")["message"].text(), HasSubstr("containers: must be a list"));
}

TEST_F(SchemaTest, BadChoicesAreRefusedInJobsAndRuntimes) {
  const Cases cases = {
      {"", "at least 1 items"},
      {"{type: a}, {type: b}, {type: c}, {type: d}, {type: e}, {type: f}, {type: g}, {type: h}, {type: i}",
       "at most 8"},
      {"{count: 8}", "name a type such as h100"},
      {"{type: ''}", "at least 1 chars"},
      {"{type: h100, count: 0}", "count in body should be greater than or equal to 1"},
      {"{type: h100, numNodes: 10001}", "less than or equal to 10000"},
      {"{type: h100, waitSeconds: -1}", "greater than or equal to 0"},
      {"{type: h100, cuont: 8}", "unknown field"},
      {"{type: Any}, {type: h100}", "must be the last choice"},
      {"{type: any}, {type: any, count: 2}", "must be the last choice"},
      {"{type: h100, waitSeconds: 5}, {type: l4}, {type: h100}", "repeats an earlier one"},
      {"{mig: 3g}", "is not a MIG profile"},
      {"{mig: 0g.10gb}", "is not a MIG profile"},
      {"{type: h100, minCuda: twelve}", "must be a version"},
      {"{type: h100, minMemory: 80GB}", "minMemory"},
      {"{type: h100, minMemory: 80}", "needs a unit"},
      {"{type: h100, minMemory: '80'}", "needs a unit"},
      {"{type: h100, resources: {cpu: -1}}", "greater than or equal to 0"},
      {"{type: h100, env: [{name: A}, {name: A}]}", "Duplicate value"},
      {"{type: h100, env: [{name: A, value: 4}]}", "must be of type string"},
  };
  for (const auto& [choices, message] : cases) {
    SCOPED_TRACE(choices);
    EXPECT_THAT(TryApply(Job("bad", Gang(1, choices))), HasSubstr(message));
    EXPECT_THAT(TryApply(Runtime(kTrainer, "placement: {accelerators: [" + choices + "]}")), HasSubstr(message));
  }
  EXPECT_THAT(List("TrainJob"), IsEmpty());
}

TEST_F(SchemaTest, ChoicesThatDifferInAnyOtherFieldAreNoRepeat) {
  EXPECT_EQ(TryApply(Job("varied", Gang(1, R"({type: h100}, {type: h100, count: 2}, {type: h100, numNodes: 2},
    {type: h100, mig: 1g.10gb+me}, {type: h100, minMemory: 80Gi}, {type: h100, minCuda: "12"},
    {type: h100, resources: {cpu: 1}}, {type: h100, env: [{name: A}]})"))),
            "");
  EXPECT_EQ(TryApply(Job("any-slice", Gang(1, "{type: any, mig: 1g.10gb}, {type: any, minMemory: 85899345920}"))), "");
  EXPECT_EQ(TryApply(Job("zero", "trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 0, mig-1g.5gb: 1}}}")), "");
}

TEST_F(SchemaTest, BadJobsAreRefused) {
  const Cases cases = {
      {"trainer: {resourcesPerNode: {limits: {nvidia.com/mig-1g.5gb: 1, mig-2g.10gb: 1}}}", "one kind of accelerator"},
      {"trainer: {resourcesPerNode: {requests: {nvidia.com/gpu: '1', mig-2g.10gb: 1}}}", "one kind of accelerator"},
      {"trainer: {resourcesPerNode: {limits: {memory: 8GB}}}", "limits.memory"},
      {"trainer: {numNodes: 0}", "numNodes"},
      {"trainer: {numProcPerNode: 0}", "numProcPerNode"},
      {"runtimeRef: {name: a, kind: Runtime}", "supported values"},
      {"runtimeRef: {name: a, apiGroup: example.com}", "supported values"},
      {"runtimeRef: {}", "Required value"},
      {"placement: {scheduleTimeoutSeconds: 0}", "scheduleTimeoutSeconds"},
      {"recovery: {strategy: Retry}", "supported values"},
      {"recovery: {maxRestarts: -1}", "maxRestarts"},
      {"recovery: {resetAfterSeconds: 0}", "resetAfterSeconds"},
      {"recovery: {failOnExitCodes: [0]}", "failOnExitCodes[0]"},
      {"recovery: {failOnExitCodes: [256]}", "failOnExitCodes[0]"},
      {"activeDeadlineSeconds: 0", "activeDeadlineSeconds"},
      {"ttlSecondsAfterFinished: -1", "ttlSecondsAfterFinished"},
  };
  for (const auto& [spec, message] : cases) EXPECT_THAT(TryApply(Job("bad", spec)), HasSubstr(message)) << spec;
  for (const char* name : {"7b", "llama.v2"}) EXPECT_THAT(TryApply(Job(name, "")), HasSubstr("also names a Service"));
}

TEST_F(SchemaTest, WhatAJobRunsCannotBeEditedOnceItRuns) {
  Submit("train", "trainer: {image: a}, activeDeadlineSeconds: 60");
  for (const char* edit : {"runtimeRef: {name: b}", "activeDeadlineSeconds: 61", "activeDeadlineSeconds: null"}) {
    EXPECT_THAT(TryPatch("TrainJob", "train", fmt::format("spec: {{{}}}", edit)), HasSubstr("submit it again")) << edit;
  }
  for (const char* phase : {"Starting", "Running", "Restarting", "Complete"}) {
    Patch("TrainJob", "train/status", fmt::format("status: {{phase: {}}}", phase));
    for (const char* edit : {"spec: {trainer: {image: b}}", "spec: {trainer: null}"}) {
      EXPECT_THAT(TryPatch("TrainJob", "train", edit), HasSubstr("only while the job is queued or suspended")) << edit;
    }
  }
}

TEST_F(SchemaTest, RuntimeHoldsWellFormedJobs) {
  Apply(Runtime(kTrainer));
  const std::string rest = "template: {spec: {template: {}}}";
  for (const auto& [jobs, message] : Cases{{"", "at least 1 items"},
                                           {"{name: a, " + rest + "}, {name: a, " + rest + "}", "Duplicate value"},
                                           {"{name: a, replicas: 0, " + rest + "}", "replicas"},
                                           {"{name: Node, " + rest + "}", "should match"},
                                           {"{name: node}", "Required value"}}) {
    EXPECT_THAT(TryPatch("TrainingRuntime", "own", "spec: {template: {spec: {replicatedJobs: [" + jobs + "]}}}"),
                HasSubstr(message));
  }
}

TEST_F(SchemaTest, KubectlExplainDescribesTheFields) {
  Output output;
  // The server publishes a new schema a moment after it serves it.
  Eventually([&] {
    output = Kubectl({"explain", "trainjob.spec.placement.accelerators"});
    return output.code == 0;
  });
  EXPECT_THAT(output.out, AllOf(HasSubstr("best first"), HasSubstr("waitSeconds"), Not(HasSubstr("no description"))));
  EXPECT_THAT(Kubectl({"explain", "clustertrainingruntime.spec"}).out, HasSubstr("defaults for jobs"));
}

TEST_F(SchemaTest, EveryExampleIsAccepted) {
  namespace fs = std::filesystem;
  const auto accepted = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"apply", "--dry-run=server", "--validate=strict"});
    const Output output = Kubectl(arguments);
    EXPECT_EQ(output.code, 0) << output.err;
    return output.out;
  };
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(fs::path(SHUNTER_SOURCE_DIR) / "examples")) {
    const fs::path& path = entry.path();
    if (path.filename() == "kustomization.yaml") {
      accepted({"--kustomize", path.parent_path()});
    } else if (path.extension() == ".yaml") {
      files.push_back("--filename=" + path.string());
    }
  }
  EXPECT_THAT(accepted(files), AllOf(HasSubstr("/llama"), HasSubstr("/torch-distributed")));
}

TEST_F(BadInputTest, TypoInALaterChoiceIsReportedAlthoughAnEarlierOneFits) {
  AddGpuNodes("h100", 1);
  StartOperator();
  Submit("train", Gang(1, "{type: h100}, {type: a1000}"));
  EXPECT_EQ(AwaitAccelerator("train"), "h100");
  EXPECT_THAT(AwaitEvent("train", "UnknownAccelerator").message, HasSubstr("if you meant a100"));
}

TEST_F(BadInputTest, DeeplyNestedJobIsRefusedAndStopsNoOther) {
  AddGpuNodes("h100", 2);
  const auto create_deep = [&](const std::string& name) {
    const std::string value = std::string(300, '[') + std::string(300, ']');
    Require(api().client().Call(
        {.method = "POST",
         .path = "/apis/trainer.kubeflow.org/v1alpha1/namespaces/" + ns() + "/trainjobs",
         .body =
             R"({"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "metadata": {"name": ")" + name +
             R"("}, "spec": {"trainer": {"resourcesPerNode": {"limits": {"gpu": 1}}, "env": [{"name": "A", "valueFrom": {"deep": )" +
             value + "}}]}}}"}));
  };
  create_deep("listed");
  StartOperator();
  create_deep("watched");
  Submit("train", Gang(1, kEightH100));
  AwaitPhase("train", "Running");
  for (const char* job : {"listed", "watched"})
    EXPECT_THAT(AwaitEvent(job, "CreateRefused").message, HasSubstr("valueFrom.deep"));
  EXPECT_EQ(Kubectl({"delete", "trainjobs", "listed", "watched"}).code, 0);
}

TEST_F(BadInputTest, JobThatWaitingWillNotHelpIsToldWhatToChange) {
  AddGpuNodes("h100", 2);
  StartOperator();
  Submit("total", Gang(1, "{type: h100, count: 16}"));
  Submit("wide", Gang(3, kEightH100));
  Submit("bare", "trainer: {image: train}");
  Submit("plural", "trainer: {resourcesPerNode: {limits: {nvidia.com/gpus: 1}}}");
  Apply(Job("singular", "trainer: {image: train}", "annotations: {shunter.dev/accelerator: h100}"));
  AwaitMessage("total", "no node has more than 8: lower count");
  AwaitMessage("wide", "even empty the pool holds only 2 workers");
  AwaitMessage("bare", "the job asks for no accelerator");
  AwaitMessage("plural", "2 nodes with no nvidia.com/gpus at all");
  AwaitMessage("singular", "did you mean shunter.dev/accelerators?");

  Patch("TrainJob", "singular",
        "metadata: {annotations: {shunter.dev/accelerator: null, shunter.dev/accelerators: h100}}");
  AwaitPhase("singular", "Running");
}

}  // namespace
}  // namespace shunter::test
