#include "render/topology.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/codec/mappings.h"
#include "base/text.h"
#include "render/identity.h"
#include "render/validation/checker.h"

namespace shunter::render {

namespace {

constexpr std::string_view kOwnNodesLabel = "alpha.jobset.sigs.k8s.io/namespaced-job";

constexpr std::string_view kKueuePrefix = "kueue.x-k8s.io/podset-";

}  // namespace

std::optional<Defect> ApplyTopology(const api::TrainJob& job, const api::PlacementSpec& of_runtime,
                                    Workload& workload) {
  const api::PlacementSpec& own = job.spec.placement;
  const auto annotation = [&](std::string_view name) {
    return std::string(
        Trim(api::ValueOf(workload.Nodes().pod.meta.annotations, fmt::format("{}{}", kKueuePrefix, name))));
  };
  const auto path_of = [](std::string_view name) {
    return fmt::format("the pods' annotation {}{}", kKueuePrefix, name);
  };
  Checker check;
  if (const std::string required = annotation("required-topology"); own.same_topology.empty() && !required.empty()) {
    check.LabelKey(required, path_of("required-topology"));
    workload.same_topology = required;
  }
  workload.preferred_topology = annotation("preferred-topology");
  const std::string unconstrained = annotation("unconstrained-topology");
  check.Require(unconstrained.empty() || unconstrained == "true" || unconstrained == "false",
                path_of("unconstrained-topology"), R"(must be "true" or "false")");
  workload.unconstrained_topology = unconstrained == "true";

  std::string path = "spec.placement.segment";
  std::vector<api::Segment>& segments = workload.segments;
  if (own.segment) {
    segments = {*own.segment};
  } else if (const std::string list = annotation("slice-required-topology-constraints"); !list.empty()) {
    path = path_of("slice-required-topology-constraints");
    std::vector<api::FieldError> errors;
    segments = api::Read<std::vector<api::Segment>>(nlohmann::json::parse(list, nullptr, false), &errors);
    check.Require(errors.empty() && !segments.empty(), path,
                  R"(must be JSON such as [{"topology": "example.com/rack", "size": 4}])");
  } else if (const std::string label = annotation("slice-required-topology"); !label.empty()) {
    path = path_of("slice-size");
    segments = {{label, static_cast<int>(
                            std::clamp<int64_t>(ParseInteger(annotation("slice-size")).value_or(0), 0, INT32_MAX))}};
    check.Require(segments.front().size > 0, path, "must be a number of workers, such as \"4\"");
  } else if (!annotation("slice-size").empty()) {
    check.Require(false, path_of("slice-size"), fmt::format("needs {}slice-required-topology beside it", kKueuePrefix));
  } else if (of_runtime.segment) {
    segments = {*of_runtime.segment};
  }
  check.Require(std::ranges::is_sorted(segments, std::greater(), &api::Segment::size), path,
                "must list the widest level first");
  for (const Choice& choice : workload.choices) {
    int whole = choice.num_nodes;
    for (const auto& [label, size] : segments) {
      check.LabelKey(label, path);
      check.Require(size > 0 && whole % size == 0, path,
                    fmt::format("{} workers make no whole segments of {}; set a size that divides them", whole, size));
      whole = size;
    }
  }
  return check.error().transform([](api::FieldError error) { return Defect{std::move(error)}; });
}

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
