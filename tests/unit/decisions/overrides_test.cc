// Jobs that change their runtime.
#include "runtime_support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Patch(const std::string& job, const std::string& pod, const std::string& manager = "example.com/a") {
  return "{manager: " + manager + ", trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: " + job +
         ", template: {spec: {template: {" + pod + "}}}}]}}}}";
}

const std::string& Patchable() {
  static const std::string kText = Single(
      "torch: {}",
      "containers: [{name: node, image: base, volumeMounts: [{name: a, mountPath: /a, readOnly: true}], "
      "securityContext: {runAsUser: 1}}, {name: proxy, image: p, env: [{name: X, value: x}, {name: Z, value: z}]}], "
      "initContainers: [{name: first, image: i}, {name: second, image: i}], nodeSelector: {zone: a, disk: ssd}, "
      "tolerations: [{key: old, operator: Exists}], imagePullSecrets: [{name: old}], "
      "volumes: [{name: a, emptyDir: {}}, {name: b, configMap: {name: c, optional: true}}]");
  return kText;
}

TEST(OverrideTest, EveryReleasesFormMergesByKubernetesKeys) {
  const std::string spec =
      "serviceAccountName: sa, nodeSelector: {zone: b}, tolerations: [{key: new, operator: Exists}], "
      "schedulingGates: [{name: gate}], imagePullSecrets: [{name: new}], terminationGracePeriodSeconds: 90, "
      "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, configMap: {name: d}}], "
      "initContainers: [{name: second, env: [{name: I, value: i}]}, {name: first}], "
      "containers: [{name: proxy, env: [{name: Z, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}, "
      "{name: node, volumeMounts: [{name: b, mountPath: /a}], securityContext: {runAsGroup: 2}}]";
  const Value patched = Objects(Patchable() + Job("runtimePatches: [" + Patch("node", "spec: {" + spec + "}") + "]"))
                            .Leader()
                            .object["spec"];
  EXPECT_EQ(patched["serviceAccountName"].text(), "sa");
  EXPECT_EQ(patched["nodeSelector"].text(), R"({"disk":"ssd","zone":"b"})");
  EXPECT_THAT(Column(patched["tolerations"], "key"), ElementsAre("new"));
  EXPECT_THAT(Column(patched["imagePullSecrets"]), ElementsAre("new", "old"));
  EXPECT_THAT(Column(patched["schedulingGates"]), ElementsAre("gate"));
  EXPECT_EQ(patched["volumes.0"].text(), R"({"name":"a","persistentVolumeClaim":{"claimName":"data"}})");
  EXPECT_EQ(patched["volumes.1.configMap"].text(), R"({"name":"d","optional":true})");
  EXPECT_THAT(Column(patched["initContainers"]), ElementsAre("first", "second"));
  EXPECT_EQ(patched["initContainers.1.env.0.value"].text(), "i");
  EXPECT_THAT(Column(patched["containers.1.env"], "value"), ElementsAre("x", "", "", "void"));
  EXPECT_EQ(FieldOf(patched["containers.1"], "Z"), "spec.nodeName");
  EXPECT_EQ(patched["containers.0.volumeMounts.0"].text(), R"({"mountPath":"/a","name":"b","readOnly":true})");
  EXPECT_EQ(patched["containers.0.securityContext"].text(), R"({"runAsGroup":2,"runAsUser":1})");
  EXPECT_EQ(patched["containers.0.env"].Find("name", "TORCH_ELASTIC_SHUTDOWN_TIMEOUT")["value"].text(), "90");

  for (const std::string& older : {"podSpecOverrides: [{targetJobs: [{name: node}], " + spec + "}]",
                                   "podTemplateOverrides: [{targetJobs: [{name: node}], spec: {" + spec + "}}]"}) {
    EXPECT_EQ(Objects(Patchable() + Job(older)).Leader().object["spec"].text(), patched.text());
  }
}

TEST(OverrideTest, LaterPatchWinsAndOnlyPodMetadataReachesPods) {
  const Objects objects(
      Job("labels: {team: a}, annotations: {note: b}, runtimePatches: [" +
          Patch("node", "metadata: {labels: {x: '1', z: '1'}, annotations: {shunter.dev/rank: '7'}}") + ", " +
          Patch("node", "metadata: {labels: {z: '2', jobset.sigs.k8s.io/jobset-name: other}}", "example.com/b") +
          ", {manager: example.com/c, time: '2030-01-01T00:00:00Z', "
          "trainingRuntimeSpec: {template: {metadata: {labels: {cost: c}}}}}]"));
  const Pod pod = objects.Leader();
  EXPECT_EQ(pod.object["metadata.labels.x"].text() + pod.object["metadata.labels.z"].text() + pod.job, "12train");
  EXPECT_FALSE(pod.object["metadata.labels.team"].exists());
  EXPECT_FALSE(pod.object["metadata.annotations"].Key("shunter.dev/rank").exists());
  const Value service = objects.Only("Service")["metadata"];
  EXPECT_EQ(service["labels.team"].text() + service["annotations.note"].text() + service["labels.cost"].text(), "abc");
}

