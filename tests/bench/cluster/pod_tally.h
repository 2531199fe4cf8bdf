#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/watch/cache.h"

namespace shunter::bench {

// Counts what happens to the pods of each batch, whose jobs are named BATCH-NUMBER. Thread-safe.
class PodTally {
 public:
  // None of these ever falls.
  struct Counts {
    int created = 0;
    int started = 0;
    int failed = 0;
    int gone = 0;
  };

  PodTally(const kube::Connection& connection, const std::string& ns);
  ~PodTally();

  // Returns at the event that brings the count to `target`. Fails if the batch's pods stop changing before that.
  Counts Await(const std::string& batch, int Counts::* count, int target);

 private:
  struct Pod {
    std::string batch;
    std::string phase;
  };
  using PodPtr = std::shared_ptr<const Pod>;

  void Count(const PodPtr& before, const PodPtr& after);

  std::mutex mutex_;  // Guards batches_.
  std::condition_variable changed_;
  std::map<std::string, Counts> batches_;
  kube::EventLoop loop_;
  kube::Client client_;
  kube::Cache<Pod> pods_;
  std::jthread thread_;
};

}  // namespace shunter::bench
