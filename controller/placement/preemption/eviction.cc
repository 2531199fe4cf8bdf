#include "placement/preemption/eviction.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "placement/fit/seating.h"
#include "placement/fit/topology.h"
#include "placement/preemption/victims.h"

namespace shunter::placement {
namespace {

// A Spot job on the nodes of one domain.
struct Occupant : PossibleVictim {
  std::vector<size_t> shares;  // Into `Model::shares_`.
};

using Order = std::vector<size_t>;  // Of possible victims.

// One domain in plain numbers, on which evictions can be tried and undone.
class Model {
 public:
  Model(const FitRequest& fit, std::vector<Candidate> candidates, int64_t needed)
      : candidates_(std::move(candidates)),
        seats_(candidates_, fit.option.topology.segments, fit.view.cache),
        needed_(needed),
        most_on_node_(fit.demand.one_per_node ? 1 : needed) {
    std::unordered_map<const Allocation*, size_t> known;
    const devices::Offer* offer = nullptr;
    api::Resources footprint;
    for (size_t node = 0; node < candidates_.size(); ++node) {
      const Candidate& candidate = candidates_[node];
      if (offer == nullptr || offer->access.resource != candidate.offer->access.resource) {
        footprint = NodeRequests(fit.view.cache, fit.option, offer = candidate.offer);
      }
      Add(fit, node, footprint, known);
    }
    first_.push_back(need_.size());
    for (size_t node = 0; node < candidates_.size(); ++node) seats_.Add(node, SeatsOn(node));
  }

  // Empty if the gang fits as things are, and nothing if it cannot.
  std::optional<Order> ChooseVictims() {
    Order order(occupants_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return occupants_[index].FirstToGo(); });
    std::optional<Order> best = TakeInOrder(order);
    if (!best || CostOf(*best).jobs == 0) return best;
    // Finding the least is a hard problem. Two more orders cover one large gang and nodes that are cheap to empty, and
    // a search settles the small cases.
    const int highest = CostOf(*best).priority;
    std::erase_if(order, [&](size_t index) { return !occupants_[index].going && PriorityOf(index) > highest; });
    const auto consider = [&](const Order& other) {
      if (auto victims = TakeInOrder(other); victims && CostOf(*victims) < CostOf(*best)) best = std::move(victims);
    };
    consider(LargestFirst(order));
    consider(ByCheapestNode(order));
    consider(Search(order, CostOf(*best)));
    return best;
  }

  EvictionCost CostOf(const Order& victims) const {
    EvictionCost cost;
    for (const size_t index : victims) cost = cost.With(occupants_[index]);
    return cost;
  }

