#pragma once

#include <algorithm>

#include "base/time.h"

namespace shunter {

// Allows a burst, then one turn each interval. `TimePoint` is a time on any one clock.
template <typename TimePoint>
class TokenBucket {
 public:
  TokenBucket(int burst, Duration interval) : interval_(interval), credit_(interval * (burst - 1)) {}

  // When the next turn may be taken: `now` or later.
  TimePoint NextTurn(TimePoint now) const { return std::max<TimePoint>(now, full_at_ - credit_); }

  void Take(TimePoint now) { full_at_ = std::max(full_at_, now) + interval_; }

 private:
  Duration interval_;
  Duration credit_;
  TimePoint full_at_;
};

}  // namespace shunter
