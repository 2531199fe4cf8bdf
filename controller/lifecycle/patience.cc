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
  const api::ScaleEvent* own = EventAbout(fmt::format("{}/{}", worker.ns, worker.name), surroundings);
  const api::ScaleEvent* claim = own != nullptr ? EventAbout(own->node_claim, surroundings) : nullptr;
  return claim != nullptr ? claim : own;
}

}  // namespace

Patience PatienceWith(const Pass& pass, std::span<const WorkerPtr> unbound) {
  const placement::Books& books = pass.world.books;
  const placement::Supply supply = pass.PlacedSupply();
  Patience patience{.autoscaled = placement::AwaitsAutoscaler(books, supply, pass.internal.plan.nodes)};
  Seconds timeout =
      pass.blueprint() != nullptr ? pass.blueprint()->workload.schedule_timeout : render::Workload{}.schedule_timeout;
  if (patience.autoscaled) timeout = placement::ScaleUpTimeout(books, supply);

  const api::ScaleEvent* scaling = nullptr;
  const api::ScaleEvent* refusal = nullptr;
  for (const WorkerPtr& worker : unbound.first(patience.autoscaled ? unbound.size() : 0)) {
    const api::ScaleEvent* event = LatestWord(*worker, pass.world.surroundings);
    if (event == nullptr) continue;
    const bool dry = event->signal == api::ScaleSignal::kOutOfStock;
    if (event->signal == api::ScaleSignal::kScalingUp) {
      scaling = event;
    } else if (refusal == nullptr || std::pair(!dry, event->time) < std::pair(!patience.out_of_stock, refusal->time)) {
      refusal = event;
      patience.out_of_stock = dry;
    }
  }
  if (scaling != nullptr && refusal == nullptr) timeout *= 2;
  // A creation time is rounded down to the second.
  patience.until = std::ranges::min(unbound, {}, &api::Worker::created)->created + Seconds(1) + timeout;
  patience.words = "within " + FormatDuration(timeout);
  if (refusal != nullptr) {
    patience.until = std::min(patience.until, refusal->time + pass.world.timings.stock_out_wait);
    patience.words = patience.out_of_stock ? "because the cloud is out of stock" : "and the autoscaler adds no nodes";
  }
  if (const api::ScaleEvent* event = refusal != nullptr ? refusal : scaling) patience.autoscaler_said = event->message;
  return patience;
}

}  // namespace shunter::lifecycle
