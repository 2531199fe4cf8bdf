#pragma once

#include <functional>
#include <thread>

namespace shunter::manager {

// Turns the first SIGTERM or SIGINT into a call, on a thread of its own. Create it before any other thread, since
// threads inherit the signal mask.
class StopSignals {
 public:
  explicit StopSignals(std::function<void()> on_signal);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

 private:
  std::jthread thread_;
};

}  // namespace shunter::manager
