#pragma once

#include <cstdint>
#include <optional>

#include "channel/contract.h"

// What an agent does about a call. Pure.
namespace shunter::agent {

struct State {
  int attempt = 1;
  int fence = 0;
  bool alive = true;        // A process of the attempt is left.
  bool stopping = false;    // The container has been told to stop.
  std::optional<int> code;  // How the trainer ended.
  bool own_exit = false;    // Nothing had asked it to.

  bool IsFenced() const { return fence > attempt; }
  void NoteExit(int exit_code) {
    code = exit_code;
    own_exit = !stopping && !IsFenced();
  }
  bool operator==(const State&) const = default;
};

enum class Order : uint8_t { kNothing, kKill, kStart, kExit };

// Changes `state` as the call asks. A call that is repeated or stale changes nothing.
Order Obey(const channel::Call& call, State& state);

}  // namespace shunter::agent
