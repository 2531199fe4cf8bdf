#include "runtime_support.h"

#include "support/wait.h"

namespace shunter::test {
namespace {

Replicated Initializer(const std::string& name) {
  return {name, name,
          "containers: [{name: " + name +
              ", image: fetch, env: [{name: STORAGE_URI, value: 'hf://a/b'}, {name: KEEP, value: k}], "
              "volumeMounts: [{name: initializer, mountPath: /workspace}]}]"};
}

}  // namespace

std::string Replicated::Text() const {
  const std::string labels = ancestor.empty() ? "" : "trainer.kubeflow.org/trainjob-ancestor-step: " + ancestor;
  return "{name: " + name + ", template: {metadata: {labels: {" + labels + "}}, spec: {template: {spec: {" + pod +
         "}}, " + job_spec + "}}, " + more + "}";
}

std::string JobSet(const std::string& policy, const std::vector<Replicated>& jobs, const std::string& more,
                   const std::string& name) {
  std::string list;
  for (const Replicated& job : jobs) list += job.Text() + ", ";
  return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, metadata: {name: " + name +
         "}, spec: {template: {spec: {replicatedJobs: [" + list + "], " + more + "}}, " + policy + "}}\n---\n";
}

std::string Single(const std::string& framework, const std::string& pod, const std::string& more) {
  return JobSet("mlPolicy: {" + framework + "}", {{"node", "trainer", pod}}, more);
}

std::string Mpi(const std::string& options) {
  return JobSet("mlPolicy: {mpi: {" + options + "}}",
                {{"node", "", "containers: [{name: node, image: sshd, command: [sshd]}]"},
                 {"launcher", "trainer", kNode, "dependsOn: [{name: node, status: Ready}]"}},
                "successPolicy: {operator: All, targetReplicatedJobs: [launcher]}");
}

std::string Tuning(const std::string& name, const std::string& retention) {
  return JobSet("mlPolicy: {torch: {}}",
                {Initializer("dataset-initializer"),
                 Initializer("model-initializer"),
                 {"node", "trainer",
                  "containers: [{name: node, image: tune, resources: {limits: {nvidia.com/gpu: 2}}, "
                  "command: [tune, run, recipe, epochs=1, output_dir=/workspace/out, tokenizer.path=/workspace/t], "
                  "volumeMounts: [{name: initializer, mountPath: /workspace}]}]",
                  "dependsOn: [{name: dataset-initializer, status: Complete}, "
                  "{name: model-initializer, status: Complete}]"}},
                "volumeClaimPolicies: [{templates: [{metadata: {name: initializer, labels: {team: a}}, "
                "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}}], " +
                    retention + "}]",
                name);
}

Objects::Objects(const std::string& text, int choice) {
  const auto rendered = TryRender(text, choice);
  if (!rendered) Fail(rendered.error());
  items_ = Yaml(rendered->output)["items"];
}

Pod Objects::Host(const std::string& hostname) const {
  const Value pod = items_.Find("spec.hostname", hostname);
  if (!pod.exists()) Fail("no pod has the host name " + hostname);
  return Pod::From(pod);
}

std::vector<std::string> Objects::Hosts() const {
  std::vector<std::string> hosts;
  for (const Value& item : items_.items()) {
    if (item["kind"].text() == "Pod") hosts.push_back(item["spec.hostname"].text());
  }
  return hosts;
}

std::string FieldOf(const Value& container, const std::string& variable) {
  return container["env"].Find("name", variable)["valueFrom.fieldRef.fieldPath"].text();
}

std::string Label(const Pod& pod, const std::string& name) {
  return pod.object["metadata.labels"].Key("jobset.sigs.k8s.io/" + name).text();
}

std::vector<std::string> Column(const Value& list, const std::string& field) {
  std::vector<std::string> names;
  for (const Value& item : list.items()) names.push_back(field.empty() ? item.text() : item[field].text());
  return names;
}

}  // namespace shunter::test
