// What each job has in the books.
#include <algorithm>

#include "engine/cluster_state.h"
#include "lifecycle/holding.h"
#include "placement/place.h"

namespace shunter::engine {
namespace {

// Pods that are on their way, or not yet bound. Only the seats that the job has given up tell where they will land.
bool AwaitsPodsOfADroppedPlan(const JobSlot& slot) {
  if (!slot.unseen.empty()) return true;
  const JobState* state = slot.state.get();
  if (state != nullptr && state->Intended().internal.IsPlaced() && !state->job->meta.deleted) {
    return false;
  }
  const auto may_yet_be_bound = [](const auto& entry) {
    const api::Worker& pod = *entry.second;
    return !pod.step && pod.node.empty() && !pod.terminal && !pod.deletion_deadline;
  };
  return std::ranges::any_of(slot.workers, may_yet_be_bound) ||
         (state != nullptr &&
          std::ranges::any_of(state->creating, [](const auto& pod) { return !pod.first.step && pod.second.sent; }));
}

}  // namespace

void ClusterState::UpdateHolding(const std::string& key, const JobSlot& slot, const lifecycle::Children& children) {
  const JobState* state = slot.state.get();
  if (state != nullptr && state->grant) return;
  placement::Footprint holding;
  placement::Tenure tenure;
  if (state != nullptr) {
    const auto holding_under = [&](const api::TrainJobStatus& status) {
      return lifecycle::HoldingOf(*state->job, status, state->resolution, children.workers, books);
    };
    // A plan counts from the decision, and a release only once it is stored.
    holding = holding_under(state->job->status);
    if (state->pending) holding.RaiseTo(holding_under(state->pending->status));
    const bool planned = state->Intended().internal.IsPlaced();
    tenure = lifecycle::TenureOf(*state->job, planned ? state->Intended() : state->job->status);
    for (const api::CoolDown& cool_down : state->Intended().internal.avoid.cool_downs) {
      if (cool_down.stock_out) NoteStockOut(placement::SupplyOf(cool_down), *cool_down.stock_out, state->job->meta.ns);
    }
  } else {
    holding = lifecycle::HoldingOfPods(children.workers);
  }
  if (AwaitsPodsOfADroppedPlan(slot)) holding.RaiseTo(books.HoldingOf(key));
  // Pods that remain under the name of a job which has never been placed are its steps, or a deleted job's.
  if (state == nullptr || state->Intended().attempt == 0)
    tenure = lifecycle::TenureOfPods(children.workers, slot.deleted_uid);
  tenure.stuck = tenure.leaving && slot.stuck_workers > 0;
  tenure.podless = std::ranges::all_of(children.workers, &api::Worker::terminal);
  tenure.pod_priority = lifecycle::LowestPriority(children.workers);
  const uint64_t changes = books.changes();
  std::vector<std::string> claimants;
  if (const placement::Holding* before = books.FindHolding(key)) {
    for (const placement::Holding* claimant : books.ClaimantsOf(*before)) claimants.push_back(claimant->job);
    if (state == nullptr) tenure.group = before->tenure.group;  // A deleted job has its turn until its pods are gone.
  }
  books.SetHolding(key, std::move(holding), std::move(tenure));
  if (books.changes() == changes) return;
  for (const std::string& claimant : claimants) wake_(claimant);
}

void ClusterState::NoteStockOut(const placement::Supply& supply, const api::StockOut& stock_out,
                                const std::string& ns) {
  const std::string affected = stock_out.verified ? "" : ns;
  Time& known = surroundings.stock_outs[{supply, affected}];
  if (known >= stock_out.until) return;
  known = stock_out.until;
  WakeWaiting(affected);
}

void ClusterState::SettleBooks(Time now) {
  const auto due = books.forward().next_change();
  books.Settle(now);
  // A job whose reservation ends takes its renewal before the queue can.
  if (!due || *due > now) return;
  for (const auto& [key, slot] : slots) {
    if (slot.state && !slot.state->job->status.internal.admission.charges.empty()) wake_(key);
  }
}

}  // namespace shunter::engine
