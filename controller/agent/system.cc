#include "agent/system.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "channel/contract.h"

namespace shunter::agent {

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

std::optional<Endpoint> EndpointAt(const std::string& address) {
  Endpoint endpoint;
  auto& six = reinterpret_cast<sockaddr_in6&>(endpoint.address);
  auto& four = reinterpret_cast<sockaddr_in&>(endpoint.address);
  if (inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1) {
    six.sin6_family = AF_INET6;
    six.sin6_port = htons(channel::kPort);
    endpoint.size = sizeof six;
  } else if (inet_pton(AF_INET, address.c_str(), &four.sin_addr) == 1) {
    four.sin_family = AF_INET;
    four.sin_port = htons(channel::kPort);
    endpoint.size = sizeof four;
  } else {
    return std::nullopt;
  }
  return endpoint;
}

Descriptor OpenSocket(const Endpoint& endpoint) {
  return Descriptor(socket(endpoint.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void TuneConnection(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 20);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
}

bool SendNow(int socket, std::string_view bytes) {
  return send(socket, bytes.begin(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(bytes);
}

std::optional<std::string> ReceiveNow(int socket) {
  std::array<char, channel::kMaxMessage> buffer;
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size > 0) return std::string(buffer.data(), static_cast<size_t>(size));
  return size < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional(std::string()) : std::nullopt;
}

channel::Nonce RandomNonce() {
  channel::Nonce nonce{};
  // A nonce that could be guessed would make replays possible.
  if (getentropy(nonce.data(), nonce.size()) != 0) std::abort();
  return nonce;
}

std::optional<std::string> ReadFile(const std::string& path, size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.valid() || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  while (text.size() < limit) {
    const ssize_t size = read(file.get(), buffer.data(), std::min(buffer.size(), limit - text.size()));
    if (size < 0) return std::nullopt;
    if (size == 0) break;
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

int MillisecondsUntil(std::optional<Clock::time_point> deadline) {
  if (!deadline) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

}  // namespace shunter::agent
