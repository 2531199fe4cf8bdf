#pragma once

#include <string>
#include <vector>

#include "faults/invariants.h"
#include "sim/pod_watch.h"
#include "support/api.h"

namespace shunter::test {

// Shows every change of a real cluster's pods to faults::Invariants. The nodes must exist before it.
class InvariantWatch {
 public:
  explicit InvariantWatch(Api& api);

  std::vector<std::string> Breaches();

 private:
  faults::Invariants invariants_;  // The watch thread's.
  sim::PodWatch watch_;
};

}  // namespace shunter::test
