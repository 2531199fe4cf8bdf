#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/result.h"

// A cluster's history, in the files of docs/simulator.md. Its second 0 is the start of 1970.
namespace shunter::simulator {

struct TraceJob {
  std::string name;
  Time submitted;
  std::string team;  // As a namespace's name.
  int workers = 1;
  int gpus_per_worker = 1;
  std::vector<std::string> accelerators;  // Best first.
  Seconds duration{};                     // With `workers`, on nodes of speed 1.
  std::optional<Seconds> limit;

  std::optional<int> min_workers;  // With either of these it is elastic.
  std::optional<int> max_workers;
  bool move_up = false;

  int64_t gpus() const { return int64_t{workers} * gpus_per_worker; }
  bool operator==(const TraceJob&) const = default;
};

// Its name is its place in the list, from 0.
struct TraceNode {
  std::string accelerator;
  int gpus = 0;
  api::StringMap labels;
  double speed = 1;
};

struct TraceFault {
  size_t node = 0;
  Time start;
  Time end;
};

struct Trace {
  std::vector<TraceJob> jobs;
  std::vector<TraceNode> nodes;
  std::vector<TraceFault> faults;  // Those of one node do not overlap.
};

inline constexpr std::string_view kDefaultTeam = "default";

// Each error begins "line N: ". The jobs come in order of submission.
Result<std::vector<TraceJob>> ReadJobs(std::string_view csv);
Result<std::vector<TraceNode>> ReadNodes(std::string_view csv);
Result<std::vector<TraceFault>> ReadFaults(std::string_view csv);

std::string WriteJobs(const std::vector<TraceJob>& jobs);

}  // namespace shunter::simulator
