#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "kube/clock.h"
#include "kube/connection/connection.h"
#include "kube/request.h"
#include "kube/transport.h"
#include "kube/worker_pool.h"

namespace shunter::kube {

// Work that blocks on the server. It returns the wait before it is to run again, or nothing once it is done.
using Chore = std::function<std::optional<Duration>()>;

struct ClientOptions {
  // Told of every attempt, on the thread that made it. `code` is 0 without an answer. A watch is timed to its headers.
  std::function<void(std::string_view method, int code, Clock::duration took)> observer;
  // Optional, and thread-safe. While it says no, a write is not repeated.
  std::function<bool()> may_write;
  // Logs one line when the server stops answering and one when it is back. A command that prints its own failure
  // turns this off.
  bool log_outages = true;
  // Further calls of Send wait their turn.
  size_t max_concurrent_sends = 64;
  // For a simulation on one thread. When set, Send and the client's caches start no thread, and hand it their work.
  std::function<void(Chore)> take_chore;
};

// Calls the API server. Thread-safe, with no rate limit of its own.
//
// Within the request's time-out, and at most 10 times, it repeats: any call answered 429 or 5xx with Retry-After, any
// call that met a stale connection, and a GET whose connection broke. No other write is ever sent twice.
//
// Destroying it cancels what Send started, and returns once every callback has run. Blocking calls must have returned,
// so destroy caches first.
class Client {
 public:
  using ObjectReader = std::function<void(const nlohmann::json&)>;

  explicit Client(const Connection& connection, ClientOptions options = {});
  explicit Client(std::unique_ptr<Transport> transport, ClientOptions options = {});

  // `done` runs exactly once, on one of the client's threads.
  void Send(Request request, std::function<void(Response)> done);

  Response Call(const Request& request, const std::stop_token& stop = {});

  // Like Call, but a successful body goes to `reader` as it arrives. Nothing is repeated once the body has begun.
  Response Stream(const Request& request, const BodyReader& reader, const std::stop_token& stop = {});

  struct Listed {
    Response response;  // Of the last page, without its body.
    std::string resource_version;
  };
  // Reads a collection in pages, and hands over one object at a time, as ParseObject gives it. Items of built-in
  // kinds carry no apiVersion or kind. After a failure, the objects seen are not the whole list.
  Listed List(const Resource& resource, std::string_view ns, const Selector& selector, const ObjectReader& reader,
              const std::stop_token& stop = {}, std::span<const std::string> unread = {});

  const ClientOptions& options() const { return options_; }

 private:
  // With `restart`, which discards the body read so far, a GET that breaks within its body is repeated too.
  Response Retry(const Request& request, const BodyReader& reader, const std::function<void()>& restart,
                 const std::stop_token& stop);
  Response Attempt(const Request& request, Instant deadline, const BodyReader& reader, const std::stop_token& stop);
  void NoteReachable(bool reachable, std::string_view cause);

  const std::unique_ptr<Transport> transport_;
  const ClientOptions options_;
  std::atomic<bool> in_outage_ = false;
  WorkerPool senders_{options_.max_concurrent_sends};  // Last, so that its threads end first.
};

}  // namespace shunter::kube
