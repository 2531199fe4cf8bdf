#include "placement/fit.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace shunter::placement {
namespace {

const api::Resources& AmountsOn(const NodeAmounts& amounts, std::string_view node) {
  static const api::Resources kNothing;
  const auto found = amounts.find(node);
  return found == amounts.end() ? kNothing : found->second;
}

// Looks at one node after another for one option.
class Surveyor {
 public:
  Surveyor(const Ledger& ledger, const Demand& demand, const Option& option, bool emptied)
      : ledger_(ledger), demand_(demand), option_(option), emptied_(emptied) {}

  Survey Run(const Site& site) && {
    for (const auto& [name, book] : *site.nodes) {
      const devices::Offer* offer = option_.devices ? RequestedOffer(*book, site.supply) : nullptr;
      if (!option_.devices || offer != nullptr) Visit(*book, offer);
    }
    return std::move(survey_);
  }

 private:
  const devices::Offer* RequestedOffer(const NodeBook& book, const Supply& supply) const {
    const devices::Offer* offer = book.OfferOf(supply.accelerator);
    return offer != nullptr && IsRequested(*option_.devices, *offer) ? offer : nullptr;
  }

  // Always false, for the checks below to return.
  bool Blocked(Obstacle obstacle, std::string_view detail = {}) {
    Hindrance& hindrance = survey_.obstacles[obstacle];
    if (hindrance.nodes++ == 0) hindrance.detail = detail;
    return false;
  }

  bool IsEligible(const api::Node& node, const devices::Offer* offer) {
    const auto selects = [&](const api::NodeSelector& selector) { return Selects(selector, node.name, node.labels); };
    if (!api::HasLabels(node.labels, demand_.node_selector)) return Blocked(Obstacle::kSelector);
    if (demand_.affinity && !selects(*demand_.affinity)) return Blocked(Obstacle::kSelector);
    if (offer != nullptr && !HasMemory(*option_.devices, *offer)) return Blocked(Obstacle::kMemory);
    if (offer != nullptr && !HasCuda(*option_.devices, *offer)) return Blocked(Obstacle::kCuda);
    for (const auto& [resource, need] : option_.requests) {
      const bool absent =
          api::IsExtendedResource(resource) && node.capacity.Get(resource) == 0 && node.allocatable.Get(resource) == 0;
      if (absent) return Blocked(Obstacle::kAbsentResource, resource);
    }
    return std::ranges::all_of(demand_.volumes, selects) || Blocked(Obstacle::kVolume);
  }

  bool IsOpen(const NodeBook& book, const devices::Offer* offer, const api::AvoidedNode* avoided) {
    if (book.node->readiness != api::Readiness::kReady) return Blocked(Obstacle::kNotReady);
    if (book.node->cordoned) return Blocked(Obstacle::kCordoned);
    if (book.repartitioning) return Blocked(Obstacle::kRepartitioning);
    for (const api::Taint& taint : book.node->taints) {
      const bool tolerated = taint.effect == "PreferNoSchedule" || Tolerates(option_.tolerations, taint) ||
                             (offer != nullptr && Tolerates(offer->access.tolerations, taint));
      if (!tolerated) return Blocked(Obstacle::kTaint, taint.ToString());
    }
    return avoided == nullptr || !avoided->excluded || Blocked(Obstacle::kExcluded, book.node->name);
  }

  // Sets how many workers the node has room for.
  bool HasRoom(Candidate& candidate) {
    const NodeBook& book = *candidate.book;
    const api::Resources& taken = AmountsOn(ledger_.taken, book.node->name);
    const api::Resources& held = AmountsOn(ledger_.held, book.node->name);
    const auto free = [&](std::string_view resource) {
      return emptied_ ? book.node->allocatable.Get(resource) - book.resident.Get(resource)
                      : book.Free(resource) - taken.Get(resource);
    };
    candidate.workers = demand_.one_per_node ? 1 : option_.workers;
    const auto fits = [&](std::string_view resource, int64_t need) {
      const int64_t amount = free(resource);
      candidate.workers = std::min(candidate.workers, (amount - (emptied_ ? 0 : held.Get(resource))) / need);
      return amount >= need;
    };
    if (candidate.offer != nullptr) {
      const std::string& resource = candidate.offer->access.resource;
      candidate.free_devices = free(resource);
      survey_.largest_free_block = std::max(survey_.largest_free_block, candidate.free_devices);
      // A sidecar may ask for the same devices as the trainer.
      if (!fits(resource, option_.devices->count + option_.requests.Get(resource))) return Blocked(Obstacle::kDevices);
    }
    for (const auto& [resource, need] : option_.requests) {
      if (!fits(resource, need)) return Blocked(Obstacle::kResource, resource);
    }
    return candidate.workers > 0 || Blocked(Obstacle::kHeld);
  }

