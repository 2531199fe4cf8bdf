#include "cli/pool_report.h"

#include <algorithm>

#include "manager/api_resources.h"
#include "placement/cache/statuses.h"
#include "placement/queue/pending.h"

namespace shunter::cli {
namespace {

std::optional<GrowthReport> GrowthOf(const placement::Stock& stock, const ClusterView& view, Time now) {
  if (!stock.growth) return std::nullopt;
  return GrowthReport{stock.growth->max_nodes, stock.growth->devices_per_node,
                      view.snapshot().cluster.surroundings.OutOfStockUntil(stock.supply, now)};
}

std::vector<ReservationLine> ListReservations(const ClusterView& view, Time now) {
  const placement::Books& books = view.snapshot().cluster.books;
  std::vector<ReservationLine> lines;
  for (const auto& [name, promise] : books.forward().promises()) {
    if (promise.end() <= now) continue;
    // Books that lack some jobs would honour too much, so then the operator's word stands.
    lines.push_back({name, promise.supply.accelerator, promise.reservation.spec,
                     view.SeesAllUse() ? placement::StatusOf(promise, books, now) : promise.reservation.status});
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
  std::map<placement::Supply, int64_t> pending;
  for (const auto& [key, turn] : view.queue) {
    if (!turn.verdict.plan) placement::AddPending(turn.applicant.demand, turn.verdict, pending);
  }
  const placement::Books& books = view.snapshot().cluster.books;
  const Time now = view.snapshot().world.now;
  const auto all_totals = placement::TotalsBySupply(books, now);
  PoolReport report{.reservations = ListReservations(view, now), .hidden = view.hidden};
  for (const auto& [supply, totals] : all_totals) {
    const placement::Stock& stock = books.stocks().at(supply);
    report.pools.push_back({supply, static_cast<int>(stock.members().size()), totals, pending[supply],
                            view.SeesAllUse(), stock.price, GrowthOf(stock, view, now)});
  }
  for (const auto& [name, pool] : books.pools()) {
    const api::PoolStatus status = placement::StatusOf(pool, books, all_totals);
    if (status.phase != "Ready") report.degraded.push_back({name, status.reason, status.message});
  }
  return report;
}

}  // namespace shunter::cli
