// How long unscheduled pods are waited for. An autoscaler's events are only hints: a timer always runs.

#include <fmt/core.h>

#include <algorithm>

#include "lifecycle/pass.h"
#include "placement/access.h"

namespace shunter::lifecycle {
namespace {

const api::ScaleEvent* EventAbout(std::string_view subject, const Surroundings& surroundings) {
  const auto found = surroundings.scale_events.find(subject);
  return found == surroundings.scale_events.end() ? nullptr : &found->second;
}

// Karpenter tells of a stock-out on the NodeClaim, and not on the pod that was to go there.
const api::ScaleEvent* LatestWord(const api::Worker& worker, const Surroundings& surroundings) {
  const api::ScaleEvent* own = EventAbout(api::KeyOf(worker.ns, worker.name), surroundings);
  const api::ScaleEvent* claim = own != nullptr ? EventAbout(own->node_claim, surroundings) : nullptr;
  return claim != nullptr ? claim : own;
}

// The time for which a restarting job has waited for a node to be back does not count.
Time WaitingSince(const Pass& pass, std::span<const WorkerPtr> unbound) {
  Time since = std::ranges::min(unbound, {}, &api::Worker::created)->created;
  if (pass.internal.ran_on.empty()) return since;
  for (const WorkerPtr& worker : unbound) {
    if (worker->rank >= pass.roster.seats) continue;
    const placement::NodeBook* book =
        pass.world.books.Find(pass.internal.plan.nodes[static_cast<size_t>(worker->rank)]);
    if (book == nullptr || book->node->readiness != api::Readiness::kReady) continue;
    since = std::max(since, book->node->readiness_since.value_or(since));
  }
  return since;
}

}  // namespace

Patience PatienceWith(Pass& pass, std::span<const WorkerPtr> unbound) {
  const placement::Books& books = pass.world.books;
  const placement::Supply supply = pass.PlacedSupply();
  Patience patience{.autoscaled = placement::AwaitsAutoscaler(books, supply, pass.internal.plan.nodes)};
  Seconds timeout =
      pass.blueprint() != nullptr ? pass.blueprint()->workload.schedule_timeout : render::Workload{}.schedule_timeout;
  if (patience.autoscaled) timeout = placement::ScaleUpTimeout(books, supply);

  std::vector<const api::ScaleEvent*> events;
  const api::ScaleEvent* scaling = nullptr;
  for (const WorkerPtr& worker : unbound.first(patience.autoscaled ? unbound.size() : 0)) {
    const api::ScaleEvent* event = LatestWord(*worker, pass.world.surroundings);
    if (event == nullptr) continue;
    if (event->signal != api::ScaleSignal::kScalingUp) {
      events.push_back(event);
    } else if (scaling == nullptr || event->time > scaling->time) {
      scaling = event;
    }
  }
  std::erase_if(events,
                [&](const api::ScaleEvent* event) { return scaling != nullptr && event->time < scaling->time; });
  const auto first_stock_out = [](const api::ScaleEvent* event) {
    return std::pair(event->signal != api::ScaleSignal::kOutOfStock, event->time);
  };
  const api::ScaleEvent* refusal = events.empty() ? nullptr : std::ranges::min(events, {}, first_stock_out);
  patience.out_of_stock = refusal != nullptr && refusal->signal == api::ScaleSignal::kOutOfStock;
  // Events expire, and a new operator may decide before it has read them.
  if (scaling != nullptr) pass.internal.scaling_up = true;
  if (pass.internal.scaling_up) timeout *= 2;
  // A creation time is rounded down to the second.
  patience.until = WaitingSince(pass, unbound) + Seconds(1) + timeout;
  patience.words = "within " + FormatDuration(timeout);
  if (refusal != nullptr) {
    patience.until = std::min(patience.until, refusal->time + pass.world.timings.stock_out_wait);
    patience.words = patience.out_of_stock ? "because the cloud is out of stock" : "and the autoscaler adds no nodes";
  }
  if (const api::ScaleEvent* event = refusal != nullptr ? refusal : scaling) patience.autoscaler_said = event->message;
  return patience;
}

}  // namespace shunter::lifecycle
