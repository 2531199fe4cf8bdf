#pragma once

#include <functional>
#include <vector>

#include "engine/engine.h"
#include "kube/client.h"
#include "kube/event_loop.h"
#include "manager/job_set_watch.h"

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
  void WatchAutoscalers();

  kube::Client& client_;
  kube::EventLoop& loop_;
  engine::Engine& engine_;
  JobSetWatch job_sets_;
  std::vector<std::function<bool()>> caches_;
  std::function<bool()> scale_events_;  // Only once something is autoscaled, since events are many.
};

}  // namespace shunter::manager
