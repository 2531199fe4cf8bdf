// How long unscheduled pods are waited for. An autoscaler's events are only hints: a timer always runs.

#include <algorithm>

#include "lifecycle/pass.h"
#include "placement/fit/access.h"

namespace shunter::lifecycle {
namespace {

// What an autoscaler has last said about a pod.
struct Word {
  const api::ScaleEvent* event = nullptr;
  Time final_at;  // For a refusal or a stock-out: when the autoscaler has had its chance to try elsewhere.
  bool verified = false;
};

Word LatestWord(const api::Worker& worker, const World& world) {
  // Karpenter repeats no nomination within two minutes, so it may be launching another NodeClaim without a word.
  constexpr Seconds kNominationSilence{120};
  constexpr int kWaitsInSilence = 12;
  const Seconds wait = world.timings.stock_out_wait;
  const api::ScaleEvent* own = placement::FindIn(world.related.scale_events, api::KeyOf(worker.ns, worker.name));
  if (own == nullptr) return {};
  // It tells of a stock-out on the NodeClaim, and not on the pod that was to go there.
  const api::ScaleEvent* claim = placement::FindIn(world.related.scale_events, own->node_claim);
  if (claim == nullptr) return {own, own->time + wait};
  const bool given_up = own->signal != api::ScaleSignal::kScalingUp;
  const Time silent_until = own->time + (given_up ? Seconds() : std::min(kNominationSilence, kWaitsInSilence * wait));
  // Whoever may edit a namespace may write any event there.
  return {claim, std::max(claim->time, silent_until) + wait, api::NamespaceOf(claim->key) != worker.ns};
}

// The time for which a restarting job has waited for a node to be back does not count.
Time WaitingSince(Pass& pass, std::span<const WorkerPtr> unbound) {
  Time since = std::ranges::min(unbound, {}, &api::Worker::created)->created;
  since = std::max(since, pass.As<api::Starting>().ungated_at.value_or(since));
  if (pass.internal.ran_on.empty()) return since;
  for (const WorkerPtr& worker : unbound) {
    const placement::NodeInfo* info = pass.world.cache.FindPlanned(pass.NodeOf(worker->rank));
    if (info == nullptr || info->node->readiness != api::Readiness::kReady) continue;
    since = std::max(since, info->node->readiness_since.value_or(since));
  }
  return since;
}

}  // namespace

ScheduleDeadline ScheduleDeadlineOf(Pass& pass, std::span<const WorkerPtr> unbound) {
  const placement::ClusterCache& cache = pass.world.cache;
  const placement::Flavor flavor = pass.PlacedFlavor();
  ScheduleDeadline deadline{.autoscaled = placement::AwaitsAutoscaler(cache, flavor, pass.internal.gang().nodes)};
  Seconds timeout =
      pass.blueprint() != nullptr ? pass.blueprint()->workload.schedule_timeout : render::Workload{}.schedule_timeout;
  if (deadline.autoscaled) timeout = placement::ScaleUpTimeout(cache, flavor);

  std::vector<Word> refusals;
  const api::ScaleEvent* scaling = nullptr;
  for (const WorkerPtr& worker : unbound.first(deadline.autoscaled ? unbound.size() : 0)) {
    const Word word = LatestWord(*worker, pass.world);
    if (word.event == nullptr) continue;
    if (word.event->signal != api::ScaleSignal::kScalingUp) {
      refusals.push_back(word);
    } else if (scaling == nullptr || word.event->time > scaling->time) {
      scaling = word.event;
    }
  }
  std::erase_if(refusals, [&](const Word& word) { return scaling != nullptr && word.event->time < scaling->time; });
  const auto first_stock_out = [](const Word& word) {
    return std::pair(word.event->signal != api::ScaleSignal::kOutOfStock, word.final_at);
  };
  const Word first = refusals.empty() ? Word() : std::ranges::min(refusals, {}, first_stock_out);
  const api::ScaleEvent* refusal = first.event;
  if (refusal != nullptr && refusal->signal == api::ScaleSignal::kOutOfStock)
    deadline.stock_out = {pass.now + pass.world.timings.cool_down, first.verified};
  // Events expire, and a new operator may decide before it has read them.
  if (scaling != nullptr) pass.As<api::Starting>().scaling_up = true;
  if (pass.As<api::Starting>().scaling_up) timeout *= 2;
  // A creation time is rounded down to the second.
  deadline.until = WaitingSince(pass, unbound) + Seconds(1) + timeout;
  deadline.words = "within " + FormatDuration(timeout);
  if (refusal != nullptr) {
    deadline.until = std::min(deadline.until, first.final_at);
    deadline.words = deadline.stock_out ? "because the cloud is out of stock" : "and the autoscaler adds no nodes";
  }
  if (const api::ScaleEvent* event = refusal != nullptr ? refusal : scaling) deadline.autoscaler_said = event->message;
  return deadline;
}

}  // namespace shunter::lifecycle
