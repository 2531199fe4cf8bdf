#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "faults/invariants.h"
#include "faults/outcome.h"
#include "nodes.h"
#include "operator_process.h"

namespace shunter::faults {

// The job of a test that has one, and a second in another namespace.
inline constexpr const char* kJob = "nlp/llama";
inline constexpr const char* kOther = "vision/other";

// The cluster of one run, and what a scenario can do to it. Jobs are named "namespace/name". A step that cannot be
// taken throws.
class Cluster {
 public:
  Cluster(int seed, std::optional<Fault> fault, bool tracing);

  // With 8 GPUs each, named "h100-0" and so on.
  void AddNodes(const std::string& model, int count);
  // One of examples/runtimes. That of torch is there from the start.
  void AddRuntime(const std::string& name);
  void Create(const std::string& manifest) { server_.Create(Manifest(manifest)); }
  // `spec` is the members of a YAML flow map.
  void Submit(const std::string& job, const std::string& spec);
  void Edit(const std::string& job, const std::string& spec);
  void Delete(const std::string& job);

  void Exit(const sim::Pod& pod, int code) { nodes_.Exit(pod, code); }
  void Exit(const sim::Pod& pod, const sim::Exit& exit) { nodes_.Exit(pod, exit); }
  // `status` is the members of a YAML flow map, and is merged into the pod's.
  void Report(const sim::Pod& pod, const std::string& status);
  // An event from the pod's kubelet. `object` holds further members of its involvedObject.
  void Tell(const sim::Pod& pod, const std::string& reason, const std::string& message, const std::string& object = "");
  // As `kubectl drain` does. The trainer takes most of its grace period to save.
  void Evict(const sim::Pod& pod);
  // Its kubelet falls silent, and the node controller notices.
  void LoseNode(const std::string& node);
  // Its kubelet does nothing unless `ready` is "True".
  void SetReady(const std::string& node, const std::string& ready);
  // `patch` is the members of a YAML flow map.
  void EditNode(const std::string& node, const std::string& patch);
  void Label(const std::string& node, const std::string& label);
  ApiServer& server() { return server_; }
  void KillOperator();
  void StartOperator();
  void ReplaceOperator();
  Nodes& nodes() { return nodes_; }
  Agents& agents() { return agents_; }

  // Writes before this are left in peace, because another scenario covers them.
  void BeginFaults() { saboteur_.Begin(); }
  // A member of the job's status.
  std::string Status(const std::string& job, const std::string& path) const;
  // Until it has this value.
  void Await(const std::string& job, const std::string& path, const std::string& value);
  // Until the job has this many pods in the phase, none of them being deleted. They come by name.
  std::vector<sim::Pod> AwaitPods(const std::string& job, size_t count, const std::string& phase = "Running");
  void Wait(Duration duration) { timeline_.RunFor(duration); }
  // False unless `done` comes to hold within `limit`. It is asked after each change to an object.
  bool WaitFor(const std::function<bool()>& done, Duration limit);
  Time WallTime() const { return timeline_.WallTime(); }
  std::string Now() const { return FormatTime(WholeSeconds(WallTime())); }

  // Lets the cluster come to rest, and tells how it ended.
  Outcome Finish();
  std::vector<std::string> Breaches() const;
  const Saboteur& saboteur() const { return saboteur_; }

 private:
  void OnChange(const ApiServer::Change& change);
  void Await(const std::string& what, const std::function<bool()>& done);

  Timeline timeline_;
  ApiServer server_;
  Nodes nodes_;
  Agents agents_;
  Saboteur saboteur_;
  Invariants invariants_;
  Outcome outcome_;
  std::list<OperatorProcess> operators_;  // All but the last are dead, though perhaps still on the stack.
};

}  // namespace shunter::faults
