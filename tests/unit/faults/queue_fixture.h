#pragma once

#include "job_fixture.h"

namespace shunter::faults {

// For many jobs, under the default settings. Nodes have 8 H100s and 96 CPUs.
class QueueFixture : public JobFixture {
 protected:
  static constexpr std::chrono::minutes kHoldAfter{10};
  static constexpr const char* kSpot = "tier: Spot";

  struct Shape {
    int workers = 1;
    int gpus = 8;
    int cpus = 0;
  };

  // The jobs that follow are younger by their creation times.
  void Submit(const std::string& job, Shape shape, const std::string& placement = "", const std::string& more = "") {
    const std::string choice =
        shape.gpus > 0 ? fmt::format("accelerators: [{{type: h100, count: {}}}], ", shape.gpus) : "";
    cluster_.Submit(job, fmt::format("trainer: {{numNodes: {}, resourcesPerNode: {{requests: {{cpu: {}}}}}}}, "
                                     "placement: {{{}{}}}, {}",
                                     shape.workers, shape.cpus, choice, placement, more.empty() ? Tolerating() : more));
    cluster_.Wait(Seconds(2));
  }
  void Finish(const std::string& job) {
    for (const sim::Pod& pod : cluster_.AwaitPods(job, std::stoul(cluster_.Status(job, "placement.numNodes"))))
      cluster_.Exit(pod, 0);
    cluster_.Wait(Seconds(2));
  }
  // Such as "Queued/Reserved", or "Running".
  std::string StateOf(const std::string& job) const {
    const std::string phase = cluster_.Status(job, "phase");
    return phase == "Running" ? phase : phase + "/" + cluster_.Status(job, "reason");
  }
  std::string MessageOf(const std::string& job) const { return cluster_.Status(job, "message"); }
  bool IsUndisturbed(const std::string& job) const {
    return StateOf(job) == "Running" && cluster_.Status(job, "history").empty();
  }

  void Cordon(const std::string& node, bool cordoned = true) {
    cluster_.EditNode(node, fmt::format("spec: {{unschedulable: {}}}", cordoned));
    cluster_.Wait(Seconds(3));
  }
  // Someone else's pod.
  void Occupy(const std::string& node, int gpus, int cpus = 0) {
    cluster_.Create(
        fmt::format("{{kind: Pod, metadata: {{namespace: other, name: on-{0}}}, spec: {{nodeName: {0}, "
                    "containers: [{{name: node, image: other, resources: {{limits: {{nvidia.com/gpu: '{1}'}}, "
                    "requests: {{cpu: {2}}}}}}}]}}}}",
                    node, gpus, cpus));
  }
  // The API server in memory neither enforces nor counts it.
  void AddQuota(const std::string& ns, const std::string& hard, const std::string& used = "",
                const std::string& spec = "") {
    cluster_.Create(
        fmt::format("{{kind: ResourceQuota, metadata: {{namespace: {}, name: limit}}, spec: {{{}}}, "
                    "status: {{hard: {{{}}}, used: {{{}}}}}}}",
                    ns, spec, hard, used));
  }
  void Reserve(const std::string& name, int count, const std::string& ns) {
    cluster_.Create(
        fmt::format("{{kind: AcceleratorReservation, metadata: {{name: {}}}, spec: {{pool: h100, count: {}, "
                    "namespaces: [{}]}}}}",
                    name, count, ns));
    cluster_.Wait(Seconds(2));
  }
  sim::Value StatusOfReservation(const std::string& name) {
    return cluster_.server().Find({"acceleratorreservations", "", name})["status"];
  }

  // `pod` holds members of the workers' spec.
  static std::string Overriding(const std::string& pod) {
    return fmt::format("podTemplateOverrides: [{{targetJobs: [{{name: node}}], spec: {{{}}}}}]", pod);
  }
  static std::string Tolerating() { return Overriding("tolerations: [{key: nvidia.com/gpu, operator: Exists}]"); }
};

}  // namespace shunter::faults
