#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "placement/demand.h"
#include "placement/fit.h"
#include "placement/verdict.h"

namespace shunter::placement {

// A job that waits for capacity.
struct Applicant {
  std::string ns;
  std::string name;
  int priority = 0;
  Time created;
  Time waiting_since;
  Demand demand;
  bool operator==(const Applicant&) const = default;
};

struct QueueEntry {
  const Applicant* applicant = nullptr;
  // It held nodes after the last walk. It goes first among its priority, or it would lose them the moment they are
  // free.
  bool holds_nodes = false;
};

struct QueueOutcome {
  std::vector<Verdict> verdicts;  // In the order of the entries.
  std::vector<size_t> order;      // The entries, in the order they were served.
  NodeAmounts held;
};

// Serves the queue by priority, then the namespace that holds the fewest devices, then age, then name. The plans never
// overlap. Smaller jobs pass a blocked one, but in each pool the first blocked job that has waited `hold_after`, and
// would fit that pool when empty, holds its nodes against later jobs.
QueueOutcome WalkQueue(const Books& books, std::span<const QueueEntry> entries, Duration hold_after, Time now);

}  // namespace shunter::placement
