#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// One connection's framing and signatures, with no I/O. docs/agent.md gives the format.
namespace shunter::channel {

enum class Side : uint8_t { kOperator, kAgent };

using Nonce = std::array<char, 16>;

// The versions of the protocol that a side speaks. Two sides use the newest that both do.
struct Versions {
  uint16_t oldest = 1;
  uint16_t newest = 1;
};

inline constexpr size_t kGreetingSize = 24;
inline constexpr size_t kMaxMessage = 4096;

class Session {
 public:
  // `nonce` must be random and new: it is what makes a recorded frame useless.
  Session(Side side, std::string key, std::string pod_uid, const Nonce& nonce, Versions versions = {});

  // Each side sends its own at once.
  const std::string& greeting() const { return own_greeting_; }
  // Whether the other side's greeting has come. Nothing can be sealed before.
  bool greeted() const { return version_ != 0; }
  int version() const { return version_; }

  // The frame for the next message, which is at most kMaxMessage long.
  std::string Seal(std::string_view message);

  // Takes the next bytes, cut anywhere, and returns the messages that they complete. Nothing once the other side has
  // broken the protocol or a signature is wrong; then close the connection. It keeps less than one frame.
  std::optional<std::vector<std::string>> Receive(std::string_view bytes);

 private:
  bool TakeGreeting();
  bool TakeFrames(std::vector<std::string>& messages);
  std::string Signature(Side sender, uint64_t number, std::string_view message) const;

  Side side_;
  std::string key_;
  std::string pod_uid_;
  Versions versions_;
  std::string own_greeting_;
  std::string other_greeting_;
  std::string pending_;
  int version_ = 0;
  uint64_t sent_ = 0;
  uint64_t received_ = 0;
  bool broken_ = false;
};

}  // namespace shunter::channel
