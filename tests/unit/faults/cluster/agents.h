#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/rules.h"
#include "manager/agents/agent_channel.h"
#include "nodes.h"

namespace shunter::faults {

// The agent of every running pod that has one, under the real rules for calls, and the network to them.
class Agents {
 public:
  // `timeline` and `nodes` must outlive it.
  Agents(Timeline& timeline, ApiServer& server, Nodes& nodes);

  // For one life of the operator. `post` runs a task on its loop.
  manager::AgentChannelMaker Channel(std::function<void(std::function<void()>)> post);
  // The operator has died.
  void HangUp() { links_.clear(); }

  void ExitTrainer(const sim::Pod& pod, int code, const std::string& output = "");
  // `status` is the `trainerStatus` of a progress call.
  void TellProgress(const sim::Pod& pod, const std::string& status);
  // Its trainer runs on.
  void Freeze(const sim::Pod& pod) { agents_.at(pod.uid).frozen = true; }
  // It answers, but does not end when told to.
  void Defy(const sim::Pod& pod) { agents_.at(pod.uid).defiant = true; }
  // Every trainer that runs now stops writing output.
  void Stall();
  bool blocked = false;  // Nothing gets through to any agent.

  // How often a trainer was started, by rank and attempt.
  const std::map<std::string, int>& starts() const { return starts_; }
  // One line for each trainer that started while an older one of its replicated job lived on a node that answers.
  const std::vector<std::string>& breaches() const { return breaches_; }

 private:
  class Lines;
  struct Agent {
    sim::Pod pod;
    agent::State state;
    bool frozen = false;
    bool defiant = false;
    Instant ended;
    std::string output;
    std::string progress;
    std::optional<Instant> quiet_since;
  };
  struct Link {
    std::string job;
    std::function<void(const manager::AgentChannel::News&)> tell;
    api::Contact contact = api::Contact::kDialling;
  };

  void OnChange(const ApiServer::Change& change);
  void NoteStart(Agent& agent);
  void EndProcesses(const std::string& uid, int code);
  void EndContainer(const std::string& uid);
  api::Contact ContactWith(const std::string& uid) const;
  void Deliver(const std::string& uid, const channel::Call& call);
  void Probe(const std::string& uid, const std::weak_ptr<Link>& link);
  void Report(const std::string& uid);
  void Soon(Timeline::Task task);

  Timeline& timeline_;
  Nodes& nodes_;
  std::map<std::string, Agent> agents_;  // By pod UID, as are the links.
  std::map<std::string, std::shared_ptr<Link>> links_;
  std::map<std::string, int> starts_;
  std::vector<std::string> breaches_;
};

}  // namespace shunter::faults
