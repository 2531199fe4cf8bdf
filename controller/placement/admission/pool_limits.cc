// An AcceleratorPool's `limits`.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/admission/admission.h"

namespace shunter::placement {
namespace {

struct OverLimit {
  api::PoolLimit limit;
  int64_t need = 0;
  int64_t used = 0;

  std::string Describe() const {
    return fmt::format(
        "needs {}, but the pool's limit for {} is {}{}", Plural(need, "device"), Join(limit.namespaces, " and "),
        limit.max_devices,
        need > limit.max_devices ? ": ask for fewer, or have the limit raised" : fmt::format(", with {} in use", used));
  }

  bool operator==(const OverLimit&) const = default;
};

bool HasLimits(const ClusterCache& cache, const Demand& /*demand*/, const Flavor& flavor) {
  const auto pool = cache.pools().find(flavor.pool);
  return pool != cache.pools().end() && !pool->second.spec().limits.empty();
}

// Without the job's own devices, or those of the jobs that go first.
int64_t UseUnder(const api::PoolLimit& limit, const AdmissionRequest& request) {
  const std::string& pool = request.node_group.flavor.pool;
  const auto& names = limit.namespaces;
  int64_t used = 0;
  const auto leave_out = [&](const Allocation& allocation) {
    for (const auto& [flavor, devices] : allocation.devices) used -= flavor.pool == pool ? devices : 0;
  };
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    used += request.cache.DevicesOfNamespace(*name, pool);
    if (!request.displaced) continue;
    for (const Allocation* other : request.cache.AllocationsIn(*name)) {
      if (other->key != request.job && request.displaced(*other)) leave_out(*other);
    }
  }
  for (const Allocation* other : request.preempted) {
    if (std::ranges::count(names, other->ns()) > 0 && !(request.displaced && request.displaced(*other)))
      leave_out(*other);
  }
  if (const Allocation* own = request.cache.FindAllocation(request.job)) leave_out(*own);
  return used;
}

int64_t PlannedUnder(const api::PoolLimit& limit, const AdmissionRequest& request) {
  int64_t devices = 0;
  for (const Hold& hold : request.holds) {
    if (hold.start && hold.flavor.pool == request.node_group.flavor.pool && request.MustLeaveRoomFor(hold) &&
        std::ranges::count(limit.namespaces, hold.requester.ns) > 0)
      devices += hold.devices;
  }
  return devices;
}

std::optional<Refusal> CheckLimits(const AdmissionRequest& request) {
  for (const api::PoolLimit& limit : request.cache.pools().at(request.node_group.flavor.pool).spec().limits) {
    if (std::ranges::count(limit.namespaces, request.requester.ns) == 0) continue;
    const int64_t need = request.devices();
    const int64_t used = request.emptied ? 0 : UseUnder(limit, request);
    if (need + used > limit.max_devices)
      return Refusal(reason::kPoolLimit, OverLimit{limit, need, need > limit.max_devices ? 0 : used});
    if (need + used + PlannedUnder(limit, request) > limit.max_devices) {
      return Refusal(reason::kNodesHeld,
                     Verbatim{"what is left of the pool's limit is held for a job that has waited longer"});
    }
  }
  return std::nullopt;
}

}  // namespace

extern const AdmissionCheck kPoolLimitCheck{HasLimits, CheckLimits};

}  // namespace shunter::placement
