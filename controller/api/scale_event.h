#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "base/time.h"

// What the cluster autoscaler and Karpenter say in their events.
namespace shunter::api {

enum class ScaleSignal : uint8_t {
  kScalingUp,
  kRefused,     // It cannot serve this pod.
  kOutOfStock,  // The cloud has no machines, or no quota for them.
};

struct ScaleEvent {
  std::string key;      // The event's own "namespace/name".
  std::string subject;  // A pod's "namespace/name", or "/name" for a NodeClaim.
  ScaleSignal signal = ScaleSignal::kScalingUp;
  Time time;
  std::string message;
  std::string source;
  std::string node_claim;  // The subject on which Karpenter expects to put the pod.
};

// Nothing for any other event.
std::optional<ScaleEvent> DecodeScaleEvent(const nlohmann::json& object);

}  // namespace shunter::api
