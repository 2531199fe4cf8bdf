#include <fmt/core.h>

#include "mig.h"
#include "support/api.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::bench {
namespace {

constexpr const char* kNamespace = "default";

void Create(test::Api& api, const sim::Value& object) { test::Require(api.Apply(object, kNamespace)); }

// True if the scheduler finds the pod a node.
bool Submit(test::Api& api, const std::string& name, const std::string& profile) {
  constexpr const char* kObjects = R"(
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {{name: {0}}}
spec:
  devices:
    requests:
      - name: slice
        exactly:
          deviceClassName: mig.nvidia.com
          selectors: [cel: {{expression: "device.attributes['gpu.nvidia.com'].profile == '{1}'"}}]
---
apiVersion: v1
kind: Pod
metadata: {{name: {0}}}
spec:
  containers: [{{name: main, image: none}}]
  tolerations: [operator: Exists]
  resourceClaims: [{{name: slice, resourceClaimName: {0}}}])";
  for (const sim::Value& object : test::ParseYaml(fmt::format(kObjects, name, profile))) Create(api, object);
  sim::Value verdict;
  test::Eventually([&] {
    verdict = api.Get("Pod", kNamespace, name)["status.conditions"].Find("type", "PodScheduled");
    return verdict["status"].text() == "True" || verdict["message"].text().contains("cannot allocate all claims");
  });
  return verdict["status"].text() == "True";
}

// The scheduler watches claims in order, so it knows that this one has gone before it sees the next.
void Remove(test::Api& api, const std::string& name) {
  api.Delete("Pod", kNamespace, name, {{"gracePeriodSeconds", "0"}});
  api.Delete("ResourceClaim", kNamespace, name);
  test::Eventually([&] { return !api.Get("ResourceClaim", kNamespace, name).exists(); });
}

}  // namespace

std::vector<bool> UnderScheduler(const std::vector<sim::Node>& nodes, const std::vector<MigRequest>& requests) {
  test::Api api(test::ControlPlane::Get().Connect());
  for (const sim::Value& device_class : sim::DeviceClasses()) Create(api, device_class);
  for (const sim::Node& node : nodes) {
    Create(api, node.Manifest());
    for (const sim::Value& slice : node.slices()) Create(api, slice);
  }
  std::multimap<size_t, std::string> ends;
  std::vector<bool> served;
  for (const MigRequest& request : requests) {
    for (; !ends.empty() && ends.begin()->first <= served.size(); ends.erase(ends.begin()))
      Remove(api, ends.begin()->second);
    const std::string name = fmt::format("r{}", served.size());
    served.push_back(Submit(api, name, request.profile));
    ends.emplace(served.back() ? request.until : 0, name);
  }
  for (const auto& [until, name] : ends) Remove(api, name);
  api.Clear();
  return served;
}

}  // namespace shunter::bench
