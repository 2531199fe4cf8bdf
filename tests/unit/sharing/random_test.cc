// Random jobs, reservations, failures, node changes, clock steps and operator restarts. The rules are checked against
// what the API server holds, with arithmetic of their own.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "../fixtures.h"
#include "placement/cache/totals.h"
#include "shared_cluster.h"

namespace shunter::test {
namespace {

using api::Tier;

constexpr int kSeeds = 60;
constexpr int kMoves = 150;
constexpr const char* kGpu = "nvidia.com/gpu";
constexpr int kGpusPerNode = 8;
// "h100" is discovered, "named" has a limit, and "cloud" is autoscaled.
constexpr auto kPools = std::to_array<const char*>({"h100", "named", "cloud"});
constexpr auto kNamespaces = std::to_array<const char*>({"a", "b", "c"});
constexpr int kNodesPerPool = 3;
constexpr int kLimit = 12;  // For a and b together.

struct Reached {
  int evictions = 0;
  int charges = 0;
  int demotions = 0;
  int scale_ups = 0;
  std::set<std::string> reasons;
};

int64_t DevicesOf(const api::TrainJobStatus& status) {
  const bool planned = status.internal.IsPlaced();
  return planned ? int64_t{status.placement->count} *
                       (status.placement->num_nodes - std::ssize(status.internal.gang().succeeded))
                 : 0;
}

bool Covers(const api::ReservationSpec& spec, Time time) {
  return spec.start <= time && (!spec.end || time < *spec.end);
}

class Chaos {
 public:
  Chaos(int seed, Reached& reached) : random_(seed), reached_(reached) {
    cluster_.on_grant = [this](const placement::Grant& grant) { CheckGrant(grant); };
    cluster_.on_decision = [this](const api::TrainJob& job, const lifecycle::Decision& decision) {
      CheckDecision(job, decision);
    };
    SetPools();
    for (int index = 0; index < 2 * kNodesPerPool; ++index) AddNode(index);
  }

  void Move() {
    const int kind = Below(20);
    if (kind < 4) Submit();
    if (kind == 4) Reserve();
    if (kind == 5 || kind == 6) cluster_.Exit(AnyJob(), Below(3) == 0 ? 1 : 0);
    if (kind == 7 || kind == 8) Disturb();
    if (kind == 9) cluster_.Advance(Seconds(Below(400)));
    if (kind == 10) cluster_.RestartOperator();
    if (kind == 11) cluster_.Run();
    if (kind >= 12 && kind < 15) cluster_.RunNodes();
    cluster_.RunOperator();
    CheckRules();
    if (Below(4) == 0) return;
    cluster_.StoreStatuses();
    cluster_.RunOperator();
    CheckRules();
    CheckRebuiltCache();
  }

  // With the faults and reservations over, jobs end as soon as they run.
  void HealAndDrain() {
    cluster_.faults.slow_nodes.clear();
    for (int index = 0; index < 3 * kNodesPerPool; ++index) AddNode(index);
    for (const auto& [name, reservation] : std::map(cluster_.store().reservations)) {
      if (!reservation.spec.end) cluster_.DeleteReservation(name);
    }
    for (size_t round = 0; round < 3 + specs_.size(); ++round) {
      cluster_.Advance(std::chrono::minutes(30));
      for (const auto& [key, spec] : specs_) cluster_.Exit(key, 0);
      CheckRules();
    }
    cluster_.Run();
    for (const auto& [key, job] : cluster_.store().jobs) {
      const bool excused = too_large_.contains(key) || job.status.reason == "DeadlineExceeded";
      EXPECT_TRUE(excused || job.status.phase == api::Phase::kComplete)
          << key << " " << specs_.at(key) << ": " << job.status.message;
    }
  }

 private:
  // The standard distributions differ between libraries, and a seed must mean the same everywhere.
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  std::string AnyJob() { return specs_.empty() ? "" : std::next(specs_.begin(), Below(specs_.size()))->first; }
  static std::string NodeName(int index) { return fmt::format("{}-{}", kPools.at(index / kNodesPerPool), index); }
  static std::string PoolOf(const std::string& node) { return node.substr(0, node.find('-')); }
  void AddNode(int index) { cluster_.AddNode(NodeName(index), "pool: " + PoolOf(NodeName(index))); }

