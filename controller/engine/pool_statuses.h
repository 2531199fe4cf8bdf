#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/commands.h"
#include "placement/cache/cluster_cache.h"

namespace shunter::engine {

// Keeps the status of every pool, reservation and Team in step with the cache.
class PoolStatuses {
 public:
  // Both must outlive it.
  PoolStatuses(const placement::ClusterCache& cache, Commands& commands) : cache_(cache), commands_(commands) {}

  // Writes what has changed, at most once a second unless it is `urgent`. The cache must be settled. Returns when it
  // should next be called.
  std::optional<Instant> Update(Now now, bool urgent);
  // After a write that failed.
  void Retry(const std::string& uid) {
    replaced_.erase(uid);
    Refresh();
  }
  // Has the next Update() look even if the cache has not changed.
  void Refresh() { outdated_ = true; }

 private:
  const placement::ClusterCache& cache_;
  Commands& commands_;
  uint64_t seen_changes_ = 0;
  bool outdated_ = false;
  Instant next_update_;
  // By UID: the version that a write is replacing or has replaced, until the watch shows a later one.
  std::map<std::string, std::string> replaced_;
};

}  // namespace shunter::engine