TEST(OverrideTest, PatchNarrowsTheNodesThatArePlannedOn) {
  const std::string nodes =
      Document(Node("a").Gpus("l4").Label("zone", "x")) + Document(Node("b").Gpus("l4").Label("zone", "z"));
  const Pod pod = Objects(nodes + Job(Choices("{type: l4}") + ", runtimePatches: [" +
                                      Patch("node", "spec: {nodeSelector: {zone: z}}") + "]"))
                      .Leader();
  EXPECT_THAT(pod.object["spec.affinity"].text(), HasSubstr(R"("values":["b"])"));
}

TEST(OverrideTest, RefusalsNameTheFieldAndTheFix) {
  const auto patched = [](const std::string& job, const std::string& spec) {
    return Patchable() + Job("runtimePatches: [" + Patch(job, "spec: {" + spec + "}") + "]");
  };
  const auto env = [](const std::string& name) { return Job("trainer: {env: [{name: " + name + ", value: x}]}"); };
  const Replicated trainer{"node", "trainer"};
  const Cases cases = {
      {patched("nodes", ""), "replicatedJobs[0].name: the runtime has no job \"nodes\"; it has node"},
      {patched("node", "containers: [{name: main}]"), "template.spec.containers[0].name: the runtime's job"},
      {patched("node", "initContainers: [{name: proxy}]"), "it has first, second"},
      {patched("node", "containers: [{name: node, env: [{name: A}]}]"), "containers[0].env: cannot be set"},
      {patched("node", "priorityClassName: high"), "priorityClassName: unknown field"},
      {Job("podSpecOverrides: [{targetJobs: [{name: launcher}]}]"), "spec.podSpecOverrides[0].targetJobs[0].name"},
      {Job("runtimePatches: [{manager: a.io/b}, {manager: a.io/b}]"), "two entries of the manager"},
      {Job("runtimePatches: [{}]"), "spec.runtimePatches[0]: needs the field manager"},
      {Job("initializer: {model: {storageUri: 'hf://a/b'}}"), "spec.initializer.model: needs a runtime with a job"},
      {Job("initializer: {dataset: {storageUri: a/b}}"), "spec.initializer.dataset.storageUri: must be a URI"},
      {Job("trainer: {numProcPerNode: all}"), "must be a number, auto, cpu or gpu"},
      {Single("xgboost: {}") + env("DMLC_TASK_ID"), "spec.trainer.env[0].name: DMLC_TASK_ID is set by Shunter"},
      {Mpi() + env("OMPI_MCA_plm_rsh_args"), "OMPI_MCA_plm_rsh_args is set by Shunter"},
      {Single("flux: {}") + Job(""), "spec.mlPolicy.flux: Shunter does not support Flux"},
      {Mpi("mpiImplementation: MPICH") + Job(""), "mpiImplementation: Shunter supports only OpenMPI"},
      {Single("torch: {}, jax: {}"), "names several frameworks"},
      {Single("torch: {envInjection: {targets: [{jobName: node, containerNames: [x]}]}}"), "has no container \"x\""},
      {JobSet("", {{"a"}, {"b"}}), "has no trainer"},
      {JobSet("", {{"node", "trainer", kNode, "replicas: 2"}}), "replicas: must be 1"},
      {JobSet("", {{"node", "trainer", kNode, "dependsOn: [{name: b, status: Ready}]"}, {"b"}}),
       "no earlier job \"b\""},
      {JobSet("", {trainer, {"b", "", "containers: [{name: b}]"}}), "containers[0].image: is missing"},
      {JobSet("", {trainer, {"b", "", kNode, "replicas: 10000", "parallelism: 10000"}}), "the most is 10000"},
      {JobSet("", {trainer}, "successPolicy: {operator: Any, targetReplicatedJobs: [b]}"), "there is no job \"b\""},
      {JobSet("", {trainer}, "coordinator: {replicatedJob: node, podIndex: 1}") + Job(""),
       "podIndex: must be at most 0"},
      {JobSet("", {trainer}, "failurePolicy: {rules: [{action: FailJobSet, onJobFailureMessagePatterns: ['(']}]}"),
       "is no RE2 expression"},
      {JobSet("mlPolicy: {mpi: {}}", {{"launcher"}}) + Job("trainer: {numNodes: 2}"), "no job named \"node\""},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Refusal(text), HasSubstr(message)) << text;
}

}  // namespace
}  // namespace shunter::test
