#pragma once

#include <fmt/core.h>

#include <string>

#include "support/cluster_test.h"

namespace shunter::test {

// For tests of where jobs go. Pieces of manifests are the members of a YAML flow map, without its braces.
class SubmissionTest : public ClusterTest {
 protected:
  static std::string Job(const std::string& name, const std::string& spec, const std::string& metadata = "") {
    return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, spec: {" + spec +
           "}, metadata: {name: " + name + ", " + metadata + "}}";
  }

  // The spec of a job with these choices.
  static std::string Gang(int workers, const std::string& choices, const std::string& placement = "") {
    return fmt::format("trainer: {{numNodes: {}}}, placement: {{accelerators: [{}], {}}}", workers, choices, placement);
  }

  // The TrainingRuntime that kOwnRuntime names.
  static std::string Runtime(const std::string& pod_spec, const std::string& spec = "") {
    return "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: own}, spec: {"
           "mlPolicy: {torch: {}}, template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: "
           "{" +
           pod_spec + "}}}}}]}}, " + spec + "}}";
  }

  void AddQuota(const std::string& hard) {
    Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {" + hard + "}}}");
    Eventually([&] { return Get("ResourceQuota", "team")["status.used"].exists(); });
  }

  static constexpr const char* kOwnRuntime = "runtimeRef: {name: own, kind: TrainingRuntime}, ";
  static constexpr const char* kTrainer = "containers: [{name: node, image: train}], ";
  static constexpr const char* kEightH100 = "{type: h100, count: 8}";
  static constexpr const char* kH100ThenA100 = "{type: h100, count: 8}, {type: a100, count: 8}";

  void Submit(const std::string& name, const std::string& spec, Where where = Where::current()) {
    Apply(Job(name, spec), where);
  }

  // Returns the status that had the reason.
  Value AwaitReason(const std::string& job, const std::string& reason, Where where = Where::current()) {
    Value status;
    const auto reached = [&] {
      status = Status(job);
      return status["reason"].text() == reason;
    };
    if (!WaitFor(reached)) Fail(job + " did not get the reason " + reason, where);
    return status;
  }

  void AwaitMessage(const std::string& job, const std::string& part, Where where = Where::current()) {
    if (!WaitFor([&] { return Status(job)["message"].text().contains(part); }))
      Fail(job + " never said " + part, where);
  }

  JobEvent AwaitEvent(const std::string& job, const std::string& reason, Where where = Where::current()) {
    JobEvent found;
    const auto seen = [&] {
      for (const JobEvent& event : Events(job)) {
        if (event.reason == reason) found = event;
      }
      return !found.reason.empty();
    };
    if (!WaitFor(seen)) Fail(job + " has no event " + reason, where);
    return found;
  }

  // Waits until the job runs, and returns what it runs on.
  std::string AwaitAccelerator(const std::string& job, Where where = Where::current()) {
    return AwaitPhase(job, "Running", where)["placement.accelerator"].text();
  }

  // Lets every worker exit 0.
  void Complete(const std::string& job, Where where = Where::current()) {
    AwaitPhase(job, "Running", where);
    for (const Pod& pod : Pods(job)) EndContainer(pod, {.code = 0}, where);
    AwaitPhase(job, "Complete", where);
  }

  void SetSuspended(const std::string& job, bool suspended) {
    Patch("TrainJob", job, fmt::format("spec: {{suspend: {}}}", suspended));
  }

  // Someone else's pod, put straight on its node.
  void Occupy(const std::string& name, const std::string& node, const std::string& limits,
              const std::string& spec = "") {
    Apply("{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {nodeName: " + node +
          ", restartPolicy: Never, containers: [{name: node, image: other, resources: {limits: {" + limits + "}}}], " +
          spec + "}}");
  }

  // Makes the scheduler refuse the job's pods on the node, for a reason that no plan can see.
  void Repel(const std::string& job, const std::string& node) {
    Occupy("repel-" + node, node, "",
           "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
           "kubernetes.io/hostname, labelSelector: {matchLabels: {jobset.sigs.k8s.io/jobset-name: " +
               job + "}}}]}}");
  }

  // Returns once the operator has acted on a timer set now, and so has had its chance to act on every earlier one.
  void AwaitOperatorTimer(int seconds, Where where = Where::current()) {
    const std::string name = fmt::format("timer-{}", ++timers_);
    // A creation time is rounded down to the second.
    Submit(name, fmt::format("runtimeRef: {{name: none}}, activeDeadlineSeconds: {}", seconds + 1));
    AwaitPhase(name, "Failed", where);
  }

 private:
  int timers_ = 0;
};

}  // namespace shunter::test
