#include "tls/tls_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace shunter::kube {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Certificate CertificateOf(const Identity& identity) {
  const Bio input(BIO_new_mem_buf(identity.certificate.c_str(), -1), BIO_free);
  return {PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free};
}

Key KeyOf(const Identity& identity) {
  const Bio input(BIO_new_mem_buf(identity.key.c_str(), -1), BIO_free);
  return {PEM_read_bio_PrivateKey(input.get(), nullptr, nullptr, nullptr), EVP_PKEY_free};
}

std::string Printed(const std::function<void(BIO*)>& print) {
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  print(output.get());
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(output.get(), &data));
  return {data, size};
}

// Self-signed without an authority.
Identity Make(const Identity* authority, const std::string& name, int extension_id, const std::string& extension) {
  const Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Certificate made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), 1);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
  X509_set_pubkey(made.get(), key.get());
  X509_NAME* subject = X509_get_subject_name(made.get());
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                             0);
  X509_set_issuer_name(made.get(), authority ? X509_get_subject_name(CertificateOf(*authority).get()) : subject);
  if (!extension.empty()) {
    X509_EXTENSION* added = X509V3_EXT_conf_nid(nullptr, nullptr, extension_id, extension.c_str());
    X509_add_ext(made.get(), added, -1);
    X509_EXTENSION_free(added);
  }
  X509_sign(made.get(), authority ? KeyOf(*authority).get() : key.get(), EVP_sha256());
  return {.certificate = Printed([&](BIO* out) { PEM_write_bio_X509(out, made.get()); }),
          .key = Printed(
              [&](BIO* out) { PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); })};
}

std::optional<Received> ReadRequest(const std::function<bool(char&)>& read) {
  std::string head;
  char letter = 0;
  while (!head.ends_with("\r\n\r\n")) {
    if (!read(letter)) return std::nullopt;
    head += letter;
  }
  const auto lines = Split(Trim(head), '\n');
  const auto words = Split(lines[0], ' ');
  Received request{.method = std::string(words.at(0)), .target = std::string(words.at(1))};
  for (size_t i = 1; i < lines.size(); ++i) {
    const size_t colon = lines[i].find(':');
    request.headers[Lower(lines[i].substr(0, colon))] = Trim(lines[i].substr(colon + 1));
  }
  for (int64_t left = ParseInteger(request.headers["content-length"]).value_or(0); left > 0; --left) {
    if (!read(letter)) return std::nullopt;
    request.body += letter;
  }
  return request;
}

int PortOf(int socket, decltype(&getsockname) get_address) {
  // The port lies at the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  if (get_address(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  return address.sin6_family == AF_INET || address.sin6_family == AF_INET6 ? ntohs(address.sin6_port) : 0;
}

void DescribeClient(SSL* ssl, Received& request) {
  request.client_port = PortOf(SSL_get_fd(ssl), getpeername);
  if (const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name)) request.server_name = name;
  if (X509* certificate = SSL_get0_peer_certificate(ssl)) {
    std::array<char, 64> name{};
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(), name.size());
    request.client_name = name.data();
  }
}

void DropIncomingPackets(int socket) {
  sock_filter keep_nothing = {.code = BPF_RET | BPF_K, .k = 0};
  const sock_fprog program = {.len = 1, .filter = &keep_nothing};
  if (setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0) {
    throw std::runtime_error("cannot filter a socket");
  }
}

}  // namespace

Identity NewAuthority() { return Make(nullptr, "authority", NID_basic_constraints, "critical,CA:TRUE"); }

Identity Issue(const Identity& authority, const std::string& common_name, const std::string& alternative_names) {
  return Make(&authority, common_name, NID_subject_alt_name, alternative_names);
}

int Listen() {
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 || listen(listener, 128) != 0) {
    throw std::runtime_error("cannot listen on loopback");
  }
  return listener;
}

int LocalPort(int socket) { return PortOf(socket, getsockname); }

void Peer::Reply(int code, std::string_view body, std::string_view headers) {
  Write(fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n{}\r\n{}", code, body.size(), headers, body));
}

void Peer::BeginStream() { Write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); }

bool Peer::Chunk(std::string_view data) { return Write(fmt::format("{:x}\r\n{}\r\n", data.size(), data)); }

bool Peer::Congested() const {
  pollfd writable{.fd = SSL_get_fd(ssl_), .events = POLLOUT};
  return poll(&writable, 1, 200) == 0;
}

