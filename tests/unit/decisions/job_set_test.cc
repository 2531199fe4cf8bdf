// The pods of runtimes with several jobs, and JobSet's fields.
#include "api/codec/codec.h"
#include "runtime_support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

TEST(JobSetTest, InitializerWithNoVolumeCanReadItsJobsNameFromItsLabel) {
  const std::string path = "metadata.labels['jobset.sigs.k8s.io/jobset-name']";
  const Replicated cache{"dataset-initializer", "dataset-initializer",
                         "containers: [{name: dataset-initializer, image: cache, env: [{name: JOB, valueFrom: "
                         "{fieldRef: {apiVersion: v1, fieldPath: \"" +
                             path + "\"}}}]}]"};
  const Pod pod = Objects(JobSet("mlPolicy: {torch: {}}", {cache, {"node", "trainer"}}) +
                          Job("initializer: {dataset: {storageUri: 'cache://a/b'}}"))
                      .Host("train-dataset-initializer-0-0");
  EXPECT_EQ(FieldOf(pod.object["spec.containers.0"], "JOB"), path);
  EXPECT_EQ(pod.job, "train");
}

TEST(JobSetTest, TrainerGetsNoPodGroupAndNoAddressForProgressReports) {
  const Objects objects(JobSet("mlPolicy: {torch: {}}, podGroupPolicy: {volcano: {}}", {{"node", "trainer"}}) +
                        Job(""));
  EXPECT_FALSE(objects.Only("PodGroup").exists());
  EXPECT_THAT(objects.Leader().object.text(),
              testing::Not(testing::AnyOf(HasSubstr("scheduling.k8s.io"), HasSubstr("KUBEFLOW_TRAINER_SERVER"))));
}

TEST(JobSetTest, PodWithNoMainContainerEndsWhenOneFailsOrAllHaveEnded) {
  const Pod pod = Objects(JobSet("", {{"node", "trainer"},
                                      {"pair", "", "containers: [{name: a, image: i}, {name: b, image: i}]"}}) +
                          Job("", "name: train, uid: u"))
                      .Host("train-pair-0-0");
  const auto exit_code = [&](const std::string& first, const std::string& second) {
    const Value seen = Yaml("{metadata: " + pod.object["metadata"].text() +
                            ", status: {phase: Running, containerStatuses: "
                            "[{name: a, state: {" +
                            first + "}}, {name: b, state: {" + second + "}}]}}");
    const auto worker = api::DecodePod(seen.json()).value().worker;
    EXPECT_EQ(worker->role + std::to_string(worker->rank), "pair1");
    return worker->exit ? worker->exit->code : std::nullopt;
  };
  EXPECT_EQ(exit_code("terminated: {exitCode: 0}", "running: {}"), std::nullopt);
  EXPECT_EQ(exit_code("running: {}", "terminated: {exitCode: 3}"), 3);
  EXPECT_EQ(exit_code("terminated: {exitCode: 0}", "terminated: {exitCode: 0}"), 0);
}

