// The only file that uses cpprestsdk.

// Its U() macro breaks other headers.
#define _TURN_OFF_PLATFORM_STRING  // NOLINT(readability-identifier-naming)

#include <cpprest/http_client.h>
#include <cpprest/producerconsumerstream.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <pplx/threadpool.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "kube/connection/credentials.h"
#include "kube/connection/environment.h"
#include "kube/connection/tls.h"
#include "kube/connection/url.h"
#include "kube/transport.h"
#include "kube/watch/inbox.h"

namespace shunter::kube {
namespace {

namespace http = web::http;
namespace streams = concurrency::streams;
using Socket = boost::asio::ip::tcp::socket;

// The library's time-out counts silence, for a whole client. Deadlines are ours, so it only has to outlast them and
// to clear up what cannot be cancelled.
constexpr Seconds kCallSilence{90};
constexpr std::chrono::hours kStreamSilence{1};

void PrepareProcess() {
  static std::once_flag once;
  std::call_once(once, [] {
    HideSystemRoots();
    // First, so that at exit OpenSSL is cleaned up after the threads that use it.
    OPENSSL_init_ssl(0, nullptr);
    // The default is 40. Nothing blocks there, and handing each step of a call to another thread costs more CPU than
    // the step itself.
    crossplat::threadpool::initialize_with_threads(1);
  });
}

// The default body buffer grows without bound and holds back short pieces. This one passes each piece on at once.
// Its base stays empty, and supplies the ways to read, seek and write that a response never needs.
class InboxBuffer final : public streams::details::basic_producer_consumer_buffer<uint8_t> {
 public:
  explicit InboxBuffer(std::shared_ptr<Inbox> inbox)
      : basic_producer_consumer_buffer(/*alloc_size=*/1), inbox_(std::move(inbox)) {}

 private:
  // The library reads no further until the task completes.
  pplx::task<size_t> _putn(const uint8_t* data, size_t size) override {
    const pplx::task_completion_event<size_t> taken;
    const std::string_view piece(reinterpret_cast<const char*>(data), size);
    if (inbox_->PutBody(piece, [taken, size] { taken.set(size); })) return pplx::task_from_result(size);
    return pplx::create_task(taken);
  }

  const std::shared_ptr<Inbox> inbox_;
};

// HTTP/1.1 has no ping, so the kernel has to find a dead peer: within 30 s, whether or not we are sending.
void TuneSocket(int socket) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 30'000);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
}

// The library shows a connection only before its socket is open, so the tuning waits for the first TLS message.
void TuneSocketOnceOpen(http::client::native_handle handle) {
  auto& stream = *static_cast<boost::asio::ssl::stream<Socket&>*>(handle);
  if (SSL_in_before(stream.native_handle()) == 0) return;
  SSL_set_msg_callback_arg(stream.native_handle(), &stream.next_layer());
  SSL_set_msg_callback(stream.native_handle(), [](int, int, int, const void*, size_t, SSL* ssl, void* socket) {
    TuneSocket(static_cast<Socket*>(socket)->native_handle());
    SSL_set_msg_callback(ssl, nullptr);
  });
}

// The library cannot resolve an IPv6 address in brackets, but reads one without them if a port follows.
web::uri LibraryUri(const Url& url) { return {fmt::format("{}://{}:{}", url.scheme, url.host, url.port)}; }

web::web_proxy LibraryProxy(const Url& url) {
  web::web_proxy proxy(LibraryUri(url));
  if (!url.user_info.empty()) {
    const size_t colon = url.user_info.find(':');
    const std::string password = colon == std::string::npos ? "" : url.user_info.substr(colon + 1);
    proxy.set_credentials({web::uri::decode(url.user_info.substr(0, colon)), web::uri::decode(password)});
  }
  return proxy;
}

// When a reused connection closes early, the library sends the request again unless it cannot rewind the body. So
// every write gets such a body, even an empty one.
void SetBodyOnce(const Request& request, http::http_request& message) {
  streams::producer_consumer_buffer<uint8_t> buffer(std::max<size_t>(request.body.size(), 1));
  buffer.putn_nocopy(reinterpret_cast<const uint8_t*>(request.body.data()), request.body.size()).wait();
  message.set_body(buffer.create_istream(), request.body.size(), request.content_type);
}

std::optional<Seconds> RetryAfter(const http::http_headers& headers) {
  const auto header = headers.find("Retry-After");
  const auto seconds = header == headers.end() ? std::nullopt : ParseInteger(header->second);
  if (!seconds) return std::nullopt;
  return Seconds(std::clamp<int64_t>(*seconds, 0, 3600));
}

// A failed task that nobody asks for its result ends the process, so the chain always runs to its last step.
void Forward(const pplx::task<http::http_response>& answer, const std::shared_ptr<Inbox>& inbox) {
  answer
      .then([inbox](const http::http_response& head) {
        if (head.status_code() == 0) throw http::http_exception("Invalid HTTP status line");
        inbox->PutHeaders(head.status_code(), RetryAfter(head.headers()));
        return head.content_ready();
      })
      .then([inbox](const pplx::task<http::http_response>& whole) {
        try {
          whole.get();
          inbox->PutEnd("");
        } catch (const std::exception& error) {
          inbox->PutEnd(fmt::format("error: {}", error.what()));
        }
      });
}

// Ends a call that is still running when its caller leaves, also by a reader's exception.
struct Hangup {
  Inbox& inbox;
  const pplx::cancellation_token_source& cancellation;

