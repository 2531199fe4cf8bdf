#include "agent/progress_server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
// Boost 1.74 uses <utility> without including it.
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "agent/progress_call.h"

namespace shunter::agent {
namespace {

namespace http = boost::beast::http;

constexpr size_t kMaxCallers = 32;
constexpr std::chrono::seconds kCallTimeout{5};

ProgressAnswer AnswerTo(const http::request<http::string_body>& request, const std::string& token) {
  if (request[http::field::authorization] != "Bearer " + token)
    return RefuseProgressCall(403, "Forbidden", "send the content of $KUBEFLOW_TRAINER_SERVER_TOKEN as a bearer token");
  if (request.method() != http::verb::post) return RefuseProgressCall(405, "MethodNotAllowed", "use POST");
  return AnswerProgressCall(request.body());
}

}  // namespace

struct ProgressServer::Caller {
  Descriptor socket;
  Clock::time_point deadline;
  http::request_parser<http::string_body> parser;
  std::string unparsed;
  bool answered = false;
};

ProgressServer::ProgressServer() = default;
ProgressServer::~ProgressServer() = default;

int ProgressServer::Listen(const std::string& token_file) {
  for (const char byte : RandomNonce()) {
    const auto bits = static_cast<unsigned char>(byte);
    token_ += {static_cast<char>('a' + (bits >> 4U)), static_cast<char>('a' + (bits & 15U))};
  }
  const Descriptor file(open(token_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  // The trainer may change its user.
  if (!file.valid() || fchmod(file.get(), 0644) != 0 || write(file.get(), token_.data(), token_.size()) < 0)
    return errno;

  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), generic, size) != 0 || listen(listener.get(), kMaxCallers) != 0 ||
      getsockname(listener.get(), generic, &size) != 0)
    return errno;
  listener_ = std::move(listener);
  // Some clients read the last even where there is no TLS.
  environment_ = {"KUBEFLOW_TRAINER_SERVER_URL=http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/status",
                  "KUBEFLOW_TRAINER_SERVER_TOKEN=" + token_file, "KUBEFLOW_TRAINER_SERVER_CA_CERT="};
  return 0;
}

std::optional<Clock::time_point> ProgressServer::AddInterests(std::vector<pollfd>& interests) const {
  interests.push_back({.fd = callers_.size() < kMaxCallers ? listener_.get() : -1, .events = POLLIN});
  for (const Caller& caller : callers_) interests.push_back({.fd = caller.socket.get(), .events = POLLIN});
  return callers_.empty() ? std::nullopt : std::optional(callers_.front().deadline);
}

void ProgressServer::Serve(std::span<const pollfd> events) {
  const Clock::time_point now = Clock::now();
  auto event = events.begin();
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    const bool stays = ((++event)->revents == 0 || Hear(*caller)) && now < caller->deadline;
    caller = stays ? std::next(caller) : callers_.erase(caller);
  }
  if (events.front().revents == 0) return;
  Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted.valid()) return;
  Caller& caller = callers_.emplace_back();
  caller.socket = std::move(accepted);
  caller.deadline = now + kCallTimeout;
  caller.parser.body_limit(kMaxProgressCall);
}

// After the answer it reads on until the caller closes, or the kernel would throw that answer away.
bool ProgressServer::Hear(Caller& caller) {
  const auto bytes = ReceiveNow(caller.socket.get());
  if (!bytes || caller.answered) return bytes.has_value();
  caller.unparsed += *bytes;
  boost::beast::error_code error;
  while (!error && !caller.unparsed.empty() && !caller.parser.is_done())
    caller.unparsed.erase(0, caller.parser.put(boost::asio::buffer(caller.unparsed), error));
  const bool too_large = error == http::error::body_limit || caller.unparsed.size() > kMaxProgressCall;
  if (!too_large && !caller.parser.is_done() && (!error || error == http::error::need_more)) return true;

  ProgressAnswer answer = RefuseProgressCall(400, "BadRequest", "the request is not HTTP");
  if (too_large) answer = RefuseProgressCall(413, "RequestEntityTooLarge", "the body must be at most 64 KiB");
  if (!error && caller.parser.is_done()) answer = AnswerTo(caller.parser.get(), token_);
  if (answer.code == 200) last_call = Clock::now();
  if (!answer.progress.empty()) progress = std::move(answer.progress);

  caller.answered = true;
  const std::string head = "HTTP/1.1 " + std::to_string(answer.code) + " " +
                           std::string(http::obsolete_reason(http::int_to_status(static_cast<unsigned>(answer.code)))) +
                           "\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: " +
                           std::to_string(answer.body.size());
  return SendNow(caller.socket.get(), head + "\r\n\r\n" + answer.body) && shutdown(caller.socket.get(), SHUT_WR) == 0;
}

}  // namespace shunter::agent
