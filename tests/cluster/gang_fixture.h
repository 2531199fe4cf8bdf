#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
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

  static std::vector<std::string> Uids(const Gang& pods) { return Column(pods, &Pod::uid); }
  static std::vector<std::string> NodesOf(const Gang& pods) { return Column(pods, &Pod::node); }
  static bool ShareAPod(const Gang& one, const Gang& other) {
    return std::ranges::find_first_of(one, other, {}, &Pod::uid, &Pod::uid) != one.end();
  }

  // Each ended attempt's cause, with "*" after those that were counted.
  static std::vector<std::string> Causes(const Value& status) {
    std::vector<std::string> causes;
    for (const Value& record : status["history"].items()) {
      causes.push_back(record["cause"].text() + (record["counted"].text() == "true" ? "*" : ""));
    }
    return causes;
  }

  // Such as "Complete=True".
  static std::vector<std::string> Conditions(const Value& status) {
    std::vector<std::string> conditions;
    for (const Value& condition : status["conditions"].items()) {
      conditions.push_back(condition["type"].text() + "=" + condition["status"].text());
    }
    return conditions;
  }

 private:
  static std::vector<std::string> Column(const Gang& pods, std::string Pod::* field) {
    std::vector<std::string> values;
    for (const Pod& pod : pods) values.push_back(pod.*field);
    return values;
  }

  Operator* launched_ = nullptr;
  int markers_ = 0;
};

}  // namespace shunter::test
