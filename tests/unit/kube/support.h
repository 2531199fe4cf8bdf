#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/transport.h"

namespace shunter::kube {

// Both give up, and return false, after a time that only a failing test reaches.
bool Eventually(const std::function<bool()>& condition);
bool RunUntil(EventLoop& loop, const std::function<bool()>& condition);

// The value of a query parameter, or "none".
std::string Parameter(const Request& request, std::string_view name);

// A failure with a Status as its body.
Response Refusal(int code, std::string_view reason);

// An API server that a function plays. The function runs on the calling thread, and a successful body is streamed in
// small pieces.
class FakeServer {
 public:
  using Handler = std::function<Response(const Request&)>;

  explicit FakeServer(Handler handler) : handler_(std::move(handler)) {}
  // Gives these answers in turn, and after them none.
  explicit FakeServer(std::vector<Response> script);

  // An answer that never comes: the call waits for its deadline or its cancellation.
  static Response Silence() { return {}; }
  // An answer whose connection breaks after `body`.
  static Response CutAfter(std::string body) {
    return {.code = 200, .body = std::move(body), .failure = Failure::kBroken};
  }

  // It must not outlive the server.
  std::unique_ptr<Transport> NewTransport();
  std::vector<Request> requests() const;

 private:
  class Link;

  const Handler handler_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
};

// A fresh folder, removed at the end.
class Scratch {
 public:
  Scratch();
  ~Scratch();

  std::string Path(std::string_view name) const { return root_ / name; }
  // Makes an executable file, and returns its path.
  std::string Write(std::string_view name, std::string_view text) const;

 private:
  std::filesystem::path root_;
};

// Changes environment variables, and puts them back at the end.
class ScopedEnvironment {
 public:
  ScopedEnvironment() = default;
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment();

  void Set(const std::string& name, const std::string& value);

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace shunter::kube

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, std::string(text))
