#include "placement/fit/seating.h"
#include "placement/fit/topology.h"

#include <algorithm>
#include <set>

namespace shunter::placement {
namespace {

// The node of the nearest rank that has one, among those in its group of `size`.
const NodeInfo* PeerOf(const ClusterCache& cache, const api::NodePlan& plan, int rank, int size) {
  for (int distance = 1; distance < size; ++distance) {
    for (const int other : {rank - distance, rank + distance}) {
      if (other < 0 || other / size != rank / size) continue;
      if (const NodeInfo* info = cache.FindPlanned(plan[static_cast<size_t>(other)])) return info;
    }
  }
  return nullptr;
}

// Each rank keeps to its segment's domain, and as near its neighbours as it can. It stops at one that finds no room.
api::NodePlan SeatsNearPeers(std::vector<Candidate> candidates, api::NodePlan plan, const std::vector<int>& ranks,
                             const FitRequest& fit) {
  const ClusterCache& cache = fit.view.cache;
  api::NodePlan seats;
  for (const int rank : ranks) {
    std::vector<Candidate*> open;
    for (Candidate& candidate : candidates) {
      if (candidate.workers > 0) open.push_back(&candidate);
    }
    for (const api::Segment& segment : fit.option.topology.segments) {
      const NodeInfo* mate = PeerOf(cache, plan, rank, segment.size);
      const auto domain_of = [&](const NodeInfo* info) { return SegmentDomainOf(*info, segment, cache); };
      std::map<std::string, int64_t> room;
      for (const Candidate* one : open) room[domain_of(one->info)] += one->workers;
      // The first rank of a segment chooses for all of it.
      std::erase_if(open, [&](const Candidate* one) {
        return mate != nullptr ? domain_of(one->info) != domain_of(mate) : room[domain_of(one->info)] < segment.size;
      });
    }
    if (open.empty()) break;
    const NodeInfo* peer = PeerOf(cache, plan, rank, static_cast<int>(plan.size()));
    Candidate* nearest = std::ranges::min(open, {}, [&](const Candidate* one) {
      return std::tuple(one->workers <= one->preempting, one->last_resort,
                        peer != nullptr ? SIZE_MAX - Nearness(*peer, *one->info) : 0, one->free_devices);
    });
    --nearest->workers;
    plan[static_cast<size_t>(rank)] = seats.emplace_back(nearest->info->node->name);
  }
  return seats;
}

// Ranks that move must join the others.
void KeepToDomain(const ClusterCache& cache, const Option& option, const api::NodePlan& plan, Demand& demand) {
  for (const api::PlannedNode& node : plan) {
    const NodeInfo* info = cache.FindPlanned(node);
    if (info == nullptr || info->presence != Presence::kPresent) continue;
    for (const std::string& label : option.together_by) {
      demand.node_selector.emplace(label, api::ValueOf(info->node->labels, label));
    }
    return;
  }
}

}  // namespace

std::vector<Domain> SplitIntoDomains(std::vector<Candidate> candidates, const FitRequest& fit) {
  const Option& option = fit.option;
  std::map<std::string, Domain> by_value;
  if (option.together_by.empty()) {
    by_value[""].candidates = std::move(candidates);
  } else {
    for (const Candidate& candidate : candidates) {
      std::string values;
      for (const std::string& label : option.together_by) {
        values.append(api::ValueOf(candidate.info->node->labels, label)) += ' ';
      }
      by_value[values].candidates.push_back(candidate);
    }
  }
  std::vector<Domain> domains;
  domains.reserve(by_value.size());
  for (auto& [values, domain] : by_value) {
    SeatCount count(domain.candidates, option.topology.segments, fit.view.cache);
    for (size_t i = 0; i < domain.candidates.size(); ++i) count.Add(i, domain.candidates[i].workers);
    domain.workers = count.total();
    domains.push_back(std::move(domain));
  }
  return domains;
}

api::NodePlan Pack(std::vector<Candidate> candidates, int64_t workers, const FitRequest& fit) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(candidate.last_resort, candidate.keep_whole, candidate.free_devices);
  });
  const Topology& topology = fit.option.topology;
  SeatCount count(candidates, topology.segments, fit.view.cache);
  for (const bool preempting : {false, true}) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Candidate& candidate = candidates[i];
      int64_t seats = preempting ? candidate.preempting : candidate.workers - candidate.preempting;
      if ((preempting || candidate.last_resort) && (topology.segments.empty() || count.total() >= workers))
        seats = std::clamp<int64_t>(workers - count.total(), 0, seats);
      count.Add(i, seats);
    }
  }
  api::NodePlan nodes;
  for (const auto& [index, seats] : count.Arrange(workers, workers > 1 ? topology : Topology{.unconstrained = true}))
    nodes.insert(nodes.end(), static_cast<size_t>(seats), candidates[index].info->node->name);
  return nodes;
}

int64_t SeatsToCome(const FitRequest& fit) {
  const auto& [view, demand, option, node_group] = std::tie(fit.view, fit.demand, fit.option, fit.node_group);
  if (!node_group.growth) return 0;
  const int64_t own = -view.taken.awaited;
  int64_t workers = WorkersToCome(view.cache, option, node_group, own);
  if (workers <= 0) return workers;
  if (!fit.may_grow || demand.out_of_stock.contains(node_group.flavor) || ObstacleToGrowth(fit)) return 0;
  const auto& each = node_group.growth->devices_per_node;
  return demand.one_per_node && each ? workers / (*each / option.devices->count) : workers;
}

