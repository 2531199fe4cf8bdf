#include "kube/watch/reflector.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "kube/json.h"
#include "kube/watch/splitters.h"
#include "log/log.h"

namespace shunter::kube {
namespace {

// With jitter, so that watches do not all end together.
constexpr Seconds kMinWatchLength{300};
// How long after the server should have ended a watch we give up on it.
constexpr Seconds kWatchGrace{15};
// A watch that ends sooner, with nothing said, is being turned away.
constexpr Seconds kShortWatch{1};
constexpr std::chrono::minutes kForgetFailuresAfter{2};

Response Success() { return {.code = 200}; }

// Of what the server sent, not of the connection: resuming would only meet it again.
Response Unusable(std::string message) { return NoAnswer(Failure::kInvalid, std::move(message)); }

Response FromErrorEvent(const nlohmann::json& status) {
  const nlohmann::json& code = Member(status, "code");
  return {.code = code.is_number_integer() && code >= 400 && code < 600 ? code.get<int>() : 500,
          .reason = std::string(TextMember(status, "reason")),
          .message = OneLine(TextMember(status, "message"))};
}

}  // namespace

Reflector::Reflector(Client& client, ReflectorOptions options, Sink& sink)
    : client_(client), options_(std::move(options)), sink_(sink) {}

void Reflector::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) Sleep(Step(stop), stop);
}

Duration Reflector::Step(const std::stop_token& stop) {
  const Response outcome = resource_version_.empty() ? List(stop) : Watch(stop);
  if (outcome.ok() || stop.stop_requested()) return Duration::zero();
  if (!outcome.IsUnreachable() && !outcome.IsThrottled()) resource_version_.clear();
  log::Debug(resource_version_.empty() ? "will list again" : "will resume the watch",
             {{"resource", options_.resource.Name()}, {"error", outcome.message}});
  return NextBackoff(outcome);
}

Response Reflector::List(const std::stop_token& stop) {
  const auto read = [this](const nlohmann::json& object) { sink_.OnListed(object); };
  auto [response, version] =
      client_.List(options_.resource, options_.ns, options_.selector, read, stop, options_.unread);
  if (response.ok() && version.empty()) response = Unusable("the list has no resourceVersion");
  if (!stop.stop_requested()) sink_.OnListEnd(response);
  resource_version_ = version;
  return response;
}

Response Reflector::Watch(const std::stop_token& stop) {
  const auto length = std::chrono::floor<Seconds>(Jitter(kMinWatchLength, 1));
  Request request{.path = options_.resource.CollectionPath(options_.ns),
                  .query = options_.selector.AsQuery(),
                  .timeout = length + kWatchGrace};
  request.query.insert(request.query.end(), {{"watch", "true"},
                                             {"resourceVersion", resource_version_},
                                             {"allowWatchBookmarks", "true"},
                                             {"timeoutSeconds", std::to_string(length.count())}});
  Response outcome = Success();
  bool any_event = false;
  const PartReader read_line = [&](std::string_view line) {
    any_event = true;
    outcome = HandleEvent(line);
    return outcome.ok();
  };
  LineSplitter lines;
  const auto feed = [&](std::string_view piece) {
    if (!lines.Feed(piece, read_line) && outcome.ok()) outcome = Unusable("a watch event is too large");
    return outcome.ok();
  };
  const Instant start = Clock::now();
  Response response = client_.Stream(request, feed, stop);
  if (!response.ok()) return response;
  if (!any_event && outcome.ok() && Clock::now() - start < kShortWatch) return Unusable("the watch ended at once");
  return outcome;
}

Response Reflector::HandleEvent(std::string_view line) {
  const auto event = ParseObject(line, options_.unread);
  if (!event) return Unusable("a watch event is " + event.error());
  const std::string_view type = TextMember(*event, "type");
  const nlohmann::json& object = Member(*event, "object");
  if (type == "ERROR") return FromErrorEvent(object);
  const std::string_view version = TextMember(Member(object, "metadata"), "resourceVersion");
  if (version.empty()) return Unusable("a watch event has no resourceVersion");
  if (type == "ADDED" || type == "MODIFIED" || type == "DELETED") {
    sink_.OnEvent(object, type == "DELETED");
  } else if (type != "BOOKMARK") {
    return Unusable("a watch event is of an unknown type");
  }
  resource_version_ = version;
  return Success();
}

Duration Reflector::NextBackoff(const Response& failure) {
  const Instant now = Clock::now();
  if (now - std::exchange(last_failure_, now) > kForgetFailuresAfter) backoff_ = outage_backoff_ = Duration::zero();
  const bool outage = failure.IsUnreachable();
  Duration& backoff = outage ? outage_backoff_ : backoff_;
  backoff = std::min(std::max(options_.first_backoff, 2 * backoff),
                     outage ? options_.max_outage_backoff : options_.max_backoff);
  // A server that has just restarted refuses a few calls, and that should not add to the waits of its last restart.
  if (failure.failure == Failure::kUnreachable) backoff_ = Duration::zero();
  return Jitter(backoff, 1);
}

}  // namespace shunter::kube
