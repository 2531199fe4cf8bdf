#include "kube/worker_pool.h"

#include <utility>

namespace shunter::kube {

void WorkerPool::Submit(Task task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (!stop_.stop_requested() && tasks_.size() > idle_ && threads_.size() < max_threads_) {
    threads_.emplace_back([this] { Work(); });
  }
  lock.unlock();
  wake_.notify_one();
}

WorkerPool::~WorkerPool() {
  stop_.request_stop();
  const std::lock_guard lock(mutex_);  // So that no thread is about to wait, or to start another.
  wake_.notify_all();
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return !tasks_.empty() || stop_.stop_requested(); });
    --idle_;
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)(stop_.get_token());
    lock.lock();
  }
}

}  // namespace shunter::kube
