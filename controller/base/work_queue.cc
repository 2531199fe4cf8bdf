#include "base/work_queue.h"

#include <algorithm>
#include <cstdint>

namespace shunter {
namespace {

constexpr Duration kFirstBackoff{5};
constexpr int kMaxDoublings = 30;

}  // namespace

void WorkQueue::Add(const std::string& key, Instant now) {
  if (ready_keys_.insert(key).second) ready_.emplace_back(now, key);
}

void WorkQueue::AddAt(const std::string& key, Instant due) {
  const auto [known, is_new] = later_by_key_.try_emplace(key, due);
  if (!is_new) {
    if (known->second <= due) return;
    later_.erase({std::exchange(known->second, due), key});
  }
  later_.emplace(due, key);
}

Instant WorkQueue::AddAfterFailure(const std::string& key, Instant now) {
  int& failures = failures_[key];
  const Duration backoff = std::min(max_backoff_, kFirstBackoff * (int64_t{1} << failures));
  failures = std::min(failures + 1, kMaxDoublings);
  const Instant due = std::max<Instant>(now + backoff, retries_.NextTurn(now));
  retries_.Take(now);
  AddAt(key, due);
  return due;
}

std::optional<WorkQueue::Item> WorkQueue::Pop(Instant now) {
  while (!later_.empty() && later_.begin()->first <= now) {
    const auto [due, key] = std::move(later_.extract(later_.begin()).value());
    later_by_key_.erase(key);
    Add(key, due);
  }
  if (ready_.empty()) return std::nullopt;
  auto [since, key] = std::move(ready_.front());
  ready_.pop_front();
  ready_keys_.erase(key);
  return Item{.key = std::move(key), .waited = std::max(now - since, Instant::duration::zero())};
}

std::optional<Instant> WorkQueue::NextDue() const {
  if (!ready_.empty()) return ready_.front().first;
  if (!later_.empty()) return later_.begin()->first;
  return std::nullopt;
}

}  // namespace shunter
