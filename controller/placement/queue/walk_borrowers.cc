// Jobs of tier Auto that run as Spot become Guaranteed where they are.
#include <algorithm>

#include "placement/queue/walk.h"

namespace shunter::placement {
namespace {

// Whether a hold or a maintenance counts on evicting it.
bool IsWantedGone(const Allocation& own, const FitRequest& fit) {
  for (const auto& [node, amounts] : own.footprint.nodes) {
    const NodeInfo& info = *fit.view.cache.Find(node);
    if (fit.view.RunsIntoMaintenance(info, api::Tier::kGuaranteed, fit.option.choice)) return true;
    for (const auto& [resource, amount] : amounts) {
      const int64_t held = fit.Held(info, resource);
      if (held > 0 && info.Free(resource) + info.spot.Get(resource) - amount < held) return true;
    }
  }
  return false;
}

}  // namespace

// Nothing unless it would be admitted as Guaranteed on the nodes that it has.
std::optional<api::Admission> Queue::Walk::TermsOfPromotion(const QueuedJob& borrower) {
  const Allocation* own = cache_.FindAllocation(borrower.job);
  if (own == nullptr || !own->terms.IsSpot() || own->terms.leaving ||
      own->terms.admission.number != borrower.admissions || !cache_.PreemptorsOf(own->key).empty())
    return std::nullopt;
  const NodeGroup node_group{own->terms.flavor, cache_.FindFlavor(own->terms.flavor)};
  if (node_group.pool() != nullptr && !node_group.pool()->Admits(api::Tier::kGuaranteed)) return std::nullopt;
  // The memo is right for it too, since a Spot job counts against no reservation.
  const CacheView view{cache_, now_, borrower.job, borrower.requester, {}, queue_.holds_, &memo_};
  FitRequest fit{view, borrower.demand, borrower.demand.options.front(), node_group};
  const AdmissionRequest request = AdmissionRequest::Of(fit);
  fit.heeds_holds = !IsCovered(request);
  if (CheckAdmission(request) || IsWantedGone(*own, fit)) return std::nullopt;
  api::Admission admission = own->terms.admission;
  admission.tier = api::Tier::kGuaranteed;
  admission.charges = ChargesFor(request);
  return admission;
}

void Queue::Walk::LineUpBorrowers() {
  if (!std::exchange(queue_.borrowers_due_, false)) return;
  for (const auto& [job, borrower] : queue_.borrowers_) {
    if (TermsOfPromotion(borrower))
      borrowers_.emplace(std::pair(placement::ScoreOf({borrower.requester, borrower.demand, borrower.created}, cache_),
                                   borrower.created),
                         &borrower);
  }
}

// With no line, all that are left.
void Queue::Walk::PromoteBefore(const Line* line) {
  if (borrowers_.empty()) return;
  const auto end = line == nullptr ? borrowers_.end()
                                   : borrowers_.upper_bound({TurnOf(*line).score, (*line->jobs.begin())->created});
  for (auto next = borrowers_.begin(); next != end; next = borrowers_.erase(next)) {
    const std::string& job = next->second->job;
    const auto admission = TermsOfPromotion(*next->second);
    if (!admission) continue;
    const Allocation& own = *cache_.FindAllocation(job);
    AllocationTerms terms = own.terms;
    terms.admission = *admission;
    cache_.SetAllocation(job, own.footprint, std::move(terms));
    memo_.availabilities.clear();
    round_.promotions.push_back({job, *admission});
  }
}

}  // namespace shunter::placement
