// Calls, streams and connections of the real transport.

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <atomic>
#include <latch>

#include "kube/connection/environment.h"
#include "transport_fixture.h"

namespace shunter::kube {
namespace {

void OpenSilentStream(Peer& peer) {
  peer.BeginStream();
  peer.AwaitClose();
}

TEST_F(HttpTransport, SendsTheWholeRequestAndReadsTheAnswer) {
  Serve([](Peer& peer) { peer.Reply(201, "made"); });
  connection_.server += "/prefix/";
  connection_.impersonate = "alice";
  const std::string body(200'000, 'b');
  const Response response = client().Call(
      {.method = "PATCH", .path = "/a%2Fb", .query = {{"s", "a=b,c+d é"}}, .body = body, .content_type = kMergePatch});
  EXPECT_EQ(response.code, 201);
  EXPECT_EQ(response.body, "made");
  Received request = Last();
  EXPECT_EQ(request.target, "/prefix/a%2Fb?s=a%3Db%2Cc%2Bd%20%C3%A9");
  EXPECT_TRUE(request.body == body);
  EXPECT_EQ(request.headers["content-type"], kMergePatch);
  EXPECT_EQ(request.headers["authorization"], "Bearer secret");
  EXPECT_EQ(request.headers["impersonate-user"], "alice");
  EXPECT_CONTAINS(request.headers["user-agent"], "shunter/");
}

TEST_F(HttpTransport, KeepsAnErrorBodyFromTheReader) {
  Serve([](Peer& peer) { peer.Reply(403, Refusal(403, "Forbidden").body); });
  int pieces = 0;
  const Response response = client().Stream({.path = "/api"}, [&](std::string_view) { return ++pieces > 0; });
  EXPECT_EQ(response.message, "it is Forbidden");
  EXPECT_EQ(pieces, 0);
}

TEST_F(HttpTransport, DeliversASmallEventWhileTheStreamIsOpen) {
  Serve([](Peer& peer) {
    peer.BeginStream();
    peer.Chunk("event\n");
    peer.AwaitClose();
  });
  std::string seen;
  EXPECT_TRUE(client().Stream({.path = "/api"}, [&](auto piece) { return seen.append(piece).empty(); }).ok());
  EXPECT_EQ(seen, "event\n");
}

TEST_F(HttpTransport, AStalledReaderStopsTheServerAndLosesNothing) {
  static constexpr size_t kUnbounded = size_t{128} << 20U;
  std::atomic<size_t> sent = 0;
  std::latch stalled(1);
  Serve([&](Peer& peer) {
    peer.BeginStream();
    const std::string chunk(4096, 'x');
    while (sent < kUnbounded && !peer.Congested() && peer.Chunk(chunk)) sent += chunk.size();
    stalled.count_down();
    peer.Chunk("");
  });
  size_t received = 0;
  const auto read = [&](std::string_view piece) {
    stalled.wait();
    received += piece.size();
    return true;
  };
  EXPECT_TRUE(client().Stream({.path = "/api"}, read).ok());
  EXPECT_LT(sent, kUnbounded);
  EXPECT_EQ(received, sent);
}

TEST_F(HttpTransport, CancellingAPausedStreamClosesItsConnection) {
  std::latch stalled(1);
  std::atomic<bool> closed = false;
  Serve([&](Peer& peer) {
    peer.BeginStream();
    while (!peer.Congested() && peer.Chunk(std::string(4096, 'x'))) {
    }
    stalled.count_down();
    peer.AwaitClose();
    closed = true;
  });
  std::stop_source stop;
  const auto read = [&](std::string_view) {
    stalled.wait();
    return stop.request_stop();
  };
  EXPECT_EQ(client().Stream({.path = "/api"}, read, stop.get_token()).failure, Failure::kCancelled);
  EXPECT_TRUE(Eventually([&] { return closed.load(); }));
}

TEST_F(HttpTransport, AReaderThatThrowsEndsOnlyItsOwnCall) {
  std::atomic<bool> closed = false;
  Serve([&](Peer& peer) {
    if (peer.request().target == "/api") return ReplyOk(peer);
    OpenSilentStream(peer);
    closed = true;
  });
  EXPECT_THROW(client().Stream({.path = "/watch"}, [](auto) -> bool { throw std::runtime_error("reader"); }),
               std::runtime_error);
  EXPECT_TRUE(Eventually([&] { return closed.load(); }));
  EXPECT_TRUE(Get().ok());
}

TEST_F(HttpTransport, TheDeadlineEndsAnEndlessTrickle) {
  Serve([](Peer& peer) {
    peer.BeginStream();
    while (peer.Chunk("x")) {
    }
  });
  const Response response = client().Stream({.path = "/api", .timeout = Duration(200)}, [](auto) { return true; });
  EXPECT_EQ(response.failure, Failure::kTimedOut);
}

TEST_F(HttpTransport, ACutBodyIsAFailureInOurOwnWords) {
  Serve([](Peer& peer) {
    peer.BeginStream();
    peer.Chunk("{");
    peer.Hangup();
  });
  const Response response = client().Call({.method = "POST", .path = "/api", .body = "{}"});
  EXPECT_EQ(response.code, 0);
  EXPECT_TRUE(response.OutcomeUnknown());
  EXPECT_EQ(response.message, connection_.server + ": the connection broke before the answer was whole");
}

TEST_F(HttpTransport, AsksForNoCompressionSoNoneCanBeTruncated) {
  Serve(ReplyOk);
  ASSERT_TRUE(Get().ok());
  EXPECT_FALSE(Last().headers.contains("accept-encoding"));
}

TEST_F(HttpTransport, NeverResendsAWriteWhoseConnectionClosedBeforeTheAnswer) {
  std::atomic<int> writes = 0;
  Serve([&](Peer& peer) {
    if (peer.request().method == "GET") return ReplyOk(peer);
    ++writes;
    peer.Hangup();
  });
  for (const std::string method : {"POST", "PUT", "PATCH", "DELETE"}) {
    for (int i = 0; i < 5; ++i) ASSERT_TRUE(Get().ok());
    writes = 0;
    EXPECT_TRUE(
        client().Call({.method = method, .path = "/api", .body = method == "DELETE" ? "" : "{}"}).OutcomeUnknown());
    EXPECT_EQ(writes, 1) << method;
  }
}

TEST_F(HttpTransport, RecoversFromAConnectionResetWhileIdle) {
  Serve(ReplyOk);
  for (const std::string method : {"GET", "POST"}) {
    ASSERT_TRUE(WarmUp());
    server_->ResetConnections();
    const size_t before = server_->requests().size();
    EXPECT_EQ(client().Call({.method = method, .path = "/api", .body = "{}"}).message, "");
    EXPECT_EQ(server_->requests().size(), before + 1);
  }
}

TEST_F(HttpTransport, ARefusedConnectionDeliveredNothing) {
  Serve(ReplyOk);
  server_.reset();
  const Response response = client().Call({.method = "POST", .path = "/api"});
  EXPECT_TRUE(response.IsUnreachable());
  EXPECT_FALSE(response.OutcomeUnknown());
  EXPECT_CONTAINS(response.message, "connection refused");
}

TEST_F(HttpTransport, SocketsProbeForADeadPeerAndCloseOnExec) {
  Serve(ReplyOk);
  ASSERT_TRUE(Get().ok());
  int socket = 0;
  while (socket < 4096 && LocalPort(socket) != Last().client_port) ++socket;
  const auto option = [socket](int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    getsockopt(socket, level, name, &value, &size);
    return value;
  };
  EXPECT_EQ(option(SOL_SOCKET, SO_KEEPALIVE), 1);
  EXPECT_EQ(option(IPPROTO_TCP, TCP_KEEPIDLE), 15);
  EXPECT_EQ(fcntl(socket, F_GETFD), FD_CLOEXEC);
}

TEST_F(HttpTransport, HidesTheSystemRootsFromTheLibraryButNotFromPlugins) {
  client();
  EXPECT_EQ(Variable("SSL_CERT_FILE"), "/dev/null");
  EXPECT_NE(OriginalEnvironment()["SSL_CERT_FILE"], "/dev/null");
  EXPECT_NE(SystemRootsFile(), "/dev/null");
}

TEST_F(HttpTransport, BoundsConcurrentSendsAndEndsThemAllWhenDestroyed) {
  Serve([](Peer& peer) { peer.AwaitClose(); });
  std::atomic<int> cancelled = 0;
  for (int i = 0; i < 20; ++i) {
    client().Send({.path = "/api", .timeout = Seconds(600)},
                  [&](const Response& response) { cancelled += response.failure == Failure::kCancelled ? 1 : 0; });
  }
  ASSERT_TRUE(Eventually([this] { return server_->requests().size() >= 4; }));
  client_.reset();
  EXPECT_EQ(cancelled, 20);
  EXPECT_EQ(server_->connections(), 4);
}

TEST_F(HttpTransport, BlockedReadersDoNotStopOtherCalls) {
  Serve([](Peer& peer) { peer.request().target == "/api" ? ReplyOk(peer) : OpenSilentStream(peer); });
  constexpr int kMoreThanTheLibrarysThreads = 8;
  std::latch blocked(kMoreThanTheLibrarysThreads);
  std::latch released(1);
  const auto block = [&](std::string_view) {
    blocked.count_down();
    released.wait();
    return false;
  };
  std::vector<std::jthread> readers(kMoreThanTheLibrarysThreads);
  for (auto& reader : readers) reader = std::jthread([&, &shared = client()] { shared.Stream({.path = "/w"}, block); });
  blocked.wait();
  EXPECT_TRUE(Get().ok());
  released.count_down();
}

TEST_F(HttpTransport, TunnelsThroughAProxy) {
  options_.behind_proxy = true;
  Serve(ReplyOk);
  connection_.proxy_url = fmt::format("http://user:p%40ss@127.0.0.1:{}", server_->port());
  connection_.server = "https://127.0.0.1:1";
  EXPECT_EQ(Get().message, "");
  Received connect = server_->requests().at(0);
  EXPECT_EQ(connect.method + " " + connect.target, "CONNECT 127.0.0.1:1");
  EXPECT_EQ(connect.headers["proxy-authorization"], "Basic dXNlcjpwQHNz");
  EXPECT_FALSE(connect.headers.contains("authorization"));
}

TEST_F(HttpTransport, TheDeadlineHoldsWhileAProxyIsSilent) {
  const int proxy = Listen();
  connection_.server = "https://127.0.0.1:1";
  connection_.proxy_url = fmt::format("http://127.0.0.1:{}", LocalPort(proxy));
  EXPECT_EQ(client().Call({.path = "/api", .timeout = Duration(50)}).failure, Failure::kTimedOut);
  close(proxy);
}

TEST_F(HttpTransport, FollowsNoRedirect) {
  const TlsServer other(options_, ReplyOk);
  Serve([&](Peer& peer) { peer.Reply(302, "", fmt::format("Location: https://127.0.0.1:{}/\r\n", other.port())); });
  EXPECT_EQ(Get().code, 302);
  EXPECT_EQ(other.connections(), 0);
}

TEST_F(HttpTransport, TrimsATokenAndRefusesALineBreakWithinOne) {
  Serve(ReplyOk);
  source_.token.text = "secret\n";
  ASSERT_TRUE(Get().ok());
  EXPECT_EQ(Last().headers["authorization"], "Bearer secret");

  client_.reset();
  source_.token.text = "secret\r\nX-Other: 1";
  EXPECT_EQ(Get().message, "cannot send the request: a line break in the header Authorization");
  EXPECT_EQ(server_->requests().size(), 1);
}

TEST_F(HttpTransport, ReadsRetryAfter) {
  Serve([](Peer& peer) { peer.Reply(429, "", "Retry-After: 120\r\n"); });
  EXPECT_EQ(Get().retry_after, Seconds(120));
}

}  // namespace
}  // namespace shunter::kube
