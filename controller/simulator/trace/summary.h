#pragma once

#include <map>
#include <string>
#include <vector>

#include "simulator/trace/replay.h"

// What a schedule did with a trace.
namespace shunter::simulator {

// From submission to the first start.
struct Waits {
  int64_t jobs = 0;
  Duration mean{};
  Duration p95{};
  Duration longest{};

  static Waits Of(std::vector<Duration> waits);
};

// GPUs, from `from` until the next of these.
struct Load {
  Time from;
  int64_t capacity = 0;
  int64_t used = 0;
  int64_t wanted = 0;  // By waiting jobs that did start later.
};

struct Summary {
  Waits all;
  Waits gangs;  // The jobs of several workers.
  std::map<std::string, Waits> teams;
  // From submission to the end, of those that finished.
  std::vector<std::optional<Duration>> completion_of_job;
  Waits completion;
  std::vector<std::optional<Duration>> wait_of_job;
  std::vector<Load> load;  // From the first submission to the last end.
  double idle_while_wanted_hours = 0;
  double lost_hours = 0;
  int64_t restarts = 0;

  static Summary Of(const Trace& trace, const std::vector<TraceRun>& runs);
  // The mean of a member of the load.
  double Mean(int64_t Load::* gpus, Time from, Time until) const;
  // The share of the capacity that is used.
  double Utilisation(Time from, Time until) const;
};

}  // namespace shunter::simulator
