#include "kube/worker_pool.h"

#include <utility>

namespace shunter::kube {

void WorkerPool::Submit(Task task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() > idle_ && threads_.size() < max_threads_ && !finishing_) threads_.emplace_back([this] { Work(); });
  lock.unlock();
  wake_.notify_one();
}

void WorkerPool::Finish() {
  stop_.request_stop();
  std::vector<std::jthread> joining;
  const std::lock_guard lock(mutex_);  // Released before the threads are joined.
  finishing_ = true;
  joining.swap(threads_);
  wake_.notify_all();
}

void WorkerPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return !tasks_.empty() || finishing_; });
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
