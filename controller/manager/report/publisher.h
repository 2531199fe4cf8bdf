#pragma once

#include "engine/engine.h"
#include "kube/dispatcher.h"
#include "kube/event_loop.h"

namespace shunter::manager {

// Writes the SchedulerReport when it has changed, at a bounded rate. Use it on the loop thread.
class Publisher {
 public:
  // The references must outlive it.
  Publisher(std::string config, kube::EventLoop& loop, kube::Dispatcher& dispatcher)
      : config_(std::move(config)), loop_(loop), dispatcher_(dispatcher) {}

  // Call it after each tick. If it is too early, it has the loop run again in time.
  void Update(const engine::Snapshot& snapshot);

 private:
  void Send(kube::Request request, kube::Dispatcher::Done done);
  void ReadStored();

  const std::string config_;
  kube::EventLoop& loop_;
  kube::Dispatcher& dispatcher_;
  std::optional<std::string> stored_;  // Without its time. Nothing until it has been read.
  bool in_flight_ = false;
  Instant next_;
  kube::EventLoop::Timer timer_;
  std::string last_error_;
};

}  // namespace shunter::manager