TEST(JobSetTest, InitializersTakeTheJobsSettingsAndNoDevicesAndShareItsClaim) {
  const Objects objects(Tuning("torch-distributed") +
                        Job("initializer: {dataset: {storageUri: 's3://b/k', env: [{name: B, value: b}], "
                            "secretRef: {name: keys}}}",
                            "name: train, uid: u"));
  const Pod dataset = objects.Host("train-dataset-initializer-0-0");
  const Value container = dataset.object["spec.containers.0"];
  EXPECT_THAT(Column(container["env"]),
              ElementsAre("STORAGE_URI", "KEEP", "B", "JOB_COMPLETION_INDEX", "NVIDIA_VISIBLE_DEVICES"));
  EXPECT_EQ(container["env.0.value"].text(), "s3://b/k");
  EXPECT_EQ(container["envFrom"].text(), R"([{"secretRef":{"name":"keys"}}])");
  EXPECT_FALSE(container["resources"].exists());
  EXPECT_EQ(Label(dataset, "replicatedjob-name"), "dataset-initializer");
  const Pod model = objects.Host("train-model-initializer-0-0");
  EXPECT_EQ(model.object["spec.containers.0.env.0.value"].text(), "hf://a/b");
  for (const Pod& pod : {dataset, model, objects.Leader()}) {
    EXPECT_EQ(pod.object["spec.volumes.0"].text(),
              R"({"name":"initializer","persistentVolumeClaim":{"claimName":"initializer-train"}})");
    EXPECT_FALSE(pod.object["metadata.labels"].Key("trainer.kubeflow.org/trainjob-ancestor-step").exists());
  }
  const Value claim = objects.Only("PersistentVolumeClaim");
  EXPECT_EQ(claim["metadata.name"].text() + claim["metadata.labels.team"].text(), "initializer-traina");
  EXPECT_EQ(claim["spec.resources.requests.storage"].text(), "20Gi");
  EXPECT_EQ(claim["metadata.ownerReferences.0.uid"].text(), "u");

  const Objects retained(Tuning("torch-distributed", "retentionPolicy: {whenDeleted: Retain}") +
                         Job("", "name: train, uid: u"));
  EXPECT_EQ(retained.Only("PersistentVolumeClaim")["metadata.name"].text(), "initializer-train");
  EXPECT_FALSE(retained.Only("PersistentVolumeClaim")["metadata.ownerReferences"].exists());
}

TEST(JobSetTest, CoordinatorMayBeAStep) {
  const Objects objects(JobSet("",
                               {{"fetch", "", kNode, "", "parallelism: 2"},
                                {"node", "trainer", kNode, "dependsOn: [{name: fetch, status: Complete}]"}},
                               "coordinator: {replicatedJob: fetch, podIndex: 1}") +
                        Job(""));
  EXPECT_EQ(Label(objects.Host("train-node-0-0"), "coordinator"), "train-fetch-0-1.train");
}

TEST(JobSetTest, ReplicasHaveJobSetsIdentity) {
  const Objects objects(JobSet("",
                               {{"server", "", kNode, "replicas: 2, groupName: aux", "parallelism: 2"},
                                {"node", "trainer"},
                                {"board", "", "containers: [{name: web, image: w}]", "groupName: aux"}},
                               "coordinator: {replicatedJob: server, jobIndex: 1, podIndex: 1}") +
                        Job(""));
  EXPECT_THAT(objects.Hosts(), ElementsAre("train-node-0-0", "train-server-0-0", "train-server-0-1", "train-server-1-0",
                                           "train-server-1-1", "train-board-0-0"));
  const Pod pod = objects.Host("train-server-1-0");
  for (const auto& [name, value] : Cases{{"replicatedjob-replicas", "2"},
                                         {"global-replicas", "4"},
                                         {"job-index", "1"},
                                         {"job-global-index", "1"},
                                         {"group-name", "aux"},
                                         {"group-replicas", "3"},
                                         {"job-group-index", "1"},
                                         {"coordinator", "train-server-1-1.train"}}) {
    EXPECT_EQ(Label(pod, name), value) << name;
    EXPECT_EQ(pod.object["metadata.annotations"].Key("jobset.sigs.k8s.io/" + name).text(), value) << name;
  }
  EXPECT_EQ(pod.rank, 0);
  EXPECT_EQ(pod.object["metadata.labels"].Key("batch.kubernetes.io/job-name").text(), "train-server-1");
  const Pod board = objects.Host("train-board-0-0");
  EXPECT_EQ(Label(board, "job-global-index") + Label(board, "job-group-index"), "32");
  EXPECT_NE(Label(board, "job-key"), Label(pod, "job-key"));
  EXPECT_EQ(FieldOf(board.object["spec.containers.0"], "JOB_COMPLETION_INDEX"), kIndex);
}

TEST(JobSetTest, LongestNameFitsEveryRole) {
  const Objects objects(Tuning("torch-distributed") + Job("", "name: " + std::string(63, 'x')));
  EXPECT_THAT(objects.Hosts(), testing::AllOf(SizeIs(3), testing::Each(SizeIs(testing::Le(57)))));
}