std::optional<api::NodePlan> Seat(const FitRequest& fit) {
  const int64_t workers = fit.option.workers;
  const int64_t to_come = SeatsToCome(fit);
  // Nodes that have come for other jobs look free until their pods are bound.
  const int64_t needed = workers - std::min<int64_t>(to_come, 0);
  std::vector<Domain> domains = SplitIntoDomains(to_come < 0 ? FilterNodes(fit).candidates : FindCandidates(fit), fit);
  if (domains.empty()) domains.emplace_back();
  const auto best = std::ranges::min_element(domains, {}, [&](const Domain& domain) {
    int64_t welcome = 0;
    int64_t free_devices = 0;
    for (const Candidate& candidate : domain.candidates) {
      welcome += candidate.last_resort ? 0 : candidate.workers - candidate.preempting;
      free_devices += candidate.free_devices;
    }
    return std::tuple(std::max<int64_t>(0, needed - domain.workers), welcome < needed, free_devices, domain.workers);
  });
  if (best->workers + to_come < workers) return std::nullopt;
  api::NodePlan nodes = Pack(std::move(best->candidates), workers, fit);
  nodes.resize(static_cast<size_t>(workers));
  return nodes;
}

// A job keeps the seats it has, even on nodes that are held or nominated for another.
std::vector<int> RanksThatStand(const CacheView& view, const Demand& demand, const Option& option, const Flavor& flavor,
                                const api::NodePlan& plan, const std::vector<int>& movable) {
  const auto node_group = FindNodeGroup(view.cache, option, flavor);
  if (!node_group) return {};
  std::set<std::string_view> planned;
  for (const int rank : movable) {
    if (const api::PlannedNode& node = plan[static_cast<size_t>(rank)]) planned.insert(*node);
  }
  std::map<std::string_view, int64_t> room;
  for (const Candidate& candidate :
       CandidatesAmong({view, demand, option, *node_group, /*heeds_holds=*/false, /*keeps_seats=*/true}, planned))
    room.emplace(candidate.info->node->name, candidate.workers);
  for (const api::AvoidedNode& avoided : demand.avoided_nodes) room.erase(avoided.name);

  std::vector<int> standing;
  for (int rank = 0; rank < std::ssize(plan); ++rank) {
    const api::PlannedNode& node = plan[static_cast<size_t>(rank)];
    if (node && (!std::ranges::binary_search(movable, rank) || room[*node]-- > 0)) standing.push_back(rank);
  }
  return standing;
}

std::optional<api::NodePlan> Reseat(CacheView view, Demand demand, const Option& option, const Flavor& flavor,
                                    api::NodePlan plan, const std::vector<int>& movable,
                                    const std::set<int>& displaced) {
  const auto node_group = FindNodeGroup(view.cache, option, flavor);
  if (!node_group) return std::nullopt;
  for (const int rank : displaced) plan[static_cast<size_t>(rank)].reset();
  KeepToDomain(view.cache, option, plan, demand);
  const std::vector<int> standing = RanksThatStand(view, demand, option, flavor, plan, movable);
  std::vector<int> unseated;
  for (const int rank : movable) {
    api::PlannedNode& node = plan[static_cast<size_t>(rank)];
    if (node ? std::ranges::binary_search(standing, rank) : node_group->growth && !displaced.contains(rank)) {
      AddSeats(view.cache, node, option, flavor, 1, view.taken);
    } else {
      unseated.push_back(rank);
      node.reset();
    }
  }
  if (unseated.empty()) return plan;

  const FitRequest fit{view, demand, option, *node_group};
  std::vector<Candidate> candidates = FilterNodes(fit).candidates;
  if (demand.one_per_node) {
    const std::set<api::PlannedNode> occupied(plan.begin(), plan.end());
    std::erase_if(candidates, [&](const Candidate& other) { return occupied.contains(other.info->node->name); });
  }
  for (const std::string& label : option.apart_by) {
    std::set<std::string_view> occupied;
    for (const api::PlannedNode& node : plan) {
      if (const NodeInfo* info = view.cache.FindPlanned(node)) occupied.insert(api::ValueOf(info->node->labels, label));
    }
    occupied.erase("");
    std::erase_if(candidates, [&](const Candidate& other) {
      return occupied.contains(api::ValueOf(other.info->node->labels, label));
    });
  }
  // With every node of the old domain gone, the gang is placed afresh.
  if (SplitIntoDomains(candidates, fit).size() > 1) return std::nullopt;
  const bool some_stay = CountNodesToCome(plan) < std::ssize(plan);
  api::NodePlan seats = some_stay && (view.cache.HasTopology() || !option.topology.segments.empty())
                            ? SeatsNearPeers(std::move(candidates), plan, unseated, fit)
                            : Pack(std::move(candidates), std::ssize(unseated), fit);
  if (std::ssize(seats) + SeatsToCome(fit) < std::ssize(unseated)) return std::nullopt;
  seats.resize(unseated.size());
  for (size_t i = 0; i < seats.size(); ++i) plan[static_cast<size_t>(unseated[i])] = std::move(seats[i]);
  return plan;
}

void AddSeats(const ClusterCache& cache, const api::PlannedNode& node, const Option& option, const Flavor& flavor,
              int seats, Footprint& footprint) {
  const NodeInfo* info = cache.FindPlanned(node);
  const devices::Offer* offer = info != nullptr ? info->OfferOf(flavor.accelerator) : nullptr;
  footprint.On(node).Add(NodeRequests(cache, option, offer), seats);
  if (!node && option.devices) footprint.awaited += int64_t{seats} * option.devices->count;
}

}  // namespace shunter::placement
