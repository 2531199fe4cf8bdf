#include "placement/preemption/eviction.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "placement/fit/seating.h"
#include "placement/preemption/victims.h"

namespace shunter::placement {
namespace {

// A Spot job on the nodes of one domain.
struct Occupant : Tenancy {
  std::vector<size_t> shares;  // Into `Model::shares_`.
};

using Order = std::vector<size_t>;  // Of tenancies.

// One domain in plain numbers, on which evictions can be tried and undone.
class Model {
 public:
  Model(const Inquiry& inquiry, std::vector<Candidate> candidates, int64_t needed)
      : candidates_(std::move(candidates)), needed_(needed), most_on_node_(inquiry.demand.one_per_node ? 1 : needed) {
    std::unordered_map<const Holding*, size_t> known;
    const devices::Offer* offer = nullptr;
    api::Resources footprint;
    for (size_t node = 0; node < candidates_.size(); ++node) {
      const Candidate& candidate = candidates_[node];
      if (offer == nullptr || offer->access.resource != candidate.offer->access.resource) {
        footprint = inquiry.FootprintFor(offer = candidate.offer);
      }
      Add(inquiry, node, footprint, known);
    }
    first_.push_back(need_.size());
    for (size_t node = 0; node < candidates_.size(); ++node) seats_ += SeatsOn(node);
  }

  // Empty if the gang fits as things are, and nothing if it cannot.
  std::optional<Order> ChooseVictims() {
    Order order(tenancies_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return tenancies_[index].FirstToGo(); });
    std::optional<Order> best = TakeInOrder(order);
    if (!best || HarmOf(*best).jobs == 0) return best;
    // Finding the least is a hard problem. Two more orders cover one large gang and nodes that are cheap to empty, and
    // a search settles the small cases.
    const int highest = HarmOf(*best).priority;
    std::erase_if(order, [&](size_t index) { return !tenancies_[index].going && PriorityOf(index) > highest; });
    const auto consider = [&](const Order& other) {
      if (auto victims = TakeInOrder(other); victims && HarmOf(*victims) < HarmOf(*best)) best = std::move(victims);
    };
    consider(LargestFirst(order));
    consider(ByCheapestNode(order));
    consider(Search(order, HarmOf(*best)));
    return best;
  }

  Harm HarmOf(const Order& victims) const {
    Harm harm;
    for (const size_t index : victims) harm = harm.With(tenancies_[index]);
    return harm;
  }

