#include "proxy/proxy.h"

#include <fmt/core.h>

#include <fstream>
#include <utility>

#include "base/text.h"
#include "support/chart.h"
#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr std::chrono::hours kLongestWatch{1};

std::unique_ptr<kube::Transport> ConnectAsOperator() {
  Result<kube::Connection> connection = kube::LoadConnection({.kubeconfig = OperatorAccount::Get().kubeconfig()});
  if (!connection) Fail(connection.error());
  return kube::NewHttpTransport(std::move(*connection));
}

// Writes the authority's certificate to the file, and returns the server's.
kube::Identity NewIdentity(const std::string& authority_file) {
  const kube::Identity authority = kube::NewAuthority();
  if (!(std::ofstream(authority_file) << authority.certificate << std::flush)) Fail("cannot write " + authority_file);
  return kube::Issue(authority, "proxy", "IP:127.0.0.1");
}

// A path is /api/VERSION or /apis/GROUP/VERSION, then [/namespaces/NAME]/PLURAL[/NAME[/SUBRESOURCE]].
Call ReadCall(const kube::Received& request) {
  Call call{.method = request.method, .path = request.target.substr(0, request.target.find('?')), .body = request.body};
  const std::vector<std::string_view> parts = Split(call.path, '/');
  size_t plural = call.path.starts_with("/api/") ? 3 : 4;
  if (parts.size() > plural + 2 && parts[plural] == "namespaces") plural += 2;
  if (parts.size() > plural) call.resource = parts[plural];
  if (parts.size() > plural + 1) call.name = parts[plural + 1];
  if (parts.size() > plural + 2) call.resource += fmt::format("/{}", parts[plural + 2]);
  call.dry_run = request.target.contains("dryRun=");
  return call;
}

kube::Request ToUpstream(const kube::Received& received) {
  kube::Request request{.method = received.method, .path = received.target, .body = received.body};
  if (received.headers.contains("content-type")) request.content_type = received.headers.at("content-type");
  if (received.headers.contains("accept")) request.accept = received.headers.at("accept");
  return request;
}

void Answer(kube::Peer& peer, const kube::Response& response) {
  if (response.code == 0) return peer.Hangup();
  peer.Reply(response.code, response.body,
             response.retry_after ? fmt::format("Retry-After: {}\r\n", response.retry_after->count()) : "");
}

}  // namespace

bool Call::IsWrite() const {
  return method != "GET" && !dry_run && resource != "leases" && !resource.ends_with("reviews");
}

kube::Response Refusal(int code, const std::string& reason, const std::string& message) {
  return {.code = code,
          .body = fmt::format(
              R"({{"kind":"Status","apiVersion":"v1","status":"Failure","code":{},"reason":"{}","message":"{}"}})",
              code, reason, message)};
}

Proxy::Proxy()
    : upstream_(ConnectAsOperator()),
      authority_file_(ControlPlane::Get().WriteFile("")),
      server_({.identity = NewIdentity(authority_file_), .keep_requests = false},
              [this](kube::Peer& peer) { Serve(peer); }) {
  kubeconfig_ = ControlPlane::Get().WriteFile(fmt::format(R"(
current-context: proxy
contexts: [{{name: proxy, context: {{cluster: proxy, user: operator}}}}]
clusters: [{{name: proxy, cluster: {{server: "https://127.0.0.1:{}", certificate-authority: "{}"}}}}]
users: [{{name: operator, user: {{token: unread}}}}]
)",
                                                          server_.port(), authority_file_));
}

void Proxy::Close() {
  closing_.request_stop();
  GoAway(kLongestWatch);
}

void Proxy::Intercept(Interceptor interceptor) {
  const std::scoped_lock lock(mutex_);
  interceptor_ = std::move(interceptor);
}

void Proxy::Hold(std::function<bool(const Call&)> matches) {
  const std::scoped_lock lock(mutex_);
  hold_ = std::move(matches);
  changed_.notify_all();
}

void Proxy::Release() { Hold(nullptr); }

int Proxy::held() const {
  const std::scoped_lock lock(mutex_);
  return held_;
}

void Proxy::Lag(const std::string& watch, Duration length) {
  const std::scoped_lock lock(mutex_);
  plans_[watch].silent_until = kube::Clock::now() + length;
  changed_.notify_all();
}

void Proxy::CutNextEvent(const std::string& watch) {
  const std::scoped_lock lock(mutex_);
  plans_[watch].next = Harm::kCut;
}

void Proxy::ExpireAtNextEvent(const std::string& watch) {
  const std::scoped_lock lock(mutex_);
  plans_[watch].next = Harm::kExpire;
}

