#pragma once

#include <functional>
#include <thread>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/watch/cache.h"
#include "sim/pod.h"

namespace shunter::sim {

inline kube::Resource PodResource() { return {.version = "v1", .plural = "pods"}; }

// Follows every pod of a cluster, by UID, on a thread of its own.
class PodWatch {
 public:
  using Pods = kube::Cache<Pod>;
  using OnChange = decltype(Pods::Options::on_change);

  PodWatch(const kube::Connection& connection, OnChange on_change);
  ~PodWatch();

  void Start();
  // Runs a task on the watch's thread and waits for it.
  void Run(const std::function<void()>& task);

  kube::EventLoop& loop() { return loop_; }
  kube::Client& client() { return client_; }
  // Only on the watch's thread.
  const Pods& pods() const { return pods_; }

 private:
  kube::EventLoop loop_;
  kube::Client client_;
  Pods pods_;
  std::jthread thread_;
};

}  // namespace shunter::sim
