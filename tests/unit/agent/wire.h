#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/system.h"
#include "channel/messages.h"

namespace shunter::agent {

inline const std::string kKey(64, 'k');
inline const std::string kPod = "pod-uid";

// One end of a TCP connection on the channel's port, which a test drives by hand. Each call waits, and fails the test
// if it waits in vain.
class Wire {
 public:
  // Once something listens there.
  static Wire Dial(const std::string& address);
  static Descriptor Listen(const std::string& address);
  static Wire Accept(const Descriptor& listener);

  // Exchanges greetings.
  void Greet(channel::Side side, const std::string& key = kKey, const std::string& pod = kPod,
             channel::Versions versions = {});
  void Write(std::string_view bytes);
  void Send(std::string_view message) { Write(session_->Seal(message)); }
  // Nothing if the other side closes instead.
  std::optional<std::string> Receive();
  void AwaitClose();

  // Every byte that this end has written.
  const std::string& written() const { return written_; }

 private:
  explicit Wire(Descriptor socket) : socket_(std::move(socket)) {}
  std::optional<std::string> Read();
  bool Fill();

  Descriptor socket_;
  std::optional<channel::Session> session_;
  std::vector<std::string> messages_;
  std::string written_;
};

}  // namespace shunter::agent
