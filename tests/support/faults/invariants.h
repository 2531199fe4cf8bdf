#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sim/value.h"

namespace shunter::faults {

// What must hold at every moment of every run. Tell it of each change in the server's order.
class Invariants {
 public:
  void SeeNode(const sim::Value& node);
  void SeePod(const sim::Value& pod, bool gone);

  // One line for each time that two live pods shared a rank, or that the live
  // pods bound or pinned to a node asked for more GPUs than it has.
  const std::vector<std::string>& breaches() const { return breaches_; }

 private:
  struct LivePod {
    std::string name;
    std::string rank;  // With the names of its namespace and job. Empty unless it is a worker.
    std::string node;
    int64_t gpus = 0;
  };

  std::map<std::string, int64_t> gpus_by_node_;
  std::map<std::string, LivePod> live_;  // By UID.
  std::vector<std::string> breaches_;
};

// The node that a pod is bound to, or else the one that its affinity demands. Empty if neither.
std::string NodeOf(const sim::Value& pod);
// What a pod asks for, or what a node has.
int64_t GpusOfPod(const sim::Value& pod);
int64_t GpusOfNode(const sim::Value& node);

}  // namespace shunter::faults
