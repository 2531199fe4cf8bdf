#include "placement/cache/totals.h"

#include <algorithm>

namespace shunter::placement {
namespace {

void AddNode(const NodeDevices& member, Totals& totals) {
  const NodeInfo& info = *member.info;
  const std::string& resource = member.offer->access.resource;
  // A nomination counts as its victims leave.
  const int64_t nominated = std::clamp<int64_t>(info.Idle(resource), 0, info.nominated.Get(resource));
  const int64_t committed = info.committed.Get(resource) + nominated;
  const int64_t free = member.usable ? std::max<int64_t>(0, member.free) : 0;
  const int64_t installed = std::max(info.capacity.Get(resource), member.devices);
  totals.free += free;
  totals.committed += committed;
  totals.spot += member.spot;
  totals.foreign += member.foreign;
  const int64_t unavailable = std::max<int64_t>(0, installed - free - committed - member.foreign - member.blocked);
  totals.unavailable += unavailable;
  if (info.in_maintenance) totals.maintenance += unavailable;
  totals.largest_free_block = std::max(totals.largest_free_block, free);
}

}  // namespace

std::map<Flavor, Totals> TotalsByFlavor(const ClusterCache& cache, Time now) {
  std::map<Flavor, Totals> all;
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    Totals& totals = all[flavor];
    for (const auto& [name, member] : flavor_info.members()) AddNode(member, totals);
    totals.awaited = cache.Awaited(flavor);
  }
  for (const auto& [name, reservation] : cache.timeline().reservations()) {
    const auto totals = all.find(reservation.flavor);
    if (totals == all.end() || !reservation.honoured_since || reservation.end() <= now) continue;
    (reservation.IsActive(now) ? totals->second.reserved : totals->second.upcoming) += reservation.kept();
    totals->second.reserved_missing += reservation.missing;
    if (reservation.IsActive(now)) totals->second.reserved_used += cache.timeline().Used(reservation);
  }
  return all;
}

}  // namespace shunter::placement
