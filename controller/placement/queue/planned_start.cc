#include "placement/queue/planned_start.h"

#include <algorithm>

#include "placement/admission/admission.h"
#include "placement/fit/seating.h"
#include "placement/fit/topology.h"
#include "placement/preemption/victims.h"

namespace shunter::placement {
namespace {

// Room for one worker.
struct FutureSeat {
  Time from;
  int64_t taken = 0;  // The less of a node is in use, the sooner it may come free ahead of time.
  const Candidate* candidate = nullptr;
  bool awaited = false;  // It takes more than an eviction.

  auto Rank() const { return std::tie(from, taken, candidate); }
};

class Planner {
 public:
  Planner(const FitRequest& fit, std::optional<Time> so_far) : fit_(fit), evicts_(MayEvict(fit)), so_far_(so_far) {}

  // The seats that are all free soonest, the last one last. Empty if there are too few.
  std::vector<FutureSeat> EarliestSeats(const std::vector<Domain>& domains) {
    std::vector<FutureSeat> best;
    for (const Domain& domain : domains) {
      std::vector<FutureSeat> seats;
      for (const Candidate& candidate : domain.candidates) AddSeatsOn(candidate, seats);
      if (!fit_.option.topology.segments.empty()) seats = InWholeSegments(std::move(seats));
      if (std::ssize(seats) < fit_.option.workers) continue;
      std::ranges::nth_element(seats, seats.begin() + fit_.option.workers - 1, {}, &FutureSeat::Rank);
      seats.resize(static_cast<size_t>(fit_.option.workers));
      if (best.empty() || seats.back().from < best.back().from) best = std::move(seats);
    }
    return best;
  }

  bool IsAdmittedAt(Time time) const {
    AdmissionRequest request = AdmissionRequest::Of(fit_);
    request.now = std::max(time, request.now);
    request.memo = nullptr;
    request.displaced = [&](const Allocation& allocation) { return FreeBy(allocation) <= request.now; };
    return !CheckAdmission(request);
  }

 private:
  std::vector<FutureSeat> InWholeSegments(std::vector<FutureSeat> seats) const {
    std::ranges::sort(seats, {}, &FutureSeat::Rank);
    std::vector<Candidate> singles;
    singles.reserve(seats.size());
    for (const FutureSeat& seat : seats) singles.push_back({.info = seat.candidate->info, .workers = 1});
    std::vector<FutureSeat> taken;
    for (size_t index = 0;
         const Candidate& single : FirstWholeSegments(std::move(singles), fit_.option.workers, fit_)) {
      if (single.workers > 0) taken.push_back(seats[index]);
      ++index;
    }
    return taken;
  }

  bool Evicts(const Allocation& allocation) const { return evicts_ && MayBeEvicted(allocation, fit_); }

  Time FreeBy(const Allocation& allocation) const {
    const Time own = allocation.FreeFor(fit_.demand.evicted_by);
    if (!evicts_ || !MayEverBeEvicted(allocation, fit_)) return own;
    // A new plan waits for a pool's `minRunSeconds`. One that stands does not move for it.
    const Duration grace = allocation.terms.GraceIfEvicted();
    const Time unprotected = allocation.terms.protected_until.value_or(fit_.view.now) + grace;
    return std::min(own, std::max(fit_.view.now + grace, std::min(unprotected, so_far_.value_or(Time::max()))));
  }

  // The seats that the amounts make, which are in the order of `needs_`.
  int64_t SeatsIn(const std::vector<int64_t>& free, int64_t most) const {
    for (size_t index = 0; const auto& [resource, need] : needs_) most = std::min(most, free[index++] / need);
    return most;
  }

  void Release(const Allocation& holder, const NodeInfo& info, std::vector<int64_t>& free) const {
    const api::Resources& held = holder.On(info.node->name);
    for (size_t index = 0; const auto& [resource, need] : needs_) free[index++] += held.Get(resource);
  }

