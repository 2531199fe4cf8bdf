#include "placement/fit/fit.h"

#include <fmt/format.h>
#include <algorithm>

namespace shunter::placement {
namespace {

// A worker of a TPU slice takes a whole node.
bool HasShape(const devices::DeviceRequest& request, const devices::Offer& offer, std::optional<int64_t> devices) {
  return request.topology.empty() ||
         (offer.topology == request.topology && devices.value_or(request.count) == request.count);
}

// The ResourceQuota that would refuse the gang's claims, and its key. The pods would be created all the same.
std::string ClaimQuotaInTheWay(const FitRequest& fit, const devices::ClaimAccess& claim) {
  // The quota counts the claims that the job has already.
  int64_t more = fit.option.TotalDevices();
  for (const std::string& key : AllocationKeysOf(fit.view.job)) {
    const Allocation* own = fit.view.cache.FindAllocation(key);
    if (own != nullptr && !own->terms.podless) more -= ValueIn(own->devices, fit.node_group.flavor);
  }
  const std::map<std::string, int64_t> needs = {
      {claim.device_class + ".deviceclass.resource.k8s.io/devices", more},
      {"count/resourceclaims.resource.k8s.io", more / fit.option.devices->count}};
  for (const Quota& quota : fit.demand.quotas) {
    for (const auto& [key, need] : needs) {
      if (quota.hard.contains(key) && need > quota.hard.at(key).Minus(ValueIn(quota.used, key)).RoundedUp())
        return fmt::format("{} of the ResourceQuota {}", key, quota.name);
    }
  }
  return "";
}

// Looks at one node after another for one option.
class NodeFilter {
 public:
  NodeFilter(const FitRequest& fit, Assuming assuming)
      : fit_(fit),
        demand_(fit.demand),
        option_(fit.option),
        assuming_(assuming),
        requests_(NodeRequests(fit.view.cache, option_)) {
    for (const auto& [resource, need] : requests_) {
      if (api::IsExtendedResource(resource)) extended_.push_back(resource);
    }
    const auto& request = option_.devices;
    const FlavorInfo* flavor_info = fit.node_group.flavor_info;
    mixed_names_ =
        request && flavor_info != nullptr &&
        (request->own_claim || (!request->resource.empty() && ValueIn(flavor_info->resources(), request->resource) !=
                                                                  std::ssize(flavor_info->members())));
    picky_ = !demand_.node_selector.empty() || demand_.affinity || !demand_.volumes.empty() || !extended_.empty() ||
             !option_.together_by.empty() || !option_.topology.segments.empty() || !option_.node_requirements.empty() ||
             (request && (request->min_memory_bytes > 0 || request->min_cuda || !request->topology.empty()));
  }

  FilterResult VisitAll() && {
    if (!option_.devices) {
      for (const auto& [name, info] : fit_.view.cache.nodes()) Visit({.info = info});
    } else if (fit_.node_group.flavor_info != nullptr) {
      for (const auto& [name, member] : fit_.node_group.flavor_info->members()) Visit(member);
    }
    if (full_nodes_ > 0) filtered_.obstacles[Obstacle::kDevices].nodes += full_nodes_;
    KeepApart();
    return std::move(filtered_);
  }

  FilterResult VisitOnly(const std::set<std::string_view>& nodes) && {
    const FlavorInfo* flavor_info = fit_.node_group.flavor_info;
    for (const std::string_view name : nodes) {
      if (!option_.devices) {
        if (const NodeInfo* info = ValueIn(fit_.view.cache.nodes(), name)) Visit({.info = info});
      } else if (flavor_info != nullptr && flavor_info->members().contains(name)) {
        Visit(flavor_info->members().find(name)->second);
      }
    }
    if (!fit_.keeps_seats) KeepApart();
    return std::move(filtered_);
  }

  // In the order in which nodes are packed, so that it can stop once it has enough.
  FilterResult VisitFullestFirst(const FlavorInfo& flavor_info) && {
    int64_t wanted = option_.workers;
    const Topology& topology = option_.topology;
    const bool follows_network =
        wanted > 1 && !topology.unconstrained && (fit_.view.cache.HasTopology() || !topology.preferred.empty());
    const bool any_will_do = option_.together_by.empty() && topology.segments.empty() && !follows_network;
    for (auto level = flavor_info.by_free().lower_bound(option_.devices->count); level != flavor_info.by_free().end();
         ++level) {
      for (const auto& [name, member] : level->second) {
        const int64_t before = filtered_.workers;
        Visit(*member);
        if (filtered_.workers == before || filtered_.candidates.back().last_resort ||
            filtered_.candidates.back().keep_whole)
          continue;
        wanted -= filtered_.workers - before;
        if (wanted <= 0 && any_will_do) return std::move(filtered_);
      }
    }
    return std::move(filtered_);
  }

