// Whom the transport trusts, and how it proves who it is.
#include "transport_fixture.h"

namespace shunter::kube {
namespace {

using Tls = HttpTransport;

TEST_F(Tls, TrustsOnlyTheClusterAuthority) {
  Serve(ReplyOk);
  source_.ca.text = NewAuthority().certificate;
  client();
  ScopedEnvironment environment;
  environment.Set("SSL_CERT_FILE", scratch_.Write("system.pem", authority_.certificate));
  const Response response = Get();
  EXPECT_TRUE(response.IsBadCertificate());
  EXPECT_CONTAINS(response.message, "the server's certificate is not trusted for 127.0.0.1");
  EXPECT_TRUE(server_->requests().empty());
}

TEST_F(Tls, IgnoresAMatchingCommonNameAndSaysWhy) {
  options_.identity = Issue(authority_, "127.0.0.1", "DNS:other.test");
  Serve(ReplyOk);
  EXPECT_CONTAINS(Get().message, "IP address mismatch");

  client_.reset();
  options_.identity = Issue(authority_, "api.test");
  Serve(ReplyOk);
  connection_.tls_server_name = "api.test";
  EXPECT_CONTAINS(Get().message, "hostname mismatch");
}

TEST_F(Tls, SkipsVerificationOnlyWhenTold) {
  Serve(ReplyOk);
  source_.ca = {};
  EXPECT_TRUE(Get().IsBadCertificate());
  client_.reset();
  connection_.insecure_skip_tls_verify = true;
  EXPECT_TRUE(Get().ok());
}

TEST_F(Tls, ChecksAndSendsTheTlsServerName) {
  options_.identity = Issue(authority_, "server", "DNS:api.test");
  Serve(ReplyOk);
  connection_.tls_server_name = "api.test";
  ASSERT_EQ(Get().message, "");
  EXPECT_EQ(Last().server_name, "api.test");
}

TEST_F(Tls, SendsNoAddressAsTheServerName) {
  Serve(ReplyOk);
  ASSERT_TRUE(Get().ok());
  EXPECT_EQ(Last().server_name, "");
}

TEST_F(Tls, ReachesAnIpv6Address) {
  // A mapped address works also where loopback has no IPv6 address.
  Serve(ReplyOk);
  connection_.server = fmt::format("https://[::ffff:127.0.0.1]:{}", server_->port());
  connection_.tls_server_name = "::1";
  ASSERT_EQ(Get().message, "");
  EXPECT_EQ("https://" + Last().headers["host"], connection_.server);
}

TEST_F(Tls, RefusesTlsOlderThan12) {
  options_.only_tls_1_1 = true;
  Serve(ReplyOk);
  EXPECT_CONTAINS(Get().message, "the TLS handshake failed");
}

TEST_F(Tls, SaysWhenTheServerWantsAClientCertificate) {
  options_.require_client_certificate = true;
  Serve(ReplyOk);
  const Response response = Get();
  EXPECT_TRUE(response.IsBadCertificate());
  EXPECT_CONTAINS(response.message, "wants a client certificate");
}

TEST_F(Tls, LeavesOldConnectionsWhenTheClientCertificateRotates) {
  const auto install = [this](const std::string& name) {
    const Identity identity = Issue(authority_, name);
    source_.certificate.file = scratch_.Write("client.crt", identity.certificate);
    source_.key.file = scratch_.Write("client.key", identity.key);
  };
  install("old");
  Serve([](Peer& peer) { peer.Reply(peer.request().target == "/expired" ? 401 : 200, "{}"); });
  ASSERT_TRUE(WarmUp());
  install("new");
  ASSERT_TRUE(client().Call({.path = "/expired"}).IsUnauthorized());
  EXPECT_EQ(Last().client_name, "old");
  ASSERT_TRUE(Get().ok());
  EXPECT_EQ(Last().client_name, "new");
}

}  // namespace
}  // namespace shunter::kube
