// `shunter convert`, judged by the pods that its output makes.
#include "offline.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Pair;

Output Convert(const std::string& manifests) { return Offline({"convert", "-f", "-"}, "---\n" + manifests); }

Value JobIn(const Output& output) { return ParseYaml(output.out).back()["spec"]; }

// The pieces are the members of YAML flow maps.
std::string Replica(int replicas, const std::string& container, const std::string& pod = "",
                    const std::string& sidecar = "") {
  return "{replicas: " + std::to_string(replicas) + ", template: {spec: {containers: [" + sidecar +
         "{name: pytorch, image: train, " + container + "}], " + pod + "}}}";
}

std::string PyTorchJob(const std::string& replicas, const std::string& spec = "runPolicy: {backoffLimit: 2}") {
  return "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: bert}, spec: {pytorchReplicaSpecs: {" +
         replicas + "}, " + spec + "}}";
}

std::string JobSet(const std::string& jobs, const std::string& spec = "") {
  return "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set, annotations: "
         "{alpha.jobset.sigs.k8s.io/exclusive-topology: rack}}, spec: {replicatedJobs: [" +
         jobs + "], " + spec + "}}";
}

TEST(ConvertTest, AScriptWithoutTorchrunGetsItsRendezvousAndKeepsItsPod) {
  const auto replica = [](int count) {
    return Replica(count,
                   "command: [python, a.py, --host=bert-master-0], env: [{name: A, value: b}], resources: {limits: "
                   "{nvidia.com/gpu: 4, memory: 8Gi}}, volumeMounts: [{name: data, mountPath: /data}]",
                   "volumes: [{name: data, nfs: {server: s, path: /}}], serviceAccountName: trainer",
                   "{name: proxy, image: p}, ");
  };
  const Output output = Convert(PyTorchJob("Master: " + replica(1) + ", Worker: " + replica(2)));
  EXPECT_EQ(output.err, "");
  EXPECT_EQ(JobIn(output)["recovery.maxRestarts"].number(), 2);
  const std::vector<Value> pods = PodsFrom(output);
  ASSERT_EQ(pods.size(), 3U);
  for (const int container : {0, 1}) {
    EXPECT_THAT(Started(pods[2], container).env,
                IsSupersetOf({Pair("RANK", "2"), Pair("WORLD_SIZE", "3"), Pair("MASTER_ADDR", "bert-node-0-0.bert"),
                              Pair("MASTER_PORT", "23456")}));
  }
  EXPECT_EQ(Started(pods[2], 1).words.back(), "--host=bert-node-0-0.bert");
  EXPECT_EQ(Started(pods[2], 1).env["A"], "b");
  EXPECT_EQ(pods[2]["spec.containers.1.resources.limits"].text(), R"({"memory":"8Gi","nvidia.com/gpu":"4"})");
  EXPECT_EQ(pods[2]["spec.volumes.0.nfs.server"].text(), "s");
  EXPECT_EQ(pods[2]["spec.serviceAccountName"].text(), "trainer");
}

TEST(ConvertTest, AMasterKeepsItsOwnCommandVariablesAndVolumes) {
  const Output output = Convert(PyTorchJob(
      "Master: " +
      Replica(
          1,
          R"yaml(command: [sh, -c], args: ['echo "$ROLE $ONLY $0"', 'a "b" $(ROLE)'], env: [{name: ROLE, value: chief}], volumeMounts: [{name: out, mountPath: /out}])yaml",
          "volumes: [{name: out, emptyDir: {}}]") +
      ", Worker: " +
      Replica(1,
              "command: [sh, -c, 'echo $ROLE $ONLY'], env: [{name: ROLE, value: helper}, {name: ONLY, value: here}]")));
  const std::vector<Value> pods = PodsFrom(output);
  EXPECT_EQ(Started(pods.at(0)).Run(), "chief  a \"b\" chief\n");
  EXPECT_EQ(Started(pods.at(1)).Run(), "helper here\n");
  EXPECT_EQ(pods[0]["spec.containers.0.volumeMounts.0.mountPath"].text(), "/out");
  EXPECT_THAT(output.err, testing::Not(HasSubstr("not carried over")));
}

TEST(ConvertTest, NamesEachFieldThatItDoesNotCarryOver) {
  const Output output = Convert(
      PyTorchJob("Master: " + Replica(1, "resources: {limits: {cpu: 1}}", "nodeSelector: {a/b: c}") +
                     ", Worker: " + Replica(1, "resources: {limits: {cpu: 2}}, env: [{name: RANK, value: '7'}]"),
                 "runPolicy: {cleanPodPolicy: All, backofLimit: 1, managedBy: a/b, schedulingPolicy: {queue: q}}, "
                 "elasticPolicy: {metrics: [{type: Resource}]}"));
  EXPECT_EQ(output.code, 0);
  for (const char* field :
       {"Master.template.spec.containers[0].resources.limits.cpu", "Master.template.spec.nodeSelector",
        "runPolicy.cleanPodPolicy", "backofLimit: is not carried over; did you mean backoffLimit?",
        "runPolicy.managedBy", "schedulingPolicy.queue", "elasticPolicy.metrics",
        "Worker.restartPolicy: restarts without end", "sets RANK"}) {
    EXPECT_THAT(output.err, HasSubstr(field));
  }
}

