#pragma once

#include "../fixtures.h"
#include "timed_fixture.h"

namespace shunter::test {

inline void SetTeam(SharedCluster& cluster, const std::string& name, const std::string& spec) {
  cluster.Apply(FromYaml(api::DecodeTeam, fmt::format("{{metadata: {{name: {}}}, spec: {{{}}}}}", name, spec)));
}

// It has the PriorityClasses "high" and "higher".
class TeamFixture : public TimedFixture {
 protected:
  TeamFixture() {
    cluster.Apply(api::PriorityClass{"high", 10});
    cluster.Apply(api::PriorityClass{"higher", 20});
  }

  // Of the one namespace of that name.
  void Team(const std::string& name, const std::string& more = "") {
    SetTeam(cluster, name, fmt::format("namespaces: [{}], {}", name, more));
    cluster.Run();
  }

  const api::TeamStatus& TeamStatus(const std::string& name) const { return cluster.store().teams.at(name).status; }
  double HoursOf(const std::string& ns) const {
    return cluster.state().cache.teams().usage().UseOf(ns).month.device_hours;
  }
  std::string PodOf(const std::string& job) const { return cluster.PodsOf(job).at(0)->uid; }
  void Lab(const std::string& more) {
    cluster.SetPool("lab", "nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}, " + more);
  }

  void Notebook(const std::string& ns, const std::string& node, int gpus) {
    api::ObservedPod pod{.node = node, .ns = ns};
    pod.requests.Add("nvidia.com/gpu", gpus);
    cluster.SetForeignPod(ns + "/notebook", pod);
  }
};

}  // namespace shunter::test
