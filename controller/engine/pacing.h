#pragma once

#include <chrono>
#include <cstdint>

#include "base/time.h"

// How long the engine lets events gather, so that its own work and the API server's grow no faster than the jobs.
namespace shunter::engine {

// Between two passes over one gang. `linked` is true while the operator is connected to its agents.
std::chrono::microseconds PauseBetweenPasses(int64_t workers, bool linked);

// A job, and those in the same stage whose words are likely to change at the same time. It counts itself.
struct Crowd {
  int64_t workers = 0;
  int64_t waiting_jobs = 0;   // In the queue, or held up in their start.
  int64_t starting_jobs = 0;  // With nothing in their way.
};

// How much longer to put off a status write that changes only words and counts; zero to write now. Ask again
// afterwards, since the crowd may have thinned.
Duration CosmeticDelay(const Crowd& crowd, Duration since_last_write);

// The same for a write that changes only a trainer's report. A job's `first` one is shown soon.
Duration ProgressDelay(int64_t placed_jobs, bool first, Duration since_last_write);

// So many waiting jobs are told of each change. The others are told only of one that has lasted for RewordingDelay().
inline constexpr size_t kFrontOfQueue = 16;
Duration RewordingDelay(int64_t waiting_jobs);

}  // namespace shunter::engine
