#include "support/cluster_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/text.h"
#include "support/chart.h"

namespace shunter::test {
namespace {

constexpr const char* kDefaultRuntime = "examples/runtimes/torch-distributed.yaml";
constexpr const char* kUnreachable = "node.kubernetes.io/unreachable";
constexpr size_t kLogTailBytes = 6000;

std::filesystem::path SourcePath(const std::string& path) { return std::filesystem::path(SHUNTER_SOURCE_DIR) / path; }

std::string Timestamp() { return FormatTime(WholeSeconds(kube::WallTime())); }

// For a strategic merge patch, which leaves the other conditions alone.
std::string ConditionPatch(const std::string& type, const std::string& status, const std::string& reason) {
  return fmt::format("status: {{conditions: [{{type: {}, status: '{}', reason: {}, lastTransitionTime: '{}'}}]}}", type,
                     status, reason, Timestamp());
}

}  // namespace

Api& ClusterTest::api() {
  static Api instance(control_plane().Connect());
  return instance;
}

void ClusterTest::SetUp() {
  const kube::Connection connection = control_plane().Connect();
  kubelet_.emplace(connection);
  pod_record_.emplace(connection, api());
  ns_ = NewNamespace();
  if (std::filesystem::exists(SourcePath(kDefaultRuntime))) ApplyFile(kDefaultRuntime);
}

void ClusterTest::TearDown() {
  if (!pod_record_) return;
  for (Operator& running : operators_) running.Kill();
  control_plane().StartApiServer();
  EXPECT_THAT(pod_record_->TakeSharedRanks(), testing::IsEmpty()) << "Two live pods shared a rank";
  if (HasFailure()) PrintState();
  kubelet_.reset();
  pod_record_.reset();
  api().Clear();
}

void ClusterTest::PrintState() {
  for (const Value& object : api().List("Pod", "")) std::cout << "Pod " << Pod::From(object) << '\n';
  for (const Operator& ran : operators_) std::cout << "Operator log:\n" << Tail(ran.Log(), kLogTailBytes) << '\n';
  if (!api().Get("CustomResourceDefinition", "", "trainjobs.trainer.kubeflow.org").exists()) return;
  for (const Value& job : api().List("TrainJob", "")) {
    std::cout << "TrainJob " << job["metadata.namespace"] << '/' << job["metadata.name"] << ' ' << job["status"]
              << '\n';
  }
}

std::string ClusterTest::NewNamespace() {
  static int made = 0;
  std::string name = fmt::format("test-{:04}", ++made);
  // Pods need the account, and making it is quicker than waiting for it.
  Apply(fmt::format(R"(
{{apiVersion: v1, kind: Namespace, metadata: {{name: {0}}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: default, namespace: {0}}}}}
)",
                    name));
  OperatorAccount::Get().GrantLease(name);
  return name;
}

void ClusterTest::Apply(const std::string& yaml, Where where) {
  if (const std::string error = TryApply(yaml); !error.empty()) Fail(error, where);
}

std::string ClusterTest::TryApply(const std::string& yaml) {
  for (const Value& object : ParseYaml(yaml)) {
    if (const kube::Response response = api().Apply(object, ns_); !response.ok()) return response.message;
    if (object["kind"].text() == "Node") kubelet_->Adopt(object["metadata.name"].text());
  }
  return "";
}

void ClusterTest::ApplyFile(const std::string& path, Where where) {
  std::ostringstream text;
  if (!(text << std::ifstream(SourcePath(path)).rdbuf())) Fail("cannot read " + path, where);
  Apply(text.str(), where);
}

void ClusterTest::Patch(const std::string& kind, const std::string& name, const std::string& yaml, Where where) {
  if (const std::string error = TryPatch(kind, name, yaml); !error.empty()) Fail(error, where);
}

std::string ClusterTest::TryPatch(const std::string& kind, const std::string& name, const std::string& yaml) {
  const kube::Response response = api().Patch(kind, ns_, name, yaml);
  return response.ok() ? "" : response.message;
}

Output ClusterTest::Kubectl(std::vector<std::string> arguments, const std::string& input) {
  const ControlPlane& plane = control_plane();
  arguments.insert(arguments.begin(), {plane.Program("kubectl"), "--kubeconfig", plane.kubeconfig(), "--cache-dir",
                                       plane.dir() / "kubectl-cache", "--namespace", ns_});
  return RunCommand(arguments, input);
}

void ClusterTest::AddNode(const Node& node) {
  Apply(node.Manifest().text());
  for (const Value& slice : node.slices()) Apply(slice.text());
  kubelet_->Revive(node.name());
}

std::vector<std::string> ClusterTest::AddGpuNodes(const std::string& model, int count, int gpus_each) {
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    names.push_back(fmt::format("{}-{}", Lower(model), index));
    AddNode(Node(names.back()).Gpus(model, gpus_each));
  }
  return names;
}

