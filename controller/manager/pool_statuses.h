#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/clock.h"
#include "manager/calls/calls.h"
#include "placement/cache/books.h"

namespace shunter::manager {

// Keeps the status of every pool and reservation in step with the books. Use it on the loop thread.
class PoolStatuses {
 public:
  // Both must outlive it.
  PoolStatuses(Calls& calls, const placement::Books& books) : calls_(calls), books_(books) {}

  // Writes what has changed, at most once a second unless it is `urgent`. The books must be settled. Returns when it
  // should next be called.
  std::optional<kube::Instant> Update(Time now, kube::Instant instant, bool urgent);

 private:
  void Write(const kube::Resource& resource, const api::ObjectMeta& meta, std::string body);

  Calls& calls_;
  const placement::Books& books_;
  uint64_t seen_changes_ = 0;
  bool failed_ = false;
  kube::Instant next_update_;
  // By UID: the version that a write is replacing or has replaced, until the watch shows a later one.
  std::map<std::string, std::string> replaced_;
  std::string last_error_;
};

}  // namespace shunter::manager
