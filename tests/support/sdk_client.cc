#include "support/sdk_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr const char* kFrameworkLabel = "trainer.kubeflow.org/framework";
constexpr std::string_view kMigPrefix = "nvidia.com/mig-";

kube::Resource TrainerResource(const char* plural) { return {"trainer.kubeflow.org", "v1alpha1", plural}; }
kube::Resource Core(const char* plural) { return {"", "v1", plural}; }

Value Required(const Value& value, const std::string& what) {
  if (!value.exists()) Fail("the SDK raises without " + what);
  return value;
}

SdkClient::Runtime ReadRuntime(const Value& object) {
  const Value policy = Required(object["spec.mlPolicy"], "spec.mlPolicy");
  const bool has_trainer =
      std::ranges::any_of(object["spec.template.spec.replicatedJobs"].items(), [](const Value& job) {
        return job["template.metadata.labels"].Key("trainer.kubeflow.org/trainjob-ancestor-step").exists() &&
               job["template.spec.template.spec.containers"].Find("name", "node")["image"].exists();
      });
  if (!has_trainer) Fail("the SDK finds no trainer in " + object["metadata.name"].text());
  return {.kind = object["kind"].text(),
          .framework = Required(object["metadata.labels"].Key(kFrameworkLabel), kFrameworkLabel).text(),
          .num_nodes = std::max<int64_t>(policy["numNodes"].number(), 1),
          .mpi = policy["mpi"].exists()};
}

// The first limit that it knows names the device.
void ReadDevices(const Value& limits, SdkClient::Step& step) {
  if (limits.json().empty()) return;
  std::vector<std::pair<std::string, std::string>> devices = {{"nvidia.com/gpu", "gpu"}, {"google.com/tpu", "tpu"}};
  for (const auto& limit : limits.json().items()) {
    if (limit.key().starts_with(kMigPrefix)) devices.emplace_back(limit.key(), Split(limit.key(), '/').back());
  }
  devices.insert(devices.end(), {{"huawei.com/Ascend910", "npu"}, {"cpu", "cpu"}});
  for (const auto& [resource, device] : devices) {
    if (!limits.Key(resource).exists()) continue;
    step.device = device;
    step.device_count = limits.Key(resource).text();
    return;
  }
  Fail("the SDK raises on the limits " + limits.text());
}

std::pair<std::string, SdkClient::Step> ReadStep(const Value& pod, bool mpi) {
  const Value labels = pod["metadata.labels"];
  const std::string role = labels.Key("jobset.sigs.k8s.io/replicatedjob-name").text();
  const bool initializer = role.ends_with("-initializer");
  const Value container = Required(pod["spec.containers"].Find("name", initializer ? role : "node"), "its container");
  SdkClient::Step step{.status = pod["status.phase"].text(), .pod = pod["metadata.name"].text()};
  ReadDevices(container["resources.limits"], step);
  if (initializer) return {role, step};

  const std::string processes = container["env"].Find("name", "PET_NPROC_PER_NODE")["value"].text();
  if (ParseInteger(processes)) step.device_count = processes;
  const auto index = ParseInteger(labels.Key("batch.kubernetes.io/job-completion-index").text());
  if (!index) Fail("the SDK raises without an index on " + step.pod);
  return {fmt::format("node-{}", *index + (mpi && role != "launcher" ? 1 : 0)), step};
}

void CheckStatusParses(const Value& status) {
  for (const Value& condition : status["conditions"].items()) {
    for (const char* field : {"type", "status", "reason", "message", "lastTransitionTime"})
      Required(condition[field], field);
  }
  for (const Value& counts : status["jobsStatus"].items()) {
    for (const char* field : {"name", "active", "ready", "succeeded", "failed", "suspended"})
      Required(counts[field], field);
  }
}

}  // namespace

SdkClient::SdkClient(const kube::Connection& connection, std::string ns)
    : client_(connection),
      ns_(std::move(ns)),
      trainer_version_(
          Read({.path = Core("configmaps")
                            .ObjectPath("kubeflow-system", "kubeflow-trainer-public")})["data.kubeflow_trainer_version"]
              .text()) {}

Value SdkClient::Read(const kube::Request& request) {
  const kube::Response response = client_.Call(request);
  Require(response);
  return Value(nlohmann::json::parse(response.body));
}

std::map<std::string, SdkClient::Runtime> SdkClient::ListRuntimes() {
  std::map<std::string, Runtime> runtimes;
  for (const std::string& path : {TrainerResource("trainingruntimes").CollectionPath(ns_),
                                  TrainerResource("clustertrainingruntimes").CollectionPath()}) {
    for (const Value& object : Read({.path = path})["items"].items()) {
      if (object["metadata.labels"].Key(kFrameworkLabel).exists())
        runtimes.emplace(object["metadata.name"].text(), ReadRuntime(object));
    }
  }
  return runtimes;
}

