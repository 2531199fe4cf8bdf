#pragma once

#include <poll.h>

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "agent/system.h"

namespace shunter::agent {

// What the trainer last wrote, to either stream.
struct Transcript {
  std::string tail;  // At most channel::kMaxOutput bytes.
  Clock::time_point last_write;

  void Add(std::string_view bytes);
};

// Passes one of the trainer's streams on. It never blocks: a slow reader slows the trainer, as it would without the
// agent, and the channel goes on answering.
class Relay {
 public:
  Relay(int destination, Transcript& transcript);

  // For the trainer to write to, in every attempt.
  int input() const { return write_end_.get(); }
  // What to wait for before the next Pump().
  pollfd Interest() const;
  // Moves one buffer. False if there was nothing to move.
  bool Pump();
  // Moves all that has been written, unless that takes past `deadline`.
  void Flush(Clock::time_point deadline);

 private:
  const int destination_;
  Transcript& transcript_;
  Descriptor read_end_;
  Descriptor write_end_;
  std::span<const char> unsent_;
  std::array<char, 65536> buffer_;
};

}  // namespace shunter::agent