  void SetPools() {
    cluster_.SetPool(
        "named",
        fmt::format(
            "nodeSelector: {{pool: named}}, costPerDeviceHour: '{}', limits: [{{namespaces: [a, b], maxDevices: {}}}]",
            Below(3), kLimit));
    cluster_.SetPool("cloud",
                     fmt::format("nodeSelector: {{pool: cloud}}, costPerDeviceHour: '1.5', autoscaling: {{accelerator: "
                                 "h100, devicesPerNode: {}, maxNodes: {}, timeoutSeconds: 200}}",
                                 kGpusPerNode, kNodesPerPool));
  }

  void Submit() {
    const std::string ns = kNamespaces.at(Below(3));
    const std::string key = fmt::format("{}/job-{}", ns, ++jobs_);
    const int workers = 1 + Below(3);
    const int count = 1 << Below(4);
    std::string more = Below(2) == 0 ? "tier: Spot" : "tier: Guaranteed";
    if (Below(2) == 0) {
      const std::string pool = kPools.at(Below(3));
      more += fmt::format(", pools: [{}]", pool);
      if (pool == "named" && ns != "c" && workers * count > kLimit) too_large_.insert(key);
    }
    if (Below(2) == 0) more += fmt::format(", timeLimitSeconds: {}", 100 + Below(2000));
    std::string spec = Wanting(workers, count, more) + ", recovery: {maxRestarts: 1000}";
    if (Below(4) == 0) spec += fmt::format(", activeDeadlineSeconds: {}", 100 + Below(1500));
    if (Below(5) == 0) spec += ", concurrency: {group: turns}";
    cluster_.Apply(key, specs_[key] = spec);
  }

  void Reserve() {
    const int start = Below(2) * Below(600);
    std::string spec = fmt::format("pool: {}, count: {}, namespaces: [{}], start: {}", kPools.at(Below(3)),
                                   1 + Below(16), kNamespaces.at(Below(3)), cluster_.In(Seconds(start)));
    if (Below(4) > 0) spec += ", end: " + cluster_.In(Seconds(start + 1 + Below(900)));
    cluster_.SetReservation(fmt::format("r{}", Below(6)), spec);
  }

  void Disturb() {
    const int index = Below(3 * kNodesPerPool);
    const std::string node = NodeName(index);
    const std::string job = AnyJob();
    switch (Below(10)) {
      case 0:
        return cluster_.DeleteNode(node);
      case 1:
        if (cluster_.store().nodes.contains(node)) {
          api::Node cordoned = cluster_.store().nodes.at(node);
          cordoned.cordoned = true;
          cluster_.Apply(cordoned);
        }
        return;
      case 2:
        cluster_.faults.slow_nodes = {node};
        return;
      case 3:
        return cluster_.DeleteReservation(fmt::format("r{}", Below(6)));
      case 4:
        specs_.erase(job);
        return cluster_.DeleteJob(job);
      case 5:
        for (const auto& [key, spec] : specs_) {
          cluster_.Autoscale(key, index % 3 > 0 ? api::ScaleSignal::kOutOfStock : api::ScaleSignal::kScalingUp);
        }
        return cluster_.Advance(Seconds(Below(30)));
      case 6:
        return SetPools();
      default:
        // A node that comes back has lost its pods.
        if (!cluster_.store().nodes.contains(node)) cluster_.RunNodes();
        return AddNode(index);
    }
  }

  // With the write that is under way, or the grant that awaits a dry run.
  api::TrainJobStatus Intended(const std::string& key) const {
    const engine::JobInfo& job = *cluster_.state().FindJob(key);
    if (!job.grant) return job.Intended();
    const placement::Plan& plan = *job.grant->verdict.plan;
    const placement::Option& option = job.grant->queued.demand.options[0];
    return {.placement = api::Placement{.count = option.devices->count,
                                        .num_nodes = option.workers,
                                        .pool = plan.flavor.pool,
                                        .tier = plan.admission.tier},
            .internal = {.state = api::Starting{{.nodes = plan.nodes}}, .admission = plan.admission}};
  }

  int64_t CapacityOf(const std::string& pool) const {
    if (pool == "cloud") return int64_t{kNodesPerPool} * kGpusPerNode;
    return kGpusPerNode * std::ranges::count_if(cluster_.store().nodes, [&](const auto& entry) {
             return PoolOf(entry.first) == pool && !entry.second.cordoned;
           });
  }

