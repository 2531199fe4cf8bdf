#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "kube/clock.h"
#include "placement/cache/totals.h"

namespace shunter::manager {

// The reason under which the pods of a deleted job are counted.
inline constexpr std::string_view kJobDeleted = "JobDeleted";

// The gauges, which are counted afresh for each scrape and so cannot drift.
struct ClusterStats {
  std::map<placement::Flavor, placement::Totals> pools;
  std::map<placement::Flavor, int64_t> pending;
  std::map<placement::Flavor, double> prices;
  std::set<placement::Flavor> out_of_stock;
  std::map<placement::Flavor, int64_t> held;
  std::map<placement::Flavor, Duration> until_planned_start;
  std::map<placement::Flavor, int64_t> unlimited;
  std::map<api::ReservationPhase, int> reservations;
  std::map<std::string, std::map<api::Phase, int>> jobs;  // By namespace.
  struct TeamStats {
    placement::TeamUse use;  // Without its `team`.
    bool implicit = false;   // A namespace in no Team.

    std::optional<int> budget;
  };
  std::vector<TeamStats> teams;
  int stuck_workers = 0;
  int avoided_nodes = 0;
  int faulty_nodes = 0;
  bool node_outage = false;
  size_t queue_depth = 0;

  static ClusterStats Of(const engine::Snapshot& snapshot);
};

// Thread-safe.
class Metrics {
 public:
  using Devices = std::map<placement::Flavor, int64_t>;

  Metrics();
  ~Metrics();

  void Count(const lifecycle::Counts& counts);
  void CountDeletion(const std::string& reason);
  void CountRetry();
  void ObservePass(kube::Clock::duration waited, kube::Clock::duration took);
  void ObserveRequest(std::string_view method, int code, kube::Clock::duration took);
  // One job of the namespace holds the devices from now on, or with -1 no longer.
  void MeterDevices(const std::string& ns, api::Tier tier, const Devices& devices, int sign);

  // Prometheus' text format. Only the leader has stats, so that sums over replicas stay right.
  std::string Scrape(const std::optional<ClusterStats>& stats);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace shunter::manager
