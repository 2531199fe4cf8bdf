#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "kube/client.h"
#include "manager/report/report.h"

namespace shunter::cli {

// The jobs that a command tells of. Each gets an estimated start, however far back it stands.
struct Focus {
  std::string job;  // Its pods are also planned as the API server admits them, if the user may create pods.
  bool own_namespace = false;
  bool all_namespaces = false;
};

// The cluster at one moment, as far as the user's rights reach, and what the operator's engine makes of it.
class ClusterView {
 public:
  // Namespaced kinds that may not be listed everywhere are listed in `ns`. `config` must outlive the view.
  static Result<std::unique_ptr<ClusterView>> Load(kube::Client& client, const std::string& ns,
                                                   const engine::Settings& config, Time now, const Focus& focus = {});

  explicit ClusterView(const engine::Settings& config) : engine_(config, observer_) {}

  engine::Snapshot snapshot() const { return engine_.snapshot(); }
  // Whether the user may list the kind in the whole cluster.
  bool Sees(const kube::Resource& resource) const;
  // Without all nodes, pods, jobs, pools, reservations and Teams, the cache would show room that is not there.
  bool SeesAllUse() const;

  // When a waiting job should start, and whether that is planned. Without all of the cluster, the operator's word
  // stands.
  std::pair<std::optional<Time>, bool> EstimateOf(const api::TrainJob& job) const;
  // The choice that a waiting job holds nodes for, or else its first.
  size_t LikelyChoiceOf(const engine::JobInfo& job) const;
  const api::Team* TeamOf(const engine::JobInfo& job) const {
    return snapshot().cluster.cache.teams().Find(job.job->meta.ns);
  }
  // That of its placement, or else of that choice.
  std::optional<Seconds> TimeLimitOf(const engine::JobInfo& job) const;

  // Nothing unless the job waits, and `published` lists it.
  std::optional<manager::PublicTurn> PublishedTurnOf(const api::TrainJob& job) const;
  std::optional<Time> PublishedAt() const { return published ? published->as_of : std::nullopt; }

  // What the operator last published, for a user who does not see all use.
  std::optional<manager::SchedulerReport> published;
  engine::Turns queue;
  bool sees_own_jobs = true;        // Those of the chosen namespace.
  std::vector<std::string> hidden;  // The kinds that the user may not list in the whole cluster.

 private:
  Result<void> Read(kube::Client& client, const std::string& ns);
  void ReadJobSets(kube::Client& client, const std::string& ns);
  void AdmitPods(kube::Client& client, const std::string& key);

  engine::Observer observer_;
  engine::Engine engine_;
};

}  // namespace shunter::cli