SdkClient::Runtime SdkClient::GetRuntime(const std::string& name) {
  const kube::Request namespaced{.path = TrainerResource("trainingruntimes").ObjectPath(ns_, name)};
  if (!client_.Call(namespaced).IsNotFound()) return ReadRuntime(Read(namespaced));
  return ReadRuntime(Read({.path = TrainerResource("clustertrainingruntimes").ObjectPath("", name)}));
}

void SdkClient::Train(const std::string& name, const std::string& runtime, const std::string& spec,
                      const std::string& metadata) {
  const std::string job = fmt::format(
      "{{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {{name: {}, {}}}, "
      "spec: {{runtimeRef: {{name: {}, kind: {}}}, {}}}}}",
      name, metadata, runtime, GetRuntime(runtime).kind, spec);
  Read({.method = "POST",
        .path = TrainerResource("trainjobs").CollectionPath(ns_),
        .body = ParseYaml(job).at(0).text()});
}

SdkClient::Job SdkClient::Describe(const Value& job) {
  CheckStatusParses(job["status"]);
  const Runtime runtime = GetRuntime(job["spec.runtimeRef.name"].text());
  const kube::Selector selector{
      .labels = fmt::format("jobset.sigs.k8s.io/jobset-name={},jobset.sigs.k8s.io/"
                            "replicatedjob-name in (dataset-initializer,model-initializer,launcher,node)",
                            job["metadata.name"].text())};
  Job described{.status = "Created"};
  for (const Value& pod :
       Read({.path = Core("pods").CollectionPath(ns_), .query = selector.AsQuery()})["items"].items()) {
    // Of two, the SDK may show the older.
    if (!described.steps.insert(ReadStep(pod, runtime.mpi)).second) Fail("two pods are the same step");
  }

  const std::vector<Value> conditions = job["status.conditions"].items();
  for (const Value& condition : conditions) {
    const std::string type = condition["type"].text();
    if (condition["status"].text() == "True" && (type == "Complete" || type == "Failed")) described.status = type;
  }
  const auto started = std::ranges::count_if(described.steps, [](const auto& step) {
    return step.first.starts_with("node") && (step.second.status == "Running" || step.second.status == "Succeeded");
  });
  const Value num_nodes = job["spec.trainer.numNodes"];
  if (conditions.empty() && started == (num_nodes.exists() ? num_nodes.number() : runtime.num_nodes))
    described.status = "Running";
  return described;
}

SdkClient::Job SdkClient::GetJob(const std::string& name) {
  return Describe(Read({.path = TrainerResource("trainjobs").ObjectPath(ns_, name)}));
}

std::map<std::string, SdkClient::Job> SdkClient::ListJobs() {
  std::map<std::string, Job> jobs;
  for (const Value& job : Read({.path = TrainerResource("trainjobs").CollectionPath(ns_)})["items"].items())
    jobs.emplace(job["metadata.name"].text(), Describe(job));
  return jobs;
}

std::optional<kube::Request> SdkClient::LogRequest(const std::string& job, const std::string& step) {
  const Job described = GetJob(job);
  const auto found = described.steps.find(step);
  if (found == described.steps.end() || found->second.status == "Pending") return std::nullopt;
  return kube::Request{.path = Core("pods").ObjectPath(ns_, found->second.pod, "log"),
                       .query = {{"container", step.starts_with("node-") ? "node" : step}}};
}

std::vector<std::string> SdkClient::GetJobEvents(const std::string& name) {
  std::vector<std::string> names = {name};
  for (const auto& [step, described] : GetJob(name).steps) names.insert(names.end(), {step, described.pod});
  std::vector<Value> events = Read({.path = Core("events").CollectionPath(ns_)})["items"].items();
  std::erase_if(events, [&](const Value& event) {
    return event["firstTimestamp"].json().is_null() ||
           std::ranges::find(names, event["involvedObject.name"].text()) == names.end();
  });
  std::ranges::stable_sort(events, {}, [](const Value& event) { return event["firstTimestamp"].text(); });
  std::vector<std::string> lines;
  lines.reserve(events.size());
  for (const Value& event : events) lines.push_back(event["reason"].text() + ": " + event["message"].text());
  return lines;
}

void SdkClient::DeleteJob(const std::string& name) {
  Read({.method = "DELETE", .path = TrainerResource("trainjobs").ObjectPath(ns_, name)});
}

}  // namespace shunter::test
