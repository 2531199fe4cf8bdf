#include "placement/cache/statuses.h"

#include <fmt/core.h>

#include "base/text.h"
#include "devices/request.h"

namespace shunter::placement {
namespace {

// A reason and a message, if the pool is not as its administrator meant it.
std::optional<std::pair<std::string, std::string>> FaultOf(const Pool& pool, const ClusterCache& cache) {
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
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    if (flavor_info.pool != &pool || flavor_info.sample.model == pool.growth->offer.model) continue;
    return {
        {"InvalidAutoscaling",
         fmt::format("spec.autoscaling.accelerator is {}, but the pool's nodes offer {}; correct it, or the selector",
                     pool.growth->offer.accelerator, flavor.accelerator)}};
  }
  return std::nullopt;
}

// A model that the catalogue lacks may be real, so it is no fault. Until a node shows it, it may be a typing mistake.
std::string DescribeDoubtfulModel(const Pool& pool, const ClusterCache& cache) {
  const auto request = devices::RequestForChoice({.type = pool.growth->offer.model}, 1, cache.catalogue());
  if (pool.nodes > 0 || !request || !request->lookalikes) return "";
  const std::vector<std::string>& likely = *request->lookalikes;
  return fmt::format("; the catalogue has no model {}, so check spec.autoscaling.accelerator{}", request->name,
                     likely.empty() ? "" : fmt::format(": did you mean {}?", Join(likely, " or ")));
}

std::string DescribeShortfall(const Reservation& reservation, const Shortfall& shortfall) {
  std::vector<std::string> causes = {
      fmt::format("{} has {}", reservation.flavor.ToString(), Plural(shortfall.capacity, "usable device"))};
  if (shortfall.reserved > 0) causes.push_back(fmt::format("other reservations have {}", shortfall.reserved));
  if (shortfall.occupied > 0)
    causes.push_back(fmt::format("Guaranteed jobs and other pods hold {}", shortfall.occupied));
  return fmt::format("short by {} of {} {}: {}", shortfall.devices, Plural(reservation.count(), "device"),
                     shortfall.at ? "from " + FormatTime(*shortfall.at) : "now", Join(causes, ", "));
}

// A shortfall that has begun keeps the time at which it was first reported.
void ReportShortfall(const Reservation& reservation, const Shortfall& shortfall, Time now,
                     api::ReservationStatus& status) {
  const std::optional<Time>& reported = reservation.object.status.short_at;
  status.short_by = shortfall.devices;
  status.short_at = shortfall.at.value_or(std::min(reported.value_or(WholeSeconds(now)), WholeSeconds(now)));
  status.message = DescribeShortfall(reservation, shortfall);
}

void ReportMaintenance(const Reservation& reservation, const ClusterCache& cache, Time now,
                       api::ReservationStatus& status) {
  constexpr size_t kMaxListed = 100;
  constexpr size_t kMaxNamed = 5;
  const api::ReservationSpec& spec = reservation.object.spec;
  const bool begun = reservation.start() <= now;
  int nodes = 0;
  std::set<std::string> jobs;
  for (const auto& [name, info] : cache.nodes()) {
    if (!api::HasLabels(info->node->labels, spec.maintenance->node_selector)) continue;
    ++nodes;
    for (const Allocation* holder : info->holders) {
      if (!holder->terms.IsSpot() && (begun || holder->terms.FreeBy() > reservation.start())) jobs.insert(holder->key);
    }
  }
  status.nodes = nodes;
  if (nodes == 0) {
    status.reason = "NoNodes";
    status.message = "spec.maintenance.nodeSelector matches no node; correct it";
    return;
  }
  status.reason = jobs.empty() ? "Honoured" : "PartlyOccupied";
  status.message = fmt::format("maintenance of {}{}{}", Plural(nodes, "node"),
                               begun ? "" : " from " + FormatTime(reservation.start()),
                               spec.end ? " until " + FormatTime(*spec.end) : "");
  if (jobs.empty()) return;
  status.jobs.assign(jobs.begin(), std::ranges::next(jobs.begin(), kMaxListed, jobs.end()));
  const std::vector named(jobs.begin(), std::ranges::next(jobs.begin(), kMaxNamed, jobs.end()));
  status.message += fmt::format("; {} {} there: {}{}. Shunter evicts no Guaranteed job; suspend one to move it",
                                Plural(std::ssize(jobs), "Guaranteed job"), begun ? "still" : "may still be",
                                Join(named, ", "), jobs.size() > kMaxNamed ? ", ..." : "");
}

}  // namespace

