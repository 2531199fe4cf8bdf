#pragma once

#include "agent/settings.h"

namespace shunter::agent {

// Runs `command`, which ends with a null, once for each attempt, until the container should end. Returns the trainer's
// exit code. It takes over the process's signals and children, so call it once, with no other thread.
int Supervise(const Settings& settings, char* const* command);

}  // namespace shunter::agent