TEST(ConvertTest, RestartPoliciesAndTimersKeepTheirMeaning) {
  const auto under = [](const std::string& policy) {
    return JobIn(Convert(PyTorchJob(
        "Worker: {restartPolicy: " + policy + ", " + Replica(2, "").substr(1),
        "runPolicy: {backoffLimit: 5, activeDeadlineSeconds: 60, ttlSecondsAfterFinished: 9, suspend: true}")));
  };
  EXPECT_EQ(under("Never")["recovery"].text(), R"({"maxRestarts":0})");
  EXPECT_EQ(under("ExitCode")["recovery.failOnExitCodes"].items().size(), 127U);
  const Value job = under("OnFailure");
  EXPECT_EQ(job["recovery.maxRestarts"].number(), 5);
  EXPECT_EQ(job["activeDeadlineSeconds"].number(), 60);
  EXPECT_EQ(job["ttlSecondsAfterFinished"].number(), 9);
  EXPECT_EQ(job["suspend"].text(), "true");
}

TEST(ConvertTest, AnElasticJobKeepsItsStoreAndTheObjectsBesideIt) {
  const Output output = Convert(
      "{apiVersion: v1, kind: Service, metadata: {name: etcd}}\n---\n" +
      PyTorchJob(
          "Worker: " + Replica(2, ""),
          "elasticPolicy: {rdzvBackend: etcd, rdzvHost: etcd, rdzvPort: 2379, nProcPerNode: 8, maxRestarts: 9}"));
  EXPECT_EQ(ParseYaml(output.out).at(0)["kind"].text(), "Service");
  EXPECT_THAT(Started(PodsFrom(output).at(1)).env,
              IsSupersetOf({Pair("PET_RDZV_BACKEND", "etcd"), Pair("PET_RDZV_ENDPOINT", "etcd:2379"),
                            Pair("PET_NPROC_PER_NODE", "8"), Pair("PET_MAX_RESTARTS", "9")}));
}

TEST(ConvertTest, ElasticSizesCarryOverUnlessThereIsAMaster) {
  const std::string workers = "Worker: " + Replica(2, "command: [torchrun]");
  const std::string policy = "elasticPolicy: {minReplicas: 1, maxReplicas: 4}";
  EXPECT_EQ(JobIn(Convert(PyTorchJob(workers, policy)))["trainer.elasticPolicy.maxNodes"].number(), 4);
  EXPECT_THAT(Convert(PyTorchJob(workers + ", Master: " + Replica(1, "command: [torchrun]"), policy)).err,
              HasSubstr("sizes are not carried over"));
}

TEST(ConvertTest, AJobSetKeepsItsHostNamesAndItsJobWithDevicesTrains) {
  const Output output = Convert(JobSet(
      "{name: driver, template: {spec: {parallelism: 3, template: {spec: {containers: [{name: d, image: d}]}}}}}, "
      "{name: workers, template: {spec: {parallelism: 2, completions: 2, backoffLimit: 0, template: {spec: "
      "{containers: [{name: log, image: l}, {name: gpu, image: t, resources: {limits: {nvidia.com/gpu: 8}}}]}}}}}",
      "failurePolicy: {maxRestarts: 4}, ttlSecondsAfterFinished: 30, managedBy: kueue.x-k8s.io/multikueue"));
  EXPECT_THAT(output.err, AllOf(HasSubstr("containers[1]: is renamed to node"), HasSubstr("managedBy")));
  EXPECT_EQ(JobIn(output)["ttlSecondsAfterFinished"].number(), 30);
  EXPECT_EQ(ParseYaml(output.out).at(0)["spec.template.spec.failurePolicy.maxRestarts"].number(), 4);
  const std::vector<Value> pods = PodsFrom(output);
  ASSERT_EQ(pods.size(), 5U);
  EXPECT_EQ(pods[1]["spec.hostname"].text() + "." + pods[1]["spec.subdomain"].text(), "set-workers-0-1.set");
  EXPECT_THAT(pods[1]["spec.affinity"].text(), HasSubstr("rack"));
}

TEST(ConvertTest, AJobSetOfOnePodJobsBecomesOneGang) {
  const Output output = Convert(JobSet(
      R"({name: w, replicas: 3, template: {spec: {template: {spec: {containers: [{name: c, image: t, env: [{name: INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['jobset.sigs.k8s.io/job-index']"}}}]}]}}}}})"));
  EXPECT_THAT(output.err, HasSubstr("its Jobs become one, of 3 pods"));
  EXPECT_EQ(Started(PodsFrom(output).at(2)).env["INDEX"], "2");
}

TEST(ConvertTest, WhatCannotRunIsAnErrorWithItsLine) {
  for (const auto& [input, expected] : std::vector<std::pair<std::string, std::string>>{
           {"{apiVersion: v1, kind: Service, metadata: {name: a}}", "no PyTorchJob and no JobSet"},
           {PyTorchJob(""), "line 2: PyTorchJob bert: spec.pytorchReplicaSpecs: needs a Master or a Worker"},
           {PyTorchJob("Worker: {replicas: two}"), "replicas: must be a whole number"},
           {PyTorchJob("Master: " + Replica(2, "")), "only one Master"},
           {JobSet("{name: s, replicas: 2, template: {spec: {parallelism: 2, template: {spec: {nodeSelector: "
                   "{cloud.google.com/gke-tpu-topology: 2x4}, containers: [{name: c, image: t}]}}}}}"),
            "several TPU slices"},
           {JobSet(
                "{name: s, template: {spec: {backofLimit: 1, template: {spec: {containers: [{name: c, image: t}]}}}}}"),
            "did you mean backoffLimit?"}}) {
    const Output output = Convert(input);
    EXPECT_EQ(output.code, 1);
    EXPECT_EQ(output.out, "");
    EXPECT_THAT(output.err, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace shunter::test
