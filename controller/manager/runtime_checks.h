#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "manager/calls/calls.h"

namespace shunter::manager {

// One watch may show a job before another shows the edit to its runtime that came first, and a job keeps for good the
// runtime that it starts with. So a job that is new or resumed waits for a live read. Use it on the loop thread.
class RuntimeChecks {
 public:
  // Both must outlive it.
  RuntimeChecks(Calls& calls, ClusterState& state) : calls_(calls), state_(state) {}

  // Whether the job may not be stepped yet. If so, it is woken once it may. It must be resolved.
  bool Holds(const std::shared_ptr<JobState>& job);

  // Reads each runtime of the held jobs once, unless reads are under way. They are woken together, to keep their order.
  void Send();

 private:
  void Read(const std::string& key);
  void Learn(const std::string& key, const kube::Response& response);
  void Release();

  Calls& calls_;
  ClusterState& state_;
  std::vector<std::weak_ptr<JobState>> next_;   // A read that began before they came proves nothing.
  std::vector<std::weak_ptr<JobState>> asked_;  // They wait for `reads_`.
  size_t reads_ = 0;
  bool failing_ = false;
};

}  // namespace shunter::manager
