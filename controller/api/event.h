#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/time.h"

namespace shunter::api {

// A Kubernetes Event, through whichever API it was written.
struct Event {
  // Its `involvedObject`.
  struct Object {
    std::string kind;
    std::string ns;
    std::string name;
    std::string uid;
    std::string field_path;
  };

  std::string key;  // Its own "namespace/name".
  Object object;
  std::string source;
  std::string reason;
  std::string message;
  Time first_seen;
  Time last_seen;

  // The API server lets an event name an object of another namespace, and no namespace may speak about another.
  bool IsAboutOwnPod() const;
};

Event DecodeEvent(const nlohmann::json& object);

}  // namespace shunter::api
