#include "support/autoscaler.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

using Json = nlohmann::json;
using NodeLabels = std::map<std::string, std::string>;
using sim::Pod;
using sim::Value;

constexpr const char* kHostname = "kubernetes.io/hostname";

std::string NodeName(const NodeGroup& group, size_t index) { return fmt::format("{}-{}", group.machine.name(), index); }

bool IsWaiting(const Pod& pod) {
  return pod.node.empty() && !pod.deleting && pod.object["status.conditions"].Find("reason", "Unschedulable").exists();
}

bool Satisfies(const NodeLabels& labels, const Value& expression) {
  const auto label = labels.find(expression["key"].text());
  const bool present = label != labels.end();
  const bool listed = present && std::ranges::any_of(expression["values"].items(),
                                                     [&](const Value& value) { return value.text() == label->second; });
  const std::string relation = expression["operator"].text();
  return (relation == "In" && listed) || (relation == "NotIn" && !listed) || (relation == "Exists" && present) ||
         (relation == "DoesNotExist" && !present);
}

// A node that is still to come has no name, so it satisfies no pin.
bool Selects(const Value& spec, const NodeLabels& labels) {
  const Value selector = spec["nodeSelector"];
  for (const auto& wanted : selector.json().items()) {
    const auto label = labels.find(wanted.key());
    if (label == labels.end() || wanted.value() != label->second) return false;
  }
  const std::vector<Value> terms =
      spec["affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"].items();
  return terms.empty() || std::ranges::any_of(terms, [&](const Value& term) {
           return !term["matchFields"].Find("operator", "In").exists() &&
                  std::ranges::all_of(term["matchExpressions"].items(),
                                      [&](const Value& expression) { return Satisfies(labels, expression); });
         });
}

bool Suits(const NodeGroup& group, const Pod& pod) {
  const Value machine = group.machine.Manifest();
  for (const Value& taint : machine["spec.taints"].items()) {
    if (!pod.object["spec.tolerations"].Find("key", taint["key"].text()).exists()) return false;
  }
  const Value requests = pod.trainer()["resources.requests"];
  for (const auto& request : requests.json().items()) {
    if (!machine["status.allocatable"].Key(request.key()).exists()) return false;
  }
  return Selects(pod.object["spec"], group.labels);
}

Json NodeManifest(const NodeGroup& group, const std::string& name) {
  Json node = group.machine.Manifest().json();
  node["metadata"]["name"] = name;
  Json& labels = node["metadata"]["labels"];
  if (group.delivery != Delivery::kWhole) {
    labels = Json::object();
    Json resources;
    for (const char* basic : {"cpu", "memory", "pods"}) resources[basic] = node["status"]["capacity"][basic];
    node["status"]["capacity"] = resources;
    node["status"]["allocatable"] = resources;
  }
  labels[kHostname] = name;
  for (const auto& [key, value] : group.labels) labels[key] = value;
  return node;
}

}  // namespace

Autoscaler::Autoscaler(const kube::Connection& connection, sim::Kubelet& kubelet, Dialect dialect,
                       std::vector<NodeGroup> groups)
    : kubelet_(kubelet), dialect_(dialect), watch_(connection, [this](const auto&... /*change*/) { Scan(); }) {
  groups_.reserve(groups.size());
  for (NodeGroup& group : groups) groups_.push_back({.spec = std::move(group)});
  watch_.Start();
}

void Autoscaler::Deliver(const std::string& group, Delivery delivery) {
  watch_.Run([&] {
    Find(group).spec.delivery = delivery;
    Scan();
  });
}

int Autoscaler::Ordered(const std::string& group) {
  int ordered = 0;
  watch_.Run([&] { ordered = static_cast<int>(Find(group).machines.size()); });
  return ordered;
}

Autoscaler::Group& Autoscaler::Find(const std::string& name) {
  for (Group& group : groups_) {
    if (group.spec.machine.name() == name) return group;
  }
  Fail("the autoscaler has no group " + name);
}

void Autoscaler::Scan() {
  std::set<std::string> busy_nodes;
  std::map<const Group*, std::vector<const Pod*>> waiting;
  for (const auto& pod : watch_.pods().List()) {
    if (pod->live()) busy_nodes.insert(pod->node);
    if (!IsWaiting(*pod)) continue;
    const auto group = std::ranges::find_if(groups_, [&](const Group& one) { return Suits(one.spec, *pod); });
    if (group == groups_.end()) {
      Tell(*pod, Outcome::kNoGroup, "");
    } else {
      waiting[&*group].push_back(pod.get());
    }
  }
  for (Group& group : groups_) Serve(group, waiting[&group], busy_nodes);
}

