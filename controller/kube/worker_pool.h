#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace shunter::kube {

// Runs tasks in order on threads that it starts only when all the others are busy. Thread-safe.
class WorkerPool {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  explicit WorkerPool(size_t max_threads) : max_threads_(max_threads) {}
  // Asks every task to stop, and returns when all have run. Meanwhile only tasks may submit more.
  ~WorkerPool();

  void Submit(Task task);

 private:
  void Work();

  const size_t max_threads_;
  std::stop_source stop_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  size_t idle_ = 0;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace shunter::kube
