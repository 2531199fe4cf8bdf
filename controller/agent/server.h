#pragma once

#include <poll.h>

#include <functional>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "agent/settings.h"
#include "agent/system.h"
#include "channel/messages.h"

namespace shunter::agent {

// The agent's end of the channel. It never blocks. A peer is a stranger until its first signed call, and strangers get
// a greeting, little time and nothing else.
class Server {
 public:
  using Answer = std::function<channel::Report(const channel::Call&)>;

  // `settings` must outlive it.
  Server(const Settings& settings, Answer answer) : settings_(settings), answer_(std::move(answer)) {}

  // Returns 0 or an errno.
  int Listen();

  // Appends what to wait for, and gives the time at which Serve() is due anyway.
  std::optional<Clock::time_point> AddInterests(std::vector<pollfd>& interests) const;
  // Takes what AddInterests() appended, after poll().
  void Serve(std::span<const pollfd> events);

  // To every operator that has not been told of this state.
  void Announce(const channel::Report& report);
  bool HasOperator() const;

 private:
  struct Peer {
    Descriptor socket;
    channel::Session session;
    Clock::time_point deadline;           // For its first call.
    std::optional<channel::Report> told;  // Nothing for a stranger.
  };

  void Accept();
  bool Hear(Peer& peer);
  static bool Tell(Peer& peer, channel::Report report);
  void DropOldest(bool operators, size_t most);

  const Settings& settings_;
  const Answer answer_;
  Descriptor listener_;
  std::list<Peer> peers_;  // Oldest first.
  Clock::time_point round_end_;
  size_t accepted_in_round_ = 0;
};

}  // namespace shunter::agent
