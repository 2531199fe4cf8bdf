#pragma once

#include "bench/trial.h"

namespace shunter::bench {

// Records the operator's peak memory among other people's pods, at its start and when it must list them again.
void ForeignPods(Trial& trial);

}  // namespace shunter::bench
