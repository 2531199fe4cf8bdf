#pragma once

#include <nlohmann/json_fwd.hpp>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "kube/client.h"
#include "kube/clock.h"
#include "kube/request.h"

namespace shunter::kube {

struct ReflectorOptions {
  Resource resource;
  std::string ns;  // Empty: all namespaces.
  Selector selector;
  // Keys of lists that the owner never reads, such as "env". Skipping them saves most of the parsing.
  std::vector<std::string> unread;
  // Waits double from the first, and get up to 100% of jitter.
  Duration first_backoff = Duration(800);
  Duration max_backoff = Seconds(30);
  // While the server is away a retry costs it nothing, and its return should be noticed soon.
  Duration max_outage_backoff = Duration(2500);
};

// Follows one collection: lists it, watches it from there, and lists again when the watch cannot be resumed.
class Reflector {
 public:
  // Called on the thread that runs the reflector. Blocking in it pauses the watch.
  class Sink {
   public:
    virtual ~Sink() = default;
    virtual void OnListed(const nlohmann::json& object) = 0;
    // The objects listed since the last call are the whole collection if `response` is ok, and void if not.
    virtual void OnListEnd(const Response& response) = 0;
    virtual void OnEvent(const nlohmann::json& object, bool deleted) = 0;
  };

  Reflector(Client& client, ReflectorOptions options, Sink& sink);

  // Blocks until `stop` is requested.
  void Run(const std::stop_token& stop);
  // One turn of Run: a list, or a watch until it ends. Returns the wait before the next.
  Duration Step(const std::stop_token& stop);

 private:
  // Each returns the failure that calls for a wait, or an ok response.
  Response List(const std::stop_token& stop);
  Response Watch(const std::stop_token& stop);
  Response HandleEvent(std::string_view line);
  Duration NextBackoff(const Response& failure);

  Client& client_;
  const ReflectorOptions options_;
  Sink& sink_;
  std::string resource_version_;  // Empty: a list is needed.
  // Apart, so that a long outage does not slow the first list after it.
  Duration backoff_{};
  Duration outage_backoff_{};
  Instant last_failure_;
};

}  // namespace shunter::kube
