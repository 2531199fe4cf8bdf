#include "manager/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>
#include <mutex>

#include "base/text.h"
#include "base/version.h"
#include "lifecycle/takeover.h"
#include "placement/cache/statuses.h"

namespace shunter::manager {
namespace {

using lifecycle::IsEviction;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Labels;
using prometheus::Registry;

constexpr const char* kController = "trainjob";

double InSeconds(kube::Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

Family<Counter>& Counters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

Family<Gauge>& Gauges(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

Family<Histogram>& Histograms(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

Histogram::BucketBoundaries WorkBuckets() { return {0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30}; }

Counter& ByReason(Family<Counter>& family, std::string_view reason) {
  return family.Add({{"reason", std::string(reason)}});
}

Labels LabelsOf(const placement::Flavor& flavor, Labels labels = {}) {
  labels["pool"] = flavor.pool;
  labels["accelerator"] = flavor.accelerator;
  return labels;
}

void AddPools(const ClusterStats& stats, Registry& registry) {
  for (const auto& [flavor, totals] : stats.pools) {
    const auto set = [&, labels = LabelsOf(flavor)](const char* name, const char* help, auto value, Labels more = {}) {
      more.insert(labels.begin(), labels.end());
      Gauges(registry, name, help).Add(more).Set(static_cast<double>(value));
    };
    set("shunter_pool_capacity_devices", "Usable devices: free, committed and foreign.", totals.capacity());
    set("shunter_pool_free_devices", "Idle devices on usable nodes.", totals.free);
    set("shunter_pool_foreign_devices", "Devices held by pods that are not Shunter's.", totals.foreign);
    for (const auto& [tier, devices] : {std::pair("guaranteed", totals.guaranteed()), {"spot", totals.spot}}) {
      set("shunter_pool_committed_devices", "Devices held by jobs, from placement until their pods are gone.", devices,
          {{"tier", tier}});
    }
    set("shunter_pool_reserved_devices", "Devices under a reservation now.", totals.reserved);
    set("shunter_pool_reserved_used_devices", "Reserved devices that their owners use.", totals.reserved_used);
    set("shunter_pool_reserved_missing_devices", "Promised devices that the pool has lost.", totals.reserved_missing);
    set("shunter_pool_upcoming_reserved_devices", "Devices of reservations that have not started.", totals.upcoming);
    set("shunter_pool_awaited_devices", "Devices planned on nodes that an autoscaler has yet to add.", totals.awaited);
    set("shunter_pool_out_of_stock", "1 while no new node is asked for, after a stock-out.",
        stats.out_of_stock.count(flavor));
    if (const double* price = placement::FindIn(stats.prices, flavor)) {
      set("shunter_pool_cost_per_device_hour", "What one device or slice costs for an hour.", *price);
    }
    set("shunter_pool_unavailable_devices", "Devices that are unhealthy, or idle on a node that takes no work.",
        totals.unavailable);
    set("shunter_pool_maintenance_devices", "Unavailable devices on nodes in maintenance.", totals.maintenance);
    set("shunter_pool_held_devices", "Free devices that are held for a job that has waited long.",
        placement::ValueIn(stats.held, flavor));
    set("shunter_pool_unlimited_devices",
        "Devices of Guaranteed jobs with no time limit or deadline, which no forecast can count on.",
        placement::ValueIn(stats.unlimited, flavor));
    set("shunter_pool_planned_start_seconds", "How far ahead the latest planned start lies; 0 with none.",
        InSeconds(placement::ValueIn(stats.until_planned_start, flavor)));
    set("shunter_pool_largest_free_block", "The most free devices on one node.", totals.largest_free_block);
    set("shunter_pool_pending_devices", "Devices that queued jobs want, each on its best choice.",
        placement::ValueIn(stats.pending, flavor));
  }
}

// The free devices on the hold's nodes, up to what it needs of each.
int64_t FreeUnder(const placement::Hold& hold, const placement::FlavorInfo& flavor_info) {
  int64_t devices = 0;
  for (const auto& [node, amounts] : hold.nodes) {
    const placement::NodeDevices* member = placement::FindIn(flavor_info.members(), node);
    if (member != nullptr && member->usable)
      devices += std::clamp<int64_t>(member->free, 0, amounts.Get(member->offer->access.resource));
  }
  return devices;
}

void AddReservations(const ClusterStats& stats, Registry& registry) {
  auto& reservations = Gauges(registry, "shunter_reservations", "AcceleratorReservations by phase.");
  for (const std::string_view phase : api::kReservationPhaseNames) reservations.Add({{"phase", std::string(phase)}});
  for (const auto& [phase, count] : stats.reservations)
    reservations.Add({{"phase", std::string(NameOf(phase))}}).Set(count);
}

void AddTeams(const ClusterStats& stats, Registry& registry) {
  constexpr double kHour = 3600;
  for (const ClusterStats::TeamStats& team : stats.teams) {
    const auto set = [&](const char* name, const char* help, double value) {
      Gauges(registry, name, help)
          .Add({{"team", team.use.name}, {"kind", team.implicit ? "Namespace" : "Team"}})
          .Set(value);
    };
    set("shunter_team_weight", "Its weight.", team.use.weight);
    set("shunter_team_devices", "The devices that it has now. A MIG slice counts as its share of a GPU.",
        team.use.devices);
    set("shunter_team_recent_device_seconds", "What it has used lately. Use counts half as much after each half-life.",
        kHour * team.use.recent_hours);
    set("shunter_team_period_device_seconds", "What it has used in its budget's period, or else in this month.",
        kHour * team.use.spent.device_hours);
    set("shunter_team_period_cost", "What that has cost.", team.use.spent.cost);
    set("shunter_team_budget_device_seconds", "Its budget for the period; +Inf with none.",
        team.budget ? kHour * *team.budget : std::numeric_limits<double>::infinity());
  }
}

void AddJobs(const ClusterStats& stats, Registry& registry) {
  auto& jobs = Gauges(registry, "shunter_trainjobs", "TrainJobs by namespace and phase.");
  for (const auto& [ns, phases] : stats.jobs) {
    for (const std::string_view phase : api::kPhaseNames) jobs.Add({{"namespace", ns}, {"phase", std::string(phase)}});
    for (const auto& [phase, count] : phases)
      jobs.Add({{"namespace", ns}, {"phase", std::string(NameOf(phase))}}).Set(count);
  }
  Gauges(registry, "shunter_stuck_workers", "Worker pods that have far outlived their grace period.")
      .Add({})
      .Set(stats.stuck_workers);
  Gauges(registry, "shunter_avoided_nodes", "Nodes that have lately rejected a worker, or failed one.")
      .Add({})
      .Set(stats.avoided_nodes);
  Gauges(registry, "shunter_faulty_nodes", "Nodes that every job uses last, for their recent faults.")
      .Add({})
      .Set(stats.faulty_nodes);
  Gauges(registry, "shunter_node_outage", "1 while most nodes are unreachable, so that none is given up.")
      .Add({})
      .Set(stats.node_outage ? 1 : 0);
  Gauges(registry, "workqueue_depth", "Jobs that awaited a pass in the last batch.")
      .Add({{"name", kController}})
      .Set(static_cast<double>(stats.queue_depth));
}

double CountEntries(const char* directory) {
  std::error_code error;
  double entries = 0;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end; entry.increment(error))
    ++entries;
  return entries;
}

// What /proc does not tell stays 0.
void AddProcess(Registry& registry) {
  const double cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  rlimit limit{};
  const double max_fds = getrlimit(RLIMIT_NOFILE, &limit) == 0 ? static_cast<double>(limit.rlim_cur) : 0;
  Counters(registry, "process_cpu_seconds_total", "User and system CPU time.").Add({}).Increment(cpu_seconds);
  Gauges(registry, "process_resident_memory_bytes", "Resident memory.").Add({}).Set(resident_pages * page_bytes);
  Gauges(registry, "process_virtual_memory_bytes", "Virtual memory.").Add({}).Set(virtual_pages * page_bytes);
  Gauges(registry, "process_open_fds", "Open file descriptors.").Add({}).Set(CountEntries("/proc/self/fd"));
  Gauges(registry, "process_max_fds", "The limit on open file descriptors.").Add({}).Set(max_fds);
  Gauges(registry, "process_threads", "Threads.").Add({}).Set(CountEntries("/proc/self/task"));
}

}  // namespace

ClusterStats ClusterStats::Of(const engine::Snapshot& snapshot) {
  const Time now = snapshot.world.now;
  const placement::ClusterCache& cache = snapshot.cluster.cache;
  ClusterStats stats{.pools = placement::TotalsByFlavor(cache, now),
                     .pending = snapshot.queue.Pending(),
                     .queue_depth = snapshot.woken};
  stats.node_outage = cache.silence() != placement::Silence::kFew;
  for (const auto& [flavor, flavor_info] : cache.flavor_infos()) {
    if (flavor_info.price) stats.prices[flavor] = *flavor_info.price;
    if (snapshot.cluster.related.OutOfStockUntil(flavor, now)) stats.out_of_stock.insert(flavor);
  }
  for (placement::TeamUse& use : cache.teams().All()) {
    const api::Team* team = std::exchange(use.team, nullptr);
    stats.teams.push_back({std::move(use), team == nullptr});
    if (team != nullptr && team->spec.budget) stats.teams.back().budget = team->spec.budget->device_hours;
  }
  for (const placement::Hold& hold : snapshot.queue.holds()) {
    Duration& ahead = stats.until_planned_start[hold.flavor];
    ahead = std::max(ahead, hold.start.value_or(now) - now);
    if (const placement::FlavorInfo* flavor_info = cache.FindFlavor(hold.flavor))
      stats.held[hold.flavor] = std::max(stats.held[hold.flavor], FreeUnder(hold, *flavor_info));
  }
  for (const auto& [job, allocation] : cache.allocations()) {
    if (allocation.terms.end || allocation.terms.IsSpot()) continue;
    for (const auto& [flavor, devices] : allocation.devices) stats.unlimited[flavor] += devices;
  }
  for (const auto& [name, reservation] : cache.timeline().reservations())
    ++stats.reservations[placement::PhaseOf(reservation, now)];
  for (const auto& [name, node] : cache.nodes()) stats.faulty_nodes += cache.IsSuspect(name, "", now) ? 1 : 0;
  std::set<std::string_view> avoided;
  for (const auto& [key, slot] : snapshot.cluster.slots) {
    stats.stuck_workers += slot.stuck_workers;
    const api::TrainJob* job = slot.info ? slot.info->job.get() : nullptr;
    if (job == nullptr || lifecycle::WhyLeftToTrainer(*job, snapshot.cluster.TrainerFor(*job))) continue;
    ++stats.jobs[job->meta.ns][job->status.phase.value_or(api::Phase::kQueued)];
    for (const api::AvoidedNode& node : job->status.internal.avoid.nodes) {
      if (node.excluded && node.until > now) avoided.insert(node.name);
    }
  }
  stats.avoided_nodes = static_cast<int>(avoided.size());
  return stats;
}

struct Metrics::Series {
  // Integrates a number of devices over time.
  struct Meter {
    Counter* seconds = nullptr;
    int64_t devices = 0;
    Instant since;

    void Advance(Instant now) {
      seconds->Increment(static_cast<double>(devices) * InSeconds(now - since));
      since = now;
    }
  };

  Registry registry;
  Family<Counter>& fallbacks =
      Counters(registry, "shunter_fallbacks_total", "Placements on a later choice, by why the first was passed over.");
  Family<Counter>& restarts = Counters(registry, "shunter_restarts_total", "Restarts, by their final cause.");
  Family<Counter>& evictions =
      Counters(registry, "shunter_evictions_total", "Gangs that were made to leave their nodes.");
  Family<Counter>& deletions =
      Counters(registry, "shunter_worker_deletions_total", "Worker pods that Shunter deleted.");
  Family<Counter>& device_seconds = Counters(registry, "shunter_device_seconds_total", "Committed devices over time.");
  Histogram& queue_wait = Histograms(registry, "shunter_queue_wait_seconds", "From entering the queue to being placed.")
                              .Add({}, Histogram::BucketBoundaries{0.1, 1, 10, 60, 300, 900, 3600, 14400, 86400});
  Counter& backfills =
      Counters(registry, "shunter_backfills_total", "Jobs that started on held nodes, ahead of a planned start.")
          .Add({});
  Family<Counter>& time_limits =
      Counters(registry, "shunter_time_limits_passed_total", "Jobs that passed their time limit, by what followed.");
  Counter& demoted = time_limits.Add({{"after", "spot"}});
  Counter& stopped = time_limits.Add({{"after", "fail"}});
  Histogram& lateness = Histograms(registry, "shunter_planned_start_delay_seconds",
                                   "How long after its planned start a job got its devices; 0 if in time.")
                            .Add({}, Histogram::BucketBoundaries{0, 10, 60, 300, 900, 3600, 14400});
  Histogram& recovery = Histograms(registry, "shunter_recovery_seconds", "From seeing a failure to running again.")
                            .Add({}, Histogram::BucketBoundaries{0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600});

  Counter& passes = Counters(registry, "controller_runtime_reconcile_total", "Passes over a job.")
                        .Add({{"controller", kController}, {"result", "success"}});
  Counter& errors = Counters(registry, "controller_runtime_reconcile_errors_total", "Passes whose calls failed.")
                        .Add({{"controller", kController}});
  Histogram& pass_time = Histograms(registry, "controller_runtime_reconcile_time_seconds", "The length of a pass.")
                             .Add({{"controller", kController}}, WorkBuckets());
  Counter& adds =
      Counters(registry, "workqueue_adds_total", "Jobs put on the work queue.").Add({{"name", kController}});
  Counter& retries =
      Counters(registry, "workqueue_retries_total", "Jobs put back after a failure.").Add({{"name", kController}});
  Histogram& pass_wait = Histograms(registry, "workqueue_queue_duration_seconds", "How long a job waited for its pass.")
                             .Add({{"name", kController}}, WorkBuckets());
  Family<Counter>& requests = Counters(registry, "rest_client_requests_total", "Calls to the API server.");
  Family<Histogram>& request_time =
      Histograms(registry, "rest_client_request_duration_seconds", "The length of a call to the API server.");

  std::mutex mutex;  // Guards the meters.
  std::map<std::tuple<std::string, api::Tier, placement::Flavor>, Meter> meters;
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  Registry& registry = series_->registry;
  Gauges(registry, "shunter_build_info", "Always 1.").Add({{"version", std::string(kVersion)}}).Set(1);
  Gauges(registry, "process_start_time_seconds", "When the process started, since the epoch.")
      .Add({})
      .SetToCurrentTime();

  // A counter that is born at 1 hides its first increase from rate().
  for (const placement::Reason& reason : placement::reason::kOfFallbacks) ByReason(series_->fallbacks, reason.name);
  for (size_t index = 0; index < api::kCauseNames.size(); ++index) {
    const auto cause = static_cast<api::Cause>(index);
    ByReason(series_->deletions, NameOf(cause));
    if ((cause >= api::Cause::kWorkerFailed && cause <= api::Cause::kCapacityLost) || api::IsResizeOrMove(cause))
      ByReason(series_->restarts, NameOf(cause));
    if (IsEviction(cause)) ByReason(series_->evictions, NameOf(cause));
  }
  for (const std::string_view reason : lifecycle::kBeneficiaryNames) ByReason(series_->evictions, reason);
  ByReason(series_->deletions, kJobDeleted);
}

Metrics::~Metrics() = default;

void Metrics::Count(const lifecycle::Counts& counts) {
  if (counts.fallback) ByReason(series_->fallbacks, NameOf(*counts.fallback)).Increment();
  if (counts.restart) ByReason(series_->restarts, NameOf(*counts.restart)).Increment();
  if (counts.restart && IsEviction(*counts.restart)) ByReason(series_->evictions, NameOf(*counts.restart)).Increment();
  if (counts.eviction)
    ByReason(series_->evictions, lifecycle::kBeneficiaryNames.at(static_cast<size_t>(*counts.eviction))).Increment();
  if (counts.backfill) series_->backfills.Increment();
  if (counts.time_limit)
    (*counts.time_limit == api::AfterTimeLimit::kFail ? series_->stopped : series_->demoted).Increment();
  if (counts.past_planned_start) series_->lateness.Observe(InSeconds(*counts.past_planned_start));
  if (counts.queue_wait) series_->queue_wait.Observe(InSeconds(*counts.queue_wait));
  if (counts.recovery) series_->recovery.Observe(InSeconds(*counts.recovery));
}

void Metrics::CountDeletion(const std::string& reason) { ByReason(series_->deletions, reason).Increment(); }

void Metrics::CountRetry() {
  series_->errors.Increment();
  series_->retries.Increment();
}

void Metrics::ObservePass(kube::Clock::duration waited, kube::Clock::duration took) {
  series_->adds.Increment();
  series_->passes.Increment();
  series_->pass_wait.Observe(InSeconds(waited));
  series_->pass_time.Observe(InSeconds(took));
}

void Metrics::ObserveRequest(std::string_view method, int code, kube::Clock::duration took) {
  series_->requests.Add({{"method", std::string(method)}, {"code", code == 0 ? "<error>" : std::to_string(code)}})
      .Increment();
  series_->request_time.Add({{"verb", std::string(method)}}, WorkBuckets()).Observe(InSeconds(took));
}

void Metrics::MeterDevices(const std::string& ns, api::Tier tier, const Devices& devices, int sign) {
  const std::scoped_lock lock(series_->mutex);
  const Instant now = kube::Clock::now();
  for (const auto& [flavor, count] : devices) {
    Series::Meter& meter = series_->meters[{ns, tier, flavor}];
    if (meter.seconds == nullptr) {
      meter.seconds =
          &series_->device_seconds.Add(LabelsOf(flavor, {{"namespace", ns}, {"tier", Lower(NameOf(tier))}}));
    }
    meter.Advance(now);
    meter.devices += sign * count;
  }
}

std::string Metrics::Scrape(const std::optional<ClusterStats>& stats) {
  {
    const std::scoped_lock lock(series_->mutex);
    for (auto& [key, meter] : series_->meters) meter.Advance(kube::Clock::now());
  }
  Registry momentary;
  AddProcess(momentary);
  Gauges(momentary, "leader_election_master_status", "1 on the leader, 0 on a standby.")
      .Add({{"name", "shunter"}})
      .Set(stats ? 1 : 0);
  if (stats) {
    AddPools(*stats, momentary);
    AddReservations(*stats, momentary);
    AddTeams(*stats, momentary);
    AddJobs(*stats, momentary);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(momentary.Collect()) + serializer.Serialize(series_->registry.Collect());
}

}  // namespace shunter::manager
