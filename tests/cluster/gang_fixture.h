#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "sim/summaries.h"
#include "support/cluster_test.h"

namespace shunter::test {

// A cluster test that follows gangs from one attempt to the next.
class GangFixture : public ClusterTest {
 protected:
  using Gang = std::vector<Pod>;

  // Each worker takes a whole H100 node, unless `choices` says otherwise. `more` holds further members of the spec.
  void Submit(const std::string& job, int workers, const std::string& more = "",
              const std::string& choices = "{type: h100, count: 8}") {
    Apply(fmt::format(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: {}}}
spec: {{trainer: {{image: train, numNodes: {}}}, placement: {{accelerators: [{}]}}, {}}}
)",
                      job, workers, choices, more));
  }

  void SubmitWithCommand(const std::string& job, int workers, const std::vector<std::string>& command,
                         const std::string& more) {
    Apply(fmt::format(R"(
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {{name: {}}}
spec: {{trainer: {{image: train, numNodes: {}, command: [{}]}}, placement: {{accelerators: [{{type: h100, count: 8}}]}}, {}}}
)",
                      job, workers, Join(command, ", "), more));
  }

  // Starts an operator, `nodes` H100 nodes and the job "train", and waits until that runs.
  Gang Launch(int nodes, int workers, const std::string& more = "", const std::string& config = "") {
    AddGpuNodes("h100", nodes);
    launched_ = &StartOperator({.config = config});
    Submit("train", workers, more);
    return AwaitAttempt(1);
  }
  Operator& launched() { return *launched_; }

  // Returns the first status that satisfies `holds`.
  template <typename Predicate>
  Value AwaitStatus(const std::string& job, Predicate holds, Where where = Where::current()) {
    Value status;
    Eventually([&] { return holds(status = Status(job)); }, kPatience, where);
    return status;
  }

  Value AwaitField(const std::string& job, const std::string& path, const std::string& text,
                   Where where = Where::current()) {
    return AwaitStatus(job, [&](const Value& status) { return status[path].text() == text; }, where);
  }

  // Waits until this attempt runs, and returns its pods.
  Gang AwaitAttempt(int attempt, const std::string& job = "train", Where where = Where::current()) {
    const Value status = AwaitStatus(
        job, [&](const Value& now) { return now["phase"].text() == "Running" && now["attempt"].number() >= attempt; },
        where);
    if (status["attempt"].number() != attempt) Fail("an attempt too many: " + status.text(), where);
    return AwaitReadyPods(job, status["placement.numNodes"].number(), where);
  }

  void AwaitDeleting(const Pod& pod, Where where = Where::current()) {
    Eventually([&] { return GetPod(pod.name).deleting; }, kPatience, where);
  }
  void AwaitGone(const Pod& pod, Where where = Where::current()) {
    Eventually([&] { return GetPod(pod.name).uid != pod.uid; }, kPatience, where);
  }

  // Takes a new job on a new node all the way to Running. Watches keep their order, so by then the operator has acted
  // on every earlier change to a job, a pod or a node.
  void LetOperatorCatchUp(Where where = Where::current()) {
    const std::string name = fmt::format("marker-{}", ++markers_);
    AddNode(Node(name).Gpus("t4", 1));
    Submit(name, 1, "", "{type: t4}");
    AwaitPhase(name, "Running", where);
  }

 private:
  Operator* launched_ = nullptr;
  int markers_ = 0;
};

}  // namespace shunter::test
