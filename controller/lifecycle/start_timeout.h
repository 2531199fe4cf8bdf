#pragma once

#include "lifecycle/gates.h"

namespace shunter::lifecycle {

// True if it gave the gang up, for a worker that has a node and does not start. With `gated`, some pod waits for the
// others to be ready, so a worker has not started until it is.
bool WithdrawUnstarted(Pass& pass, const Gates& gates, bool gated);

}  // namespace shunter::lifecycle
