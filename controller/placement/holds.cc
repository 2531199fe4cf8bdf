#include "placement/holds.h"

#include <algorithm>

#include "placement/place.h"
#include "placement/rules.h"
#include "placement/seating.h"

namespace shunter::placement {
namespace {

// The seats of one domain, and how much of what they need is still in use.
std::pair<int64_t, NodeAmounts> ClosestToFree(const Inquiry& inquiry, std::vector<Candidate> candidates) {
  const auto free = [&](const Candidate& candidate) {
    const auto resource = candidate.offer != nullptr ? std::string_view(candidate.offer->access.resource) : api::kCpu;
    const bool evicting = candidate.offer != nullptr && inquiry.option.tier == api::Tier::kGuaranteed;
    return candidate.book->Free(resource) + (evicting ? candidate.book->spot.Get(resource) : 0);
  };
  std::vector<std::pair<int64_t, size_t>> order;
  order.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) order.emplace_back(-free(candidates[i]), i);
  std::ranges::sort(order);
  std::pair<int64_t, NodeAmounts> seats;
  int64_t unseated = inquiry.option.workers;
  for (auto next = order.begin(); next != order.end() && unseated > 0; ++next) {
    const Candidate& candidate = candidates[next->second];
    const int64_t here = std::min(candidate.workers, unseated);
    seats.first += next->first;
    seats.second[candidate.book->node->name].Add(inquiry.FootprintFor(candidate.offer), here);
    unseated -= here;
  }
  return seats;
}

// Whether waiting for nodes to drain could turn this refusal, and no other job stands before this one there.
bool CouldHold(const Ledger& ledger, const Demand& demand, const Finding& finding) {
  if (finding.refusal != Refusal::kInsufficientCapacity && finding.refusal != Refusal::kReserved) return false;
  const Option& option = OptionOf(demand, finding.choice);
  const auto stands_before = [&](const Hold& hold) {
    return hold.supply == finding.supply && ledger.IsBoundBy(hold, option.tier);
  };
  if (std::ranges::any_of(ledger.holds, stands_before)) return false;
  // A job that needs one device gains nothing by gathering them, and would only jump the other namespaces' turns.
  const auto stock = ledger.books.stocks().find(finding.supply);
  return option.TotalDevices() != 1 || (finding.refusal == Refusal::kInsufficientCapacity &&
                                        stock != ledger.books.stocks().end() && !stock->second.by_free().empty());
}

}  // namespace

std::optional<Hold> PlanHold(const Ledger& ledger, const Demand& demand, const Verdict& verdict) {
  if (!demand.MayDisplace()) return std::nullopt;
  for (const Finding& finding : verdict.findings) {
    if (!CouldHold(ledger, demand, finding)) continue;
    const Option& option = OptionOf(demand, finding.choice);
    const Site site = *FindSite(ledger.books, option, finding.supply);
    const Inquiry inquiry{ledger, demand, option, site};
    const auto charges = CheckEntitlement(inquiry, /*emptied=*/true);
    if (!charges) continue;
    // Nodes would drain for nothing while the job is at its limit.
    if (const auto now = CheckEntitlement(inquiry); !now && now.error().refusal == Refusal::kPoolLimit) continue;
    std::optional<std::pair<int64_t, NodeAmounts>> best;
    for (Domain& domain : SplitIntoDomains(SurveySite(inquiry, Supposing::kEmptied).candidates, option)) {
      if (domain.workers < option.workers) continue;
      auto seats = ClosestToFree(inquiry, std::move(domain.candidates));
      if (!best || seats.first < best->first) best = std::move(seats);
    }
    if (!best) continue;
    const int64_t unpromised = DevicesOn(option, site) - TotalOf(*charges);
    // A job that waits for its own reservation takes nothing from the others.
    if (unpromised == 0 && finding.refusal == Refusal::kReserved) continue;
    return Hold{ledger.job, site.supply, option.tier, ledger.tenant.priority, unpromised, std::move(best->second)};
  }
  return std::nullopt;
}

}  // namespace shunter::placement
