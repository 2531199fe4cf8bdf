// The agent's channel: the input as raw bytes from a stranger, and as a message from one who has the key.
#include "channel/messages.h"
#include "channel/session.h"
#include "targets.h"

namespace shunter::fuzz {
namespace {

using channel::Session;
using channel::Side;

Session NewSession(Side side) { return {side, "the key", "the pod", {static_cast<char>(side)}}; }

void CheckStranger(std::string_view input) {
  for (const size_t piece : {size_t{1}, input.size()}) {
    Session agent = NewSession(Side::kAgent);
    for (size_t at = 0; at < input.size(); at += piece) {
      const auto messages = agent.Receive(input.substr(at, piece));
      Expect(!messages || messages->empty(), "nothing passes unsigned");
    }
  }
}

void CheckMessage(std::string_view message) {
  Session caller = NewSession(Side::kOperator);
  Session agent = NewSession(Side::kAgent);
  caller.Receive(agent.greeting());
  Expect(agent.Receive(caller.greeting() + caller.Seal(message)) == std::vector{std::string(message)},
         "a signed message arrives whole");
  if (const auto call = channel::DecodeCall(message)) {
    Expect(call->attempt >= 0 && channel::DecodeCall(Encode(*call)) == call, "a call reads back");
  }
  if (const auto report = channel::DecodeReport(message)) {
    Expect(report->attempt > 0 && report->output.size() <= channel::kMaxOutput, "a report is within bounds");
    Expect(channel::DecodeReport(Encode(*report)) == report, "a report reads back");
  }
}

}  // namespace

void FuzzChannel(std::string_view input) {
  CheckStranger(input);
  CheckMessage(input.substr(0, channel::kMaxMessage));
}

}  // namespace shunter::fuzz
