#pragma once

#include <chrono>
#include <stop_token>

#include "base/time.h"

namespace shunter::kube {

// Every wait and deadline of the client runs on the monotonic clock.
using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

// Returns false if `stop` cut the wait short.
bool Sleep(Clock::duration duration, const std::stop_token& stop);

// `duration` plus a random share of it, up to `factor`.
Duration Jitter(Duration duration, double factor);

}  // namespace shunter::kube
