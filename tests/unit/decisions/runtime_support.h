#pragma once

#include <string>
#include <vector>

#include "sim/pod.h"
#include "support.h"

// Runtimes of several shapes, and what is rendered from them.
namespace shunter::test {

using sim::Pod;

inline constexpr const char* kNode = "containers: [{name: node, image: base}]";

struct Replicated {
  std::string name;
  std::string ancestor;
  std::string pod = kNode;
  std::string more;      // Members of the replicated job.
  std::string job_spec;  // Members of its Job's spec.

  std::string Text() const;
};

// Each is a ClusterTrainingRuntime, with the separator that ends it.
std::string JobSet(const std::string& policy, const std::vector<Replicated>& jobs, const std::string& more = "",
                   const std::string& name = "torch-distributed");
std::string Single(const std::string& framework, const std::string& pod = kNode, const std::string& more = "");
std::string Mpi(const std::string& options = "runLauncherAsNode: true, sshAuthMountPath: /home/mpi/.ssh");
std::string Tuning(const std::string& name = "torchtune-llama3.2-1b", const std::string& retention = "");

class Objects {
 public:
  explicit Objects(const std::string& text, int choice = 0);

  Value Only(const std::string& kind) const { return items_.Find("kind", kind); }
  Pod Host(const std::string& hostname) const;
  Pod Leader() const { return Host("train-node-0-0"); }
  std::vector<std::string> Hosts() const;

 private:
  Value items_;
};

inline constexpr const char* kIndex = "metadata.annotations['batch.kubernetes.io/job-completion-index']";
// The field of the pod that a variable takes its value from.
std::string FieldOf(const Value& container, const std::string& variable);
// One of JobSet's, without its prefix.
std::string Label(const Pod& pod, const std::string& name);
// One field of each item, or with no field the items themselves.
std::vector<std::string> Column(const Value& list, const std::string& field = "name");

}  // namespace shunter::test