void Peer::AwaitClose() {
  char letter = 0;
  while (SSL_read(ssl_, &letter, 1) > 0) {
  }
  Hangup();
}

bool Peer::Write(std::string_view data) { return SSL_write(ssl_, data.data(), static_cast<int>(data.size())) > 0; }

TlsServer::TlsServer(TlsServerOptions options, std::function<void(Peer&)> handler)
    : options_(std::move(options)),
      handler_(std::move(handler)),
      context_(SSL_CTX_new(TLS_server_method())),
      listener_(Listen()),
      port_(LocalPort(listener_)) {
  std::signal(SIGPIPE, SIG_IGN);
  Present(options_.identity);
  const int required = options_.require_client_certificate ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context_, SSL_VERIFY_PEER | required, [](int, X509_STORE_CTX*) { return 1; });
  if (options_.only_tls_1_1) {
    SSL_CTX_set_security_level(context_, 0);
    SSL_CTX_set_min_proto_version(context_, TLS1_1_VERSION);
    SSL_CTX_set_max_proto_version(context_, TLS1_1_VERSION);
  }
  acceptor_ = std::jthread([this] { Accept(); });
}

TlsServer::~TlsServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  ResetConnections();
  threads_.clear();
  for (const int socket : abandoned_) close(socket);
  close(listener_);
  SSL_CTX_free(context_);
}

std::vector<Received> TlsServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void TlsServer::ResetConnections() {
  std::unique_lock lock(mutex_);
  const auto all_closed = [this] {
    for (const int socket : sockets_) {
      const linger reset{.l_onoff = 1, .l_linger = 0};
      setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      shutdown(socket, SHUT_RDWR);
    }
    return sockets_.empty();
  };
  while (!socket_closed_.wait_for(lock, std::chrono::milliseconds(10), all_closed)) {
  }
}

void TlsServer::AbandonConnections() {
  const std::lock_guard lock(mutex_);
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int socket : sockets_) {
    const int kept = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    abandoned_.push_back(kept);
    // The connection's thread now writes to nowhere, and is woken if it reads.
    dup3(nowhere, socket, O_CLOEXEC);
    if (LocalPort(kept) == 0) continue;  // It was abandoned before.
    DropIncomingPackets(kept);
    shutdown(kept, SHUT_RD);
  }
  close(nowhere);
}

void TlsServer::Present(const Identity& identity) {
  const std::lock_guard lock(mutex_);
  SSL_CTX_use_certificate(context_, CertificateOf(identity).get());
  SSL_CTX_use_PrivateKey(context_, KeyOf(identity).get());
}

void TlsServer::Accept() {
  for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    ++connections_;
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const std::lock_guard lock(mutex_);
    for (const std::thread::id ended : std::exchange(ended_, {})) {
      threads_.erase(std::ranges::find(threads_, ended, &std::jthread::get_id));
    }
    sockets_.push_back(socket);
    threads_.emplace_back([this, socket] { Serve(socket); });
  }
}

void TlsServer::Serve(int socket) {
  if (options_.behind_proxy) {
    if (const auto request = ReadRequest([socket](char& letter) { return read(socket, &letter, 1) == 1; })) {
      Record(*request);
      constexpr std::string_view kEstablished = "HTTP/1.1 200 OK\r\n\r\n";
      send(socket, kEstablished.data(), kEstablished.size(), 0);
    }
  }
  Converse(socket);
  const std::lock_guard lock(mutex_);
  std::erase(sockets_, socket);
  close(socket);
  ended_.push_back(std::this_thread::get_id());
  socket_closed_.notify_all();
}

void TlsServer::Converse(int socket) {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<SSL, decltype(&SSL_free)> ssl(SSL_new(context_), SSL_free);
  lock.unlock();
  SSL_set_fd(ssl.get(), socket);
  if (SSL_accept(ssl.get()) != 1) {
    // Closing with unread input would reset the connection, and could lose the alert.
    shutdown(socket, SHUT_WR);
    for (char letter = 0; read(socket, &letter, 1) == 1;) {
    }
    return;
  }
  while (auto request = ReadRequest([&ssl](char& letter) { return SSL_read(ssl.get(), &letter, 1) == 1; })) {
    DescribeClient(ssl.get(), *request);
    Record(*request);
    Peer peer(ssl.get(), *std::move(request));
    handler_(peer);
    if (!peer.open()) return;
  }
}

void TlsServer::Record(const Received& request) {
  const std::lock_guard lock(mutex_);
  if (options_.keep_requests) requests_.push_back(request);
}

}  // namespace shunter::kube