  // What Guaranteed jobs hold on the pool's cordoned nodes.
  int64_t StrandedAt(const std::string& pool, Time time) const {
    int64_t devices = 0;
    for (const auto& [name, node] : cluster_.store().nodes) {
      if (PoolOf(name) != pool || pool == "cloud" || !node.cordoned) continue;
      for (const placement::Allocation* holder : cluster_.state().cache.Find(name)->holders) {
        const bool stays = time == cluster_.now() || time < holder->terms.end.value_or(Time::max());
        devices += stays && !holder->terms.IsSpot() ? holder->On(name).Get(kGpu) : 0;
      }
    }
    return devices;
  }

  bool IsHonoured(const std::string& reservation) const {
    return cluster_.state().cache.timeline().reservations().at(reservation).honoured_since.has_value();
  }

  // `kept` leaves out what the pool has lost of them.
  int64_t ReservedAt(const std::string& pool, Time time, bool kept = false) const {
    int64_t devices = 0;
    for (const auto& [name, reservation] : cluster_.store().reservations) {
      if (reservation.spec.pool == pool && Covers(reservation.spec, time) && IsHonoured(name))
        devices += kept ? cluster_.state().cache.timeline().reservations().at(name).kept() : reservation.spec.count;
    }
    return devices;
  }

  std::vector<Time> Moments() const {
    std::vector<Time> moments = {cluster_.now()};
    for (const auto& [name, reservation] : cluster_.store().reservations) {
      if (reservation.spec.start > cluster_.now()) moments.push_back(*reservation.spec.start);
    }
    return moments;
  }

  void CheckRules() {
    std::map<std::string, int64_t> on_nodes;
    std::map<std::string, int64_t> in_pools;
    std::map<std::string, int> in_groups;
    int64_t limited = 0;
    for (const auto& [key, job] : cluster_.store().jobs) {
      const api::TrainJobStatus& status = job.status;
      reached_.reasons.insert(status.reason);
      if (DevicesOf(status) == 0) continue;
      EXPECT_LE(in_groups[job.meta.ns] += job.spec.concurrency ? 1 : 0, 1) << "two jobs of a group hold devices";
      if (status.placement->pool == "named" && job.meta.ns != "c") {
        const auto is_gone = [&](const api::PlannedNode& node) {
          return !node || !cluster_.store().nodes.contains(*node);
        };
        limited += std::max<int64_t>(
            0, DevicesOf(status) -
                   (status.placement->count * std::ranges::count_if(status.internal.gang().nodes, is_gone)));
      }
      if (!status.internal.victims().empty()) {
        EXPECT_TRUE(cluster_.PodsOf(key).empty()) << key << " has pods before its victims are gone";
        continue;
      }
      // A pod's own node counts, where there is one.
      api::NodePlan seats = status.internal.gang().nodes;
      for (const lifecycle::WorkerPtr& pod : cluster_.PodsOf(key)) {
        const bool current =
            pod->generation == status.internal.GenerationOf(pod->id()) && pod->rank < std::ssize(seats);
        if (current && !pod->node.empty()) seats[pod->rank] = pod->terminal ? "" : pod->node;
      }
      for (size_t rank = 0; rank < seats.size(); ++rank) {
        if (status.internal.gang().succeeded.contains(static_cast<int>(rank)) || seats[rank] == "") continue;
        // The scheduler chooses the nodes of an autoscaled pool, so there only the pool's size binds a plan.
        const bool cloud = status.placement->pool == "cloud";
        if (cloud && (!seats[rank] || cluster_.store().nodes.contains(*seats[rank])))
          in_pools["cloud"] += status.placement->count;
        if (!cloud && !status.internal.avoid.pinning) on_nodes[seats[rank].value()] += status.placement->count;
      }
    }
    for (const auto& [node, devices] : on_nodes) EXPECT_LE(devices, kGpusPerNode) << node << " is committed twice";
    EXPECT_LE(in_pools["cloud"], CapacityOf("cloud")) << "the autoscaled pool is committed twice";
    EXPECT_LE(limited, kLimit) << "a limit is passed";
    for (const char* pool : kPools) {
      for (const Time time : Moments())
        EXPECT_LE(ReservedAt(pool, time, /*kept=*/true), CapacityOf(pool) + StrandedAt(pool, time))
            << "promises exceed " << pool;
    }
  }

