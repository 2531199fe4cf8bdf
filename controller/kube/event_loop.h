#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "kube/clock.h"

namespace shunter::kube {

// Runs tasks in order on the one thread that calls Run, the loop thread. It sleeps until there is work.
class EventLoop {
 public:
  using Task = std::function<void()>;
  // Names a timer. A default one names none.
  using Timer = std::pair<Instant, uint64_t>;

  // Returns after the batch in which Stop was called, or at once if Stop came first. May be called again.
  void Run();

  // These five are thread-safe.
  void Stop();
  void Post(Task task);
  Timer After(Clock::duration delay, Task task);
  // Called on the loop thread, this guarantees that the task will not run. Harmless if it already has.
  void Cancel(const Timer& timer);
  // When Run would next have a batch, which may be in the past.
  std::optional<Instant> NextDue();

  // `handler` runs after each batch: the tasks posted and the timers due when the batch began. Set it before Run.
  void SetIdleHandler(Task handler) { idle_handler_ = std::move(handler); }
  // The same, before each batch.
  void SetWakeHandler(Task handler) { wake_handler_ = std::move(handler); }

 private:
  bool AwaitBatch(std::vector<Task>& batch);
  Task TakeTimerDueBy(Instant time);

  Task wake_handler_;
  Task idle_handler_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable wake_;
  std::vector<Task> posted_;
  std::map<Timer, Task> timers_;
  uint64_t timers_made_ = 0;
  bool stopping_ = false;
};

// A member that lets its owner be destroyed, on the loop thread or after Run, while tasks for it are still queued.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // A function that calls `function`, or once the owner is gone only returns an empty result.
  template <typename Function>
  auto Guard(Function function) const {
    return [alive = std::weak_ptr(token_), function = std::move(function)](auto&&... arguments) mutable {
      return alive.expired() ? decltype(function(arguments...))() : function(arguments...);
    };
  }

 private:
  const std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

}  // namespace shunter::kube
