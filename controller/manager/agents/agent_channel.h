#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/worker.h"
#include "channel/messages.h"
#include "kube/event_loop.h"

namespace shunter::manager {

// The operator's connections to agents, by pod UID. Use it on the loop thread.
class AgentChannel {
 public:
  struct Target {
    std::string job;  // "namespace/name"
    std::string pod_uid;
    std::string address;
    std::string key;
  };
  struct News {
    std::string job;
    std::string pod_uid;
    api::Contact contact = api::Contact::kAnswers;
    std::optional<channel::Report> report;  // The latest, which is signed and within bounds, and may still be a lie.
    Instant received;
  };
  // Runs on the loop thread: when the contact, the agent's state or its trainer's progress has changed, and with the
  // answer to a call.
  using Listener = std::function<void(const News&)>;

  virtual ~AgentChannel() = default;

  // Keeps a connection to the agent, dialling again whenever it is lost.
  virtual void Open(Target target) = 0;
  virtual void Close(const std::string& pod_uid) = 0;
  // Sends the call now or once connected, and again on each new connection, until another replaces it.
  virtual void Send(const std::string& pod_uid, const channel::Call& call) = 0;
};

using AgentChannelMaker = std::function<std::unique_ptr<AgentChannel>(AgentChannel::Listener)>;

// Over TCP, on a thread that starts with the first connection. An agent gets `timeout` for each answer, and is asked
// that often whether it is still there.
AgentChannelMaker DialAgents(kube::EventLoop& loop, Duration timeout);

}  // namespace shunter::manager
