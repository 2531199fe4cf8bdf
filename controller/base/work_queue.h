#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/time.h"
#include "base/token_bucket.h"

namespace shunter {

// Keys that need a pass, first in first out. A key is ready at most once and has at most one wake-up for later; the
// two are independent. Not thread-safe, and reads no clock.
class WorkQueue {
 public:
  struct Item {
    std::string key;
    Instant::duration waited;  // Since it became ready.
  };

  explicit WorkQueue(Duration max_backoff = Seconds(1000)) : max_backoff_(max_backoff) {}

  void Add(const std::string& key, Instant now);
  // Of several wake-ups for one key, the earliest wins.
  void AddAt(const std::string& key, Instant due);
  // Wakes the key after 5 ms, doubling with each failure. Over all keys, a burst of 100 and then 10 a second.
  // Returns when.
  Instant AddAfterFailure(const std::string& key, Instant now);
  // Clears the key's failures.
  void Forget(const std::string& key) { failures_.erase(key); }

  std::optional<Item> Pop(Instant now);
  // When Pop will next give a key, which may be in the past.
  std::optional<Instant> NextDue() const;
  // Ready keys, without those that wait for later.
  size_t depth() const { return ready_.size(); }

 private:
  const Duration max_backoff_;
  // Each pair holds the same keys.
  std::deque<std::pair<Instant, std::string>> ready_;
  std::unordered_set<std::string> ready_keys_;
  std::set<std::pair<Instant, std::string>> later_;
  std::unordered_map<std::string, Instant> later_by_key_;

  std::unordered_map<std::string, int> failures_;
  TokenBucket<Instant> retries_{100, Duration(100)};
};

}  // namespace shunter
