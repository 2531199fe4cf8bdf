#include "kube/watch/inbox.h"

#include <algorithm>
#include <utility>

namespace shunter::kube {
namespace {

constexpr size_t kPauseAtBytes = size_t{64} << 10U;
constexpr size_t kMaxErrorBodyBytes = size_t{1} << 20U;
// The API server's own limit for a call is 60 s. This keeps a watch from waiting minutes on a dead connection.
constexpr Seconds kMaxWaitForHeaders{65};
// A cancelled call ends within milliseconds, except while it resolves a name or waits for a proxy.
constexpr Duration kMaxWaitForEnd{500};

}  // namespace

void Inbox::PutHeaders(int code, std::optional<Seconds> retry_after) {
  std::unique_lock lock(mutex_);
  head_ = {.code = code, .retry_after = retry_after};
  const bool urgent = streamed_ || resume_;
  lock.unlock();
  if (urgent) changed_.notify_one();
}

bool Inbox::PutBody(std::string_view piece, std::function<void()> resume) {
  std::unique_lock lock(mutex_);
  if (abandoned_) return true;
  const bool has_room = body_.append(piece).size() < kPauseAtBytes;
  if (!has_room) resume_ = std::move(resume);
  lock.unlock();
  if (streamed_ || !has_room) changed_.notify_one();
  return has_room;
}

void Inbox::PutEnd(std::string error) {
  std::unique_lock lock(mutex_);
  end_ = std::move(error);
  lock.unlock();
  changed_.notify_one();
}

Response Inbox::Receive(Instant deadline, const std::stop_token& stop, const BodyReader& reader) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, std::min(deadline, Clock::now() + kMaxWaitForHeaders),
                      [this] { return head_.code != 0 || end_; });
  Response response = head_;
  const auto deliver = [&](std::string_view piece) {
    return response.ok() ? reader(piece) : response.body.append(piece).size() < kMaxErrorBodyBytes;
  };
  std::string piece;
  while (response.code != 0 && !stop.stop_requested() && Clock::now() < deadline) {
    Resume(lock);
    if (!deliver(piece)) return response;
    piece.clear();
    lock.lock();
    changed_.wait_until(lock, stop, deadline, [this] { return !body_.empty() || end_; });
    if (body_.empty() && end_) break;
    piece.swap(body_);
  }
  if (end_ && piece.empty() && body_.empty()) return end_->empty() ? response : NoAnswer(Failure::kBroken, *end_);
  return NoAnswer(stop.stop_requested() ? Failure::kCancelled : Failure::kTimedOut, "");
}

bool Inbox::ended() const {
  const std::lock_guard lock(mutex_);
  return end_.has_value();
}

void Inbox::Abandon() {
  std::unique_lock lock(mutex_);
  abandoned_ = true;
  Resume(lock);
  lock.lock();
  changed_.wait_for(lock, kMaxWaitForEnd, [this] { return end_.has_value(); });
}

// Leaves the lock released.
void Inbox::Resume(std::unique_lock<std::mutex>& lock) {
  const bool has_room = abandoned_ || body_.size() < kPauseAtBytes;
  const std::function<void()> resume = has_room ? std::exchange(resume_, nullptr) : nullptr;
  lock.unlock();
  if (resume) resume();
}

}  // namespace shunter::kube
