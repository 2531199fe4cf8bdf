#pragma once

#include <memory>
#include <string>

#include "engine/cluster_state.h"
#include "engine/commands.h"
#include "manager/agents/agent_channel.h"

namespace shunter::manager {

// Keeps a link to the agent of each running worker, and writes what it learns into that worker. None of it is stored:
// a new leader asks again.
class Agents {
 public:
  Agents(engine::ClusterState& state, const AgentChannelMaker& make_channel);

  void Link(const engine::LinkAgents& link);
  void Call(const std::string& key, const lifecycle::AgentCall& call);

 private:
  void Hear(const AgentChannel::News& news);

  engine::ClusterState& state_;
  const std::unique_ptr<AgentChannel> channel_;
};

}  // namespace shunter::manager