  void AddSeatsOn(const Candidate& candidate, std::vector<FutureSeat>& seats) {
    const NodeInfo& info = *candidate.info;
    if (const std::string_view main = candidate.MainResource(); std::exchange(main_, main) != main)
      needs_ = NodeRequests(fit_.view.cache, fit_.option, candidate.offer);
    free_.clear();
    for (const auto& [resource, need] : needs_) free_.push_back(fit_.Free(info, resource));
    for (const Hold& hold : fit_.view.holds) {
      if (!fit_.view.IsBehind(hold, fit_.option.tier)) continue;
      const api::Resources& held = AmountsOn(hold.nodes, info.node->name);
      for (size_t index = 0; const auto& [resource, need] : needs_) free_[index++] -= held.Get(resource);
    }
    attainable_ = free_;
    ends_.clear();
    for (const Allocation* holder : info.holders) {
      if (Evicts(*holder)) Release(*holder, info, attainable_);
      if (const Time end = FreeBy(*holder); end != Time::max()) ends_.emplace_back(end, holder);
    }
    std::ranges::sort(ends_);
    const int64_t ready = SeatsIn(attainable_, candidate.workers);
    const int64_t taken = -fit_.Free(info, main_);
    int64_t added = 0;
    const auto add = [&](Time from) {
      for (const int64_t all = SeatsIn(free_, candidate.workers); added < all; ++added)
        seats.push_back({from, taken, &candidate, added >= ready});
    };
    add(Time::min());
    for (const auto& [end, holder] : ends_) {
      Release(*holder, info, free_);
      add(end);
    }
  }

  const FitRequest& fit_;
  const bool evicts_;
  const std::optional<Time> so_far_;
  // Of the node that is being looked at.
  std::string_view main_;
  api::Resources needs_;
  std::vector<int64_t> free_;
  std::vector<int64_t> attainable_;
  std::vector<std::pair<Time, const Allocation*>> ends_;
};

// When a reservation, a limit or a quota might let the job in. Far ones are thinned out, since each costs a check.
std::set<Time> EndsAfter(Time time, const ClusterCache& cache) {
  std::vector<Time> ends;
  for (const auto& [job, allocation] : cache.allocations()) {
    if (const Time end = allocation.terms.FreeBy(); end > time && end != Time::max()) ends.push_back(end);
  }
  std::ranges::sort(ends);
  std::set<Time> some;
  for (size_t index = 0; index < ends.size(); index += 1 + (index / 4)) some.insert(ends[index]);
  if (!ends.empty()) some.insert(ends.back());
  return some;
}

}  // namespace

std::vector<Candidate> CandidatesOnceDrained(const FitRequest& fit, const NodeSubset& among) {
  return among ? CandidatesAmong(fit, *among, Assuming::kJobsGone) : FilterNodes(fit, Assuming::kJobsGone).candidates;
}

std::optional<PlannedStart> PlanStart(FitRequest& fit, const NodeSubset& among, std::optional<Time> so_far) {
  const CacheView& view = fit.view;
  if (!view.cache.HasEnds()) return std::nullopt;
  Planner planner(fit, so_far);
  // The later it starts, the more nodes it would keep into their maintenance, and without those it is later still.
  for (;;) {
    const std::vector<Domain> domains = SplitIntoDomains(CandidatesOnceDrained(fit, among), fit);
    const std::vector<FutureSeat> seats = planner.EarliestSeats(domains);
    if (seats.empty()) return std::nullopt;
    Time start = seats.back().from;
    if (!planner.IsAdmittedAt(start)) {
      std::set<Time> times = among ? std::set<Time>() : EndsAfter(start, view.cache);
      if (so_far > start) times.insert(*so_far);
      const auto admitted = std::ranges::find_if(times, [&](Time time) { return planner.IsAdmittedAt(time); });
      if (admitted == times.end()) return std::nullopt;
      start = *admitted;
    } else if (std::ranges::none_of(seats, &FutureSeat::awaited)) {
      // It was refused for something that no plan sees, so Spot jobs would leave in vain.
      return std::nullopt;
    }
    fit.delay = std::max(start, view.now + fit.delay) - view.now;
    const auto is_lost = [&](const FutureSeat& seat) {
      return view.RunsIntoMaintenance(*seat.candidate->info, fit.option.tier, fit.option.choice, fit.delay);
    };
    if (std::ranges::any_of(seats, is_lost)) continue;
    PlannedStart plan{start};
    for (const FutureSeat& seat : seats)
      plan.nodes[seat.candidate->info->node->name].Add(NodeRequests(view.cache, fit.option, seat.candidate->offer));
    return plan;
  }
}

}  // namespace shunter::placement
