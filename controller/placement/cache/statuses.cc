#include "placement/cache/statuses.h"

#include <fmt/core.h>

#include "base/text.h"
#include "devices/request.h"

namespace shunter::placement {
namespace {

// A reason and a message, if the pool is not as its administrator meant it.
std::optional<std::pair<std::string, std::string>> FaultOf(const Pool& pool, const Books& books) {
  if (pool.object.error) return {{"InvalidSpec", pool.object.error->ToString()}};
  if (pool.autoscaling_error) return {{"InvalidAutoscaling", pool.autoscaling_error->ToString()}};
  if (!pool.nodes_lost_to.empty()) {
    std::vector<std::string> losses;
    losses.reserve(pool.nodes_lost_to.size());
    for (const auto& [other, nodes] : pool.nodes_lost_to)
      losses.push_back(Plural(nodes, "node") + " of the pool " + other);
    return {{"Overlap", fmt::format("spec.nodeSelector also selects {}; a node goes to the pool with the most selector "
                                    "labels, then to the first by name, so narrow one of the selectors",
                                    Join(losses, " and "))}};
  }
  if (!pool.growth) {
    if (pool.equipped_nodes > 0) return std::nullopt;
    if (pool.nodes > 0) {
      return {
          {"NoNodes", fmt::format("spec.nodeSelector matches {}, but none that offers an accelerator; correct it, or "
                                  "check the device plugin there",
                                  Plural(pool.nodes, "node"))}};
    }
    return {
        {"NoNodes", "spec.nodeSelector matches no node; correct it, or set spec.autoscaling if nodes come on demand"}};
  }
  for (const auto& [supply, stock] : books.stocks()) {
    if (stock.pool != &pool || stock.sample.model == pool.growth->offer.model) continue;
    return {
        {"InvalidAutoscaling",
         fmt::format("spec.autoscaling.accelerator is {}, but the pool's nodes offer {}; correct it, or the selector",
                     pool.growth->offer.accelerator, supply.accelerator)}};
  }
  return std::nullopt;
}

// A model that the catalogue lacks may be real, so it is no fault. Until a node shows it, it may be a typing mistake.
std::string DescribeDoubtfulModel(const Pool& pool, const Books& books) {
  const auto request = devices::RequestForChoice({.type = pool.growth->offer.model}, 1, books.catalogue());
  if (pool.nodes > 0 || !request || !request->lookalikes) return "";
  const std::vector<std::string>& likely = *request->lookalikes;
  return fmt::format("; the catalogue has no model {}, so check spec.autoscaling.accelerator{}", request->name,
                     likely.empty() ? "" : fmt::format(": did you mean {}?", Join(likely, " or ")));
}

std::string DescribeShortfall(const Promise& promise, const Shortfall& shortfall) {
  std::vector<std::string> causes = {
      fmt::format("{} has {}", promise.supply.ToString(), Plural(shortfall.capacity, "usable device"))};
  if (shortfall.promised > 0) causes.push_back(fmt::format("other reservations have {}", shortfall.promised));
  if (shortfall.occupied > 0)
    causes.push_back(fmt::format("Guaranteed jobs and other pods hold {}", shortfall.occupied));
  return fmt::format("short by {} of {} {}: {}", shortfall.devices, Plural(promise.count(), "device"),
                     shortfall.at ? "from " + FormatTime(*shortfall.at) : "now", Join(causes, ", "));
}

// A shortfall that has begun keeps the time at which it was first reported.
void ReportShortfall(const Promise& promise, const Shortfall& shortfall, Time now, api::ReservationStatus& status) {
  const std::optional<Time>& reported = promise.reservation.status.short_at;
  status.short_by = shortfall.devices;
  status.short_at = shortfall.at.value_or(std::min(reported.value_or(WholeSeconds(now)), WholeSeconds(now)));
  status.message = DescribeShortfall(promise, shortfall);
}

}  // namespace

api::PoolStatus StatusOf(const Pool& pool, const Books& books, const std::map<Supply, Totals>& totals) {
  api::PoolStatus status{.observed_generation = pool.object.meta.generation.value_or(0), .nodes = pool.nodes};
  std::vector<std::string> accelerators;
  for (const auto& [supply, figures] : totals) {
    if (supply.pool != pool.name()) continue;
    accelerators.push_back(supply.accelerator);
    status.capacity += figures.capacity();
    status.free += figures.free;
    status.guaranteed += figures.guaranteed();
    status.spot += figures.spot;
    status.reserved += figures.reserved;
  }
  status.accelerators = Join(accelerators, ", ");
  const auto fault = FaultOf(pool, books);
  status.phase = fault ? "Degraded" : "Ready";
  status.reason = fault ? fault->first : "Ready";
  status.message =
      fault ? fault->second
            : fmt::format("{} with {}", Plural(pool.nodes, "node"), Plural(status.capacity, "usable device"));
  if (!fault && pool.growth) {
    status.message +=
        "; it may grow to " + Plural(*pool.growth->max_nodes, "node") + DescribeDoubtfulModel(pool, books);
  }
  return status;
}

api::ReservationPhase PhaseOf(const Promise& promise, Time now) {
  using Phase = api::ReservationPhase;
  if (promise.end() <= now) return Phase::kExpired;
  if (promise.kept() == 0) return Phase::kUnhonoured;
  return promise.IsActive(now) ? Phase::kActive : Phase::kScheduled;
}

api::ReservationStatus StatusOf(const Promise& promise, const Books& books, Time now) {
  using Phase = api::ReservationPhase;
  const api::ReservationSpec& spec = promise.reservation.spec;
  api::ReservationStatus status{.phase = PhaseOf(promise, now),
                                .observed_generation = promise.reservation.meta.generation.value_or(0),
                                .used = books.forward().Used(promise),
                                .honoured_since = promise.honoured_since,
                                .accelerator = promise.supply.accelerator};
  if (promise.end() <= now) {
    return {Phase::kExpired, "Ended", "it ended at " + FormatTime(promise.end()), status.observed_generation};
  }
  if (promise.unresolved) {
    status.reason = promise.unresolved->reason;
    status.message = promise.unresolved->message;
    status.short_by = promise.count();
    return status;
  }
  if (!promise.honoured_since) {
    status.reason = "InsufficientCapacity";
    ReportShortfall(promise, promise.shortfall, now, status);
    status.message += "; it promises nothing until that changes, so lower spec.count, move it in time, or add nodes";
    return status;
  }

  const Stock& stock = books.stocks().at(promise.supply);
  Shortfall lost = books.forward().ShortfallOf(promise, stock, now, /*occupied=*/false);
  if (promise.missing > 0) {
    status.reason = promise.kept() > 0 ? "PartlyHonoured" : "InsufficientCapacity";
    lost.devices = promise.missing;
    ReportShortfall(promise, lost, now, status);
    status.message += fmt::format("; {} still promised, and it gets the missing ones as nodes come back",
                                  promise.kept() == 1 ? "1 is" : fmt::format("{} are", promise.kept()));
    return status;
  }
  // Newer promises bear what the pool has lost.
  Shortfall shortfall = books.forward().ShortfallOf(promise, stock, now, /*occupied=*/true);
  shortfall.devices -= lost.devices;
  if (shortfall.devices > 0 && status.used < promise.count()) {
    status.reason = "PartlyOccupied";
    ReportShortfall(promise, shortfall, now, status);
    status.message += "; it gets the devices as those end";
    return status;
  }
  status.reason = "Honoured";
  status.message =
      fmt::format("{} x {} for {}{}{}", promise.count(), promise.supply.ToString(), Join(spec.namespaces, ", "),
                  status.phase == Phase::kScheduled ? " from " + FormatTime(promise.start()) : "",
                  spec.end ? " until " + FormatTime(*spec.end) : "");
  if (stock.growth && !stock.growth->max_nodes)
    status.message += "; the pool may grow without limit, so this keeps no job out until it is an AcceleratorPool";
  return status;
}

}  // namespace shunter::placement
