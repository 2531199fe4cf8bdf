#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "kube/watch/cache.h"

namespace shunter::manager {

struct WatchedKind;

// The caches that feed the engine. Use it on the loop thread.
class Watches {
 public:
  // Begins to list and watch. All three must outlive it.
  Watches(kube::Client& client, kube::EventLoop& loop, engine::Engine& engine);

  // True once the engine has been told of every object that existed at the start.
  bool synced() const;

 private:
  // The result owns the cache, and tells whether it has synced.
  template <typename Decode>
  std::function<bool()> Start(const WatchedKind& kind, Decode decode);
  // Follows the JobSets of an API version, or with empty text none.
  void FollowJobSets(const std::string& version);
  void WatchAutoscalers();

  kube::Client& client_;
  kube::EventLoop& loop_;
  engine::Engine& engine_;
  std::optional<kube::Cache<engine::OwningJob>> job_sets_;  // Their CRD may be absent, and may come and go.
  kube::Cache<std::string> definition_;                     // Holds the version in which JobSets are stored.
  std::vector<std::function<bool()>> caches_;
  std::function<bool()> scale_events_;  // Only once something is autoscaled, since events are many.
};

}  // namespace shunter::manager
