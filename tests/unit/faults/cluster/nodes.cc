#include "nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/text.h"
#include "faults/invariants.h"
#include "sim/pod_step.h"

namespace shunter::faults {
namespace {

constexpr Duration kReaction{40};
constexpr Duration kUsualTimeToStop{500};

Address StatusOf(const sim::Pod& pod) { return {"pods", pod.ns, pod.name, /*status=*/true}; }

bool Satisfies(const sim::Value& value, const sim::Value& requirement) {
  const std::string relation = requirement["operator"].text();
  const bool listed = std::ranges::any_of(requirement["values"].items(),
                                          [&](const sim::Value& each) { return each.text() == value.text(); });
  if (relation == "In" || relation == "NotIn") return listed == (relation == "In");
  if (relation == "Exists" || relation == "DoesNotExist") return value.exists() == (relation == "Exists");
  throw std::logic_error("cannot schedule by " + relation);
}

bool Selects(const sim::Value& term, const sim::Value& node) {
  const auto label_holds = [&](const sim::Value& requirement) {
    return Satisfies(node["metadata.labels"].Key(requirement["key"].text()), requirement);
  };
  const auto field_holds = [&](const sim::Value& requirement) {
    return Satisfies(node[requirement["key"].text()], requirement);
  };
  return std::ranges::all_of(term["matchFields"].items(), field_holds) &&
         std::ranges::all_of(term["matchExpressions"].items(), label_holds);
}

}  // namespace

int64_t CpusOfPod(const sim::Value& pod) {
  return ParseInteger(pod["spec.containers.0.resources.requests.cpu"].text()).value_or(0);
}

Nodes::Nodes(Timeline& timeline, ApiServer& server) : timeline_(timeline), server_(server) {
  server.Observe([this](const ApiServer::Change& change) { OnChange(change); });
}

void Nodes::Exit(const sim::Pod& pod, int code, const std::string& container) {
  Exit(pod, {.code = code, .container = container.empty() ? pod.object["spec.containers.0.name"].text() : container});
}

void Nodes::Exit(const sim::Pod& pod, const sim::Exit& exit) {
  const sim::Pod latest = sim::Pod::From(server_.Find(StatusOf(pod)));
  server_.Patch(StatusOf(pod), sim::ExitPatch(latest, exit, timeline_.WallTime()).value());
}

void Nodes::Behave(const sim::Behaviour& behaviour) {
  behaviour_ = behaviour;
  for (const auto& [key, pod] : server_.All("pods")) TendAfter(kReaction, pod);
}

void Nodes::OnChange(const ApiServer::Change& change) {
  if (change.plural != "pods" && change.plural != "nodes") return;
  for (const auto& [key, pod] : server_.All("pods")) {
    // Any change may make room for a pod that waits.
    const bool changed = pod["metadata.resourceVersion"].text() == std::to_string(change.version);
    const bool of_its_node =
        change.plural == "nodes" && pod["spec.nodeName"].text() == change.object["metadata.name"].text();
    if (!changed && !of_its_node && pod["spec.nodeName"].exists()) continue;
    Duration delay = kReaction + timeline_.UpTo(kReaction);
    if (pod["metadata.deletionTimestamp"].exists() && pod["status.phase"].text() == "Running") {
      const auto given = time_to_stop.find(pod["metadata.uid"].text());
      delay += given == time_to_stop.end() ? kUsualTimeToStop : given->second;
    }
    TendAfter(delay, pod);
  }
}

void Nodes::TendAfter(Duration delay, const sim::Value& pod) {
  timeline_.After(delay, [this, address = Address::Of("pods", pod), version = pod["metadata.resourceVersion"].text()] {
    Tend(address, version);
  });
}

void Nodes::Tend(const Address& address, const std::string& version) {
  const sim::Value object = server_.Find(address);
  if (object["metadata.resourceVersion"].text() != version) return;
  const sim::Pod pod = sim::Pod::From(object);
  if (pod.node.empty()) return Schedule(pod);
  if (silent.contains(pod.node)) return;
  const sim::PodStep step = sim::NextStep(pod, behaviour_, "127.0.0.1", timeline_.WallTime());
  if (!step.patch.empty()) server_.Patch(StatusOf(pod), step.patch);
  if (step.remove) server_.Delete(address, /*force=*/true);
  if (step.wake)
    timeline_.After(*step.wake - timeline_.WallTime(), [this, address, version] { Tend(address, version); });
}

void Nodes::Schedule(const sim::Pod& pod) {
  if (pod.object["spec.schedulingGates"].exists()) return;
  for (const auto& [key, node] : server_.All("nodes")) {
    if (!Fits(pod, node)) continue;
    return server_.Patch(
        {"pods", pod.ns, pod.name},
        fmt::format(R"({{"spec":{{"nodeName":"{}"}},"status":{{"conditions":null}}}})", node["metadata.name"].text()));
  }
  server_.Patch(StatusOf(pod), R"({"status":{"conditions":[
      {"type":"PodScheduled","status":"False","reason":"Unschedulable","message":"no node fits"}]}})");
}

// By cordon, node selector, required affinity, CPUs and GPUs alone.
bool Nodes::Fits(const sim::Pod& pod, const sim::Value& node) {
  const std::string name = node["metadata.name"].text();
  if (unschedulable.contains(name) || node["status.conditions.0.status"].text() != "True") return false;
  if (node["spec.unschedulable"].text() == "true") return false;
  for (const auto& [key, value] : pod.object["spec.nodeSelector"].json().items()) {
    if (node["metadata.labels"].Key(key).json() != value) return false;
  }
  const auto terms =
      pod.object["spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"].items();
  if (!terms.empty() && std::ranges::none_of(terms, [&](const sim::Value& term) { return Selects(term, node); })) {
    return false;
  }
  int64_t gpus = GpusOfNode(node) - GpusOfPod(pod.object);
  int64_t cpus = std::stoll(node["status.allocatable.cpu"].text()) - CpusOfPod(pod.object);
  for (const auto& [key, other] : server_.All("pods")) {
    if (other["spec.nodeName"].text() != name || !sim::Pod::From(other).live()) continue;
    gpus -= GpusOfPod(other);
    cpus -= CpusOfPod(other);
  }
  return gpus >= 0 && cpus >= 0;
}

}  // namespace shunter::faults
