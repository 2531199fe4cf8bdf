// What each job has in the cache.
#include <algorithm>

#include "engine/cluster_state.h"
#include "lifecycle/allocation.h"
#include "placement/place.h"

namespace shunter::engine {
namespace {

// Pods that are on their way, or not yet bound. Only the seats that the job has given up tell where they will land.
bool AwaitsPodsOfADroppedPlan(const JobSlot& slot) {
  if (!slot.unseen.empty()) return true;
  const JobInfo* info = slot.info.get();
  if (info != nullptr && info->Intended().internal.IsPlaced() && !info->job->meta.deleted) {
    return false;
  }
  const auto may_yet_be_bound = [](const auto& entry) {
    const api::Worker& pod = *entry.second;
    return !pod.step && pod.node.empty() && !pod.terminal && !pod.deletion_deadline;
  };
  return std::ranges::any_of(slot.workers, may_yet_be_bound) ||
         (info != nullptr &&
          std::ranges::any_of(info->creating, [](const auto& pod) { return !pod.first.step && pod.second.sent; }));
}

// Takes out of the job's footprint what it has not on its own terms. The seats that it is about to have count too.
placement::Footprint TakeBorrowed(const JobInfo& info, const lifecycle::Children& children,
                                  const placement::ClusterCache& cache, placement::Footprint& footprint) {
  placement::Footprint own;
  bool any = false;
  for (const api::TrainJobStatus* status : {&info.job->status, info.pending ? &info.pending->status : nullptr}) {
    if (status == nullptr || !status->internal.IsPlaced()) continue;
    const auto part = lifecycle::OwnFootprintOf(*info.job, *status, info.resolution, children.workers, cache);
    any = any || part;
    if (part || info.pending)
      own.RaiseTo(part ? *part : lifecycle::FootprintOf(*info.job, *status, info.resolution, children.workers, cache));
  }
  placement::Footprint borrowed;
  if (!any) return borrowed;
  for (auto& [node, amounts] : footprint.nodes) {
    for (const auto& [resource, amount] : api::Resources(amounts)) {
      const int64_t beyond = amount - placement::AmountsOn(own.nodes, node).Get(resource);
      if (beyond <= 0) continue;
      borrowed.nodes[node].Add(resource, beyond);
      amounts.Add(resource, -beyond);
    }
  }
  std::erase_if(footprint.nodes, [](const auto& entry) { return entry.second.empty(); });
  return borrowed;
}

}  // namespace

void ClusterState::UpdateAllocation(const std::string& key, const JobSlot& slot, const lifecycle::Children& children) {
  const JobInfo* info = slot.info.get();
  if (info != nullptr && info->grant) return;
  placement::Footprint footprint;
  placement::AllocationTerms terms;
  if (info != nullptr) {
    const auto footprint_under = [&](const api::TrainJobStatus& status) {
      return lifecycle::FootprintOf(*info->job, status, info->resolution, children.workers, cache);
    };
    // A plan counts from the decision, and a release only once it is stored.
    footprint = footprint_under(info->job->status);
    if (info->pending) footprint.RaiseTo(footprint_under(info->pending->status));
    const bool planned = info->Intended().internal.IsPlaced();
    terms = lifecycle::TermsOf(*info->job, planned ? info->Intended() : info->job->status);
    if (info->promotion && info->promotion->number == terms.admission.number && planned)
      terms.admission = *info->promotion;
    if (const auto until = lifecycle::ProtectedUntil(info->Intended(), cache); until > cache.teams().usage().now())
      terms.protected_until = std::max(terms.protected_until, until);
    for (const api::CoolDown& cool_down : info->Intended().internal.avoid.cool_downs) {
      if (cool_down.stock_out) NoteStockOut(placement::FlavorOf(cool_down), *cool_down.stock_out, info->job->meta.ns);
    }
  } else {
    footprint = lifecycle::FootprintOfPods(children.workers);
  }
  footprint.RaiseTo(slot.claimed);
  const std::string borrowed_key = placement::BorrowedKeyOf(key);
  if (AwaitsPodsOfADroppedPlan(slot)) {
    placement::Footprint before = cache.FootprintOf(key);
    before.Add(cache.FootprintOf(borrowed_key), 1);
    footprint.RaiseTo(before);
  }
  // Pods that remain under the name of a job which has never been placed are its steps, or a deleted job's.
  if (info == nullptr || info->Intended().attempt == 0)
    terms = lifecycle::TermsOfPods(children.workers, slot.deleted_uid);
  terms.stuck = terms.leaving && slot.stuck_workers > 0;
  if (terms.leaving) terms.deletion_deadline = lifecycle::LastDeletionDeadline(children.workers);
  // Admission may have changed the pods' own, and format 1 did not store it.
  for (const lifecycle::WorkerPtr& pod : children.workers) {
    if (pod->HoldsResources()) terms.admission.grace = std::max(terms.admission.grace, pod->grace_period);
  }
  terms.podless = std::ranges::all_of(children.workers, &api::Worker::terminal);
  terms.pod_priority = lifecycle::LowestPriority(children.workers);
  const uint64_t changes = cache.changes();

  if (const placement::Allocation* before = cache.FindAllocation(key)) {
    if (terms.leaving) terms.end = before->terms.end;
    if (info == nullptr) terms.group = before->terms.group;  // A deleted job has its turn until its pods are gone.
  }
  placement::Footprint borrowed;
  placement::AllocationTerms borrowed_terms;
  if (info != nullptr) borrowed = TakeBorrowed(*info, children, cache, footprint);
  if (!borrowed.empty()) {
    borrowed_terms =
        lifecycle::BorrowedTerms(terms, info->Intended().internal.IsPlaced() ? info->Intended() : info->job->status);
    borrowed_terms.stuck = slot.stuck_workers > 0;
  }
  cache.SetAllocation(borrowed_key, std::move(borrowed), std::move(borrowed_terms));
  cache.SetAllocation(key, std::move(footprint), std::move(terms));
  if (cache.changes() == changes) return;
  for (const std::string& victim : {key, borrowed_key}) {
    for (const placement::Allocation* preemptor : cache.PreemptorsOf(victim)) wake_(preemptor->key);
  }
}

void ClusterState::NoteStockOut(const placement::Flavor& flavor, const api::StockOut& stock_out,
                                const std::string& ns) {
  const std::string affected = stock_out.verified ? "" : ns;
  Time& known = related.stock_outs[{flavor, affected}];
  if (known >= stock_out.until) return;
  known = stock_out.until;
  WakeWaiting(affected);
}

void ClusterState::SettleCache(Time now) {
  const auto due = cache.timeline().next_change();
  cache.Settle(now);
  if (std::exchange(exhausted_, cache.teams().exhausted()) != cache.teams().exhausted()) WakeHolders();
  // A job whose reservation ends takes its renewal before the queue can.
  if (!due || *due > now) return;
  for (const auto& [key, slot] : slots) {
    if (slot.info && !slot.info->job->status.internal.admission.charges.empty()) wake_(key);
  }
}

}  // namespace shunter::engine