TEST(JobSetTest, ExclusiveTopologyKeepsOtherJobsOutOfTheDomain) {
  const std::string key = "alpha.jobset.sigs.k8s.io/exclusive-topology: rack";
  const Pod pod = Objects(Job("annotations: {" + key + "}")).Leader();
  const Value own = pod.object["spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"];
  const Value others = pod.object["spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.0"];
  EXPECT_EQ(own["topologyKey"].text() + others["topologyKey"].text(), "rackrack");
  EXPECT_EQ(own["labelSelector.matchExpressions.0.values.0"].text(), Label(pod, "job-key"));
  EXPECT_THAT(Column(others["labelSelector.matchExpressions"], "operator"), ElementsAre("Exists", "NotIn"));
  EXPECT_EQ(others["namespaceSelector"].text(), "{}");

  const Pod labelled = Objects(Job("annotations: {alpha.jobset.sigs.k8s.io/node-selector: 'true', " + key + "}",
                                   "name: train, namespace: lab"))
                           .Leader();
  EXPECT_EQ(labelled.object["spec.nodeSelector"].text(),
            R"({"alpha.jobset.sigs.k8s.io/namespaced-job":"lab_train-node-0"})");
  EXPECT_FALSE(labelled.object["spec.affinity"].exists());
}

TEST(JobSetTest, FieldsThatRestateWhatHappensAreTakenAndOthersAreNamed) {
  const std::string harmless =
      JobSet(
          "mlPolicy: {torch: {}}, podGroupPolicy: {coscheduling: {scheduleTimeoutSeconds: 60}}",
          {{"node", "trainer", std::string(kNode) + ", schedulerName: volcano, restartPolicy: OnFailure",
            "replicas: 1, groupName: default",
            "completionMode: Indexed, parallelism: 1, completions: 1, suspend: false, podReplacementPolicy: Failed"}},
          "suspend: false, failurePolicy: {restartStrategy: Recreate}, startupPolicy: {startupPolicyOrder: AnyOrder}") +
      Job("");
  EXPECT_EQ(Objects(harmless).Leader().object["spec.schedulerName"].text(), "volcano");
  EXPECT_THAT(TryRender(harmless)->warnings, IsEmpty());

  const std::string idle = JobSet(
                               "mlPolicy: {torch: {elasticPolicy: {minNodes: 1}}}, podGroupPolicy: {volcano: "
                               "{networkTopology: {mode: hard}}}",
                               {{"node", "trainer", kNode, "", "maxFailedIndexes: 1"}}, "ttlSecondsAfterFinished: 0") +
                           Job("");
  EXPECT_THAT(TryRender(idle)->warnings,
              ElementsAre(HasSubstr("torch.elasticPolicy"), HasSubstr("volcano.networkTopology"),
                          HasSubstr("spec.template.spec.ttlSecondsAfterFinished"),
                          HasSubstr("replicatedJobs[0].template.spec.maxFailedIndexes")));
  EXPECT_THAT(TryRender(Single("jax: {}") + Job("trainer: {env: [{name: JAX_PROCESS_ID, value: '0'}]}"))->warnings,
              ElementsAre(HasSubstr("spec.trainer.env[0]: JAX_PROCESS_ID is set by Shunter")));
  EXPECT_THAT(TryRender(Single("flux: {}"))->warnings, ElementsAre(HasSubstr("spec.mlPolicy.flux")));
}

TEST(JobSetTest, AcceleratorsOutsideTheSeatsAreNamed) {
  const Replicated judge{"judge", "", "containers: [{name: node, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]"};
  EXPECT_THAT(TryRender(JobSet("mlPolicy: {torch: {}}", {{"node", "trainer"}, judge}) + Job(""))->warnings,
              ElementsAre(HasSubstr("the accelerators of the runtime's job judge")));
}

}  // namespace
}  // namespace shunter::test
