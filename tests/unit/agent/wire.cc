#include "wire.h"

#include <poll.h>

#include "support/wait.h"

namespace shunter::agent {
namespace {

void Await(int socket, short events) {
  pollfd interest{.fd = socket, .events = events};
  if (poll(&interest, 1, MillisecondsUntil(Clock::now() + test::kPatience)) != 1) test::Fail("the peer is silent");
}

}  // namespace

Wire Wire::Dial(const std::string& address) {
  const Endpoint endpoint = EndpointAt(address).value();
  Descriptor connection;
  test::Eventually([&] {
    connection = Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    return connect(connection.get(), endpoint.get(), endpoint.size) == 0;
  });
  return Wire(std::move(connection));
}

Descriptor Wire::Listen(const std::string& address) {
  const Endpoint endpoint = EndpointAt(address).value();
  Descriptor listener = OpenSocket(endpoint);
  if (bind(listener.get(), endpoint.get(), endpoint.size) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    test::Fail("cannot listen at " + address);
  }
  return listener;
}

Wire Wire::Accept(const Descriptor& listener) {
  Await(listener.get(), POLLIN);
  return Wire(Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

void Wire::Greet(channel::Side side, const std::string& key, const std::string& pod, channel::Versions versions) {
  session_.emplace(side, key, pod, RandomNonce(), versions);
  Write(session_->greeting());
  while (!session_->greeted()) {
    if (!Fill()) test::Fail("no greeting came");
  }
}

void Wire::Write(std::string_view bytes) {
  written_ += bytes;
  send(socket_.get(), bytes.begin(), bytes.size(), MSG_NOSIGNAL);  // The other side may rightly have closed.
}

std::optional<std::string> Wire::Read() {
  Await(socket_.get(), POLLIN);
  return ReceiveNow(socket_.get());
}

bool Wire::Fill() {
  const auto bytes = Read();
  if (!bytes) return false;
  const auto messages = session_->Receive(*bytes);
  if (!messages) test::Fail("the other side broke the protocol");
  messages_.insert(messages_.end(), messages->begin(), messages->end());
  return true;
}

std::optional<std::string> Wire::Receive() {
  while (messages_.empty()) {
    if (!Fill()) return std::nullopt;
  }
  std::string message = std::move(messages_.front());
  messages_.erase(messages_.begin());
  return message;
}

void Wire::AwaitClose() {
  while (Read()) continue;
}

}  // namespace shunter::agent
