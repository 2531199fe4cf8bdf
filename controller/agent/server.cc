#include "agent/server.h"

#include <netinet/in.h>

#include <algorithm>
#include <cerrno>

namespace shunter::agent {
namespace {

constexpr size_t kMaxStrangers = 32;
constexpr size_t kMaxOperators = 4;
constexpr std::chrono::seconds kStrangerTimeout{5};
// At most kMaxStrangers are accepted in each, so a flood takes little of the trainer's CPU.
constexpr std::chrono::milliseconds kRound{100};
constexpr int kBacklog = 128;

int ListenAt(const std::string& address, Descriptor& listener) {
  const auto endpoint = EndpointAt(address);
  if (!endpoint) return EINVAL;
  Descriptor socket = OpenSocket(*endpoint);
  if (!socket.valid()) return errno;
  const int on = 1;
  const int off = 0;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (bind(socket.get(), endpoint->get(), endpoint->size) != 0 || listen(socket.get(), kBacklog) != 0) return errno;
  listener = std::move(socket);
  return 0;
}

}  // namespace

int Server::Listen() {
  if (!settings_.address.empty()) return ListenAt(settings_.address, listener_);
  return ListenAt("::", listener_) == 0 ? 0 : ListenAt("0.0.0.0", listener_);
}

std::optional<Clock::time_point> Server::AddInterests(std::vector<pollfd>& interests) const {
  const bool resting = accepted_in_round_ == kMaxStrangers && Clock::now() < round_end_;
  std::optional<Clock::time_point> due = resting ? std::optional(round_end_) : std::nullopt;
  interests.push_back({.fd = resting ? -1 : listener_.get(), .events = POLLIN});
  for (const Peer& peer : peers_) {
    interests.push_back({.fd = peer.socket.get(), .events = POLLIN});
    if (!peer.told) due = std::min(due.value_or(peer.deadline), peer.deadline);
  }
  return due;
}

void Server::Serve(std::span<const pollfd> events) {
  const Clock::time_point now = Clock::now();
  auto event = events.begin();
  for (auto peer = peers_.begin(); peer != peers_.end();) {
    const bool stays = ((++event)->revents == 0 || Hear(*peer)) && (peer->told || now < peer->deadline);
    peer = stays ? std::next(peer) : peers_.erase(peer);
  }
  DropOldest(/*operators=*/true, kMaxOperators);
  if (events.front().revents != 0) Accept();
}

void Server::Accept() {
  const Clock::time_point now = Clock::now();
  if (now >= round_end_) {
    round_end_ = now + kRound;
    accepted_in_round_ = 0;
  }
  ++accepted_in_round_;
  Peer peer{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)),
            channel::Session(channel::Side::kAgent, settings_.key, settings_.pod_uid, RandomNonce()),
            now + kStrangerTimeout};
  if (!peer.socket.valid()) return;
  TuneConnection(peer.socket.get());
  if (SendNow(peer.socket.get(), peer.session.greeting())) peers_.push_back(std::move(peer));
  DropOldest(/*operators=*/false, kMaxStrangers);
}

bool Server::Hear(Peer& peer) {
  const auto bytes = ReceiveNow(peer.socket.get());
  const auto messages = bytes ? peer.session.Receive(*bytes) : std::nullopt;
  return messages && std::ranges::all_of(*messages, [&](const std::string& message) {
           // A signed call that only a later release knows is answered like a status call.
           return Tell(peer, answer_(channel::DecodeCall(message).value_or(channel::Call())));
         });
}

bool Server::Tell(Peer& peer, channel::Report report) {
  const std::string frame = peer.session.Seal(channel::Encode(report));
  report.output = std::string();
  peer.told = std::move(report);
  return SendNow(peer.socket.get(), frame);
}

void Server::Announce(const channel::Report& report) {
  peers_.remove_if([&](Peer& peer) { return peer.told && DifferInState(*peer.told, report) && !Tell(peer, report); });
}

bool Server::HasOperator() const {
  return std::ranges::any_of(peers_, [](const Peer& peer) { return peer.told.has_value(); });
}

void Server::DropOldest(bool operators, size_t most) {
  const auto is_of_kind = [&](const Peer& peer) { return peer.told.has_value() == operators; };
  while (static_cast<size_t>(std::ranges::count_if(peers_, is_of_kind)) > most) {
    peers_.erase(std::ranges::find_if(peers_, is_of_kind));
  }
}

}  // namespace shunter::agent
