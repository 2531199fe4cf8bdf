#pragma once

#include "lifecycle/start/gates.h"

namespace shunter::lifecycle {

// True if it gave the gang up, for a worker that has a node and does not start. With `gated`, some pod waits for the
// others to be ready, so a worker has not started until it is.
bool WithdrawUnstarted(Pass& pass, const Gates& gates, bool gated);

// What to do for a worker that is blocked on an image.
std::string AdviseOnImage(const Pass& pass, const api::Worker& worker);

}  // namespace shunter::lifecycle