void Autoscaler::Serve(Group& group, const std::vector<const Pod*>& waiting, const std::set<std::string>& busy_nodes) {
  int lacking = static_cast<int>(waiting.size());
  for (size_t index = 0; index < group.machines.size(); ++index) {
    if (!busy_nodes.contains(NodeName(group.spec, index))) --lacking;
  }
  const int granted = std::clamp(lacking, 0, group.spec.stock);
  group.spec.stock -= granted;
  group.machines.resize(group.machines.size() + static_cast<size_t>(granted), Delivery::kNothing);

  // Which pod will get which machine is the scheduler's choice, so a shortage concerns them all.
  const Outcome outcome = granted < lacking ? Outcome::kOutOfStock : Outcome::kOrdered;
  for (const Pod* pod : waiting) Tell(*pod, outcome, group.spec.machine.name());
  for (size_t index = 0; index < group.machines.size(); ++index) {
    if (group.machines[index] < group.spec.delivery) Boot(group, index);
  }
}

void Autoscaler::Boot(Group& group, size_t index) {
  const kube::Resource nodes = {.version = "v1", .plural = "nodes"};
  const std::string name = NodeName(group.spec, index);
  const Json node = NodeManifest(group.spec, name);
  if (std::exchange(group.machines[index], group.spec.delivery) == Delivery::kNothing) {
    kubelet_.Adopt(name);
    Write("POST", nodes.CollectionPath(), node);
  } else {
    Write("PATCH", nodes.ObjectPath("", name), node);
    Write("PATCH", nodes.ObjectPath("", name, "status"), node);
  }
}

void Autoscaler::Tell(const Pod& pod, Outcome outcome, const std::string& group) {
  const auto [told, first] = told_.try_emplace(pod.uid, outcome);
  if (!first && std::exchange(told->second, outcome) == outcome) return;
  const Json subject = {
      {"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", pod.ns}, {"name", pod.name}, {"uid", pod.uid}};
  const std::string claim = group + "-" + pod.uid.substr(0, 8);
  const bool karpenter = dialect_ == Dialect::kKarpenter;
  const auto decline = [&](const char* why) {
    Emit(subject, "Normal", "NotTriggerScaleUp", fmt::format("pod didn't trigger scale-up: {}", why));
  };

  if (outcome == Outcome::kNoGroup) {
    if (!karpenter) return decline("1 node(s) didn't match Pod's node affinity/selector");
    return Emit(subject, "Warning", "FailedScheduling", "Failed to schedule pod, incompatible requirements");
  }
  // A cloud's refusal always follows an order.
  if (karpenter) {
    Emit(subject, "Normal", "Nominated", "Pod should schedule on: nodeclaim/" + claim);
  } else {
    Emit(subject, "Normal", "TriggeredScaleUp", "pod triggered scale-up: " + group);
  }
  if (outcome == Outcome::kOrdered) return;
  if (karpenter) {
    Emit({{"apiVersion", "karpenter.sh/v1"}, {"kind", "NodeClaim"}, {"name", claim}}, "Warning",
         "InsufficientCapacityError", "NodeClaim " + claim + " event: insufficient capacity");
  } else if (dialect_ == Dialect::kGke) {
    Emit(subject, "Warning", "FailedScaleUp", "Node scale up in zone-a failed: GCE out of resources");
  } else {
    decline("1 in backoff after failed scale-up");
  }
}

// As client-go writes them: timed to the second, named in order, and in "default" if the object has no namespace.
void Autoscaler::Emit(const Json& object, const char* type, const char* reason, const std::string& message) {
  if (dialect_ == Dialect::kSilent) return;
  const std::string now = FormatTime(WholeSeconds(kube::WallTime()));
  const std::string name =
      fmt::format("{}.{:x}", object.value("name", ""), std::chrono::system_clock::now().time_since_epoch().count());
  const Json event = {{"metadata", {{"name", name}}},
                      {"involvedObject", object},
                      {"type", type},
                      {"reason", reason},
                      {"message", message},
                      {"source", {{"component", dialect_ == Dialect::kKarpenter ? "karpenter" : "cluster-autoscaler"}}},
                      {"firstTimestamp", now},
                      {"lastTimestamp", now},
                      {"count", 1}};
  const kube::Resource events = {.version = "v1", .plural = "events"};
  Write("POST", events.CollectionPath(object.value("namespace", "default")), event);
}

void Autoscaler::Write(const char* method, const std::string& path, const Json& body) {
  kube::Request request = {.method = method, .path = path, .body = kube::DumpJson(body)};
  if (request.method == "PATCH") request.content_type = kube::kMergePatch;
  const kube::Response response = watch_.client().Call(request);
  EXPECT_TRUE(response.ok()) << "The autoscaler could not write " << path << ": " << response.message;
}

}  // namespace shunter::test
