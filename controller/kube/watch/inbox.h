#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "kube/clock.h"
#include "kube/request.h"
#include "kube/transport.h"

namespace shunter::kube {

// Carries one answer from an HTTP library's threads, which must never block, to the thread that waits for it.
class Inbox {
 public:
  // Unless the answer is `streamed`, its reader is woken only at the end, or to make room.
  explicit Inbox(bool streamed) : streamed_(streamed) {}

  // The library's side. Body may come before the headers are announced.
  void PutHeaders(int code, std::optional<Seconds> retry_after);
  // True if the library may read on. Otherwise it must wait until `resume` is called.
  bool PutBody(std::string_view piece, std::function<void()> resume);
  // The last call. `error` is the library's text, or empty after a whole answer.
  void PutEnd(std::string error);

  // Waits for the answer as Transport::RoundTrip describes. If the library failed, the result is kBroken with its text.
  Response Receive(Instant deadline, const std::stop_token& stop, const BodyReader& reader);

  bool ended() const;
  // Discards whatever else comes, and waits a moment for the end.
  void Abandon();

 private:
  void Resume(std::unique_lock<std::mutex>& lock);

  const bool streamed_;
  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  Response head_;
  std::string body_;
  std::function<void()> resume_;
  std::optional<std::string> end_;
  bool abandoned_ = false;
};

}  // namespace shunter::kube
