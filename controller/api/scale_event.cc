#include "api/scale_event.h"

#include <algorithm>

#include "api/mappings.h"
#include "base/text.h"

namespace shunter::api {
namespace {

constexpr size_t kMaxMessage = 300;

// The members of an event's `involvedObject`, `source` or `series`.
struct Part {
  std::string kind;
  std::string ns;
  std::string name;
  std::string component;
  std::optional<Time> last_observed;
};

void Map(Fields& field, Part& part) {
  field("kind", part.kind);
  field("namespace", part.ns);
  field("name", part.name);
  field("component", part.component);
  field("lastObservedTime", part.last_observed);
}

struct Event {
  ObjectMeta meta;
  Part object;
  Part source;
  Part series;
  std::string reporter;
  std::string reason;
  std::string message;
  std::optional<Time> last_seen;
  std::optional<Time> first_seen;
};

void Map(Fields& field, Event& event) {
  field("metadata", event.meta);
  field("involvedObject", event.object);
  field("source", event.source);
  field("series", event.series);
  field("reportingComponent", event.reporter);
  field("reason", event.reason);
  field("message", event.message);
  field("lastTimestamp", event.last_seen);
  field("eventTime", event.first_seen);
}

std::optional<ScaleSignal> SignalOf(const Event& event) {
  // The API server lets an event name an object of another namespace, but keeps those about the cluster's own objects
  // in "default" and "kube-system". No tenant may speak for the autoscaler about another.
  if (event.object.kind == "NodeClaim" && event.object.ns.empty() && event.reason == "InsufficientCapacityError") {
    return ScaleSignal::kOutOfStock;
  }
  if (event.object.kind != "Pod" || event.object.ns != event.meta.ns) return std::nullopt;
  if (event.reason == "TriggeredScaleUp" || event.reason == "Nominated") return ScaleSignal::kScalingUp;
  if (event.reason == "FailedScaleUp") return ScaleSignal::kOutOfStock;
  if (event.reason == "NotTriggerScaleUp") {
    return event.message.contains("in backoff after failed scale-up") ? ScaleSignal::kOutOfStock
                                                                      : ScaleSignal::kRefused;
  }
  // Schedulers give this reason too.
  const bool from_karpenter = event.source.component == "karpenter" || event.reporter == "karpenter";
  if (event.reason == "FailedScheduling" && from_karpenter) return ScaleSignal::kRefused;
  return std::nullopt;
}

// From "Pod should schedule on: nodeclaim/NAME, node/OTHER".
std::string NodeClaimIn(std::string_view message) {
  constexpr std::string_view kLead = "nodeclaim/";
  const size_t lead = message.find(kLead);
  if (lead == std::string_view::npos) return "";
  message.remove_prefix(lead + kLead.size());
  return "/" + std::string(message.substr(0, message.find_first_of(", ")));
}

}  // namespace

std::optional<ScaleEvent> DecodeScaleEvent(const nlohmann::json& object) {
  const auto event = Read<Event>(object);
  const auto signal = SignalOf(event);
  if (!signal) return std::nullopt;
  const auto time = std::max({event.series.last_observed, event.last_seen, event.first_seen});
  return ScaleEvent{.key = event.meta.Key(),
                    .subject = (event.object.kind == "Pod" ? event.object.ns : "") + "/" + event.object.name,
                    .signal = *signal,
                    .time = time.value_or(event.meta.created.value_or(Time())),
                    .message = OneLine(Head(event.message, kMaxMessage)),
                    .node_claim = NodeClaimIn(event.message)};
}

}  // namespace shunter::api
