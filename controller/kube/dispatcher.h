#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/request.h"

namespace shunter::kube {

struct DispatcherOptions {
  size_t max_in_flight = 32;
  // If it is higher, it applies from when `backlog` entries are queued until none is.
  size_t max_in_flight_in_backlog = 0;
  size_t backlog = 1000;
  // A small job's pods then come together, which saves the endpoint controllers a write for each.
  int calls_in_a_turn = 8;
  // Optional; asked before each send. While it says no, entries stay queued.
  std::function<bool()> gate;
};

// Sends a bounded number of requests at a time, taking from each lane in turn, so that a long lane cannot starve a
// short one. A lane's requests start in order but run concurrently. Use it on the loop thread only. The loop must
// outlive the client, and the client the dispatcher.
class Dispatcher {
 public:
  // Builds the request once a slot is free. Giving nothing drops the entry, and its Done is not called.
  using Make = std::function<std::optional<Request>()>;
  using Done = std::function<void(const Response&)>;
  enum class Turn : uint8_t { kLast, kFirst };  // In its lane.

  Dispatcher(Client& client, EventLoop& loop, DispatcherOptions options = {});

  // Both functions run later on the loop thread, never inside this call, and may submit more.
  void Submit(const std::string& lane, Make make, Done done, Turn turn = Turn::kLast);

  size_t in_flight() const { return in_flight_; }
  // Nothing is queued or in flight.
  bool idle() const { return in_flight_ == 0 && lanes_.empty(); }

 private:
  struct Entry {
    Make make;
    Done done;
  };

  void SchedulePump(Duration delay);
  size_t Limit() const;
  void Pump();
  Entry TakeNext();
  void Send(Request request, Done done);

  Client& client_;
  EventLoop& loop_;
  const DispatcherOptions options_;
  std::unordered_map<std::string, std::list<Entry>> lanes_;  // None is empty.
  std::deque<std::string> turns_;                            // Each lane once.
  int taken_in_turn_ = 0;
  size_t queued_ = 0;
  bool in_backlog_ = false;
  size_t in_flight_ = 0;
  bool pump_scheduled_ = false;
  Lifetime lifetime_;
};

}  // namespace shunter::kube
