#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "sim/node.h"
#include "sim/summaries.h"

namespace shunter::faults {

// Drives the cluster in memory through its objects, in the words of the fixtures in tests/cluster. It starts with no
// nodes and no operator. Pieces of manifests are the members of a YAML flow map. A wait that is in vain throws.
class ObjectFixture : public testing::Test {
 protected:
  using Node = sim::Node;
  using Pod = sim::Pod;
  using Value = sim::Value;
  using Where = std::source_location;
  using Workers = std::vector<Pod>;  // By rank.

  // Shorter than most of the operator's timeouts, so that none of those passes for a prompt reaction.
  static constexpr Seconds kPrompt{30};
  static constexpr const char* kJobs = "trainjobs";
  static constexpr const char* kPool = "acceleratorpools";
  static constexpr const char* kReservation = "acceleratorreservations";
  static constexpr const char* kSpot = "tier: Spot";
  static constexpr const char* kEightH100 = "{type: h100, count: 8}";
  static constexpr const char* kH100ThenA100 = "{type: h100, count: 8}, {type: a100, count: 8}";
  static constexpr const char* kOwnRuntime = "runtimeRef: {name: own, kind: TrainingRuntime}, ";

  ObjectFixture();
  void TearDown() override;

  void StartOperator();
  void LetOperatorCatchUp() { cluster_.Wait(Seconds(5)); }
  void Eventually(const std::function<bool()>& condition, Duration limit = kPrompt, Where where = Where::current());
  std::string FromNow(Duration wait) const { return FormatTime(WholeSeconds(cluster_.WallTime() + wait)); }
  static Time TimeOf(const Value& value) { return ParseTime(value.text()).value(); }

  // The namespace that the helpers below work in.
  const std::string& ns() const { return ns_; }
  void UseNamespace(const std::string& name) { ns_ = name; }
  std::string NewNamespace() { return fmt::format("team-{}", ++namespaces_); }

  // Objects. `name` may end in "/status" for a patch.
  Value Get(const std::string& plural, const std::string& name) { return cluster_.server().Find(At(plural, name)); }
  void Patch(const std::string& plural, const std::string& name, const std::string& yaml);
  void Delete(const std::string& plural, const std::string& name) { cluster_.server().Delete(At(plural, name)); }
  // Returns the status that had the text at the path.
  Value AwaitStatusOf(const std::string& plural, const std::string& name, const std::string& path,
                      const std::string& text, Where where = Where::current());

  // Nodes and pools. The nodes are named MODEL-0 or SITE-0, and so on.
  void AddNode(const Node& node) { cluster_.server().Create(node.Manifest()); }
  void AddGpuNodes(const std::string& model, int count) { cluster_.AddNodes(model, count); }
  void AddSiteNodes(const std::string& site, int count);
  // The pool of the nodes with the label site=NAME. Returns once the operator knows it.
  void AddPool(const std::string& name, const std::string& more = "");
  // For the current namespace.
  void Reserve(const std::string& name, const std::string& spec);
  Value AwaitReservation(const std::string& name, const std::string& phase, Where where = Where::current()) {
    return AwaitStatusOf(kReservation, name, "phase", phase, where);
  }

  // Jobs.
  static std::string Gang(int workers, const std::string& choices = kEightH100, const std::string& placement = "");
  // The runtime that kOwnRuntime names.
  void AddRuntime(const std::string& pod_spec);
  void Submit(const std::string& job, const std::string& spec) { cluster_.Submit(ns_ + "/" + job, spec); }
  void Start(const std::string& job, const std::string& spec, Where where = Where::current());
  // Starts the operator, `nodes` H100 nodes and the job "train", and waits until that runs.
  Workers Launch(int nodes, int workers, const std::string& more = "", Where where = Where::current());
  void SetSuspended(const std::string& job, bool suspended);
  // Lets every worker exit 0.
  void Complete(const std::string& job, Where where = Where::current());
  Value Status(const std::string& job) { return Get(kJobs, job)["status"]; }
  Value AwaitField(const std::string& job, const std::string& path, const std::string& text,
                   Where where = Where::current()) {
    return AwaitStatusOf(kJobs, job, path, text, where);
  }
  Value AwaitPhase(const std::string& job, const std::string& phase, Where where = Where::current()) {
    return AwaitField(job, "phase", phase, where);
  }
  Value AwaitReason(const std::string& job, const std::string& reason, Where where = Where::current()) {
    return AwaitField(job, "reason", reason, where);
  }
  std::string AwaitAccelerator(const std::string& job, Where where = Where::current()) {
    return AwaitPhase(job, "Running", where)["placement.accelerator"].text();
  }
  std::string AwaitPool(const std::string& job, Where where = Where::current()) {
    return AwaitPhase(job, "Running", where)["placement.pool"].text();
  }
  void AwaitMessage(const std::string& job, const std::string& part, Where where = Where::current());
  // Returns the record of the ended attempt, counted from 0.
  Value AwaitHistory(const std::string& job, int index, Where where = Where::current());
  // Waits until this attempt of "train" runs, and returns its pods.
  Workers AwaitAttempt(int attempt, Where where = Where::current());
  // The job runs its first attempt, and nothing has touched its pods.
  void ExpectUndisturbed(const std::string& job);
  // The messages of the job's events, or of those with the reason.
  std::vector<std::string> EventMessages(const std::string& job, const std::string& reason = "");

  // Pods.
  Pod GetPod(const std::string& name) { return Pod::From(Get("pods", name)); }
  Workers Pods(const std::string& job);
  // Every pod that the job has had, in order of creation.
  std::vector<Pod> CreatedPods(const std::string& job);
  // Until exactly `count` of the job's pods are ready and not being deleted.
  Workers AwaitReadyPods(const std::string& job, size_t count, Where where = Where::current());
  void AwaitDeleting(const Pod& pod, Where where = Where::current());
  void AwaitGone(const Pod& pod, Where where = Where::current());
  void EndContainer(const Pod& pod, const sim::Exit& exit) { cluster_.Exit(pod, exit); }
  void MarkDisrupted(const Pod& pod);
  // Someone else's pod, put straight on its node.
  void Occupy(const std::string& name, const std::string& node, const std::string& limits);
  void SetKubelets(const sim::Behaviour& behaviour) { cluster_.nodes().Behave(behaviour); }

  Cluster cluster_{0, std::nullopt, /*tracing=*/false};

 private:
  Address At(const std::string& plural, const std::string& name) const;

  std::string ns_ = "team-0";
  int namespaces_ = 0;
};

}  // namespace shunter::faults
