#include "cli/pool_report.h"

#include <algorithm>

#include "manager/api_resources.h"
#include "placement/cache/statuses.h"
#include "placement/queue/queue.h"

namespace shunter::cli {
namespace {

std::vector<ReservationLine> ListReservations(const ClusterView& view, Time now) {
  const placement::ClusterCache& cache = view.snapshot().cluster.cache;
  std::vector<ReservationLine> lines;
  for (const auto& [name, reservation] : cache.timeline().reservations()) {
    if (reservation.end() <= now) continue;
    // A cache that lacks some jobs would honour too much, so then the operator's word stands.
    lines.push_back({name, view.published ? reservation.object.status.accelerator : reservation.flavor.accelerator,
                     reservation.object.spec,
                     view.SeesAllUse() ? placement::StatusOf(reservation, cache, now) : reservation.object.status});
  }
  std::ranges::stable_sort(lines, {}, [](const ReservationLine& line) { return line.spec.start; });
  return lines;
}

}  // namespace

Result<PoolReport> ReportPools(const ClusterView& view) {
  if (!view.published && !view.Sees(manager::resource::Nodes()))
    return Error(
        "you may not list nodes, and there is no SchedulerReport that you may read; check that the operator runs, and "
        "ask an administrator for the role that reads pools");
  std::map<placement::Flavor, int64_t> pending;
  for (const auto& [key, turn] : view.queue) {
    if (!turn.verdict.plan) placement::AddPending(turn.queued.demand, turn.verdict, pending);
  }
  const placement::ClusterCache& cache = view.snapshot().cluster.cache;
  const Time now = view.snapshot().world.now;
  PoolReport report{.pools = view.published ? view.published->pools : manager::ListPools(view.snapshot(), pending),
                    .reservations = ListReservations(view, now),
                    .hidden = view.hidden,
                    .now = now,
                    .published = view.PublishedAt()};
  for (PoolLine& line : report.pools) line.use_known = view.SeesAllUse() || view.published;
  const auto all_totals = placement::TotalsByFlavor(cache, now);
  for (const auto& [name, pool] : cache.pools()) {
    const api::PoolStatus status = view.published ? pool.object.status : placement::StatusOf(pool, cache, all_totals);
    if (status.phase != "Ready") report.degraded.push_back({name, status.reason, status.message});
  }
  return report;
}

}  // namespace shunter::cli
