#include "timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace shunter::faults {
namespace {

// A monotonic clock is never near zero, which the operator takes for "long ago".
constexpr Instant kStart(std::chrono::hours(24));
constexpr Time kWallStart = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
constexpr int kMaxTasks = 20'000;

Timeline* current = nullptr;

}  // namespace

Timeline::Timeline(int seed, bool tracing) : seed_(seed), tracing_(tracing), now_(kStart), random_(seed) {
  current = this;
}

Timeline::~Timeline() { current = nullptr; }

Time Timeline::WallTime() const { return kWallStart + std::chrono::floor<Duration>(now_ - kStart); }

void Timeline::At(Instant instant, Task task) { agenda_.emplace(std::max(instant, now_), std::move(task)); }

bool Timeline::RunUntil(const std::function<bool()>& done, kube::Clock::duration limit) {
  const Instant end = now_ + limit;
  while (!done()) {
    if (agenda_.empty() || agenda_.begin()->first > end) {
      now_ = std::max(now_, end);
      return false;
    }
    if (++tasks_run_ > kMaxTasks) throw std::runtime_error("the run does not come to rest");
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
  }
  return true;
}

void Timeline::RunFor(kube::Clock::duration duration) {
  RunUntil([] { return false; }, duration);
}

Duration Timeline::UpTo(Duration most) { return Duration(random_() % (most.count() + 1)); }

void Timeline::Trace(const std::function<std::string()>& line) const {
  if (tracing_) fmt::print(stderr, "{:9.3f}  {}\n", std::chrono::duration<double>(now_ - kStart).count(), line());
}

}  // namespace shunter::faults

// These take the place of kube/clock.cc, which the linker then leaves out.
namespace shunter {

Instant kube::Clock::now() { return faults::current->now(); }

bool kube::Sleep(Clock::duration duration, const std::stop_token& /*stop*/) {
  faults::current->RunFor(duration);
  return true;
}

Duration kube::Jitter(Duration duration, double factor) {
  return duration + faults::current->UpTo(std::chrono::duration_cast<Duration>(duration * factor));
}

Time kube::WallTime() { return faults::current->WallTime(); }

}  // namespace shunter
