#include "api/scale_event.h"

#include <algorithm>
#include <array>

#include "api/event.h"
#include "base/text.h"

namespace shunter::api {
namespace {

constexpr size_t kMaxAutoscalerMessage = 300;

// Karpenter tries again within seconds, and the cause may be gone by then: a claim binds, a peer gets its node, or an
// empty node stops counting against the NodePool's limits.
bool IsPassing(std::string_view message) {
  return std::ranges::any_of(std::array{"pvc", "persistent volume claim", "topology constraint", "limits"},
                             [lower = Lower(message)](std::string_view cause) { return lower.contains(cause); });
}

std::optional<ScaleSignal> SignalOf(const Event& event) {
  // The API server keeps events about the cluster's own objects in "default" and "kube-system".
  if (event.object.kind == "NodeClaim" && event.object.ns.empty() && event.reason == "InsufficientCapacityError") {
    return ScaleSignal::kOutOfStock;
  }
  if (!event.IsAboutOwnPod()) return std::nullopt;
  if (event.reason == "TriggeredScaleUp" || event.reason == "Nominated") return ScaleSignal::kScalingUp;
  if (event.reason == "FailedScaleUp") return ScaleSignal::kOutOfStock;
  // Even "in backoff" is no stock-out: it counts every such node group, whether or not that suits the pod.
  if (event.reason == "NotTriggerScaleUp") return ScaleSignal::kRefused;
  // Schedulers give this reason too.
  const bool of_karpenter = event.source.starts_with("karpenter") || event.source == "eks-auto-mode/compute";
  if (event.reason == "FailedScheduling" && of_karpenter && !IsPassing(event.message)) return ScaleSignal::kRefused;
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
  const Event event = DecodeEvent(object);
  const auto signal = SignalOf(event);
  if (!signal) return std::nullopt;
  return ScaleEvent{.key = event.key,
                    .subject = (event.object.kind == "Pod" ? event.object.ns : "") + "/" + event.object.name,
                    .signal = *signal,
                    .time = event.last_seen,
                    .message = OneLine(Head(event.message, kMaxAutoscalerMessage)),
                    .source = event.source,
                    .node_claim = NodeClaimIn(event.message)};
}

}  // namespace shunter::api