void ClusterTest::MakeUnreachable(const std::string& node) {
  kubelet_->Silence(node);
  SetReachable(node, false);
}

void ClusterTest::Recover(const std::string& node) {
  SetReachable(node, true);
  kubelet_->Revive(node);
}

void ClusterTest::SetReachable(const std::string& node, bool reachable) {
  const std::string condition = reachable ? ConditionPatch("Ready", "True", "KubeletReady")
                                          : ConditionPatch("Ready", "Unknown", "NodeStatusUnknown");
  Require(api().Patch("Node", "", node + "/status", condition, kube::kStrategicMergePatch));
  std::vector<std::string> taints;
  for (const Value& taint : Get("Node", node)["spec.taints"].items()) {
    if (taint["key"].text() != kUnreachable) taints.push_back(taint.text());
  }
  if (!reachable) {
    taints.push_back(fmt::format("{{key: {}, effect: NoSchedule}}", kUnreachable));
    taints.push_back(fmt::format("{{key: {}, effect: NoExecute, timeAdded: '{}'}}", kUnreachable, Timestamp()));
  }
  Patch("Node", node, "spec: {taints: [" + Join(taints, ", ") + "]}");
}

void ClusterTest::DeleteNode(const std::string& node) {
  kubelet_->Silence(node);
  Delete("Node", node);
}

Value ClusterTest::AwaitPhase(const std::string& job, const std::string& phase, Where where) {
  Value status;
  const auto reached = [&] {
    status = Status(job);
    return status["phase"].text() == phase;
  };
  if (!WaitFor(reached)) Fail(job + " did not become " + phase, where);
  return status;
}

std::vector<JobEvent> ClusterTest::Events(const std::string& job) {
  std::vector<JobEvent> events;
  // An event's name ends in its time, and lists come in order of name.
  for (const Value& event :
       api().List("Event", ns_, {.fields = "involvedObject.kind=TrainJob,involvedObject.name=" + job})) {
    events.push_back({event["type"].text(), event["reason"].text(), event["message"].text()});
  }
  return events;
}

std::vector<Pod> ClusterTest::Pods(const std::string& job) {
  std::vector<Pod> pods;
  for (const Value& object : api().List("Pod", ns_, {.labels = fmt::format("{}={}", sim::kJobLabel, job)})) {
    pods.push_back(Pod::From(object));
  }
  std::ranges::sort(pods, {}, &Pod::rank);
  return pods;
}

std::vector<Pod> ClusterTest::AwaitReadyPods(const std::string& job, size_t count, Where where) {
  std::vector<Pod> pods;
  const auto reached = [&] {
    pods = Pods(job);
    std::erase_if(pods, [](const Pod& pod) { return !pod.ready || pod.deleting; });
    return pods.size() == count;
  };
  if (!WaitFor(reached)) Fail(fmt::format("{} has {} ready pods, not {}", job, pods.size(), count), where);
  return pods;
}

void ClusterTest::EndContainer(const Pod& pod, const sim::Exit& exit, Where where) {
  const auto ended = [&] {
    const Pod current = Pod::From(api().Get("Pod", pod.ns, pod.name));
    if (current.uid != pod.uid || !current.live()) Fail(pod.name + " has already ended", where);
    const std::optional<std::string> patch = sim::ExitPatch(current, exit, kube::WallTime());
    if (!patch) return false;
    const kube::Response response = api().Patch("Pod", pod.ns, pod.name + "/status", *patch);
    if (!response.IsConflict()) Require(response);
    return response.ok();
  };
  if (!WaitFor(ended)) Fail(pod.name + " has no running container " + exit.container, where);
}

void ClusterTest::Evict(const Pod& pod) {
  Require(api().client().Call(
      {.method = "POST",
       .path = sim::PodResource().ObjectPath(pod.ns, pod.name, "eviction"),
       .body = R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": ")" + pod.name + "\"}}"}));
}

void ClusterTest::MarkDisrupted(const Pod& pod, const std::string& reason) {
  Require(api().Patch("Pod", pod.ns, pod.name + "/status", ConditionPatch("DisruptionTarget", "True", reason),
                      kube::kStrategicMergePatch));
}

std::vector<Pod> ClusterTest::CreatedPods(const std::string& job) {
  std::vector<Pod> pods;
  for (const PodEvent& event : pod_record_->Events()) {
    if (event.created && event.pod.ns == ns_ && event.pod.job == job) pods.push_back(event.pod);
  }
  return pods;
}

Operator& ClusterTest::StartOperator(OperatorOptions options) {
  if (options.kubeconfig.empty()) options.kubeconfig = OperatorAccount::Get().kubeconfig();
  return operators_.emplace_back(options);
}

}  // namespace shunter::test