 private:
  // Always false, for the checks below to return.
  bool Blocked(Obstacle obstacle, std::string_view detail = {}) {
    BlockedNodes& blocked = filtered_.obstacles[obstacle];
    if (blocked.nodes++ == 0) blocked.detail = detail;
    return false;
  }

  // Leaves one candidate in each domain that the workers may not share: the first of those with the most free.
  void KeepApart() {
    std::vector<Candidate>& candidates = filtered_.candidates;
    for (const std::string& label : option_.apart_by) {
      std::map<std::string_view, Candidate> best;
      const auto free = [](const Candidate& one) { return one.info->Free(one.MainResource()); };
      const auto domain = [&](const Candidate& one) { return api::ValueOf(one.info->node->labels, label); };
      for (const Candidate& candidate : candidates) {
        Candidate& known = best.try_emplace(domain(candidate), candidate).first->second;
        if (free(candidate) > free(known)) known = candidate;
      }
      std::erase_if(candidates, [&](const Candidate& candidate) {
        if (domain(candidate).empty() || best.at(domain(candidate)).info == candidate.info) return false;
        filtered_.workers -= candidate.workers;
        return !Blocked(Obstacle::kSameDomain, label);
      });
    }
  }

  bool IsDrained() const { return assuming_ == Assuming::kJobsGone || assuming_ == Assuming::kEmptied; }

  // Empty if it has enough of everything for one worker.
  std::string LackOf(const NodeInfo& info) const {
    const auto lack = std::ranges::find_if(
        requests_, [&](const auto& need) { return info.allocatable.Get(need.name) < need.amount; });
    return lack == requests_.end() ? "" : lack->name;
  }

  bool IsEligible(const NodeDevices& member) {
    const api::Node& node = *member.info->node;
    const auto selects = [&](const api::NodeSelector& selector) { return Selects(selector, node.name, node.labels); };
    if (!api::HasLabels(node.labels, demand_.node_selector)) return Blocked(Obstacle::kSelector);
    if (demand_.affinity && !selects(*demand_.affinity)) return Blocked(Obstacle::kSelector);
    if (const devices::Offer* offer = member.offer) {
      if (!HasMemory(*option_.devices, *offer)) return Blocked(Obstacle::kMemory);
      if (!HasCuda(*option_.devices, *offer)) return Blocked(Obstacle::kCuda);
      if (!HasShape(*option_.devices, *offer, member.devices)) return Blocked(Obstacle::kShape);
    }
    for (const std::string& label : option_.together_by) {
      if (!node.labels.contains(label)) return Blocked(Obstacle::kNoDomain, label);
    }
    for (const api::Segment& segment : option_.topology.segments) {
      if (!node.labels.contains(segment.topology)) return Blocked(Obstacle::kNoDomain, segment.topology);
    }
    if (!option_.node_requirements.empty() && !api::Selects({.expressions = option_.node_requirements}, node.labels))
      return Blocked(Obstacle::kPodAffinity);
    for (const std::string_view resource : extended_) {
      if (member.info->capacity.Get(resource) == 0 && member.info->allocatable.Get(resource) == 0) {
        return Blocked(Obstacle::kAbsentResource, resource);
      }
    }
    return std::ranges::all_of(demand_.volumes, selects) || Blocked(Obstacle::kVolume);
  }

  bool IsOpen(const NodeDevices& member) {
    const NodeInfo& info = *member.info;
    if (info.shutting_down || info.draining) return Blocked(Obstacle::kShuttingDown);
    if (info.gpu_fault && member.offer != nullptr) return Blocked(Obstacle::kGpuFault);
    if (info.node->readiness != api::Readiness::kReady) return Blocked(Obstacle::kNotReady);
    if (info.in_maintenance) return Blocked(Obstacle::kMaintenance);
    if (info.node->cordoned) return Blocked(Obstacle::kCordoned);
    if (info.repartitioning) return Blocked(Obstacle::kRepartitioning);
    for (const api::Taint& taint : info.node->taints) {
      if (!info.Tolerates(member.offer, taint) && !Tolerates(option_.tolerations, taint)) {
        return Blocked(Obstacle::kTaint, taint.ToString());
      }
    }
    return true;
  }

