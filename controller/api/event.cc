#include "api/event.h"

#include <algorithm>

#include "api/codec/mappings.h"

namespace shunter::api {

void Map(Fields& field, Event::Object& object) {
  field("kind", object.kind);
  field("namespace", object.ns);
  field("name", object.name);
  field("uid", object.uid);
  field("fieldPath", object.field_path);
}

namespace {

struct Source {
  std::string component;
};

void Map(Fields& field, Source& source) { field("component", source.component); }

struct Series {
  std::optional<Time> last_observed;
};

void Map(Fields& field, Series& series) { field("lastObservedTime", series.last_observed); }

struct EventObject {
  ObjectMeta meta;
  Event::Object object;
  Source source;
  Series series;
  std::string reporter;
  std::string reason;
  std::string message;
  std::optional<Time> first_timestamp;
  std::optional<Time> last_timestamp;
  std::optional<Time> event_time;
};

void Map(Fields& field, EventObject& event) {
  field("metadata", event.meta);
  field("involvedObject", event.object);
  field("source", event.source);
  field("series", event.series);
  field("reportingComponent", event.reporter);
  field("reason", event.reason);
  field("message", event.message);
  field("firstTimestamp", event.first_timestamp);
  field("lastTimestamp", event.last_timestamp);
  field("eventTime", event.event_time);
}

}  // namespace

bool Event::IsAboutOwnPod() const { return object.kind == "Pod" && object.ns == NamespaceOf(key); }

Event DecodeEvent(const nlohmann::json& object) {
  auto event = Read<EventObject>(object);
  const Time last_seen = std::max({event.series.last_observed, event.last_timestamp, event.event_time})
                             .value_or(event.meta.created.value_or(Time()));
  return {.key = event.meta.Key(),
          .object = std::move(event.object),
          .source = std::move(event.source.component.empty() ? event.reporter : event.source.component),
          .reason = std::move(event.reason),
          .message = std::move(event.message),
          .first_seen = event.first_timestamp.value_or(event.event_time.value_or(last_seen)),
          .last_seen = last_seen};
}

}  // namespace shunter::api
