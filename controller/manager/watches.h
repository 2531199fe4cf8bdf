#pragma once

#include <functional>
#include <vector>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "manager/cluster_state.h"
#include "manager/custody.h"
#include "manager/job_set_watch.h"

namespace shunter::manager {

// The caches that feed a ClusterState. Use it on the loop thread.
class Watches {
 public:
  // Begins to list and watch. All four must outlive it.
  Watches(kube::Client& client, kube::EventLoop& loop, ClusterState& state, Custody& custody);

  // True once the state has been told of every object that existed at the start.
  bool synced() const;

 private:
  struct Source;

  template <typename T, typename Decode, typename OnChange>
  auto Start(const Source& source, Decode decode, OnChange on_change);
  // Nothing is decided before such a cache has synced.
  template <typename T, typename Decode, typename OnChange>
  void Watch(const Source& source, Decode decode, OnChange on_change);
  // For the kinds that are only looked up.
  template <typename T>
  void Mirror(const kube::Resource& resource, T (*decode)(const nlohmann::json&), std::string T::* key,
              lifecycle::Surroundings::ByKey<T>& objects);

  void WatchJobs();
  void WatchChildren();
  void WatchCapacity();
  void WatchPools();
  void WatchAutoscalers();

  kube::Client& client_;
  kube::EventLoop& loop_;
  ClusterState& state_;
  Custody& custody_;
  JobSetWatch job_sets_;
  std::vector<std::function<bool()>> synced_;  // Each owns its cache.
  std::shared_ptr<void> scale_events_;         // Only once something is autoscaled, since events are many.
};

}  // namespace shunter::manager
