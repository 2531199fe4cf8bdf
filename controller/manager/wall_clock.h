#pragma once

#include "base/time.h"

namespace shunter::manager {

// The fault harness links its own definition in place of wall_clock.cc.
Time WallTime();

}  // namespace shunter::manager