  bool EndsBeforeMaintenance(const NodeDevices& member) {
    if (!maintenance_binds_ || !fit_.view.RunsIntoMaintenance(*member.info, option_.tier, option_.choice, fit_.delay))
      return true;
    return Blocked(Obstacle::kMaintenanceDue, filtered_.obstacles.contains(Obstacle::kMaintenanceDue)
                                                  ? ""
                                                  : FormatTime(*member.info->maintenance_from));
  }

  bool IsWithinQuota(const NodeDevices& member) {
    if (demand_.quotas.empty() || fit_.keeps_seats || member.offer == nullptr || !member.offer->access.claim)
      return true;
    const std::string quota = ClaimQuotaInTheWay(fit_, *member.offer->access.claim);
    return quota.empty() || Blocked(Obstacle::kClaimQuota, quota);
  }

  // True if the node's own numbers show that it has too few devices.
  bool IsFull(const NodeDevices& member) {
    if (member.offer == nullptr || IsDrained() || fit_.keeps_seats) return false;
    const int64_t free = member.free + member.preemptible + (assuming_ == Assuming::kSpotGone ? member.spot : 0);
    const NodeAmounts& taken = fit_.view.taken.nodes;
    if (free >= option_.devices->count || (!taken.empty() && taken.contains(member.info->node->name))) return false;
    filtered_.largest_free_block = std::max(filtered_.largest_free_block, free);
    ++full_nodes_;
    return true;
  }

  int64_t Free(const NodeInfo& info, std::string_view resource) const {
    if (assuming_ == Assuming::kEmptied) return info.allocatable.Get(resource) - info.resident.Get(resource);
    if (assuming_ == Assuming::kJobsGone) {
      int64_t free = info.Idle(resource) + info.Preemptible(resource, option_.preempts_below);
      api::Resources freed;
      for (const Allocation* holder : info.holders) {
        if (holder->terms.stuck || holder->terms.IsPreempting()) continue;
        free += holder->On(info.node->name).Get(resource);
        if (info.inventory) freed.Add(holder->On(info.node->name), -1);
      }
      if (info.IsPartitioned(resource))
        free += info.blocked.Get(resource) -
                info.BlockedWith(freed, [](std::string_view job) { return !job.empty(); }).Get(resource);
      return free;
    }
    return fit_.Free(info, resource) + (assuming_ == Assuming::kSpotGone ? info.spot.Get(resource) : 0);
  }

  // Sets how many workers the node has room for.
  bool HasRoom(Candidate& candidate) {
    const NodeInfo& info = *candidate.info;
    candidate.workers = demand_.one_per_node ? 1 : option_.workers;
    int64_t on_idle = candidate.workers;
    const bool is_held = !IsDrained() && std::ranges::any_of(fit_.view.holds, [&](const Hold& hold) {
      return hold.nodes.contains(info.node->name);
    });
    const auto fits = [&](std::string_view resource, int64_t need) {
      const int64_t amount = Free(info, resource);
      const int64_t held = is_held ? fit_.Held(info, resource) : 0;
      candidate.workers = std::min(candidate.workers, (amount - held) / need);
      on_idle = std::min(on_idle, (amount - held - info.Preemptible(resource, option_.preempts_below)) / need);
      return amount >= need;
    };
    if (candidate.offer != nullptr) {
      const std::string& resource = candidate.offer->access.resource;
      candidate.free_devices = Free(info, resource);
      filtered_.largest_free_block = std::max(filtered_.largest_free_block, candidate.free_devices);
      // A sidecar may ask for the same devices as the trainer.
      if (!fits(resource, option_.devices->count + requests_.Get(resource))) return Blocked(Obstacle::kDevices);
    }
    for (const auto& [resource, need] : requests_) {
      if (!fits(resource, need)) return Blocked(Obstacle::kResource, resource);
    }
    candidate.preempting = candidate.workers - std::max<int64_t>(on_idle, 0);
    return candidate.workers > 0 || Blocked(Obstacle::kHeld);
  }

