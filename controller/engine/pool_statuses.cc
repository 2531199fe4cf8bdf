#include "engine/pool_statuses.h"

#include "placement/cache/statuses.h"

namespace shunter::engine {
namespace {

constexpr Seconds kInterval{1};

}  // namespace

std::optional<Instant> PoolStatuses::Update(Now now, bool urgent) {
  if (cache_.pools().empty() && cache_.timeline().reservations().empty() && cache_.teams().empty()) return std::nullopt;
  if (seen_changes_ == cache_.changes() && !outdated_) return std::nullopt;
  if (now.steady < next_update_ && !urgent) return next_update_;
  seen_changes_ = cache_.changes();
  outdated_ = false;
  next_update_ = now.steady + kInterval;

  const auto earlier = std::exchange(replaced_, {});
  const auto update = [&](const auto& object, const auto& status) {
    const api::ObjectMeta& meta = object.meta;
    const bool awaited = placement::ValueIn(earlier, meta.uid) == meta.resource_version;
    if (awaited || object.status != status) replaced_[meta.uid] = meta.resource_version;
    if (!awaited && object.status != status) commands_.emplace_back(WritePoolStatus{meta, status});
  };
  for (const auto& [name, reservation] : cache_.timeline().reservations()) {
    update(reservation.object, placement::StatusOf(reservation, cache_, now.wall));
  }
  for (const placement::TeamUse& use :
       cache_.teams().empty() ? std::vector<placement::TeamUse>() : cache_.teams().All()) {
    if (use.team != nullptr) update(*use.team, placement::StatusOf(use, cache_.teams()));
  }
  if (cache_.pools().empty()) return std::nullopt;
  const auto totals = placement::TotalsByFlavor(cache_, now.wall);
  for (const auto& [name, pool] : cache_.pools()) {
    update(pool.object, placement::StatusOf(pool, cache_, totals));
  }
  return std::nullopt;
}

}  // namespace shunter::engine
