#include "manager/wall_clock.h"

#include <chrono>

namespace shunter::manager {

Time WallTime() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace shunter::manager
