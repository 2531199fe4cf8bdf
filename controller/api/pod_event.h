#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "api/worker.h"

// What the kubelet tells of a pod in an event, and not in its status.
namespace shunter::api {

// The reason of a container that the kubelet stopped for a probe or a hook that failed.
inline constexpr std::string_view kUnhealthy = "Unhealthy";

struct PodEvent {
  enum class Kind : uint8_t {
    kStopped,       // The kubelet stops the pod or the container.
    kBlocked,       // A Secret or a ConfigMap that it mounts is missing.
    kClaimRefused,  // The API server will not have a ResourceClaim made for it.
  };

  std::string key;  // The event's own "namespace/name".
  std::string pod;  // "namespace/name"
  std::string pod_uid;
  std::string container;  // Empty if it is about the whole pod.
  Kind kind = Kind::kStopped;
  Notice notice;
  Time first_seen;
  Time last_seen;

  // For a worker that has the pod's name.
  bool IsAbout(const Worker& worker) const { return pod_uid.empty() || pod_uid == worker.uid; }
};

// A field selector that leaves out most other events. It cannot say "or", so it names the frequent reasons.
inline constexpr std::string_view kPodEventFields =
    "involvedObject.kind=Pod,reason!=Scheduled,reason!=FailedScheduling,reason!=Pulling,reason!=Pulled,"
    "reason!=Created,reason!=Started,reason!=BackOff,reason!=Unhealthy";

// Nothing for any other event.
std::optional<PodEvent> DecodePodEvent(const nlohmann::json& object);

}  // namespace shunter::api