  Eviction Evict(const Order& victims, int64_t workers) && {
    Eviction eviction;
    for (const size_t index : victims) {
      Shift(index, 1);
      const Holding& holding = *tenancies_[index].holding;
      eviction.victims.push_back({holding.job, holding.tenure.admission.number, holding.tenure.admission.time});
    }
    for (size_t node = 0; node < candidates_.size(); ++node) {
      candidates_[node].workers = SeatsOn(node);
      candidates_[node].preempting = 0;
    }
    std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.workers == 0; });
    eviction.nodes = Pack(std::move(candidates_), workers);
    eviction.nodes.resize(static_cast<size_t>(workers));
    return eviction;
  }

 private:
  // What one tenancy holds on one node: an amount in `held_` for each resource that a worker needs there.
  struct Share {
    size_t node = 0;
    size_t first = 0;
  };

  void Add(const Inquiry& inquiry, size_t node, const api::Resources& footprint,
           std::unordered_map<const Holding*, size_t>& known) {
    const NodeBook& book = *candidates_[node].book;
    first_.push_back(need_.size());
    for (const auto& [resource, need] : footprint) {
      need_.push_back(need);
      free_.push_back(inquiry.Free(book, resource) - inquiry.Held(book, resource));
    }
    for (const Holding* holder : book.holders) {
      if (!MayBeEvicted(*holder, inquiry)) continue;
      const auto [entry, added] = known.try_emplace(holder, tenancies_.size());
      if (added) tenancies_.push_back({Tenancy::Of(*holder, inquiry.ledger.books)});
      tenancies_[entry->second].shares.push_back(shares_.size());
      shares_.push_back({node, held_.size()});
      const api::Resources& amounts = holder->On(book.node->name);
      for (const auto& [resource, need] : footprint) held_.push_back(amounts.Get(resource));
    }
  }

  int PriorityOf(size_t index) const { return tenancies_[index].holding->tenure.admission.priority; }

  int64_t SeatsOn(size_t node) const {
    int64_t seats = most_on_node_;
    for (size_t i = first_[node]; i < first_[node + 1] && seats > 0; ++i) seats = std::min(seats, free_[i] / need_[i]);
    return std::max<int64_t>(seats, 0);
  }

  // Evicts the tenancy, or with -1 brings it back.
  void Shift(size_t index, int sign) {
    for (const size_t share : tenancies_[index].shares) {
      const auto [node, first] = shares_[share];
      seats_ -= SeatsOn(node);
      for (size_t i = first_[node]; i < first_[node + 1]; ++i) free_[i] += sign * held_[first + i - first_[node]];
      seats_ += SeatsOn(node);
    }
  }

  // Evicts until the gang fits, then spares each that it can do without, the dearest first. It leaves no trace.
  std::optional<Order> TakeInOrder(const Order& order) {
    Order taken;
    for (auto next = order.begin(); next != order.end() && seats_ < needed_; ++next) {
      Shift(*next, 1);
      taken.push_back(*next);
    }
    const bool fits = seats_ >= needed_;
    Order victims;
    std::ranges::reverse(taken);
    for (const size_t index : taken) {
      Shift(index, -1);
      if (!fits || seats_ >= needed_) continue;
      Shift(index, 1);
      victims.push_back(index);
    }
    for (const size_t index : victims) Shift(index, -1);
    return fits ? std::optional(Order(victims.rbegin(), victims.rend())) : std::nullopt;
  }

  // Tries the subsets of `order` for a bounded time. Empty unless it finds one that makes room with less harm.
  Order Search(const Order& order, Harm least) {
    constexpr int kMaxSteps = 2000;
    Order best;
    Order places;  // In `order`, of those that are taken.
    std::vector<Harm> harms = {Harm()};
    const auto put_back = [&] {
      Shift(order[places.back()], -1);
      harms.pop_back();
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
      Harm harm = harms.back().With(tenancies_[order[next]]);
      harm.priority = least.priority;  // No lower one suffices.
      if (harm >= least) continue;
      Shift(order[next], 1);
      places.push_back(next);
      harms.push_back(harm);
      if (seats_ < needed_) continue;
      least = harm;
      best.clear();
      for (const size_t place : places) best.push_back(order[place]);
      put_back();
    }
    while (!places.empty()) put_back();
    return best;
  }

  Order LargestFirst(Order order) {
    std::vector<int64_t> seats_without(tenancies_.size());
    for (const size_t index : order) {
      Shift(index, 1);
      seats_without[index] = std::min(seats_, needed_);
      Shift(index, -1);
    }
    std::ranges::stable_sort(order, {},
                             [&](size_t index) { return std::pair(!tenancies_[index].going, -seats_without[index]); });
    return order;
  }

  Order ByCheapestNode(Order order) const {
    std::vector<int64_t> cost(candidates_.size());
    std::vector<size_t> first_to_go(candidates_.size(), order.size());
    for (size_t place = 0; place < order.size(); ++place) {
      for (const size_t share : tenancies_[order[place]].shares) {
        const size_t node = shares_[share].node;
        cost[node] += tenancies_[order[place]].going ? 0 : tenancies_[order[place]].devices;
        first_to_go[node] = std::min(first_to_go[node], place);
      }
    }
    std::vector<std::pair<int64_t, size_t>> best_node(tenancies_.size(), {INT64_MAX, 0});
    for (const size_t index : order) {
      for (const size_t share : tenancies_[index].shares) {
        const size_t node = shares_[share].node;
        best_node[index] = std::min(best_node[index], {tenancies_[index].going ? -1 : cost[node], first_to_go[node]});
      }
    }
    std::ranges::stable_sort(order, {}, [&](size_t index) { return best_node[index]; });
    return order;
  }

  std::vector<Candidate> candidates_;
  int64_t needed_;
  int64_t most_on_node_;
  // Node n has the entries from first_[n] to first_[n + 1], one for each resource that a worker needs.
  std::vector<size_t> first_;
  std::vector<int64_t> need_;
  std::vector<int64_t> free_;
  std::vector<Occupant> tenancies_;
  std::vector<Share> shares_;
  std::vector<int64_t> held_;
  int64_t seats_ = 0;
};

}  // namespace

bool CouldFitByEviction(const Inquiry& inquiry) {
  return MayEvict(inquiry) &&
         SurveySite(inquiry, Supposing::kSpotGone).workers + SeatsToCome(inquiry) >= inquiry.option.workers;
}

std::optional<Eviction> PlanEviction(const Inquiry& inquiry) {
  const Option& option = inquiry.option;
  if (!MayEvict(inquiry)) return std::nullopt;
  const int64_t needed = option.workers - SeatsToCome(inquiry);
  std::optional<Eviction> best;
  std::pair<Harm, int64_t> least;
  for (Domain& domain : SplitIntoDomains(SurveySite(inquiry, Supposing::kSpotGone).candidates, option)) {
    if (domain.workers < needed) continue;
    Model model(inquiry, std::move(domain.candidates), needed);
    const auto victims = model.ChooseVictims();
    if (!victims) continue;
    const std::pair harm(model.HarmOf(*victims), domain.workers);
    if (best && least <= harm) continue;
    least = harm;
    best = std::move(model).Evict(*victims, option.workers);
  }
  if (!best) return best;
  for (const Holding* other : OthersAwaitingNodes(inquiry)) {
    const api::Victim victim{other->job, other->tenure.admission.number, other->tenure.admission.time};
    if (std::ranges::find(best->victims, victim) == best->victims.end()) best->victims.push_back(victim);
  }
  return best;
}

}  // namespace shunter::placement
