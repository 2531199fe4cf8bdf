#include "api/event.h"

#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/fields.h"

namespace shunter::api {

bool Event::IsAboutOwnPod() const { return object.kind == "Pod" && object.ns == NamespaceOf(key); }

Event DecodeEvent(const nlohmann::json& object) {
  const auto time_at = [&](const auto&... path) { return At<std::optional<Time>>(object, path...); };
  const auto involved = [&](std::string_view key) { return At<std::string>(object, "involvedObject", key); };
  const ObjectMeta meta = DecodeMeta(object);
  const auto source = At<std::string>(object, "source", "component");
  const Time last_seen =
      std::max({time_at("series", "lastObservedTime"), time_at("lastTimestamp"), time_at("eventTime")})
          .value_or(meta.created.value_or(Time()));
  return {.key = meta.Key(),
          .object = {involved("kind"), involved("namespace"), involved("name"), involved("uid"), involved("fieldPath")},
          .source = source.empty() ? At<std::string>(object, "reportingComponent") : source,
          .reason = At<std::string>(object, "reason"),
          .message = At<std::string>(object, "message"),
          .first_seen = time_at("firstTimestamp").value_or(time_at("eventTime").value_or(last_seen)),
          .last_seen = last_seen};
}

}  // namespace shunter::api