  ~Hangup() {
    if (inbox.ended()) return;
    cancellation.cancel();
    inbox.Abandon();
  }
};

// The connections made with one set of certificates.
struct Pool {
  TlsMaterial material;
  std::shared_ptr<TlsPolicy> tls;  // Null for plain HTTP.
  http::client::http_client calls;
  http::client::http_client streams;
};

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(Connection connection)
      : connection_(std::move(connection)), server_(ParseUrl(connection_.server, "https")) {}

  Response RoundTrip(const Request& request, Instant deadline, const std::stop_token& stop,
                     const BodyReader& reader) override {
    if (!server_) return NoAnswer(Failure::kInvalid, "the API server's address " + server_.error());
    // As with kubectl, credentials never travel over plain HTTP.
    const bool authenticates = connection_.credentials && secure();
    const auto credential = authenticates ? connection_.credentials->Get(Clock::now(), deadline, stop)
                                          : std::make_shared<const Credential>();
    if (!credential) return NoAnswer(Failure::kCredentials, credential.error());
    try {
      const auto pool = PoolFor((*credential)->tls);
      if (!pool) return NoAnswer(Failure::kCredentials, pool.error());
      Response response = Exchange(**pool, Compose(request, (*credential)->token), deadline, stop, reader);
      // Either may mean that the files have been rotated.
      if ((response.IsUnauthorized() || response.IsBadCertificate()) && authenticates)
        connection_.credentials->Reject(*credential);
      // Whatever happened to this connection has probably happened to the idle ones too.
      if (response.IsUnreachable()) DropConnections(*pool);
      return response;
    } catch (const Unsendable& error) {
      return NoAnswer(Failure::kInvalid, fmt::format("cannot send the request: {}", error.what()));
    }
  }

 private:
  using Unsendable = web::uri_exception;

  bool secure() const { return server_->scheme == "https"; }

  Result<std::shared_ptr<Pool>> PoolFor(const TlsMaterial& material) {
    const std::lock_guard lock(mutex_);
    if (pool_ && pool_->material == material) return pool_;
    const std::string& name = connection_.tls_server_name.empty() ? server_->host : connection_.tls_server_name;
    const auto tls = secure() ? TlsPolicy::Create(material, name) : nullptr;
    if (!tls) return Error(tls.error());
    pool_ = NewPool(material, *tls);
    return pool_;
  }

  void DropConnections(const std::shared_ptr<Pool>& pool) {
    const std::lock_guard lock(mutex_);
    if (pool_ == pool) pool_ = NewPool(pool->material, pool->tls);
  }

  std::shared_ptr<Pool> NewPool(const TlsMaterial& material, const std::shared_ptr<TlsPolicy>& tls) const {
    const http::client::http_client streams = NewClient(tls, kStreamSilence);
    // A connection takes about 100 KiB, so a watch inherits that of its list. Only the wait for a proxy cannot be
    // cancelled, and needs the shorter time-out.
    const http::client::http_client calls = connection_.proxy_url.empty() ? streams : NewClient(tls, kCallSilence);
    return std::make_shared<Pool>(Pool{.material = material, .tls = tls, .calls = calls, .streams = streams});
  }

