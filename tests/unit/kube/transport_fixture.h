#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "kube/client.h"
#include "kube/connection/credentials.h"
#include "support.h"
#include "tls/tls_server.h"

namespace shunter::kube {

inline void ReplyOk(Peer& peer) { peer.Reply(200, "{}"); }

// The real transport, against a scripted TLS server.
class HttpTransport : public testing::Test {
 protected:
  void Serve(std::function<void(Peer&)> handler) {
    server_ = std::make_unique<TlsServer>(options_, std::move(handler));
    connection_.server = fmt::format("https://127.0.0.1:{}", server_->port());
  }

  Client& client() {
    if (!client_) {
      connection_.credentials = Credentials::Create(source_).value();
      client_ = std::make_unique<Client>(connection_, ClientOptions{.log_outages = false, .max_concurrent_sends = 4});
    }
    return *client_;
  }

  Response Get() { return client().Call({.path = "/api"}); }
  Received Last() const { return server_->requests().at(server_->requests().size() - 1); }

  // A connection returns to the pool a moment after its call ends.
  bool WarmUp() {
    return Eventually([this] { return Get().ok() && std::ssize(server_->requests()) > server_->connections(); });
  }

  const Scratch scratch_;
  const Identity authority_ = NewAuthority();
  TlsServerOptions options_{.identity = Issue(authority_, "server", "IP:127.0.0.1,IP:::1,DNS:api.test")};
  CredentialSource source_{.ca = {.text = authority_.certificate}, .token = {.text = "secret"}};
  Connection connection_;
  std::unique_ptr<TlsServer> server_;
  std::unique_ptr<Client> client_;
};

}  // namespace shunter::kube