  void Visit(const NodeBook& book, const devices::Offer* offer) {
    ++survey_.offering;
    if (!IsEligible(*book.node, offer)) return;
    ++survey_.eligible;
    const int64_t devices = offer != nullptr ? book.node->allocatable.Get(offer->access.resource) : 0;
    survey_.largest_node = std::max(survey_.largest_node, devices);
    if (offer != nullptr) survey_.workers_when_empty += devices / option_.devices->count;
    if (offer == nullptr || devices / 2 >= option_.devices->count) {
      survey_.shares_nodes = !demand_.one_per_node;
    }
    const auto found = std::ranges::find(demand_.avoided_nodes, book.node->name, &api::AvoidedNode::name);
    const api::AvoidedNode* avoided = found == demand_.avoided_nodes.end() ? nullptr : &*found;
    Candidate candidate{.book = &book, .offer = offer};
    if (!IsOpen(book, offer, avoided) || !HasRoom(candidate)) return;
    // A job with no devices should not use up the CPUs that go with someone's GPUs.
    candidate.last_resort =
        avoided != nullptr || book.suspect_until > ledger_.now || (offer == nullptr && !book.offers.empty());
    survey_.workers += candidate.workers;
    survey_.candidates.push_back(candidate);
  }

  const Ledger& ledger_;
  const Demand& demand_;
  const Option& option_;
  const bool emptied_;
  Survey survey_;
};

}  // namespace

std::vector<Site> SitesFor(const Books& books, const Option& option) {
  if (!option.devices) return {{.nodes = &books.nodes()}};
  std::vector<Site> sites;
  for (const auto& [supply, nodes] : books.supplies()) {
    // A supply's nodes agree on all but the resource name, which only a plain resource request looks at.
    const devices::Offer& sample = *nodes.begin()->second->OfferOf(supply.accelerator);
    if (!option.devices->resource.empty() || IsRequested(*option.devices, sample))
      sites.push_back({supply, &nodes, sample.kind});
  }
  std::ranges::stable_sort(sites, {}, &Site::kind);
  return sites;
}

std::optional<Site> FindSite(const Books& books, const Option& option, const Supply& supply) {
  const auto sites = SitesFor(books, option);
  const auto found = std::ranges::find(sites, supply, &Site::supply);
  return found == sites.end() ? std::nullopt : std::optional(*found);
}

Survey SurveySite(const Ledger& ledger, const Demand& demand, const Option& option, const Site& site) {
  return Surveyor(ledger, demand, option, /*emptied=*/false).Run(site);
}

Survey SurveyEmptySite(const Ledger& ledger, const Demand& demand, const Option& option, const Site& site) {
  return Surveyor(ledger, demand, option, /*emptied=*/true).Run(site);
}

std::vector<std::string> Pack(Survey survey, int workers) {
  std::ranges::stable_sort(survey.candidates, {}, [](const Candidate& candidate) {
    return std::tuple(candidate.last_resort, candidate.free_devices);
  });
  std::vector<std::string> nodes;
  for (const Candidate& candidate : survey.candidates) {
    const int64_t here = std::min(candidate.workers, workers - std::ssize(nodes));
    nodes.insert(nodes.end(), static_cast<size_t>(here), candidate.book->node->name);
  }
  return nodes;
}

api::Resources FootprintOn(const NodeBook& book, const Option& option, const Supply& supply) {
  api::Resources footprint = option.requests;
  const devices::Offer* offer = option.devices ? book.OfferOf(supply.accelerator) : nullptr;
  if (offer != nullptr) footprint.Add(offer->access.resource, option.devices->count);
  return footprint;
}

std::optional<std::vector<std::string>> Reseat(Ledger ledger, const Demand& demand, const Option& option,
                                               const Supply& supply, std::vector<std::string> plan,
                                               const std::vector<int>& movable) {
  const auto site = FindSite(ledger.books, option, supply);
  if (!site) return std::nullopt;

  // A job keeps the seats it has, even on nodes that are held for another.
  NodeAmounts held = std::exchange(ledger.held, {});
  std::map<std::string_view, Candidate> room;
  for (const Candidate& candidate : SurveySite(ledger, demand, option, *site).candidates) {
    room.emplace(candidate.book->node->name, candidate);
  }
  for (const api::AvoidedNode& avoided : demand.avoided_nodes) room.erase(avoided.name);

  std::vector<int> unseated;
  for (const int rank : movable) {
    std::string& node = plan[static_cast<size_t>(rank)];
    const auto own = room.find(node);
    if (own != room.end() && own->second.workers-- > 0) {
      ledger.taken[node].Add(FootprintOn(*own->second.book, option, supply));
    } else {
      unseated.push_back(rank);
      node.clear();
    }
  }
  if (unseated.empty()) return plan;

  ledger.held = std::move(held);
  Survey survey = SurveySite(ledger, demand, option, *site);
  if (demand.one_per_node) {
    const std::set<std::string_view> occupied(plan.begin(), plan.end());
    std::erase_if(survey.candidates, [&](const Candidate& other) { return occupied.contains(other.book->node->name); });
  }
  std::vector<std::string> seats = Pack(std::move(survey), static_cast<int>(unseated.size()));
  if (seats.size() < unseated.size()) return std::nullopt;
  for (size_t i = 0; i < seats.size(); ++i) plan[static_cast<size_t>(unseated[i])] = std::move(seats[i]);
  return plan;
}

}  // namespace shunter::placement
