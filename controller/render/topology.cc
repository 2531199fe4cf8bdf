#include "render/topology.h"

#include <fmt/core.h>

#include "render/identity.h"

namespace shunter::render {

namespace {

constexpr std::string_view kOwnNodesLabel = "alpha.jobset.sigs.k8s.io/namespaced-job";

}  // namespace

void ReadExclusiveTopology(const api::StringMap& annotations, const api::ObjectMeta& job, Role& role) {
  const std::string_view topology = api::ValueOf(annotations, "alpha.jobset.sigs.k8s.io/exclusive-topology");
  if (topology.empty()) return;
  if (!annotations.contains("alpha.jobset.sigs.k8s.io/node-selector")) {
    role.exclusive_topology = topology;
    return;
  }
  // The administrator has labelled and tainted the nodes of each Job.
  api::PodSpec& spec = role.pod.spec;
  spec.node_selector[std::string(kOwnNodesLabel)] = fmt::format("{}_{}-{}-0", job.ns, job.name, role.name);
  spec.tolerations.push_back({.key = "alpha.jobset.sigs.k8s.io/no-schedule", .op = "Exists", .effect = "NoSchedule"});
}

void KeepExclusive(const Role& role, int replica, std::string_view job_key, api::PodSpec& spec) {
  if (const auto own = spec.node_selector.find(kOwnNodesLabel); replica > 0 && own != spec.node_selector.end()) {
    own->second = fmt::format("{}-{}", own->second.substr(0, own->second.rfind('-')), replica);
  }
  if (role.exclusive_topology.empty()) return;
  api::Affinity& affinity = spec.affinity ? *spec.affinity : spec.affinity.emplace();
  const std::string label(kJobKeyLabel);
  const std::string key(job_key);
  api::RequireTerm(affinity.pod, {{label, "In", {key}}}, role.exclusive_topology);
  api::RequireTerm(affinity.anti_pod, {{label, "Exists"}, {label, "NotIn", {key}}}, role.exclusive_topology);
}

}  // namespace shunter::render
