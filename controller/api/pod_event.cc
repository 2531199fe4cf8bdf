#include "api/pod_event.h"

#include "api/event.h"
#include "api/meta.h"
#include "base/text.h"

namespace shunter::api {
namespace {

constexpr size_t kMaxMessage = 1024;

// From "spec.containers{NAME}".
std::string ContainerIn(std::string_view field_path) {
  const size_t open = field_path.find('{');
  if (open == std::string_view::npos || !field_path.ends_with('}')) return "";
  return std::string(field_path.substr(open + 1, field_path.size() - open - 2));
}

bool TellsOfFailedCheck(const Event& event) {
  const std::string& message = event.message;
  return event.reason == "FailedPostStartHook" ||
         (event.reason == "Killing" &&
          (message.contains("failed liveness probe") || message.contains("failed startup probe")));
}

// Other mounts fail for a while in any start, as when a disk is still being attached.
bool TellsOfMissingObject(const Event& event) {
  const std::string& message = event.message;
  const bool of_object = message.contains("secret \"") || message.contains("configmap \"");
  return event.reason == "FailedMount" &&
         ((of_object && message.contains("not found")) || message.contains("references non-existent"));
}

}  // namespace

std::optional<PodEvent> DecodePodEvent(const nlohmann::json& object) {
  const Event event = DecodeEvent(object);
  const bool unhealthy = TellsOfFailedCheck(event);
  const bool blocked = TellsOfMissingObject(event);
  const bool refused = event.reason == "FailedResourceClaimCreation" && event.message.contains("forbidden");
  if (!event.IsAboutOwnPod() || (event.reason != "Evicted" && !unhealthy && !blocked && !refused)) return std::nullopt;
  const PodEvent::Kind kind = blocked ? PodEvent::Kind::kBlocked : PodEvent::Kind::kStopped;
  return PodEvent{
      .key = event.key,
      .pod = KeyOf(event.object.ns, event.object.name),
      .pod_uid = event.object.uid,
      .container = unhealthy ? ContainerIn(event.object.field_path) : "",
      .kind = refused ? PodEvent::Kind::kClaimRefused : kind,
      .notice = {unhealthy ? std::string(kUnhealthy) : event.reason, std::string(Head(event.message, kMaxMessage))},
      .first_seen = event.first_seen,
      .last_seen = event.last_seen};
}

}  // namespace shunter::api
