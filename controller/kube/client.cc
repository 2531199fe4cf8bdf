#include "kube/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/text.h"
#include "kube/json.h"
#include "kube/watch/splitters.h"
#include "log/log.h"

namespace shunter::kube {
namespace {

constexpr int kMaxRetries = 10;
constexpr size_t kMaxBodyBytes = size_t{128} << 20U;
constexpr const char* kPageSize = "500";
// The server's own limit.
constexpr Seconds kPageTimeout{60};

// A proxy or a load balancer may answer with something other than a Status.
void DescribeFailure(Response& response) {
  const auto status = ParseJson(response.body);
  if (status && TextMember(*status, "kind") == "Status") {
    response.reason = TextMember(*status, "reason");
    response.message = OneLine(TextMember(*status, "message"));
  }
  if (!response.message.empty()) return;
  const std::string text = OneLine(Head(response.body, 200));
  response.message = fmt::format("HTTP {}{}{}", response.code, text.empty() ? "" : ": ", text);
}

std::optional<Duration> RetryDelay(const Request& request, const Response& response, int retries) {
  if (retries >= kMaxRetries) return std::nullopt;
  if (response.IsThrottled() || response.code >= 500) return response.retry_after;
  if (response.failure == Failure::kStaleConnection ||
      (response.failure == Failure::kBroken && request.method == "GET")) {
    return retries * Duration(50);
  }
  return std::nullopt;
}

bool IsWatch(const Request& request) {
  return std::ranges::any_of(request.query, [](const auto& parameter) { return parameter.first == "watch"; });
}

// An empty name would turn a call on one object into a call on its whole collection.
bool HasEveryName(const Request& request) {
  const std::string path = request.path + "/";
  return path.starts_with('/') && !path.contains("//") && !path.contains("/./") && !path.contains("/../");
}

}  // namespace

Client::Client(const Connection& connection, ClientOptions options)
    : Client(NewHttpTransport(connection), std::move(options)) {}

Client::Client(std::unique_ptr<Transport> transport, ClientOptions options)
    : transport_(std::move(transport)), options_(std::move(options)) {}

void Client::Send(Request request, std::function<void(Response)> done) {
  if (options_.take_chore) {
    return options_.take_chore([this, request = std::move(request), done = std::move(done)] {
      done(Call(request));
      return std::nullopt;
    });
  }
  senders_.Submit([this, request = std::move(request), done = std::move(done)](const std::stop_token& stop) {
    done(Call(request, stop));
  });
}

Response Client::Call(const Request& request, const std::stop_token& stop) {
  std::string body;
  const auto append = [&body](std::string_view piece) { return body.append(piece).size() <= kMaxBodyBytes; };
  Response response = Retry(request, append, [&body] { body.clear(); }, stop);
  if (body.size() > kMaxBodyBytes) return NoAnswer(Failure::kBroken, "the answer is larger than 128 MiB");
  if (response.ok()) response.body = std::move(body);
  return response;
}

Response Client::Stream(const Request& request, const BodyReader& reader, const std::stop_token& stop) {
  return Retry(request, reader, nullptr, stop);
}

Client::Listed Client::List(const Resource& resource, std::string_view ns, const Selector& selector,
                            const ObjectReader& reader, const std::stop_token& stop,
                            std::span<const std::string> unread) {
  const auto read_item = [&](std::string_view text) {
    const auto object = ParseObject(text, unread);
    if (object) reader(*object);
    return object.has_value();
  };
  std::string next_page;
  while (true) {
    // No resourceVersion: with one the server may ignore the limit, or answer from the past.
    Request request{.path = resource.CollectionPath(ns), .query = selector.AsQuery(), .timeout = kPageTimeout};
    request.query.emplace_back("limit", kPageSize);
    if (!next_page.empty()) request.query.emplace_back("continue", next_page);

    ListSplitter splitter;
    bool readable = true;
    const auto feed = [&](std::string_view piece) { return readable = splitter.Feed(piece, read_item); };
    const Response response = Stream(request, feed, stop);
    if (!response.ok()) return {.response = response};
    const auto envelope = ParseJson(splitter.envelope());
    if (!readable || !envelope || !envelope->contains("items")) {
      return {.response = NoAnswer(Failure::kBroken, fmt::format("the list of {} is malformed", resource.Name()))};
    }
    const nlohmann::json& metadata = Member(*envelope, "metadata");
    next_page = TextMember(metadata, "continue");
    if (next_page.empty()) {
      return {.response = response, .resource_version = std::string(TextMember(metadata, "resourceVersion"))};
    }
  }
}

Response Client::Retry(const Request& request, const BodyReader& reader, const std::function<void()>& restart,
                       const std::stop_token& stop) {
  if (!HasEveryName(request)) return NoAnswer(Failure::kInvalid, "a name is missing from the path " + request.path);
  const Instant deadline = Clock::now() + request.timeout;
  bool begun = false;
  const auto read = [&](std::string_view piece) {
    begun = true;
    return reader(piece);
  };
  bool maybe_applied = false;
  for (int retries = 0;; ++retries) {
    Response response = Attempt(request, deadline, read, stop);
    const auto delay = RetryDelay(request, response, retries);
    const auto barred = [&] { return request.method != "GET" && options_.may_write && !options_.may_write(); };
    if (!delay || (begun && !restart) || Clock::now() + *delay >= deadline || !Sleep(*delay, stop) || barred()) {
      // That the last attempt reached nobody says nothing of the earlier ones.
      if (maybe_applied && response.code == 0 && !response.OutcomeUnknown()) response.failure = Failure::kBroken;
      return response;
    }
    maybe_applied = maybe_applied || (request.method != "GET" && response.OutcomeUnknown());
    if (restart) restart();
  }
}

Response Client::Attempt(const Request& request, Instant deadline, const BodyReader& reader,
                         const std::stop_token& stop) {
  if (stop.stop_requested()) return NoAnswer(Failure::kCancelled, "the call was cancelled");
  const Instant start = Clock::now();
  const auto observe = [&](int code) {
    if (options_.observer) options_.observer(request.method, code, Clock::now() - start);
  };
  bool answered = false;
  const auto read = [&](std::string_view piece) {
    if (!std::exchange(answered, true)) {
      NoteReachable(true, "");
      if (IsWatch(request)) observe(200);
    }
    return reader(piece);
  };
  Response response = transport_->RoundTrip(request, deadline, stop, read);
  if (!answered || !IsWatch(request)) observe(response.code);
  if (response.code != 0 && !response.ok()) {
    DescribeFailure(response);
    NoteReachable(true, "");
  } else if (!answered && (response.failure == Failure::kUnreachable || response.failure == Failure::kTimedOut)) {
    NoteReachable(false, response.message);
  }
  return response;
}

void Client::NoteReachable(bool reachable, std::string_view cause) {
  if (!options_.log_outages || in_outage_.exchange(!reachable) != reachable) return;
  if (reachable) {
    log::Info("the API server answers again");
  } else {
    log::Warn("the API server does not answer; retrying", {{"error", cause}});
  }
}

}  // namespace shunter::kube
