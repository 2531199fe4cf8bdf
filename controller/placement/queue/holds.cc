#include "placement/queue/holds.h"

#include <algorithm>
#include <ranges>

#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/fit/topology.h"
#include "placement/place.h"
#include "placement/queue/planned_start.h"

namespace shunter::placement {
namespace {

// With what the job may evict or preempt.
int64_t Attainable(const FitRequest& fit, const Candidate& candidate, std::string_view resource) {
  const bool evicting = candidate.offer != nullptr && fit.option.tier == api::Tier::kGuaranteed;
  return fit.Free(*candidate.info, resource) + (evicting ? candidate.info->spot.Get(resource) : 0);
}

std::vector<Candidate> FreestFirst(const FitRequest& fit, std::vector<Candidate> candidates) {
  for (Candidate& candidate : candidates) candidate.free_devices = Attainable(fit, candidate, candidate.MainResource());
  std::ranges::stable_sort(candidates, {},
                           [](const Candidate& one) { return std::pair(-one.free_devices, one.last_resort); });
  return candidates;
}

struct Seats {
  NodeAmounts nodes;
  int64_t lacking = 0;   // Of the main resource.
  int64_t occupied = 0;  // The seats that are not free yet.
};

Seats FirstSeats(const FitRequest& fit, std::span<const Candidate> candidates, int64_t count) {
  std::vector<Candidate> in_segments;
  if (!fit.option.topology.segments.empty()) {
    in_segments = FirstWholeSegments({candidates.begin(), candidates.end()}, count, fit);
    std::erase_if(in_segments, [](const Candidate& candidate) { return candidate.workers == 0; });
    candidates = in_segments;
    count = INT64_MAX;
  }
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
std::vector<Candidate> RankNodes(const FitRequest& fit, const NodeSubset& among) {
  std::multimap<int64_t, std::vector<Candidate>> by_lack;
  for (Domain& domain : SplitIntoDomains(CandidatesOnceDrained(fit, among), fit)) {
    if (domain.workers < fit.option.workers) continue;
    std::vector<Candidate> candidates = FreestFirst(fit, std::move(domain.candidates));
    const int64_t lacking = FirstSeats(fit, candidates, fit.option.workers).lacking;
    by_lack.emplace(lacking, std::move(candidates));
  }
  std::vector<Candidate> ranked;
  for (const auto& [lacking, candidates] : by_lack) ranked.insert(ranked.end(), candidates.begin(), candidates.end());
  return ranked;
}

// Whether waiting for nodes could turn this refusal, and no other job stands before this one there.
bool CouldHold(const CacheView& view, const Demand& demand, const Rejection& rejection, bool planned_there) {
  const Option& option = OptionOf(demand, rejection.choice);
  const auto cools_down = [&](const api::CoolDown& cool_down) {
    return FlavorOf(cool_down) == rejection.flavor && !cool_down.growth_only && cool_down.until > view.now;
  };
  return (IsForRoom(rejection.reason()) || planned_there) && !rejection.as_spot && demand.MayDisplace(option) &&
         !IsHoldTaken(view.holds, view.job, view.requester, rejection.flavor, option.tier) &&
         std::ranges::none_of(demand.cool_downs, cools_down);
}

// A job that needs one device gains nothing by gathering them, and would only jump the other namespaces' turns.
// Smaller partitions that overlap it do have to be gathered.
bool GainsByDraining(const FitRequest& fit, const Rejection& rejection) {
  return fit.option.TotalDevices() != 1 ||
         (rejection.reason() != reason::kReserved && fit.node_group.flavor_info != nullptr &&
          (!fit.node_group.flavor_info->by_free().empty() || fit.node_group.flavor_info->blocked() > 0));
}

// A job that runs without end may sit on the seats that look closest to being free.
void FollowProgress(const CacheView& view, const Seats& needed, Duration widen_after, Hold& hold) {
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
  request.emptied = true;
  request.displaced = [&](const Allocation& allocation) {
    return std::ranges::any_of(allocation.footprint.nodes,
                               [&](const auto& entry) { return nodes.contains(entry.first); });
  };
  return !CheckAdmission(request);
}

// Each of these two gives the hold its nodes, or is false.
bool TryPlannedStart(FitRequest& fit, const NodeSubset& among, Hold& hold) {
  auto plan = PlanStart(fit, among, hold.start);
  if (!plan) return false;
  hold.start = plan->start;
  hold.nodes = std::move(plan->nodes);
  hold.spare_seats = 0;
  hold.least_lacking = INT64_MAX;
  return true;
}

bool TryDraining(const FitRequest& fit, const NodeSubset& among, Duration widen_after, Hold& hold) {
  const std::vector<Candidate> ranked = RankNodes(fit, among);
  if (ranked.empty()) return false;
  FollowProgress(fit.view, FirstSeats(fit, ranked, fit.option.workers), widen_after, hold);
  hold.start.reset();
  hold.nodes = FirstSeats(fit, ranked, fit.option.workers + hold.spare_seats).nodes;
  return IsAdmittedOnceDrained(AdmissionRequest::Of(fit), hold.nodes);
}

NodeSubset NodesOf(const Hold& hold) {
  const auto names = std::views::keys(hold.nodes);
  return NodeSubset(std::in_place, names.begin(), names.end());
}

bool StartsSooner(const Hold& hold, const Hold& other) {
  return hold.start.value_or(Time::max()) < other.start.value_or(Time::max());
}

std::optional<Hold> HoldAgainst(const Rejection& rejection, const CacheView& view, const Demand& demand,
                                Duration widen_after) {
  const Hold* before = FindHold(view.holds, view.job);
  Hold hold{.job = view.job, .flavor = rejection.flavor, .since = view.now};
  if (before != nullptr && before->IsRestored()) hold.start = before->start;
  if (before != nullptr && !before->IsRestored() && before->flavor == rejection.flavor &&
      before->choice == rejection.choice)
    hold = *before;
  if (!CouldHold(view, demand, rejection, hold.start.has_value())) return std::nullopt;
  const Option& option = OptionOf(demand, rejection.choice);
  const auto node_group = FindNodeGroup(view.cache, option, rejection.flavor);
  if (!node_group) return std::nullopt;
  FitRequest fit{view, demand, option, *node_group};
  AdmissionRequest request = AdmissionRequest::Of(fit);
  // Nodes would be kept for nothing while the job is at a limit of its own, unless that lifts by its planned start.
  const auto refusal = CheckAdmission(request);
  const bool at_limit = !IsForRoom(rejection.reason()) || (refusal && !IsForRoom(refusal->reason()));
  if (at_limit && !hold.start) return std::nullopt;
  request.emptied = true;
  if (CheckAdmission(request)) return std::nullopt;
  hold.tier = option.tier;
  hold.requester = view.requester;
  hold.choice = option.choice;
  hold.evicted_by = demand.evicted_by;
  hold.devices = request.devices();
  hold.unreserved = hold.devices - TotalOf(ChargesFor(request));
  // A job that waits for its own reservation takes nothing from the others.
  if (hold.unreserved == 0 && rejection.reason() == reason::kReserved) return std::nullopt;
  // A plan that still stands changes only for a sooner one.
  Hold kept = hold;
  FitRequest as_planned = fit;
  const bool stands = hold.start && TryPlannedStart(as_planned, NodesOf(hold), kept);
  if (TryPlannedStart(fit, std::nullopt, hold) && (!stands || StartsSooner(hold, kept))) return hold;
  if (stands) return kept;
  if (at_limit || !GainsByDraining(fit, rejection) || !TryDraining(fit, std::nullopt, widen_after, hold))
    return std::nullopt;
  return hold;
}

}  // namespace

std::optional<Hold> PlanHold(const CacheView& view, const Demand& demand, const Verdict& verdict,
                             Duration widen_after) {
  std::optional<Hold> best;
  for (const Rejection& rejection : verdict.rejections) {
    auto hold = HoldAgainst(rejection, view, demand, widen_after);
    if (hold && (!best || StartsSooner(*hold, *best))) best = std::move(hold);
    if (best && !view.cache.HasEnds()) break;
  }
  return best;
}

Hold ImproveHold(const CacheView& view, const Demand& demand, const Hold& hold, const std::set<std::string>& gained,
                 Duration widen_after) {
  const Option& option = OptionOf(demand, hold.choice);
  const auto node_group = FindNodeGroup(view.cache, option, hold.flavor);
  if (!node_group || hold.IsRestored()) return hold;
  FitRequest fit{view, demand, option, *node_group};
  NodeSubset among = NodesOf(hold);
  among->insert(gained.begin(), gained.end());
  Hold better = hold;
  if (TryPlannedStart(fit, among, better)) return StartsSooner(better, hold) ? better : hold;
  return !hold.start && TryDraining(fit, among, widen_after, better) ? better : hold;
}

bool IsHoldTaken(std::span<const Hold> holds, std::string_view job, const Requester& requester, const Flavor& flavor,
                 api::Tier tier) {
  return std::ranges::any_of(holds, [&](const Hold& hold) {
    return hold.tier == tier && !requester.Outranks(hold.requester) && hold.flavor == flavor && hold.job != job &&
           !hold.IsRestored();
  });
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