  const api::AvoidedNode* FindAvoided(const NodeDevices& member) const {
    if (demand_.avoided_nodes.empty()) return nullptr;
    const auto found = std::ranges::find(demand_.avoided_nodes, member.info->node->name, &api::AvoidedNode::name);
    return found == demand_.avoided_nodes.end() ? nullptr : &*found;
  }

  void Rank(const NodeDevices& member, bool avoided, Candidate& candidate) const {
    const CacheView& view = fit_.view;
    const NodeInfo& info = *member.info;
    const auto is_suspect = [&](std::string_view ns) {
      return view.cache.HasSuspects() && view.cache.IsSuspect(info.node->name, ns, view.now);
    };
    const bool spares_others = spares_healthy_nodes_ && is_suspect("");
    // A job with no devices should not use up the CPUs that go with someone's GPUs.
    candidate.last_resort = avoided || (is_suspect(view.requester.ns) && !spares_others) ||
                            (member.offer == nullptr && !info.offers.empty());
    const std::string_view resource = candidate.MainResource();
    candidate.keep_whole =
        (spares_healthy_nodes_ && !spares_others && member.free == member.devices) ||
        (info.IsPartitioned(resource) && info.inventory->partitions.GpusWithRoom(resource, /*only_cut=*/true).empty());
  }

  // For a plain job, a full node is judged without reading anything but `member`.
  void Visit(const NodeDevices& member) {
    if (mixed_names_ && !IsRequested(*option_.devices, *member.offer)) return;
    ++filtered_.offering;
    if (picky_ && !IsEligible(member)) return;
    if (filtered_.eligible++ == 0 || !filtered_.always_short_of.empty())
      filtered_.always_short_of = LackOf(*member.info);
    filtered_.largest_node = std::max(filtered_.largest_node, member.devices);
    const int64_t workers_when_empty = member.offer != nullptr ? member.devices / option_.devices->count : 0;
    filtered_.workers_when_empty += workers_when_empty;
    if (member.offer == nullptr || workers_when_empty >= 2) filtered_.shares_nodes = !demand_.one_per_node;
    if ((!member.open && !IsOpen(member)) || !EndsBeforeMaintenance(member) || !IsWithinQuota(member)) return;
    const api::AvoidedNode* avoided = FindAvoided(member);
    if (avoided != nullptr && avoided->excluded) {
      Blocked(Obstacle::kExcluded, avoided->name);
      return;
    }
    Candidate candidate{.info = member.info, .offer = member.offer};
    if (IsFull(member) || !HasRoom(candidate)) return;
    Rank(member, avoided != nullptr, candidate);
    filtered_.workers += candidate.workers;
    filtered_.candidates.push_back(candidate);
  }

