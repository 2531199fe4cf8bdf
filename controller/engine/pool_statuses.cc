#include "engine/pool_statuses.h"

#include "placement/cache/statuses.h"

namespace shunter::engine {
namespace {

constexpr Seconds kInterval{1};

}  // namespace

std::optional<Instant> PoolStatuses::Update(Now now, bool urgent) {
  if (books_.pools().empty() && books_.forward().promises().empty()) return std::nullopt;
  if (seen_changes_ == books_.changes() && !failed_) return std::nullopt;
  if (now.steady < next_update_ && !urgent) return next_update_;
  seen_changes_ = books_.changes();
  failed_ = false;
  next_update_ = now.steady + kInterval;

  const auto earlier = std::exchange(replaced_, {});
  const auto update = [&](const auto& object, const auto& status) {
    const api::ObjectMeta& meta = object.meta;
    const bool awaited = placement::CountOf(earlier, meta.uid) == meta.resource_version;
    if (awaited || object.status != status) replaced_[meta.uid] = meta.resource_version;
    if (!awaited && object.status != status) commands_.emplace_back(WritePoolStatus{meta, status});
  };
  for (const auto& [name, promise] : books_.forward().promises()) {
    update(promise.reservation, placement::StatusOf(promise, books_, now.wall));
  }
  if (books_.pools().empty()) return std::nullopt;
  const auto totals = placement::TotalsBySupply(books_, now.wall);
  for (const auto& [name, pool] : books_.pools()) {
    update(pool.object, placement::StatusOf(pool, books_, totals));
  }
  return std::nullopt;
}

}  // namespace shunter::engine
