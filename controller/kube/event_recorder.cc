#include "kube/event_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "kube/json.h"
#include "log/log.h"

namespace shunter::kube {
namespace {

// No object's key looks like this.
constexpr const char* kLane = "#events";
constexpr int kBurst = 25;
constexpr std::chrono::minutes kInterval{5};
constexpr size_t kMaxMessageBytes = 1024;
// These three bound the memory, also while the server is away.
constexpr size_t kMaxObjects = 128;
constexpr size_t kMaxSeriesPerObject = 8;
constexpr size_t kMaxWriting = 4096;

// Leaves room for the stamp within the 253 characters of a name.
std::string EventName(std::string_view object_name, int64_t stamp) {
  const std::string_view head = Head(object_name, 230);
  return fmt::format("{}.{:x}", head.substr(0, head.find_last_not_of(".-") + 1), stamp);
}

}  // namespace

// An event and its repeats: one Event object.
struct EventRecorder::Series {
  Event event;
  std::string name;
  Time first;
  Time last;
  int count = 0;
  bool exists = false;   // On the server.
  bool unsent = false;   // A write is due, and its request not yet built.
  bool writing = false;  // Queued or in flight.
};

EventRecorder::EventRecorder(Dispatcher& dispatcher, std::string component)
    : dispatcher_(dispatcher), component_(std::move(component)) {}

void EventRecorder::Record(Event event, Time now) {
  event.message.resize(Head(event.message, kMaxMessageBytes).size());
  History& history = HistoryOf(event.object);
  const std::shared_ptr<Series> series = SeriesOf(history, std::move(event), now);
  ++series->count;
  series->last = now;
  if (series->unsent || writing_ >= kMaxWriting || history.writes.NextTurn(now) > now) return;
  history.writes.Take(now);
  series->unsent = true;
  if (!series->writing) Write(series);
}

EventRecorder::History& EventRecorder::HistoryOf(const ObjectReference& object) {
  const std::string key = object.uid.empty() ? Join({object.kind, object.ns, object.name}, "/") : object.uid;
  if (const auto found = std::ranges::find(histories_, key, &History::key); found != histories_.end()) {
    histories_.splice(histories_.end(), histories_, found);
    return histories_.back();
  }
  if (histories_.size() == kMaxObjects) histories_.pop_front();
  return histories_.emplace_back(History{.key = key, .writes = {kBurst, kInterval}});
}

std::shared_ptr<EventRecorder::Series> EventRecorder::SeriesOf(History& history, Event event, Time now) {
  const auto repeated = std::ranges::find_if(history.series, [&event](const auto& series) {
    return series->event.type == event.type && series->event.reason == event.reason &&
           series->event.message == event.message;
  });
  if (repeated != history.series.end()) return *repeated;
  if (history.series.size() == kMaxSeriesPerObject) history.series.erase(history.series.begin());
  last_stamp_ = std::max(last_stamp_ + 1, std::chrono::nanoseconds(now.time_since_epoch()).count());
  std::string name = EventName(event.object.name, last_stamp_);
  return history.series.emplace_back(
      std::make_shared<Series>(Series{.event = std::move(event), .name = std::move(name), .first = now}));
}

void EventRecorder::Write(const std::shared_ptr<Series>& series) {
  series->writing = true;
  ++writing_;
  const auto make = lifetime_.Guard([this, series] {
    series->unsent = false;
    return std::optional(RequestFor(*series));
  });
  dispatcher_.Submit(kLane, make,
                     lifetime_.Guard([this, series](const Response& response) { Finish(series, response); }));
}

Request EventRecorder::RequestFor(const Series& series) const {
  const Resource events{.version = "v1", .plural = "events"};
  const ObjectReference& object = series.event.object;
  const std::string ns = object.ns.empty() ? "default" : object.ns;
  nlohmann::json body = {{"count", series.count}, {"lastTimestamp", FormatTime(WholeSeconds(series.last))}};
  if (series.exists) {
    return {.method = "PATCH",
            .path = events.ObjectPath(ns, series.name),
            .body = DumpJson(body),
            .content_type = kMergePatch};
  }
  body.update({{"apiVersion", "v1"},
               {"kind", "Event"},
               {"metadata", {{"namespace", ns}, {"name", series.name}}},
               {"involvedObject",
                {{"apiVersion", object.api_version},
                 {"kind", object.kind},
                 {"namespace", object.ns},
                 {"name", object.name},
                 {"uid", object.uid}}},
               {"type", series.event.type == EventType::kWarning ? "Warning" : "Normal"},
               {"reason", series.event.reason},
               {"message", series.event.message},
               {"firstTimestamp", FormatTime(WholeSeconds(series.first))},
               {"source", {{"component", component_}}},
               {"reportingComponent", component_}});
  return {.method = "POST", .path = events.CollectionPath(ns), .body = DumpJson(body)};
}

void EventRecorder::Finish(const std::shared_ptr<Series>& series, const Response& response) {
  series->writing = false;
  --writing_;
  // The server expires Events, and a create whose answer was lost may have worked.
  if (series->exists ? response.IsNotFound() : response.IsAlreadyExists()) {
    series->exists = !series->exists;
    series->unsent = true;
  } else if (response.ok()) {
    series->exists = true;
  } else {
    log::Debug("an event was not recorded", {{"event", series->name}, {"error", response.message}});
  }
  if (series->unsent) Write(series);
}

}  // namespace shunter::kube