  void CheckDecision(const api::TrainJob& job, const lifecycle::Decision& decision) {
    const bool spot = job.status.placement && job.status.placement->tier == Tier::kSpot;
    const auto& history = decision.status.history;
    const bool evicted = history != job.status.history && history.back().cause == api::Cause::kEvicted;
    if (evicted || decision.counts.eviction) {
      ++reached_.evictions;
      EXPECT_TRUE(spot) << job.meta.Key() << " was evicted while Guaranteed";
      EXPECT_EQ(decision.status.restarts, job.status.restarts) << "an eviction cost a restart";
    }
    reached_.demotions += static_cast<int>(std::ranges::count(decision.events, "Demoted", &lifecycle::Event::reason));
  }

  std::optional<Time> EndOf(const std::string& job) const {
    const placement::Allocation* allocation = cluster_.state().cache.FindAllocation(job);
    return allocation != nullptr ? allocation->terms.end : std::nullopt;
  }

  // Guaranteed devices in the pool that no reservation covers at that time, but for this job's.
  int64_t OutsideAt(const std::string& pool, Time time, const std::string& but) const {
    int64_t devices = 0;
    for (const auto& [key, job] : cluster_.store().jobs) {
      const api::TrainJobStatus status = Intended(key);
      const auto deadline = EndOf(key);
      if (key == but || DevicesOf(status) == 0 || status.placement->pool != pool ||
          status.placement->tier == Tier::kSpot)
        continue;
      if (deadline && *deadline <= time) continue;
      int64_t own = 0;
      for (const api::PlannedNode& node : status.internal.gang().nodes) {
        if (!node || cluster_.store().nodes.contains(*node)) own += status.placement->count;
      }
      own = std::min(own, cluster_.state().cache.FindAllocation(key) != nullptr
                              ? placement::ValueIn(cluster_.state().cache.FindAllocation(key)->devices,
                                                   placement::Flavor{pool, "h100"})
                              : 0);
      for (const api::Charge& charge : status.internal.admission.charges) own -= charge.devices;
      devices += std::max<int64_t>(own, 0);
    }
    return devices;
  }

  void CheckReservationsAreKept(const placement::QueuedJob& queued, const placement::Plan& plan) {
    int64_t outside = queued.demand.options[0].TotalDevices();
    for (const api::Charge& charge : plan.admission.charges) {
      const api::ReservationSpec& spec = cluster_.store().reservations.at(charge.reservation).spec;
      EXPECT_TRUE(spec.namespaces[0] == queued.requester.ns && Covers(spec, cluster_.now()) &&
                  IsHonoured(charge.reservation));
      outside -= charge.devices;
      ++reached_.charges;
    }
    for (const Time time : Moments()) {
      const int64_t reserved = ReservedAt(plan.flavor.pool, time);
      if (outside == 0 || reserved == 0 || time >= EndOf(queued.job).value_or(Time::max())) continue;
      EXPECT_LE(outside + OutsideAt(plan.flavor.pool, time, queued.job) + reserved,
                CapacityOf(plan.flavor.pool) + StrandedAt(plan.flavor.pool, time))
          << queued.job << " took promised devices";
    }
  }

  // The workers that the pool's open nodes take with these jobs gone.
  int64_t SeatsWithout(const placement::QueuedJob& queued, const std::string& pool, std::set<std::string> gone) const {
    gone.insert(queued.job);
    int64_t seats = 0;
    for (const auto& [name, node] : cluster_.store().nodes) {
      if (PoolOf(name) != pool || node.cordoned) continue;
      int64_t free = kGpusPerNode;
      for (const placement::Allocation* holder : cluster_.state().cache.Find(name)->holders) {
        if (!gone.contains(holder->key)) free -= holder->On(name).Get(kGpu);
      }
      seats += std::max<int64_t>(free, 0) / queued.demand.options[0].devices->count;
    }
    return seats;
  }

