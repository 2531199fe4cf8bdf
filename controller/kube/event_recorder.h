#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/token_bucket.h"
#include "kube/dispatcher.h"
#include "kube/event_loop.h"

namespace shunter::kube {

struct ObjectReference {
  std::string api_version;
  std::string kind;
  std::string ns;  // Empty for a cluster-scoped object, whose events go to "default".
  std::string name;
  std::string uid;
};

enum class EventType : uint8_t { kNormal, kWarning };

struct Event {
  ObjectReference object;
  EventType type = EventType::kNormal;
  std::string reason;
  std::string message;
};

// Writes core/v1 Events, at best effort, through one lane of the dispatcher. A repeat raises the count of the first
// Event. Each object gets a burst of 25 writes and then one every 5 minutes. Use it on the loop thread only. It needs
// permission to create and patch events.
class EventRecorder {
 public:
  EventRecorder(Dispatcher& dispatcher, std::string component);

  void Record(Event event, Time now);

 private:
  struct Series;
  struct History {
    std::string key;
    TokenBucket<Time> writes;
    std::vector<std::shared_ptr<Series>> series;  // Oldest first.
  };

  History& HistoryOf(const ObjectReference& object);
  std::shared_ptr<Series> SeriesOf(History& history, Event event, Time now);
  void Write(const std::shared_ptr<Series>& series);
  Request RequestFor(const Series& series) const;
  void Finish(const std::shared_ptr<Series>& series, const Response& response);

  Dispatcher& dispatcher_;
  const std::string component_;
  std::list<History> histories_;  // Least recently used first.
  size_t writing_ = 0;
  int64_t last_stamp_ = 0;
  Lifetime lifetime_;
};

}  // namespace shunter::kube
