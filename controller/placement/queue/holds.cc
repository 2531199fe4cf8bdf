#include "placement/queue/holds.h"

#include <algorithm>

#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/place.h"

namespace shunter::placement {
namespace {

// With what the job may evict or preempt.
int64_t Attainable(const FitRequest& fit, const Candidate& candidate, std::string_view resource) {
  const bool evicting = candidate.offer != nullptr && fit.option.tier == api::Tier::kGuaranteed;
  return fit.Free(*candidate.info, resource) + (evicting ? candidate.info->spot.Get(resource) : 0);
}

std::vector<Candidate> FreestFirst(const FitRequest& fit, std::vector<Candidate> candidates) {
  for (Candidate& candidate : candidates) candidate.free_devices = Attainable(fit, candidate, candidate.MainResource());
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::free_devices);
  return candidates;
}

struct Seats {
  NodeAmounts nodes;
  int64_t lacking = 0;   // Of the main resource.
  int64_t occupied = 0;  // The seats that are not free yet.
};

Seats FirstSeats(const FitRequest& fit, const std::vector<Candidate>& candidates, int64_t count) {
  Seats seats;
  for (auto candidate = candidates.begin(); candidate != candidates.end() && count > 0; ++candidate) {
    const api::Resources footprint = NodeRequests(fit.view.cache, fit.option, candidate->offer);
    const int64_t here = std::min(candidate->workers, count);
    int64_t free = here;
    for (const auto& [resource, need] : footprint) free = std::min(free, Attainable(fit, *candidate, resource) / need);
    seats.nodes[candidate->info->node->name].Add(footprint, here);
    seats.lacking += std::max<int64_t>(0, (here * footprint.Get(candidate->MainResource())) - candidate->free_devices);
    seats.occupied += here - std::max<int64_t>(free, 0);
    count -= here;
  }
  return seats;
}

// The domains that would hold the gang, the one closest to being free first, and in each the freest nodes.
std::vector<Candidate> RankNodes(const FitRequest& fit) {
  std::multimap<int64_t, std::vector<Candidate>> by_lack;
  for (Domain& domain : SplitIntoDomains(FilterNodes(fit, Assuming::kJobsGone).candidates, fit.option)) {
    if (domain.workers < fit.option.workers) continue;
    std::vector<Candidate> candidates = FreestFirst(fit, std::move(domain.candidates));
    const int64_t lacking = FirstSeats(fit, candidates, fit.option.workers).lacking;
    by_lack.emplace(lacking, std::move(candidates));
  }
  std::vector<Candidate> ranked;
  for (const auto& [lacking, candidates] : by_lack) ranked.insert(ranked.end(), candidates.begin(), candidates.end());
  return ranked;
}

// Whether waiting for nodes to drain could turn this refusal, and no other job stands before this one there.
bool CouldHold(const CacheView& view, const Demand& demand, const Rejection& rejection) {
  const bool for_room = rejection.reason() == reason::kInsufficientCapacity || rejection.reason() == reason::kNodesHeld;
  if (!for_room && rejection.reason() != reason::kReserved) return false;
  const Option& option = OptionOf(demand, rejection.choice);
  const auto stands_before = [&](const Hold& hold) {
    return hold.flavor == rejection.flavor && hold.tier == option.tier && hold.priority >= view.requester.priority &&
           hold.job != view.job;
  };
  const auto cools_down = [&](const api::CoolDown& cool_down) {
    return FlavorOf(cool_down) == rejection.flavor && !cool_down.growth_only && cool_down.until > view.now;
  };
  if (!demand.MayDisplace(option) || std::ranges::any_of(view.holds, stands_before) ||
      std::ranges::any_of(demand.cool_downs, cools_down)) {
    return false;
  }
  // A job that needs one device gains nothing by gathering them, and would only jump the other namespaces' turns.
  const FlavorInfo* flavor_info = view.cache.FindFlavor(rejection.flavor);
  return option.TotalDevices() != 1 || (for_room && flavor_info != nullptr && !flavor_info->by_free().empty());
}

// A job that runs without end may sit on the seats that look closest to being free.
void FollowProgress(const CacheView& view, const Seats& needed, Duration widen_after, Hold& hold) {
  const auto before = std::ranges::find(view.holds, view.job, &Hold::job);
  if (before != view.holds.end() && before->flavor == hold.flavor) {
    hold.spare_seats = before->spare_seats;
    hold.least_lacking = before->least_lacking;
    hold.progressed = before->progressed;
  }
  if (needed.lacking < hold.least_lacking) {
    hold.least_lacking = needed.lacking;
    hold.progressed = view.now;
  } else if (view.now >= hold.progressed + widen_after) {
    hold.spare_seats += needed.occupied;
    hold.progressed = view.now;
  }
}

// Whether the job would be admitted once the jobs on these nodes have left.
bool IsAdmittedOnceDrained(AdmissionRequest request, const NodeAmounts& nodes) {
  request.displaced = [&](const Allocation& allocation) {
    return std::ranges::any_of(allocation.footprint.nodes,
                               [&](const auto& entry) { return nodes.contains(entry.first); });
  };
  return !CheckAdmission(request);
}

}  // namespace

std::optional<Hold> PlanHold(const CacheView& view, const Demand& demand, const Verdict& verdict,
                             Duration widen_after) {
  for (const Rejection& rejection : verdict.rejections) {
    if (!CouldHold(view, demand, rejection)) continue;
    const Option& option = OptionOf(demand, rejection.choice);
    const NodeGroup node_group = *FindNodeGroup(view.cache, option, rejection.flavor);
    const FitRequest fit{view, demand, option, node_group};
    AdmissionRequest request = AdmissionRequest::Of(fit);
    // Nodes would drain for nothing while the job is at a limit of its own.
    const auto now = CheckAdmission(request);
    if (now && now->reason() != reason::kReserved && now->reason() != reason::kNodesHeld) continue;
    request.emptied = true;
    if (CheckAdmission(request)) continue;
    const int64_t unreserved = request.devices() - TotalOf(ChargesFor(request));
    // A job that waits for its own reservation takes nothing from the others.
    if (unreserved == 0 && rejection.reason() == reason::kReserved) continue;
    const std::vector<Candidate> ranked = RankNodes(fit);
    if (ranked.empty()) continue;
    Hold hold{view.job, node_group.flavor, option.tier, view.requester.priority, unreserved};
    FollowProgress(view, FirstSeats(fit, ranked, option.workers), widen_after, hold);
    hold.nodes = FirstSeats(fit, ranked, option.workers + hold.spare_seats).nodes;
    if (IsAdmittedOnceDrained(request, hold.nodes)) return hold;
  }
  return std::nullopt;
}

std::set<Flavor> FlavorsUnder(const Hold& hold, const ClusterCache& cache) {
  std::set<Flavor> flavors = {hold.flavor, {}};
  for (const auto& [node, amounts] : hold.nodes) {
    const NodeInfo* info = cache.Find(node);
    for (size_t i = 0; info != nullptr && i < info->flavor_infos.size(); ++i)
      flavors.insert(info->flavor_infos[i]->flavor);
  }
  return flavors;
}

}  // namespace shunter::placement