  http::client::http_client NewClient(const std::shared_ptr<TlsPolicy>& tls, Seconds silence) const {
    http::client::http_client_config config;
    config.set_timeout(silence);
    config.set_max_redirects(0);  // A redirect would carry the token to another origin.
    config.set_validate_certificates(!connection_.insecure_skip_tls_verify);
    config.set_tlsext_sni_enabled(false);  // The policy sends the right name, and never an address.
    if (tls) config.set_ssl_context_callback([tls](auto& context) { tls->Apply(context.native_handle()); });
    if (!connection_.proxy_url.empty()) {
      const auto proxy = ParseProxyUrl(connection_.proxy_url);
      if (!proxy) throw Unsendable("the proxy's address " + proxy.error());
      config.set_proxy(LibraryProxy(*proxy));
    } else if (tls) {
      // With a proxy the handle is sometimes a bare socket, and nothing tells which.
      config.set_nativehandle_options(TuneSocketOnceOpen);
    }
    return {LibraryUri(*server_), config};
  }

  http::http_request Compose(const Request& request, const std::string& token) const {
    http::http_request message(request.method);
    message.set_request_uri(server_->path + request.Target());
    if (request.method != "GET") SetBodyOnce(request, message);
    http::http_headers& headers = message.headers();
    headers.add("Host", server_->Authority());
    headers.add("User-Agent", "shunter/" SHUNTER_VERSION);
    headers.add("Accept", request.accept);
    if (!token.empty()) headers.add("Authorization", "Bearer " + token);
    if (!connection_.impersonate.empty()) headers.add("Impersonate-User", connection_.impersonate);
    for (const auto& [name, value] : headers) {
      if (value.find_first_of("\r\n") != std::string::npos) throw Unsendable("a line break in the header " + name);
    }
    return message;
  }

  Response Exchange(Pool& pool, http::http_request message, Instant deadline, const std::stop_token& stop,
                    const BodyReader& reader) const {
    const Instant start = Clock::now();
    const auto inbox = std::make_shared<Inbox>(/*streamed=*/message.method() == "GET");
    message.set_response_stream(streams::streambuf<uint8_t>(std::make_shared<InboxBuffer>(inbox)).create_ostream());
    const pplx::cancellation_token_source cancellation;
    auto& client = deadline - start < kCallSilence ? pool.calls : pool.streams;
    Forward(client.request(message, cancellation.get_token()), inbox);

    const Hangup hangup{*inbox, cancellation};
    Response response = inbox->Receive(deadline, stop, reader);
    if (response.failure == Failure::kNone) return response;
    return Explain(response, pool.tls ? pool.tls->RefusalSince(start) : std::nullopt);
  }

  // The library's error codes mislead, so its texts tell the stage at which a call failed.
  Response Explain(const Response& failed, const std::optional<TlsPolicy::Refusal>& refusal) const {
    const auto worded = [this](Failure failure, std::string_view cause) {
      return NoAnswer(failure, fmt::format("{}://{}: {}", server_->scheme, server_->Authority(), cause));
    };
    const std::string& text = failed.message;
    if (failed.failure == Failure::kCancelled) return worded(failed.failure, "the call was cancelled");
    if (failed.failure == Failure::kTimedOut) return worded(failed.failure, "no answer in time");
    const bool in_handshake = text.contains("SSL handshake");
    if (refusal && (in_handshake || refusal->by_server)) return worded(Failure::kCertificate, refusal->message);
    if (in_handshake) return worded(Failure::kUnreachable, "the TLS handshake failed");
    if (text.contains("proxy")) return worded(Failure::kUnreachable, "the proxy is unreachable or refused the tunnel");
    if (text.contains("Failed to connect")) return worded(Failure::kUnreachable, "connection refused, or no route");
    if (text.contains("resolv")) return worded(Failure::kUnreachable, "the host name does not resolve");
    if (text.contains("Failed to write request")) return worded(Failure::kStaleConnection, "the connection was closed");
    return worded(Failure::kBroken, "the connection broke before the answer was whole");
  }

  const Connection connection_;
  const Result<Url> server_;

  std::mutex mutex_;  // Guards pool_.
  std::shared_ptr<Pool> pool_;
};

}  // namespace

std::string Escape(std::string_view text) { return web::uri::encode_data_string(std::string(text)); }

std::unique_ptr<Transport> NewHttpTransport(Connection connection) {
  PrepareProcess();
  return std::make_unique<HttpTransport>(std::move(connection));
}

}  // namespace shunter::kube
