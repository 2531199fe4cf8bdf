#include "placement/fit/seating.h"

#include <algorithm>
#include <set>

namespace shunter::placement {
namespace {

// Ranks that move must join the others.
void KeepToDomain(const Books& books, const Option& option, const api::NodePlan& plan, Demand& demand) {
  for (const api::PlannedNode& node : plan) {
    const NodeBook* book = books.FindPlanned(node);
    if (book == nullptr || book->presence != Presence::kPresent) continue;
    for (const std::string& label : option.together_by) {
      demand.node_selector.emplace(label, api::ValueOf(book->node->labels, label));
    }
    return;
  }
}

}  // namespace

std::vector<Domain> SplitIntoDomains(std::vector<Candidate> candidates, const Option& option) {
  std::map<std::string, Domain> by_value;
  if (option.together_by.empty()) {
    by_value[""].candidates = std::move(candidates);
  } else {
    for (const Candidate& candidate : candidates) {
      std::string values;
      for (const std::string& label : option.together_by) {
        values.append(api::ValueOf(candidate.book->node->labels, label)) += ' ';
      }
      by_value[values].candidates.push_back(candidate);
    }
  }
  std::vector<Domain> domains;
  domains.reserve(by_value.size());
  for (auto& [values, domain] : by_value) {
    for (const Candidate& candidate : domain.candidates) domain.workers += candidate.workers;
    domains.push_back(std::move(domain));
  }
  return domains;
}

api::NodePlan Pack(std::vector<Candidate> candidates, int64_t workers) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(candidate.last_resort, candidate.free_devices);
  });
  std::vector<int64_t> seats(candidates.size());
  for (const bool preempting : {false, true}) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Candidate& candidate = candidates[i];
      const int64_t here =
          std::min(workers, preempting ? candidate.preempting : candidate.workers - candidate.preempting);
      seats[i] += here;
      workers -= here;
    }
  }
  api::NodePlan nodes;
  for (size_t i = 0; i < candidates.size(); ++i)
    nodes.insert(nodes.end(), static_cast<size_t>(seats[i]), candidates[i].book->node->name);
  return nodes;
}

int64_t SeatsToCome(const Inquiry& inquiry) {
  const auto& [ledger, demand, option, site, holds, claims, may_grow] = inquiry;
  if (!site.growth) return 0;
  const int64_t own = -ledger.taken.awaited;
  int64_t workers = WorkersToCome(ledger.books, option, site, own);
  if (workers <= 0) return workers;
  if (!may_grow || demand.out_of_stock.contains(site.supply) || ObstacleToGrowth(inquiry)) return 0;
  const auto& each = site.growth->devices_per_node;
  return demand.one_per_node && each ? workers / (*each / option.devices->count) : workers;
}

std::optional<api::NodePlan> Seat(const Inquiry& inquiry) {
  const int64_t workers = inquiry.option.workers;
  const int64_t to_come = SeatsToCome(inquiry);
  // Nodes that have come for other jobs look free until their pods are bound.
  const int64_t needed = workers - std::min<int64_t>(to_come, 0);
  std::vector<Domain> domains =
      SplitIntoDomains(to_come < 0 ? SurveySite(inquiry).candidates : FindCandidates(inquiry), inquiry.option);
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
  api::NodePlan nodes = Pack(std::move(best->candidates), workers);
  nodes.resize(static_cast<size_t>(workers));
  return nodes;
}

std::optional<api::NodePlan> Reseat(Ledger ledger, Demand demand, const Option& option, const Supply& supply,
                                    api::NodePlan plan, const std::vector<int>& movable,
                                    const std::set<int>& displaced) {
  const auto site = FindSite(ledger.books, option, supply);
  if (!site) return std::nullopt;
  for (const int rank : displaced) plan[static_cast<size_t>(rank)].reset();
  KeepToDomain(ledger.books, option, plan, demand);
  // A job keeps the seats it has, even on nodes that are held or claimed for another.
  std::map<std::string_view, Candidate> room;
  std::set<std::string_view> planned;
  for (const int rank : movable) {
    if (const api::PlannedNode& node = plan[static_cast<size_t>(rank)]) planned.insert(*node);
  }
  for (const Candidate& candidate : CandidatesAmong({ledger, demand, option, *site, false, false}, planned)) {
    room.emplace(candidate.book->node->name, candidate);
  }
  for (const api::AvoidedNode& avoided : demand.avoided_nodes) room.erase(avoided.name);
  std::vector<int> unseated;
  for (const int rank : movable) {
    api::PlannedNode& node = plan[static_cast<size_t>(rank)];
    const auto own = node ? room.find(*node) : room.end();
    if (node ? own != room.end() && own->second.workers-- > 0 : site->growth && !displaced.contains(rank)) {
      AddSeats(ledger.books, node, option, supply, 1, ledger.taken);
    } else {
      unseated.push_back(rank);
      node.reset();
    }
  }
  if (unseated.empty()) return plan;

  const Inquiry inquiry{ledger, demand, option, *site};
  std::vector<Candidate> candidates = SurveySite(inquiry).candidates;
  if (demand.one_per_node) {
    const std::set<api::PlannedNode> occupied(plan.begin(), plan.end());
    std::erase_if(candidates, [&](const Candidate& other) { return occupied.contains(other.book->node->name); });
  }
  for (const std::string& label : option.apart_by) {
    std::set<std::string_view> occupied;
    for (const api::PlannedNode& node : plan) {
      if (const NodeBook* book = ledger.books.FindPlanned(node))
        occupied.insert(api::ValueOf(book->node->labels, label));
    }
    occupied.erase("");
    std::erase_if(candidates, [&](const Candidate& other) {
      return occupied.contains(api::ValueOf(other.book->node->labels, label));
    });
  }
  // With every node of the old domain gone, the gang is placed afresh.
  if (SplitIntoDomains(candidates, option).size() > 1) return std::nullopt;
  api::NodePlan seats = Pack(std::move(candidates), std::ssize(unseated));
  if (std::ssize(seats) + SeatsToCome(inquiry) < std::ssize(unseated)) return std::nullopt;
  seats.resize(unseated.size());
  for (size_t i = 0; i < seats.size(); ++i) plan[static_cast<size_t>(unseated[i])] = std::move(seats[i]);
  return plan;
}

api::Resources FootprintOn(const Books& books, const NodeBook& book, const Option& option, const Supply& supply) {
  api::Resources footprint = NodeRequests(books, option);
  const devices::Offer* offer = option.devices ? book.OfferOf(supply.accelerator) : nullptr;
  if (offer != nullptr) footprint.Add(offer->access.resource, option.devices->count);
  return footprint;
}

void AddSeats(const Books& books, const api::PlannedNode& node, const Option& option, const Supply& supply, int seats,
              Footprint& footprint) {
  const NodeBook* book = books.FindPlanned(node);
  footprint.On(node).Add(book != nullptr ? FootprintOn(books, *book, option, supply) : NodeRequests(books, option),
                         seats);
  if (!node && option.devices) footprint.awaited += int64_t{seats} * option.devices->count;
}

}  // namespace shunter::placement
