#pragma once

#include <vector>

#include "simulator/trace/replay.h"

// The textbook schedulers. They serve by age, pack best-fit, and take any GPU for any job.
namespace shunter::bench {

enum class Baseline : uint8_t {
  kFifo,  // Nothing passes a blocked job.
  kEasy,  // A job passes if that does not delay the first blocked one. Every true duration is known.
};

// Each job must fit the empty cluster.
std::vector<simulator::TraceRun> Schedule(const simulator::Trace& trace, Baseline baseline);

}  // namespace shunter::bench
