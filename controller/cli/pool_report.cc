#include "cli/pool_report.h"

#include <algorithm>

#include "manager/api_resources.h"
#include "placement/cache/statuses.h"
#include "placement/queue/queue.h"

namespace shunter::cli {
namespace {

std::optional<GrowthReport> GrowthOf(const placement::FlavorInfo& flavor_info, const ClusterView& view, Time now) {
  if (!flavor_info.growth) return std::nullopt;
  return GrowthReport{flavor_info.growth->max_nodes, flavor_info.growth->devices_per_node,
                      view.snapshot().cluster.related.OutOfStockUntil(flavor_info.flavor, now)};
}

std::vector<ReservationLine> ListReservations(const ClusterView& view, Time now) {
  const placement::ClusterCache& cache = view.snapshot().cluster.cache;
  std::vector<ReservationLine> lines;
  for (const auto& [name, reservation] : cache.timeline().reservations()) {
    if (reservation.end() <= now) continue;
    // A cache that lacks some jobs would honour too much, so then the operator's word stands.
    lines.push_back({name, reservation.flavor.accelerator, reservation.object.spec,
                     view.SeesAllUse() ? placement::StatusOf(reservation, cache, now) : reservation.object.status});
  }
  std::ranges::stable_sort(lines, {}, [](const ReservationLine& line) { return line.spec.start; });
  return lines;
}

}  // namespace

Result<PoolReport> ReportPools(const ClusterView& view) {
  if (!view.Sees(manager::resource::Nodes())) {
    return Error(
        "you may not list nodes, of which pools are made; `shunter explain JOB` and `kubectl get "
        "acceleratorpools,acceleratorreservations` work without them");
  }
  std::map<placement::Flavor, int64_t> pending;
  for (const auto& [key, turn] : view.queue) {
    if (!turn.verdict.plan) placement::AddPending(turn.queued.demand, turn.verdict, pending);
  }
  const placement::ClusterCache& cache = view.snapshot().cluster.cache;
  const Time now = view.snapshot().world.now;
  const auto all_totals = placement::TotalsByFlavor(cache, now);
  PoolReport report{.reservations = ListReservations(view, now), .hidden = view.hidden};
  for (const auto& [flavor, totals] : all_totals) {
    const placement::FlavorInfo& flavor_info = cache.flavor_infos().at(flavor);
    report.pools.push_back({flavor, static_cast<int>(flavor_info.members().size()), totals, pending[flavor],
                            view.SeesAllUse(), flavor_info.price, GrowthOf(flavor_info, view, now)});
  }
  for (const auto& [name, pool] : cache.pools()) {
    const api::PoolStatus status = placement::StatusOf(pool, cache, all_totals);
    if (status.phase != "Ready") report.degraded.push_back({name, status.reason, status.message});
  }
  return report;
}

}  // namespace shunter::cli
