#pragma once

#include "bench/trial.h"

namespace shunter::bench {

// With a real agent in each pod: the time from one trainer's exit until all the new ones run, and what an agent costs.
void RestartUnderAgents(Trial& trial, Batch gang);

// The time that a program takes to write a million lines into a pipe, one by one, with an agent between and without.
void LogThroughAnAgent(Trial& trial);

}  // namespace shunter::bench
