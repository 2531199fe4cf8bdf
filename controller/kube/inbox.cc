#include "kube/inbox.h"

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
  const std::lock_guard lock(mutex_);
  head_ = {.code = code, .retry_after = retry_after};
  changed_.notify_one();
}

bool Inbox::PutBody(std::string_view piece, std::function<void()> resume) {
  const std::lock_guard lock(mutex_);
  if (abandoned_) return true;
  changed_.notify_one();
  if (body_.append(piece).size() < kPauseAtBytes) return true;
  resume_ = std::move(resume);
  return false;
}

void Inbox::PutEnd(std::string error) {
  const std::lock_guard lock(mutex_);
  end_ = std::move(error);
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
