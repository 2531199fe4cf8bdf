#pragma once

#include <chrono>
#include <stop_token>

#include "base/time.h"

// Time and chance. The fault harness links its own definitions in place of clock.cc.
namespace shunter::kube {

// Every wait and deadline of the client runs on the monotonic clock.
struct Clock : std::chrono::steady_clock {
  static time_point now();
};

// For times that are stored or shown.
Time WallTime();

// Returns false if `stop` cut the wait short.
bool Sleep(Clock::duration duration, const std::stop_token& stop);

// `duration` plus a random share of it, up to `factor`.
Duration Jitter(Duration duration, double factor);

}  // namespace shunter::kube
