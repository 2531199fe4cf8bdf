#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "sim/kubelet.h"
#include "sim/node.h"
#include "sim/pod.h"
#include "support/api.h"
#include "support/control_plane.h"
#include "support/operator.h"
#include "support/pod_record.h"
#include "support/process.h"
#include "support/wait.h"

namespace shunter::test {

using sim::Node;
using sim::Pod;

struct JobEvent {
  std::string type;
  std::string reason;
  std::string message;
};

// A test against a real control plane. It starts with a new namespace, no nodes and the torch-distributed runtime.
//
// A helper that cannot do its work ends the test as failed. After any failure the jobs, the pods and the end of the
// operator's log are printed. Every test also fails if two live pods of one job ever shared a rank.
class ClusterTest : public testing::Test {
 protected:
  using Where = std::source_location;

  void SetUp() override;
  void TearDown() override;

  // The namespace that the helpers below work in.
  const std::string& ns() const { return ns_; }
  void UseNamespace(const std::string& name) { ns_ = name; }
  // Makes another, ready for pods.
  std::string NewNamespace();

  // Objects. YAML may hold several documents, and patches are merge patches in YAML.
  void Apply(const std::string& yaml, Where where = Where::current());
  // The server's message for the first document that it refuses. Empty if it takes them all.
  std::string TryApply(const std::string& yaml);
  // The path is relative to the top of the repository.
  void ApplyFile(const std::string& path, Where where = Where::current());
  Value Get(const std::string& kind, const std::string& name) { return api().Get(kind, ns_, name); }
  std::vector<Value> List(const std::string& kind) { return api().List(kind, ns_); }
  // `name` may end in "/status".
  void Patch(const std::string& kind, const std::string& name, const std::string& yaml, Where where = Where::current());
  std::string TryPatch(const std::string& kind, const std::string& name, const std::string& yaml);
  void Delete(const std::string& kind, const std::string& name) { api().Delete(kind, ns_, name); }
  Output Kubectl(std::vector<std::string> arguments, const std::string& input = "");

  // Nodes.
  void AddNode(const Node& node);
  // Adds MODEL-0, MODEL-1 and so on, and returns their names.
  std::vector<std::string> AddGpuNodes(const std::string& model, int count, int gpus_each = 8);
  void Cordon(const std::string& node) { Patch("Node", node, "spec: {unschedulable: true}"); }
  void Uncordon(const std::string& node) { Patch("Node", node, "spec: {unschedulable: false}"); }
  // Ready=Unknown, both unreachable taints and a silent kubelet.
  void MakeUnreachable(const std::string& node);
  void Recover(const std::string& node);
  // Its kubelet goes with it, so its pods stay until something forces them.
  void DeleteNode(const std::string& node);

  // Jobs.
  Value Status(const std::string& job) { return Get("TrainJob", job)["status"]; }
  // Returns the status that had the phase.
  Value AwaitPhase(const std::string& job, const std::string& phase, Where where = Where::current());
  // Oldest first.
  std::vector<JobEvent> Events(const std::string& job);

  // Pods. Lists are in order of rank.
  Pod GetPod(const std::string& name) { return Pod::From(Get("Pod", name)); }
  std::vector<Pod> Pods(const std::string& job);
  // Waits until exactly `count` of the job's pods are ready and not being deleted, and returns those.
  std::vector<Pod> AwaitReadyPods(const std::string& job, size_t count, Where where = Where::current());
  // Waits until the container runs, then ends it.
  void EndContainer(const Pod& pod, const sim::Exit& exit, Where where = Where::current());
  void Evict(const Pod& pod);
  void MarkDisrupted(const Pod& pod, const std::string& reason = "PreemptionByScheduler");
  // Every pod that the job has had, in order of creation.
  std::vector<Pod> CreatedPods(const std::string& job);

  // Starts an operator, which runs until the test ends. Several may run at once.
  Operator& StartOperator(OperatorOptions options = {});

  static ControlPlane& control_plane() { return ControlPlane::Get(); }
  static Api& api();
  sim::Kubelet& kubelet() { return *kubelet_; }
  PodRecord& pod_record() { return *pod_record_; }

 private:
  void SetReachable(const std::string& node, bool reachable);
  void PrintState();

  std::string ns_;
  std::optional<sim::Kubelet> kubelet_;
  std::optional<PodRecord> pod_record_;
  std::list<Operator> operators_;
};

}  // namespace shunter::test
