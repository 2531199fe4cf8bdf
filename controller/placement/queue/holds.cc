#include "placement/queue/holds.h"

#include <algorithm>

#include "placement/admission/reservations.h"
#include "placement/fit/seating.h"
#include "placement/place.h"

namespace shunter::placement {
namespace {

// With what the job may evict or preempt.
int64_t Attainable(const Inquiry& inquiry, const Candidate& candidate, std::string_view resource) {
  const bool evicting = candidate.offer != nullptr && inquiry.option.tier == api::Tier::kGuaranteed;
  return inquiry.Free(*candidate.book, resource) + (evicting ? candidate.book->spot.Get(resource) : 0);
}

std::vector<Candidate> FreestFirst(const Inquiry& inquiry, std::vector<Candidate> candidates) {
  for (Candidate& candidate : candidates)
    candidate.free_devices = Attainable(inquiry, candidate, candidate.MainResource());
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::free_devices);
  return candidates;
}

struct Seats {
  NodeAmounts nodes;
  int64_t lacking = 0;   // Of the main resource.
  int64_t occupied = 0;  // The seats that are not free yet.
};

Seats FirstSeats(const Inquiry& inquiry, const std::vector<Candidate>& candidates, int64_t count) {
  Seats seats;
  for (auto candidate = candidates.begin(); candidate != candidates.end() && count > 0; ++candidate) {
    const api::Resources footprint = inquiry.FootprintFor(candidate->offer);
    const int64_t here = std::min(candidate->workers, count);
    int64_t free = here;
    for (const auto& [resource, need] : footprint)
      free = std::min(free, Attainable(inquiry, *candidate, resource) / need);
    seats.nodes[candidate->book->node->name].Add(footprint, here);
    seats.lacking += std::max<int64_t>(0, (here * footprint.Get(candidate->MainResource())) - candidate->free_devices);
    seats.occupied += here - std::max<int64_t>(free, 0);
    count -= here;
  }
  return seats;
}

// The domains that would hold the gang, the one closest to being free first, and in each the freest nodes.
std::vector<Candidate> RankNodes(const Inquiry& inquiry) {
  std::multimap<int64_t, std::vector<Candidate>> by_lack;
  for (Domain& domain : SplitIntoDomains(SurveySite(inquiry, Supposing::kJobsGone).candidates, inquiry.option)) {
    if (domain.workers < inquiry.option.workers) continue;
    std::vector<Candidate> candidates = FreestFirst(inquiry, std::move(domain.candidates));
    const int64_t lacking = FirstSeats(inquiry, candidates, inquiry.option.workers).lacking;
    by_lack.emplace(lacking, std::move(candidates));
  }
  std::vector<Candidate> ranked;
  for (const auto& [lacking, candidates] : by_lack) ranked.insert(ranked.end(), candidates.begin(), candidates.end());
  return ranked;
}

// Whether waiting for nodes to drain could turn this refusal, and no other job stands before this one there.
bool CouldHold(const Ledger& ledger, const Demand& demand, const Finding& finding) {
  const bool for_room = finding.reason() == reason::kInsufficientCapacity || finding.reason() == reason::kNodesHeld;
  if (!for_room && finding.reason() != reason::kReserved) return false;
  const Option& option = OptionOf(demand, finding.choice);
  const auto stands_before = [&](const Hold& hold) {
    return hold.supply == finding.supply && hold.tier == option.tier && hold.priority >= ledger.tenant.priority &&
           hold.job != ledger.job;
  };
  const auto cools_down = [&](const api::CoolDown& cool_down) {
    return SupplyOf(cool_down) == finding.supply && !cool_down.growth_only && cool_down.until > ledger.now;
  };
  if (!demand.MayDisplace(option) || std::ranges::any_of(ledger.holds, stands_before) ||
      std::ranges::any_of(demand.cool_downs, cools_down)) {
    return false;
  }
  // A job that needs one device gains nothing by gathering them, and would only jump the other namespaces' turns.
  const auto stock = ledger.books.stocks().find(finding.supply);
  return option.TotalDevices() != 1 ||
         (for_room && stock != ledger.books.stocks().end() && !stock->second.by_free().empty());
}

// A job that runs without end may sit on the seats that look closest to being free.
void FollowProgress(const Ledger& ledger, const Seats& needed, Duration patience, Hold& hold) {
  const auto before = std::ranges::find(ledger.holds, ledger.job, &Hold::job);
  if (before != ledger.holds.end() && before->supply == hold.supply) {
    hold.spare_seats = before->spare_seats;
    hold.least_lacking = before->least_lacking;
    hold.progressed = before->progressed;
  }
  if (needed.lacking < hold.least_lacking) {
    hold.least_lacking = needed.lacking;
    hold.progressed = ledger.now;
  } else if (ledger.now >= hold.progressed + patience) {
    hold.spare_seats += needed.occupied;
    hold.progressed = ledger.now;
  }
}

// Whether the job would be admitted once the jobs on these nodes have left.
bool IsAdmittedOnceDrained(AdmissionRequest request, const NodeAmounts& nodes) {
  request.displaced = [&](const Holding& holding) {
    return std::ranges::any_of(holding.footprint.nodes, [&](const auto& entry) { return nodes.contains(entry.first); });
  };
  return !CheckAdmission(request);
}

}  // namespace

std::optional<Hold> PlanHold(const Ledger& ledger, const Demand& demand, const Verdict& verdict, Duration patience) {
  for (const Finding& finding : verdict.findings) {
    if (!CouldHold(ledger, demand, finding)) continue;
    const Option& option = OptionOf(demand, finding.choice);
    const Site site = *FindSite(ledger.books, option, finding.supply);
    const Inquiry inquiry{ledger, demand, option, site};
    AdmissionRequest request = AdmissionRequest::Of(inquiry);
    // Nodes would drain for nothing while the job is at a limit of its own.
    const auto now = CheckAdmission(request);
    if (now && now->reason() != reason::kReserved && now->reason() != reason::kNodesHeld) continue;
    request.emptied = true;
    if (CheckAdmission(request)) continue;
    const int64_t unpromised = request.devices() - TotalOf(ChargesFor(request));
    // A job that waits for its own reservation takes nothing from the others.
    if (unpromised == 0 && finding.reason() == reason::kReserved) continue;
    const std::vector<Candidate> ranked = RankNodes(inquiry);
    if (ranked.empty()) continue;
    Hold hold{ledger.job, site.supply, option.tier, ledger.tenant.priority, unpromised};
    FollowProgress(ledger, FirstSeats(inquiry, ranked, option.workers), patience, hold);
    hold.nodes = FirstSeats(inquiry, ranked, option.workers + hold.spare_seats).nodes;
    if (IsAdmittedOnceDrained(request, hold.nodes)) return hold;
  }
  return std::nullopt;
}

std::set<Supply> SuppliesUnder(const Hold& hold, const Books& books) {
  std::set<Supply> supplies = {hold.supply, {}};
  for (const auto& [node, amounts] : hold.nodes) {
    const NodeBook* book = books.Find(node);
    for (size_t i = 0; book != nullptr && i < book->stocks.size(); ++i) supplies.insert(book->stocks[i]->supply);
  }
  return supplies;
}

}  // namespace shunter::placement
