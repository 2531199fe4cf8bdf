#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

struct ssl_st;
struct ssl_ctx_st;

namespace shunter::kube {

// PEM text, made at run time.
struct Identity {
  std::string certificate;
  std::string key;
};

Identity NewAuthority();
// `alternative_names` is in OpenSSL's syntax, such as "IP:127.0.0.1,DNS:api.test", or empty.
Identity Issue(const Identity& authority, const std::string& common_name, const std::string& alternative_names = "");

// One request as a server received it.
struct Received {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string body;
  std::string server_name;  // From the TLS handshake.
  std::string client_name;  // Of the client's certificate.
  int client_port = 0;
};

// A handler's end of a connection.
class Peer {
 public:
  Peer(ssl_st* ssl, Received request) : ssl_(ssl), request_(std::move(request)) {}

  const Received& request() const { return request_; }

  // `headers` are whole lines.
  void Reply(int code, std::string_view body, std::string_view headers = "");
  void BeginStream();
  // An empty chunk ends the stream. False if the client has gone.
  bool Chunk(std::string_view data);
  // Whether the client takes so little that a write would have to wait.
  bool Congested() const;
  // Blocks until the client or the server ends the connection.
  void AwaitClose();
  // Ends the connection when the handler returns.
  void Hangup() { open_ = false; }
  bool open() const { return open_; }

 private:
  bool Write(std::string_view data);

  ssl_st* ssl_;
  Received request_;
  bool open_ = true;
};

struct TlsServerOptions {
  Identity identity;
  bool require_client_certificate = false;
  bool only_tls_1_1 = false;
  bool behind_proxy = false;  // Answers CONNECT first, as a proxy and the server beyond it would.
  bool keep_requests = true;
};

// An HTTP/1.1 server on a free loopback port. Each connection has a thread, on which the handler runs.
class TlsServer {
 public:
  TlsServer(TlsServerOptions options, std::function<void(Peer&)> handler);
  ~TlsServer();

  int port() const { return port_; }
  int connections() const { return connections_; }
  // With any CONNECT.
  std::vector<Received> requests() const;
  void ResetConnections();
  // Leaves the present connections half-open, as a machine that loses power does: nothing more is sent on them, not
  // even the kernel's acknowledgements. New ones are served.
  void AbandonConnections();
  // For new connections.
  void Present(const Identity& identity);

 private:
  void Accept();
  void Serve(int socket);
  void Converse(int socket);
  void Record(const Received& request);

  const TlsServerOptions options_;
  const std::function<void(Peer&)> handler_;
  ssl_ctx_st* context_;
  int listener_;
  int port_ = 0;
  std::atomic<int> connections_ = 0;

  mutable std::mutex mutex_;  // Guards these, and changes to the context.
  std::condition_variable socket_closed_;
  std::vector<Received> requests_;
  std::vector<int> sockets_;
  std::vector<int> abandoned_;  // Open, since closing them would tell the client.
  std::vector<std::thread::id> ended_;

  std::list<std::jthread> threads_;  // The acceptor's, while it runs.
  std::jthread acceptor_;
};

// A socket that listens on a free loopback port.
int Listen();

// The local port of a socket, or 0 for any other descriptor.
int LocalPort(int socket);

}  // namespace shunter::kube
