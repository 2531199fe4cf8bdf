#include "kube/event_loop.h"

namespace shunter::kube {

void EventLoop::Run() {
  std::vector<Task> batch;
  while (AwaitBatch(batch)) {
    const Instant began = Clock::now();
    if (wake_handler_) wake_handler_();
    for (const Task& task : batch) task();
    batch.clear();
    // One at a time, so that a timer can cancel another that is also due.
    while (const Task task = TakeTimerDueBy(began)) task();
    if (idle_handler_) idle_handler_();
  }
}

void EventLoop::Stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  wake_.notify_one();
}

void EventLoop::Post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  wake_.notify_one();
}

EventLoop::Timer EventLoop::After(Clock::duration delay, Task task) {
  const std::lock_guard lock(mutex_);
  const Timer timer(Clock::now() + delay, ++timers_made_);
  timers_.emplace(timer, std::move(task));
  wake_.notify_one();
  return timer;
}

void EventLoop::Cancel(const Timer& timer) {
  decltype(timers_)::node_type cancelled;  // Destroyed outside the lock.
  const std::lock_guard lock(mutex_);
  cancelled = timers_.extract(timer);
}

std::optional<Instant> EventLoop::NextDue() {
  const std::lock_guard lock(mutex_);
  if (!posted_.empty()) return Instant();
  return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first.first);
}

bool EventLoop::AwaitBatch(std::vector<Task>& batch) {
  std::unique_lock lock(mutex_);
  while (!stopping_ && posted_.empty()) {
    if (timers_.empty()) {
      wake_.wait(lock);
      continue;
    }
    const Instant due = timers_.begin()->first.first;
    if (due <= Clock::now()) break;
    wake_.wait_until(lock, due);
  }
  if (std::exchange(stopping_, false)) return false;
  batch.swap(posted_);
  return true;
}

EventLoop::Task EventLoop::TakeTimerDueBy(Instant time) {
  const std::lock_guard lock(mutex_);
  if (timers_.empty() || timers_.begin()->first.first > time) return nullptr;
  return std::move(timers_.extract(timers_.begin()).mapped());
}

}  // namespace shunter::kube