  Eviction Evict(const Order& victims, const FitRequest& fit) && {
    const int64_t workers = fit.option.workers;
    Eviction eviction;
    for (const size_t index : victims) {
      Shift(index, 1);
      eviction.victims.push_back(occupants_[index].allocation->AsVictim());
    }
    for (size_t node = 0; node < candidates_.size(); ++node) {
      candidates_[node].workers = SeatsOn(node);
      candidates_[node].preempting = 0;
    }
    std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.workers == 0; });
    eviction.nodes = Pack(std::move(candidates_), workers, fit);
    eviction.nodes.resize(static_cast<size_t>(workers));
    return eviction;
  }

 private:
  // What one possible victim holds on one node: an amount in `held_` for each resource that a worker needs there.
  struct Share {
    size_t node = 0;
    size_t first = 0;
  };

  void Add(const FitRequest& fit, size_t node, const api::Resources& footprint,
           std::unordered_map<const Allocation*, size_t>& known) {
    const NodeInfo& info = *candidates_[node].info;
    first_.push_back(need_.size());
    for (const auto& [resource, need] : footprint) {
      need_.push_back(need);
      free_.push_back(fit.Free(info, resource) - fit.Held(info, resource));
    }
    for (const Allocation* holder : info.holders) {
      if (!MayBeEvicted(*holder, fit)) continue;
      const auto [entry, added] = known.try_emplace(holder, occupants_.size());
      if (added) occupants_.push_back({PossibleVictim::Of(*holder, fit.view.cache)});
      occupants_[entry->second].shares.push_back(shares_.size());
      shares_.push_back({node, held_.size()});
      const api::Resources& amounts = holder->On(info.node->name);
      for (const auto& [resource, need] : footprint) held_.push_back(amounts.Get(resource));
    }
  }

  int PriorityOf(size_t index) const { return occupants_[index].allocation->terms.admission.priority; }

  int64_t SeatsOn(size_t node) const {
    int64_t seats = most_on_node_;
    for (size_t i = first_[node]; i < first_[node + 1] && seats > 0; ++i) seats = std::min(seats, free_[i] / need_[i]);
    return std::max<int64_t>(seats, 0);
  }

  // Evicts the possible victim, or with -1 brings it back.
  void Shift(size_t index, int sign) {
    for (const size_t share : occupants_[index].shares) {
      const auto [node, first] = shares_[share];

      for (size_t i = first_[node]; i < first_[node + 1]; ++i) free_[i] += sign * held_[first + i - first_[node]];
      seats_.Add(node, SeatsOn(node) - seats_.seats()[node]);
    }
  }

  // Evicts until the gang fits, then spares each that it can do without, the dearest first. It leaves no trace.
  std::optional<Order> TakeInOrder(const Order& order) {
    Order taken;
    for (auto next = order.begin(); next != order.end() && seats_.total() < needed_; ++next) {
      Shift(*next, 1);
      taken.push_back(*next);
    }
    const bool fits = seats_.total() >= needed_;
    Order victims;
    std::ranges::reverse(taken);
    for (const size_t index : taken) {
      Shift(index, -1);
      if (!fits || seats_.total() >= needed_) continue;
      Shift(index, 1);
      victims.push_back(index);
    }
    for (const size_t index : victims) Shift(index, -1);
    return fits ? std::optional(Order(victims.rbegin(), victims.rend())) : std::nullopt;
  }

  // Tries the subsets of `order` for a bounded time. Empty unless it finds one that makes room at less cost.
  Order Search(const Order& order, EvictionCost least) {
    constexpr int kMaxSteps = 2000;
    Order best;
    Order places;  // In `order`, of those that are taken.
    std::vector<EvictionCost> costs = {EvictionCost()};
    const auto put_back = [&] {
      Shift(order[places.back()], -1);
      costs.pop_back();
      const size_t place = places.back();
      places.pop_back();
      return place;
    };
    size_t next = 0;
    for (int step = 0; step < kMaxSteps && (next < order.size() || !places.empty()); ++step, ++next) {
      if (next == order.size()) {
        next = put_back();
        continue;
      }
      EvictionCost cost = costs.back().With(occupants_[order[next]]);
      cost.priority = least.priority;  // No lower one suffices.
      if (cost >= least) continue;
      Shift(order[next], 1);
      places.push_back(next);
      costs.push_back(cost);
      if (seats_.total() < needed_) continue;
      least = cost;
      best.clear();
      for (const size_t place : places) best.push_back(order[place]);
      put_back();
    }
    while (!places.empty()) put_back();
    return best;
  }

  Order LargestFirst(Order order) {
    std::vector<int64_t> seats_without(occupants_.size());
    for (const size_t index : order) {
      Shift(index, 1);
      seats_without[index] = std::min(seats_.total(), needed_);
      Shift(index, -1);
    }
    std::ranges::stable_sort(order, {},
                             [&](size_t index) { return std::pair(!occupants_[index].going, -seats_without[index]); });
    return order;
  }

  Order ByCheapestNode(Order order) const {
    std::vector<int64_t> cost(candidates_.size());
    std::vector<size_t> first_to_go(candidates_.size(), order.size());
    for (size_t place = 0; place < order.size(); ++place) {
      for (const size_t share : occupants_[order[place]].shares) {
        const size_t node = shares_[share].node;
        cost[node] += occupants_[order[place]].going ? 0 : occupants_[order[place]].devices;
        first_to_go[node] = std::min(first_to_go[node], place);
      }
    }
    std::vector<std::pair<int64_t, size_t>> best_node(occupants_.size(), {INT64_MAX, 0});
    for (const size_t index : order) {
      for (const size_t share : occupants_[index].shares) {
        const size_t node = shares_[share].node;
        best_node[index] = std::min(best_node[index], {occupants_[index].going ? -1 : cost[node], first_to_go[node]});
      }
    }
    std::ranges::stable_sort(order, {}, [&](size_t index) { return best_node[index]; });
    return order;
  }

  std::vector<Candidate> candidates_;
  SeatCount seats_;
  int64_t needed_;
  int64_t most_on_node_;
  // Node n has the entries from first_[n] to first_[n + 1], one for each resource that a worker needs.
  std::vector<size_t> first_;
  std::vector<int64_t> need_;
  std::vector<int64_t> free_;
  std::vector<Occupant> occupants_;
  std::vector<Share> shares_;
  std::vector<int64_t> held_;
};

}  // namespace

bool CouldFitByEviction(FitRequest fit) {
  fit.delay = fit.view.cache.LongestSpotGrace();
  return MayEvict(fit) && FilterNodes(fit, Assuming::kSpotGone).workers + SeatsToCome(fit) >= fit.option.workers;
}

std::optional<Eviction> PlanEviction(FitRequest fit) {
  fit.delay = fit.view.cache.LongestSpotGrace();
  const Option& option = fit.option;
  if (!MayEvict(fit)) return std::nullopt;
  const int64_t needed = option.workers - SeatsToCome(fit);
  std::optional<Eviction> best;
  std::pair<EvictionCost, int64_t> least;
  for (Domain& domain : SplitIntoDomains(FilterNodes(fit, Assuming::kSpotGone).candidates, fit)) {
    if (domain.workers < needed) continue;
    Model model(fit, std::move(domain.candidates), needed);
    const auto victims = model.ChooseVictims();
    if (!victims) continue;
    const std::pair cost(model.CostOf(*victims), domain.workers);
    if (best && least <= cost) continue;
    least = cost;
    best = std::move(model).Evict(*victims, fit);
  }
  if (!best) return best;
  for (const Allocation* other : OthersAwaitingNodes(fit)) {
    const api::Victim victim = other->AsVictim();
    if (std::ranges::find(best->victims, victim) == best->victims.end()) best->victims.push_back(victim);
  }
  return best;
}

}  // namespace shunter::placement
