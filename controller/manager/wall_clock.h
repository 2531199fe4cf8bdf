#pragma once

#include <chrono>

#include "base/time.h"

namespace shunter::manager {

inline Time WallTime() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace shunter::manager
