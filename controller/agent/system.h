#pragma once

#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "channel/session.h"

// The thin layer over system calls that both ends of the channel use.
namespace shunter::agent {

using Clock = std::chrono::steady_clock;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }

 private:
  int number_;
};

struct Endpoint {
  sockaddr_storage address{};
  socklen_t size = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

// The channel's port at a numeric address. A name is never looked up.
std::optional<Endpoint> EndpointAt(const std::string& address);
// A TCP socket that never blocks.
Descriptor OpenSocket(const Endpoint& endpoint);
// Sends small frames at once, and finds a dead peer within about 30 s.
void TuneConnection(int socket);
// False unless all of it went out now. Frames are small, so a peer whose buffer is full is not reading.
bool SendNow(int socket, std::string_view bytes);
// What has come, which may be empty. Nothing once the connection is closed.
std::optional<std::string> ReceiveNow(int socket);

channel::Nonce RandomNonce();

// Up to `limit` bytes from the start of a regular file. Nothing if it cannot be read.
std::optional<std::string> ReadFile(const std::string& path, size_t limit);

// For poll(): the milliseconds until `deadline`, rounded up, or -1 with none.
int MillisecondsUntil(std::optional<Clock::time_point> deadline);

}  // namespace shunter::agent
