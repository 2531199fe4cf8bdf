#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "kube/client.h"
#include "manager/cluster_state.h"
#include "manager/config.h"
#include "manager/custody.h"
#include "placement/queue/queue.h"

namespace shunter::cli {

// A waiting job's turn in the queue.
struct Turn {
  placement::Applicant applicant;
  placement::Verdict verdict;
  int position = 0;  // From 1.
};

// The cluster at one moment, as far as the user's rights reach, and what the operator's own code makes of it.
class ClusterView {
 public:
  // Namespaced kinds that may not be listed everywhere are listed in `ns`. `config` must outlive the view. The
  // pods of `job` are planned as the API server admits them, if the user may create pods.
  static Result<std::unique_ptr<ClusterView>> Load(kube::Client& client, const std::string& ns,
                                                   const manager::Config& config, Time now,
                                                   const std::string& job = "");

  ClusterView(const manager::Config& config, Time now);

  lifecycle::World World() const { return {state.books, holds_, state.surroundings, state, config_.timings, now_}; }

  // Whether the user may list the kind in the whole cluster.
  bool Sees(const kube::Resource& resource) const;
  // Without all nodes, pods, jobs, pools and reservations, the books would show room that is not there.
  bool SeesAllUse() const;

  manager::ClusterState state;
  manager::Custody custody;
  std::map<std::string, Turn, std::less<>> queue;
  std::vector<std::string> hidden;  // The kinds that the user may not list in the whole cluster.

 private:
  Result<void> Read(kube::Client& client, const std::string& ns);
  void ReadJobSets(kube::Client& client, const std::string& ns);
  void AdmitPods(kube::Client& client, const std::string& key);
  void WalkQueue();

  const manager::Config& config_;
  const Time now_;
  std::vector<placement::Hold> holds_;
};

}  // namespace shunter::cli
