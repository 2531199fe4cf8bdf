#include "kube/clock.h"

#include <condition_variable>
#include <mutex>
#include <random>

namespace shunter::kube {

Instant Clock::now() { return steady_clock::now(); }

Time WallTime() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

bool Sleep(Clock::duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Duration Jitter(Duration duration, double factor) {
  std::random_device random;
  return std::chrono::duration_cast<Duration>(duration * std::uniform_real_distribution(1.0, 1.0 + factor)(random));
}

}  // namespace shunter::kube