  const FitRequest& fit_;
  const Demand& demand_;
  const Option& option_;
  const Assuming assuming_;
  const api::Resources requests_;
  std::vector<std::string_view> extended_;
  bool mixed_names_ = false;  // Only some of the flavor's nodes offer the resource that is asked for by name.
  bool picky_ = false;        // The job may tell the flavor's nodes apart.
  const bool maintenance_binds_ = !fit_.keeps_seats && !fit_.view.cache.maintenance().empty();
  // A fault costs a gang the work of all its nodes. So while one waits, a lone worker takes the bad nodes first.
  const bool spares_healthy_nodes_ = option_.workers == 1 && option_.devices && fit_.view.cache.HasSuspects() &&
                                     fit_.view.gang_waits && fit_.view.gang_waits(fit_.node_group.flavor);
  int full_nodes_ = 0;
  FilterResult filtered_;
};

}  // namespace

api::Resources NodeRequests(const ClusterCache& cache, const Option& option, const devices::Offer* offer) {
  api::Resources requests = option.requests;
  for (const auto& [resource, need] : option.requests) {
    if (option.own_scheduler && api::IsExtendedResource(resource) && !cache.IsAdvertised(resource))
      requests.Add(resource, -need);
  }
  if (offer != nullptr && option.devices) requests.Add(offer->access.resource, option.devices->count);
  return requests;
}

int64_t FitRequest::Free(const NodeInfo& info, std::string_view resource) const {
  const int64_t free =
      (keeps_seats ? info.Idle(resource) : info.Free(resource)) + info.Preemptible(resource, option.preempts_below);
  if (view.taken.nodes.empty()) return free;
  const api::Resources& taken = AmountsOn(view.taken.nodes, info.node->name);
  if (taken.empty() || !info.IsPartitioned(resource) || (!keeps_seats && !info.nominated.empty()))
    return free - taken.Get(resource);
  // A job that shrinks frees all its partitions too. Those that it goes on needing are still counted.
  const auto is_preempted = [&](std::string_view job) {
    return std::ranges::count(view.preempted, job, &Allocation::owner) > 0;
  };
  return free - taken.Get(resource) + info.blocked.Get(resource) - info.BlockedWith(taken, is_preempted).Get(resource);
}

// What other jobs give back in time need not come from the part that is free now.
int64_t FitRequest::Held(const NodeInfo& info, std::string_view resource) const {
  int64_t held = 0;
  const Hold* first = nullptr;
  for (const Hold& hold : heeds_holds ? view.holds : std::span<const Hold>()) {
    const api::Resources& amounts = AmountsOn(hold.nodes, info.node->name);
    int64_t amount = amounts.Get(resource);
    // Any partition may be in the way of one of another profile.
    const auto overlaps = [&](const auto& entry) { return entry.name != resource && info.IsPartitioned(entry.name); };
    if (info.IsPartitioned(resource) && std::ranges::any_of(amounts, overlaps)) amount = info.allocatable.Get(resource);
    if (amount == 0 || !view.IsBoundBy(hold, option.tier, option.choice, delay)) continue;
    held += amount;
    if (first == nullptr || hold.start < first->start) first = &hold;
  }
  if (first == nullptr) return 0;
  for (const Allocation* holder : info.holders) {
    if (first->IsFreedInTime(*holder) && holder->owner() != view.job && std::ranges::count(view.preempted, holder) == 0)
      held -= holder->On(info.node->name).Get(resource);
  }
  return std::max<int64_t>(held, 0);
}

FilterResult FilterNodes(const FitRequest& fit, Assuming assuming) { return NodeFilter(fit, assuming).VisitAll(); }

std::vector<Candidate> CandidatesAmong(const FitRequest& fit, const std::set<std::string_view>& nodes,
                                       Assuming assuming) {
  return NodeFilter(fit, assuming).VisitOnly(nodes).candidates;
}

std::vector<Candidate> FindCandidates(const FitRequest& fit) {
  const FlavorInfo* flavor_info = fit.node_group.flavor_info;
  const bool by_free_devices = flavor_info != nullptr && fit.view.taken.nodes.empty() && !fit.keeps_seats &&
                               !fit.view.cache.HasPlaceholders() && fit.option.apart_by.empty();
  if (!by_free_devices) return FilterNodes(fit).candidates;
  return NodeFilter(fit, Assuming::kNothing).VisitFullestFirst(*flavor_info).candidates;
}

// Of such a node only the pool's labels and the devices are known. The timer catches what else it may lack.
std::optional<Obstacle> ObstacleToGrowth(const FitRequest& fit) {
  const Growth& growth = *fit.node_group.growth;
  const Option& option = fit.option;
  const Pool* pool = fit.node_group.pool();
  for (const auto& [key, value] : fit.demand.node_selector) {
    const std::string_view known = pool != nullptr ? api::ValueOf(pool->spec().node_selector, key) : "";
    if (key == api::kHostLabel || (!known.empty() && known != value)) return Obstacle::kSelector;
  }
  if (!option.topology.segments.empty()) return Obstacle::kNoDomain;
  if (!option.devices) return std::nullopt;
  const devices::DeviceRequest& request = *option.devices;
  if (!HasMemory(request, growth.offer)) return Obstacle::kMemory;
  if (!HasCuda(request, growth.offer)) return Obstacle::kCuda;
  // A discovered TPU pool can grow by a slice of any shape.
  if (pool != nullptr && !HasShape(request, growth.offer, growth.devices_per_node)) return Obstacle::kShape;
  const int64_t on_one_node =
      std::ranges::count(option.together_by, api::kHostLabel) > 0 ? option.TotalDevices() : request.count;
  if (growth.devices_per_node.value_or(on_one_node) < on_one_node) return Obstacle::kDevices;
  return std::nullopt;
}

}  // namespace shunter::placement
