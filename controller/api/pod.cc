#include "api/pod.h"

#include <algorithm>

namespace shunter::api {

ResourceList ResourceRequirements::Requested() const {
  ResourceList requested = requests;
  requested.insert(limits.begin(), limits.end());
  return requested;
}

Resources RequestsOf(const PodSpec& spec) {
  Resources running;  // Sidecars so far, and in the end every container.
  Resources init_peak;
  for (const Container& container : spec.init_containers) {
    Resources with_this = running;
    with_this.Add(Resources(container.resources.Requested()));
    init_peak.RaiseTo(with_this);
    if (container.restart_policy == "Always") running = std::move(with_this);
  }
  for (const Container& container : spec.containers) running.Add(Resources(container.resources.Requested()));
  running.RaiseTo(init_peak);

  // A request for the whole pod replaces the containers' sum; its limit counts only where they ask for nothing,
  // or for huge pages, which cannot be overcommitted.
  for (const auto& [name, amount] : Resources(spec.resources.Requested())) {
    const int64_t summed = running.Get(name);
    const bool replaces = summed == 0 || spec.resources.requests.contains(name) || name.starts_with("hugepages-");
    if (replaces) running.Add(name, amount - summed);
  }
  running.Add(Resources(spec.overhead));
  running.Add(kPods, 1);
  return running;
}

void SetEnv(std::vector<EnvVar>& env, EnvVar variable) { Upsert(env, std::move(variable), &EnvVar::name); }

void SetEnvDefault(std::vector<EnvVar>& env, EnvVar variable) {
  if (std::ranges::find(env, variable.name, &EnvVar::name) == env.end()) env.push_back(std::move(variable));
}

void ExposePort(Container& container, int port) {
  if (std::ranges::count(container.ports, port, &ContainerPort::port) == 0) container.ports.push_back({.port = port});
}

}  // namespace shunter::api
