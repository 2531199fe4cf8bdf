#pragma once

#include <poll.h>

#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/system.h"

namespace shunter::agent {

// Takes the trainer's progress calls, over HTTP on loopback. It never blocks.
class ProgressServer {
 public:
  ProgressServer();
  ~ProgressServer();

  // Returns 0 or an errno. On the host's network other pods share the loopback, so a call needs the file's token.
  int Listen(const std::string& token_file);
  // As "NAME=value": what tells the trainer where to call.
  const std::vector<std::string>& environment() const { return environment_; }

  // These two are as in Server.
  std::optional<Clock::time_point> AddInterests(std::vector<pollfd>& interests) const;
  void Serve(std::span<const pollfd> events);

  // As in channel::Report.
  std::string progress;
  std::optional<Clock::time_point> last_call;

 private:
  struct Caller;

  bool Hear(Caller& caller);

  Descriptor listener_;
  std::string token_;
  std::vector<std::string> environment_;
  std::list<Caller> callers_;  // Oldest first.
};

}  // namespace shunter::agent