  void CheckGrant(const placement::Grant& grant) {
    const auto& [queued, verdict] = grant;
    const placement::Plan& plan = *verdict.plan;
    const int64_t on_nodes = std::ssize(plan.nodes) - placement::CountNodesToCome(plan.nodes);
    reached_.scale_ups += on_nodes < std::ssize(plan.nodes) ? 1 : 0;
    if (plan.admission.tier == Tier::kGuaranteed) CheckReservationsAreKept(queued, plan);
    if (plan.victims.empty()) return;
    EXPECT_EQ(plan.admission.tier, Tier::kGuaranteed);
    std::set<std::string> victims;
    for (const api::Victim& victim : plan.victims) victims.insert(victim.job);
    // A later grant of this round may count on the same victims and on more, which these sums cannot tell apart.
    const placement::ClusterCache& cache = cluster_.state().cache;
    std::set<std::string> named = victims;
    for (const auto& [key, slot] : cluster_.state().slots) {
      const placement::Allocation* other = cache.FindAllocation(key);
      if (other != nullptr && !cache.PreemptorsOf(other->key).empty()) named.insert(key);
    }
    EXPECT_GE(SeatsWithout(queued, plan.flavor.pool, named), on_nodes) << queued.job << " will not fit";
    // Held nodes, and nodes that have come for others, are out of its reach although they look free.
    if (!cluster_.queue().holds().empty() || cache.Awaited(plan.flavor) > 0) return;
    for (const std::string& spared : victims) {
      std::set<std::string> others = victims;
      others.erase(spared);
      EXPECT_LT(SeatsWithout(queued, plan.flavor.pool, others), on_nodes) << spared << " is evicted for nothing";
    }
  }

  void CheckRebuiltCache() {
    cluster_.StoreStatuses();
    for (cluster_.RunOperator(); cluster_.StoreStatuses();) cluster_.RunOperator();
    engine::Observer nobody;
    const auto engine = cluster_.NewEngine(nobody);
    const engine::ClusterState* rebuilt = &engine->snapshot().cluster;
    const placement::ClusterCache& running = cluster_.state().cache;
    EXPECT_TRUE(TotalsByFlavor(running, cluster_.now()) == TotalsByFlavor(rebuilt->cache, cluster_.now()));
    for (const auto& [key, slot] : cluster_.state().slots) {
      const placement::Allocation* ours = running.FindAllocation(key);
      const placement::Allocation* theirs = rebuilt->cache.FindAllocation(key);
      if (ours == nullptr || theirs == nullptr) {
        EXPECT_EQ(ours, theirs) << key;
        continue;
      }
      EXPECT_TRUE(ours->devices == theirs->devices && ours->terms.admission == theirs->terms.admission) << key;
    }
    for (const auto& [name, reservation] : running.timeline().reservations()) {
      const placement::Reservation& theirs = rebuilt->cache.timeline().reservations().at(name);
      EXPECT_EQ(std::pair(reservation.honoured_since, reservation.kept()),
                std::pair(theirs.honoured_since, theirs.kept()))
          << name;
    }
  }

  std::mt19937 random_;
  Reached& reached_;
  SharedCluster cluster_;
  std::map<std::string, std::string> specs_;
  std::set<std::string> too_large_;
  int jobs_ = 0;
};

TEST(RandomSharingTest, CacheStaysTrueAndEveryJobThatCanFitRuns) {
  Reached reached;
  const int seeds = SeedsOr(kSeeds);
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Chaos chaos(seed, reached);
    for (int move = 0; move < kMoves && !HasFailure(); ++move) {
      SCOPED_TRACE(fmt::format("seed {}, move {}", seed, move));
      ASSERT_NO_THROW(chaos.Move());
    }
    SCOPED_TRACE(fmt::format("seed {}, once healed", seed));
    ASSERT_FALSE(HasFailure());
    ASSERT_NO_THROW(chaos.HealAndDrain());
  }
  if (seeds < kSeeds) return;  // A sample need not reach everything.
  EXPECT_GT(std::min({reached.evictions, reached.charges, reached.demotions, reached.scale_ups}), 0);
  for (const char* reason : {"Reserved", "PoolLimit", "ConcurrencyLimit", "OutOfStock", "EvictingSpotJobs"}) {
    EXPECT_TRUE(reached.reasons.contains(reason)) << "no seed reaches " << reason;
  }
}

}  // namespace
}  // namespace shunter::test
