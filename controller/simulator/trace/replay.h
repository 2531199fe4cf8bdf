#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "simulator/simulator.h"
#include "simulator/trace/trace.h"

namespace shunter::simulator {

// One stretch in which a job's workers ran.
struct TraceRun {
  size_t job = 0;  // Into the trace's jobs.
  Time start;
  Time end;
  std::vector<std::string> nodes;  // By rank.
  bool finished = false;           // Otherwise it was evicted, resized or moved, or lost a node.
  Duration lost{};                 // To its restart, and since its last checkpoint.

  bool operator==(const TraceRun&) const = default;
};

struct ReplayOptions {
  std::vector<api::Team> teams;
  std::vector<api::AcceleratorPool> pools;
  std::vector<api::AcceleratorReservation> reservations;
  Seconds checkpoint_interval = std::chrono::hours(1);  // With zero, no work is lost.
  Seconds restart_cost = std::chrono::minutes(5);       // Each run but a job's first trains nothing for this long.

  // Called whenever the cluster has come to rest.
  std::function<void(const Simulator& cluster, size_t finished_jobs)> on_step;
};

struct ReplayResult {
  std::vector<TraceRun> runs;                // In the order in which they started.
  std::map<size_t, std::string> unfinished;  // By job: what its status said it waits for.
};

// Runs the trace on the engine, with workers that start and stop at once. The same input gives the same result.
ReplayResult Replay(const Trace& trace, engine::Settings settings, const ReplayOptions& options = {});

// The default runtime, with nothing but a trainer.
api::Runtime PlainRuntime();

// The place in the trace of the job "namespace/name".
size_t TraceIndexOf(std::string_view job);

}  // namespace shunter::simulator