void Proxy::ResetConnections() {
  std::unique_lock lock(mutex_);
  // No watch may begin meanwhile, or its thread would be waited for.
  const Instant back = std::exchange(away_until_, Instant::max());
  lock.unlock();
  EndWatches();
  server_.ResetConnections();
  lock.lock();
  away_until_ = back;
}

void Proxy::GoHalfOpen() {
  server_.AbandonConnections();
  EndWatches();
}

void Proxy::GoAway(Duration length) {
  {
    const std::scoped_lock lock(mutex_);
    away_until_ = kube::Clock::now() + length;
  }
  ResetConnections();
}

void Proxy::EndWatches() {
  std::unique_lock lock(mutex_);
  const std::stop_source ending = std::exchange(watches_, {});
  lock.unlock();
  ending.request_stop();
}

void Proxy::ChangeAuthority() { server_.Present(NewIdentity(authority_file_)); }

int Proxy::Count(const std::string& method, const std::string& resource) const {
  const std::scoped_lock lock(mutex_);
  int sum = 0;
  for (const auto& [key, count] : counts_) {
    if (key.first == method && (resource.empty() || key.second == resource)) sum += count;
  }
  return sum;
}

int Proxy::writes() const {
  const std::scoped_lock lock(mutex_);
  return writes_;
}

void Proxy::Serve(kube::Peer& peer) {
  const Call call = ReadCall(peer.request());
  const bool watch = peer.request().target.contains("watch=true");
  const bool list = call.method == "GET" && call.name.empty();
  std::unique_lock lock(mutex_);
  if (kube::Clock::now() < away_until_) return peer.Hangup();
  ++counts_[{watch ? "WATCH" : list ? "LIST" : call.dry_run ? "DRY RUN" : call.method, call.resource}];
  if (call.IsWrite()) ++writes_;
  const std::stop_token watch_ends = watches_.get_token();
  lock.unlock();
  watch ? ServeWatch(peer, call.resource, watch_ends) : ServeCall(peer, call);
}

void Proxy::ServeCall(kube::Peer& peer, const Call& call) {
  const Forward forward = [&] {
    std::string body;
    const auto keep = [&body](std::string_view piece) {
      body += piece;
      return true;
    };
    kube::Response response =
        upstream_->RoundTrip(ToUpstream(peer.request()), kube::Clock::now() + kPatience, closing_.get_token(), keep);
    if (response.ok()) response.body = std::move(body);
    return response;
  };
  std::unique_lock lock(mutex_);
  ++held_;
  changed_.wait(lock, closing_.get_token(), [&] { return !hold_ || !hold_(call); });
  --held_;
  const Interceptor interceptor = interceptor_;
  lock.unlock();
  if (closing_.stop_requested()) return peer.Hangup();
  Answer(peer, interceptor ? interceptor(call, forward) : forward());
}

void Proxy::ServeWatch(kube::Peer& peer, const std::string& watch, const std::stop_token& stop) {
  bool begun = false;
  std::string unsent;
  const auto pass = [&](std::string_view piece) {
    if (!std::exchange(begun, true)) peer.BeginStream();
    unsent += piece;
    for (size_t end = 0; (end = unsent.find('\n')) != std::string::npos; unsent.erase(0, end + 1)) {
      if (!PassEvent(peer, watch, std::string_view(unsent).substr(0, end + 1), stop)) return false;
    }
    return true;
  };
  const kube::Response response =
      upstream_->RoundTrip(ToUpstream(peer.request()), kube::Clock::now() + kLongestWatch, stop, pass);
  if (!begun || !response.ok()) return Answer(peer, response);
  if (peer.open()) peer.Chunk("");
}

bool Proxy::PassEvent(kube::Peer& peer, const std::string& watch, std::string_view event, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  WatchPlan& plan = plans_[watch];
  while (kube::Clock::now() < plan.silent_until && !stop.stop_requested()) {
    const Instant until = plan.silent_until;
    changed_.wait_until(lock, stop, until, [&] { return plan.silent_until != until; });
  }
  const Harm harm = std::exchange(plan.next, Harm::kNone);
  lock.unlock();
  if (harm == Harm::kExpire) {
    peer.Chunk(R"({"type":"ERROR","object":)" + Refusal(410, "Expired", "too old resource version").body + "}\n");
    return false;
  }
  if (harm == Harm::kCut) event.remove_suffix(event.size() / 2);
  if (stop.stop_requested() || !peer.Chunk(event) || harm == Harm::kCut) peer.Hangup();
  return peer.open();
}

}  // namespace shunter::test
