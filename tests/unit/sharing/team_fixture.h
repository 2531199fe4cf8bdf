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

  // Gives the namespace "a" a runtime whose trainer is followed by an export, and returns a job's reference to it.
  std::string WithExport(int gpus) {
    cluster.Apply(FromYaml(api::DecodeRuntime, fmt::format(R"(
kind: TrainingRuntime
metadata: {{namespace: a, name: exporting}}
spec:
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {{labels: {{trainer.kubeflow.org/trainjob-ancestor-step: trainer}}}}
            spec: {{template: {{spec: {{containers: [{{name: node, image: train}}]}}}}}}
        - name: export
          dependsOn: [{{name: node, status: Complete}}]
          template:
            spec: {{template: {{spec: {{containers: [{{name: node, image: export, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}}}
)",
                                                           gpus)));
    return "runtimeRef: {kind: TrainingRuntime, name: exporting}";
  }

  void Notebook(const std::string& ns, const std::string& node, int gpus) {
    api::ObservedPod pod{.node = node, .ns = ns};
    pod.requests.Add("nvidia.com/gpu", gpus);
    cluster.SetForeignPod(ns + "/notebook", pod);
  }
};

}  // namespace shunter::test