api::PoolStatus StatusOf(const Pool& pool, const ClusterCache& cache, const std::map<Flavor, Totals>& totals) {
  api::PoolStatus status{.observed_generation = pool.object.meta.generation.value_or(0), .nodes = pool.nodes};
  std::vector<std::string> accelerators;
  for (const auto& [flavor, figures] : totals) {
    if (flavor.pool != pool.name()) continue;
    accelerators.push_back(flavor.accelerator);
    status.capacity += figures.capacity();
    status.free += figures.free;
    status.guaranteed += figures.guaranteed();
    status.spot += figures.spot;
    status.reserved += figures.reserved;
  }
  status.accelerators = Join(accelerators, ", ");
  const auto fault = FaultOf(pool, cache);
  status.phase = fault ? "Degraded" : "Ready";
  status.reason = fault ? fault->first : "Ready";
  status.message =
      fault ? fault->second
            : fmt::format("{} with {}", Plural(pool.nodes, "node"), Plural(status.capacity, "usable device"));
  if (!fault && pool.growth) {
    status.message +=
        "; it may grow to " + Plural(*pool.growth->max_nodes, "node") + DescribeDoubtfulModel(pool, cache);
  }
  return status;
}

api::ReservationPhase PhaseOf(const Reservation& reservation, Time now) {
  using Phase = api::ReservationPhase;
  if (reservation.end() <= now) return Phase::kExpired;
  const bool holds = reservation.object.spec.maintenance ? !reservation.unresolved : reservation.kept() > 0;
  if (!holds) return Phase::kUnhonoured;
  return reservation.start() <= now ? Phase::kActive : Phase::kScheduled;
}

api::ReservationStatus StatusOf(const Reservation& reservation, const ClusterCache& cache, Time now) {
  using Phase = api::ReservationPhase;
  const api::ReservationSpec& spec = reservation.object.spec;
  api::ReservationStatus status{.phase = PhaseOf(reservation, now),
                                .observed_generation = reservation.object.meta.generation.value_or(0),
                                .used = cache.timeline().Used(reservation),
                                .honoured_since = reservation.honoured_since,
                                .accelerator = reservation.flavor.accelerator};
  if (reservation.end() <= now) {
    return {Phase::kExpired, "Ended", "it ended at " + FormatTime(reservation.end()), status.observed_generation};
  }
  if (reservation.unresolved) {
    status.reason = reservation.unresolved->reason;
    status.message = reservation.unresolved->message;
    status.short_by = reservation.count();
    return status;
  }
  if (spec.maintenance) {
    ReportMaintenance(reservation, cache, now, status);
    return status;
  }
  if (!reservation.honoured_since) {
    status.reason = "InsufficientCapacity";
    ReportShortfall(reservation, reservation.shortfall, now, status);
    status.message += "; it promises nothing until that changes, so lower spec.count, move it in time, or add nodes";
    return status;
  }

  const FlavorInfo& flavor_info = cache.flavor_infos().at(reservation.flavor);
  Shortfall lost = cache.timeline().ShortfallOf(reservation, flavor_info, now, /*occupied=*/false);
  if (reservation.missing > 0) {
    status.reason = reservation.kept() > 0 ? "PartlyHonoured" : "InsufficientCapacity";
    lost.devices = reservation.missing;
    ReportShortfall(reservation, lost, now, status);
    status.message += fmt::format("; {} still promised, and it gets the missing ones as nodes come back",
                                  reservation.kept() == 1 ? "1 is" : fmt::format("{} are", reservation.kept()));
    return status;
  }
  // Newer reservations bear what the pool has lost.
  Shortfall shortfall = cache.timeline().ShortfallOf(reservation, flavor_info, now, /*occupied=*/true);
  shortfall.devices -= lost.devices;
  if (shortfall.devices > 0 && status.used < reservation.count()) {
    status.reason = "PartlyOccupied";
    ReportShortfall(reservation, shortfall, now, status);
    status.message += "; it gets the devices as those end";
    return status;
  }
  status.reason = "Honoured";
  status.message =
      fmt::format("{} x {} for {}{}{}", reservation.count(), reservation.flavor.ToString(), Join(spec.namespaces, ", "),
                  status.phase == Phase::kScheduled ? " from " + FormatTime(reservation.start()) : "",
                  spec.end ? " until " + FormatTime(*spec.end) : "");
  if (flavor_info.growth && !flavor_info.growth->max_nodes)
    status.message += "; the pool may grow without limit, so this keeps no job out until it is an AcceleratorPool";
  return status;
}

}  // namespace shunter::placement
