#pragma once

#include <memory>

#include "agents.h"
#include "api_server.h"
#include "saboteur.h"

namespace shunter::faults {

// One life of the operator: its own client, caches, loop and reconciler, as a leader with no Lease.
class OperatorProcess {
 public:
  // It begins at once. All four must outlive it, and it the run.
  OperatorProcess(Timeline& timeline, ApiServer& server, Agents& agents, Saboteur& saboteur);
  ~OperatorProcess();

  // It runs no further instruction that anyone could notice.
  void Kill();
  // The devices that it counts as committed, and the names that it remembers. A leak shows here and nowhere else.
  std::string DescribeCache();

 private:
  class Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace shunter::faults
