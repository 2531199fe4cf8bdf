#include "support.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace shunter::kube {
namespace {

constexpr Seconds kPatience{20};
constexpr Duration kPollInterval{1};

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const Instant deadline = Clock::now() + kPatience;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    Sleep(kPollInterval, {});
  }
  return true;
}

bool RunUntil(EventLoop& loop, const std::function<bool()>& condition) {
  return Eventually([&] {
    loop.Post([&loop] { loop.Stop(); });
    loop.Run();
    return condition();
  });
}

std::string Parameter(const Request& request, std::string_view name) {
  for (const auto& [key, value] : request.query) {
    if (key == name) return value;
  }
  return "none";
}

Response Refusal(int code, std::string_view reason) {
  return {.code = code, .body = fmt::format(R"({{"kind":"Status","reason":"{0}","message":"it is\n{0}"}})", reason)};
}

class FakeServer::Link final : public Transport {
 public:
  explicit Link(FakeServer& server) : server_(server) {}

  Response RoundTrip(const Request& request, Instant deadline, const std::stop_token& stop,
                     const BodyReader& reader) override {
    {
      const std::lock_guard lock(server_.mutex_);
      server_.requests_.push_back(request);
    }
    Response response = server_.handler_(request);
    if (response.code == 0 && response.failure == Failure::kNone) {
      return NoAnswer(Sleep(deadline - Clock::now(), stop) ? Failure::kTimedOut : Failure::kCancelled, "silence");
    }
    if (!response.ok()) return response;
    constexpr size_t kPiece = 7;
    bool wanted = reader("");
    for (size_t at = 0; wanted && at < response.body.size(); at += kPiece) {
      wanted = reader(std::string_view(response.body).substr(at, kPiece));
    }
    if (wanted && response.failure != Failure::kNone) return NoAnswer(response.failure, "cut");
    return {.code = response.code};
  }

 private:
  FakeServer& server_;
};

FakeServer::FakeServer(std::vector<Response> script)
    : handler_([script = std::move(script), next = std::make_shared<std::atomic<size_t>>()](const Request&) {
        const size_t index = (*next)++;
        return index < script.size() ? script[index] : Silence();
      }) {}

std::unique_ptr<Transport> FakeServer::NewTransport() { return std::make_unique<Link>(*this); }

std::vector<Request> FakeServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "kube_test.XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  root_ = pattern;
}

Scratch::~Scratch() { std::filesystem::remove_all(root_); }

std::string Scratch::Write(std::string_view name, std::string_view text) const {
  const std::filesystem::path path = root_ / name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text;
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

ScopedEnvironment::~ScopedEnvironment() {
  for (const auto& [name, value] : before_) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

void ScopedEnvironment::Set(const std::string& name, const std::string& value) {
  const char* old = std::getenv(name.c_str());
  before_.try_emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
  setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace shunter::kube
