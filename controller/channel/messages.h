#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "channel/contract.h"

// What a session carries: lines of "name value", an empty line, and then any bytes. A reader skips names that it does
// not know.
namespace shunter::channel {

inline constexpr size_t kMaxOutput = 2048;
// With the output and the other lines, it fills a message.
inline constexpr size_t kMaxProgress = 1800;

// An agent's state. It answers every call with one, and sends one unasked whenever it changes.
struct Report {
  int attempt = 0;
  int fence = 0;       // No attempt before this one will start.
  bool alive = false;  // A process of the attempt is left.
  // Only of a trainer that ended by itself, before any kill call or SIGTERM.
  std::optional<int> exit_code;
  // Ages and not times, since the two clocks may differ.
  std::chrono::milliseconds since_exit{0};
  std::chrono::milliseconds since_activity{0};
  std::string output;  // Its last bytes, which need not be text.

  std::string progress;  // The `trainerStatus` of its last progress call in this attempt, as one line of JSON.

  bool operator==(const Report&) const = default;
};

std::string Encode(const Call& call);
std::string Encode(const Report& report);

// Nothing for a message that is malformed or out of range.
std::optional<Call> DecodeCall(std::string_view message);
std::optional<Report> DecodeReport(std::string_view message);

// Whether two reports differ in more than what time alone changes.
bool DifferInState(const Report& one, const Report& other);

}  // namespace shunter::channel
