#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>
#include "engine/cluster_state.h"
#include "engine/commands.h"

namespace shunter::engine {

// One watch may show a job before another shows the edit to its runtime that came first, and a job keeps for good the
// runtime that it starts with. So a job that is new or resumed waits for a live read.
class RuntimeChecks {
 public:
  // Both must outlive it.
  RuntimeChecks(ClusterState& state, Commands& commands) : state_(state), commands_(commands) {}

  // Whether the job may not be stepped yet. If so, it is woken once it may. It must be resolved.
  bool Holds(const std::shared_ptr<JobInfo>& job);

  // Reads each runtime of the held jobs once, unless reads are under way. They are woken together, to keep their order.
  void Send();

  // With no runtime the jobs go on with what the watch shows, since a read may never be allowed.
  void Answer(const std::string& key, RuntimePtr runtime);

 private:
  ClusterState& state_;
  Commands& commands_;
  std::vector<std::weak_ptr<JobInfo>> next_;   // A read that began before they came proves nothing.
  std::vector<std::weak_ptr<JobInfo>> asked_;  // They wait for `reads_`.
  size_t reads_ = 0;
};

}  // namespace shunter::engine
