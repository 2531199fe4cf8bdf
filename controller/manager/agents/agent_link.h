#pragma once

#include <optional>

#include "agent/system.h"
#include "manager/agents/agent_channel.h"

namespace shunter::manager {

// One agent's connection, through all its drops and dials. It never blocks.
class AgentLink {
 public:
  // Its socket is watched in `epoll`, with this object's address as the event's data.
  AgentLink(AgentChannel::Target target, int epoll, Duration timeout)
      : target_(std::move(target)), epoll_(epoll), timeout_(timeout) {}

  void Send(const channel::Call& call);
  void OnSocketEvent();
  // Call it at due(), which any of these may move.
  void OnDue();
  Instant due() const { return due_; }

  // What the listener has not been told.
  std::optional<AgentChannel::News> TakeNews();

 private:
  void Dial();
  void Drop(api::Contact contact);
  void Ask(const channel::Call& call);
  bool Hear(std::string_view message);

  const AgentChannel::Target target_;
  const int epoll_;
  const Duration timeout_;
  channel::Call standing_call_;

  agent::Descriptor socket_;
  std::optional<channel::Session> session_;  // Once connected.
  Instant dialled_;
  Instant due_;
  bool awaits_answer_ = false;
  int reports_allowed_ = 0;
  int failures_ = 0;

  api::Contact contact_ = api::Contact::kDialling;
  std::optional<channel::Report> report_;
  Instant received_;
  bool tell_next_report_ = false;
  bool has_news_ = false;
};

}  // namespace shunter::manager
