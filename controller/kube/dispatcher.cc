#include "kube/dispatcher.h"

#include <algorithm>
#include <utility>

namespace shunter::kube {
namespace {

constexpr Duration kGateRecheck{100};

}  // namespace

Dispatcher::Dispatcher(Client& client, EventLoop& loop, DispatcherOptions options)
    : client_(client), loop_(loop), options_(std::move(options)) {}

void Dispatcher::Submit(const std::string& lane, Make make, Done done, Turn turn) {
  std::list<Entry>& entries = lanes_[lane];
  if (entries.empty()) turns_.push_back(lane);
  entries.insert(turn == Turn::kFirst ? entries.begin() : entries.end(), {std::move(make), std::move(done)});
  if (++queued_ >= options_.backlog) in_backlog_ = true;
  SchedulePump(Duration::zero());
}

void Dispatcher::SchedulePump(Duration delay) {
  if (std::exchange(pump_scheduled_, true)) return;
  loop_.After(delay, lifetime_.Guard([this] {
    pump_scheduled_ = false;
    Pump();
  }));
}

size_t Dispatcher::Limit() const {
  return std::max(options_.max_in_flight, in_backlog_ ? options_.max_in_flight_in_backlog : 0);
}

void Dispatcher::Pump() {
  while (in_flight_ < Limit() && !turns_.empty()) {
    if (options_.gate && !options_.gate()) return SchedulePump(kGateRecheck);
    Entry entry = TakeNext();
    if (auto request = entry.make()) Send(*std::move(request), std::move(entry.done));
  }
}

Dispatcher::Entry Dispatcher::TakeNext() {
  const auto lane = lanes_.find(turns_.front());
  Entry entry = std::move(lane->second.front());
  lane->second.pop_front();
  if (--queued_ == 0) in_backlog_ = false;
  if (!lane->second.empty() && ++taken_in_turn_ < options_.calls_in_a_turn) return entry;
  taken_in_turn_ = 0;
  turns_.pop_front();
  if (lane->second.empty()) {
    lanes_.erase(lane);
  } else {
    turns_.push_back(lane->first);
  }
  return entry;
}

void Dispatcher::Send(Request request, Done done) {
  ++in_flight_;
  auto finish = lifetime_.Guard([this, done = std::move(done)](const Response& response) {
    --in_flight_;
    if (done) done(response);
    Pump();
  });
  client_.Send(std::move(request), [&loop = loop_, finish = std::move(finish)](Response response) mutable {
    loop.Post([finish = std::move(finish), response = std::move(response)]() mutable { finish(response); });
  });
}

}  // namespace shunter::kube
