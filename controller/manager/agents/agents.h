#pragma once

#include <map>
#include <memory>
#include <string>

#include "manager/agents/agent_channel.h"
#include "manager/cluster_state.h"

namespace shunter::manager {

// Keeps a link to the agent of each running worker, and writes what it learns into that worker. None of it is stored:
// a new leader asks again.
class Agents {
 public:
  Agents(ClusterState& state, const AgentChannelMaker& make_channel);

  // Opens and closes links to match the slot's pods. Call it before the job is stepped.
  void Follow(const std::string& key, JobSlot& slot, Time now);
  void Call(JobSlot& slot, const lifecycle::AgentCall& call, Time now);

 private:
  void Hear(const AgentChannel::News& news);

  ClusterState& state_;
  const std::unique_ptr<AgentChannel> channel_;
};

}  // namespace shunter::manager
