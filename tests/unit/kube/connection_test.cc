// Kubeconfig files, the pod's service account, proxies, and credentials that change.

#include "kube/connection/connection.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "kube/connection/credentials.h"
#include "kube/connection/environment.h"
#include "kube/connection/url.h"
#include "support.h"
#include "tls/tls_server.h"

namespace shunter::kube {
namespace {

std::string Kubeconfig(std::string_view cluster, std::string_view user, std::string_view context = "") {
  return fmt::format(
      "current-context: x\n"
      "clusters: [{{name: c, cluster: {{{}}}}}]\n"
      "users: [{{name: u, user: {{{}}}}}]\n"
      "contexts: [{{name: x, context: {{cluster: c, user: u, {}}}}}]\n",
      cluster, user, context);
}

constexpr std::string_view kServer = "server: 'https://api.test'";

Result<Credentials::Ptr> Get(const Connection& connection, Instant now = Clock::now()) {
  return connection.credentials->Get(now, Clock::now() + Seconds(20), {});
}

// The token, or else the error.
std::string Token(const Connection& connection, Instant now = Clock::now()) {
  const auto credential = Get(connection, now);
  return credential ? (*credential)->token : credential.error();
}

// Opens no connection, and sees nothing of the real environment.
class Loading : public testing::Test {
 protected:
  Loading() {
    for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "HTTPS_PROXY",
                             "https_proxy", "NO_PROXY", "no_proxy"}) {
      environment_.Set(name, "");
    }
    environment_.Set("HOME", scratch_.Path("home"));
  }

  Result<Connection> Load(const std::string& kubeconfig = "", const std::string& context = "") const {
    return LoadConnection({.kubeconfig = kubeconfig,
                           .context = context,
                           .service_account_dir = scratch_.Path("pod"),
                           .prefers_pods_namespace = as_operator_});
  }
  Result<Connection> LoadText(const std::string& text) const { return Load(scratch_.Write("config", text)); }

  void EnterPod(const std::string& host) {
    environment_.Set("KUBERNETES_SERVICE_HOST", host);
    environment_.Set("KUBERNETES_SERVICE_PORT", "443");
    scratch_.Write("pod/ca.crt", NewAuthority().certificate);
    scratch_.Write("pod/token", "pod-token\n");
    scratch_.Write("pod/namespace", "system\n");
  }

  // The script may call `answer STATUS_FIELDS`. $RUN counts its runs.
  Connection WithPlugin(std::string_view script, std::string_view exec = "", std::string_view user = "") const {
    scratch_.Write("plugin", std::string(R"(#!/bin/sh
echo >> "$0.runs"
RUN=$(wc -l < "$0.runs")
answer() { echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{'"$1"'}}'; }
)") + std::string(script));
    const std::string fields =
        fmt::format("exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./plugin, {}}}, {}", exec, user);
    return LoadText(Kubeconfig(kServer, fields)).value();
  }

  const Scratch scratch_;
  ScopedEnvironment environment_;
  bool as_operator_ = false;
};

TEST_F(Loading, PrefersTheFlagThenTheVariableThenHomeThenThePod) {
  EXPECT_CONTAINS(Load().error(), "no kubeconfig at " + scratch_.Path("home/.kube/config"));
  EnterPod("10.0.0.1");
  EXPECT_EQ(Token(Load().value()), "pod-token");
  scratch_.Write("home/.kube/config", Kubeconfig(kServer, "token: home"));
  EXPECT_EQ(Token(Load().value()), "home");
  environment_.Set("KUBECONFIG", scratch_.Write("variable", Kubeconfig(kServer, "token: variable")));
  EXPECT_EQ(Token(Load().value()), "variable");
  EXPECT_EQ(Token(LoadText(Kubeconfig(kServer, "token: flag")).value()), "flag");
  EXPECT_CONTAINS(Load(scratch_.Path("absent")).error(), "absent: No such file or directory");
}

TEST_F(Loading, TheFirstDefinitionWinsAndPathsStartAtTheirOwnFile) {
  scratch_.Write("one/token", "first");
  environment_.Set("KUBECONFIG", scratch_.Path("absent") + "::" +
                                     scratch_.Write("one/config", "users: [{name: u, user: {tokenFile: token}}]") +
                                     ":" + scratch_.Write("two/config", Kubeconfig(kServer, "token: second")));
  EXPECT_EQ(Token(Load().value()), "first");
}

TEST_F(Loading, ReadsTheClustersFieldsAndAChosenContext) {
  const std::string file = scratch_.Write("config", R"(
current-context: other
clusters: [{name: c, cluster: {server: 'https://a.test', tls-server-name: b.test, proxy-url: 'http://p.test:3128'}}]
contexts: [{name: anonymous, context: {cluster: c}}])");
  const Connection connection = Load(file, "anonymous").value();
  EXPECT_EQ(connection.server, "https://a.test");
  EXPECT_EQ(connection.tls_server_name, "b.test");
  EXPECT_EQ(connection.proxy_url, "http://p.test:3128");
  EXPECT_EQ(Load(file).error(), "kubeconfig " + file + ": there is no context \"other\" (it has: anonymous)");
}

TEST_F(Loading, TheNamespaceIsTheContextsElseThePodsButTheOperatorPrefersItsPods) {
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "")).value().default_namespace, "default");
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "", "namespace: nlp")).value().default_namespace, "nlp");
  EnterPod("10.0.0.1");
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "")).value().default_namespace, "system");
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "", "namespace: nlp")).value().default_namespace, "nlp");
  as_operator_ = true;
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "", "namespace: nlp")).value().default_namespace, "system");
}

TEST_F(Loading, BracketsAnIpv6ServiceHost) {
  EnterPod("fd00::1");
  EXPECT_EQ(Load().value().server, "https://[fd00::1]:443");
}

TEST_F(Loading, AWrongKubeconfigGivesOneLineWithFileAndCause) {
  const Identity authority = NewAuthority();
  scratch_.Write("a.crt", Issue(authority, "a").certificate);
  scratch_.Write("b.key", Issue(authority, "b").key);
  const std::string server = std::string(kServer) + ", ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: b: c", "line 1: "},
      {"kind: Pod", "other than a Config"},
      {"", "current-context is not set"},
      {"clusters: 3", "clusters must be a list"},
      {Kubeconfig("", ""), "cluster \"c\": server is missing"},
      {Kubeconfig("server: 'ftp://a'", ""), "server must start with https://"},
      {Kubeconfig("server: 'https://a:b'", ""), "server has no valid port"},
      {Kubeconfig(server + "proxy-url: 'socks5://a'", ""), "proxy-url must start with http://"},
      {Kubeconfig(server + "certificate-authority-data: '%'", ""), "is not base64"},
      {Kubeconfig(server + "certificate-authority-data: YWJj", ""), "holds no PEM certificate"},
      {Kubeconfig(server + "certificate-authority: gone.crt", ""), "gone.crt: No such file"},
      {Kubeconfig(server + "certificate-authority: a.crt, insecure-skip-tls-verify: true", ""), "not both"},
      {Kubeconfig(kServer, "client-certificate: a.crt"), "user \"u\": the client key is missing"},
      {Kubeconfig(kServer, "client-certificate: a.crt, client-key: b.key"), "does not belong"},
      {Kubeconfig(kServer, "auth-provider: {name: oidc}"), "auth-provider is not supported"},
      {Kubeconfig(kServer, "exec: {command: a}"), "exec.apiVersion must be"},
  };
  for (const auto& [text, cause] : cases) {
    const auto connection = LoadText(text);
    ASSERT_FALSE(connection) << text;
    EXPECT_CONTAINS(connection.error(), "kubeconfig " + scratch_.Path("config") + ": ");
    EXPECT_CONTAINS(connection.error(), cause);
  }
}

TEST_F(Loading, FollowsTheProxyVariables) {
  environment_.Set("HTTPS_PROXY", "proxy.test:3128");
  environment_.Set("no_proxy", "Corp.test, .sub.test, 10.0.0.0/9, fd00::/8, port.test:6443");
  EXPECT_EQ(LoadText(Kubeconfig(kServer, "")).value().proxy_url, "proxy.test:3128");
  const auto proxied = [](const char* server) {
    return !ProxyFromEnvironment(ParseUrl(server, "https").value()).empty();
  };
  for (const char* server : {"corp.test", "a.corp.test", "a.sub.test", "10.127.0.1", "[fd00::1]:443", "port.test:6443",
                             "localhost", "127.0.0.2", "[::1]"}) {
    EXPECT_FALSE(proxied(server)) << server;
  }
  for (const char* server : {"notcorp.test", "sub.test", "10.128.0.1", "port.test"}) {
    EXPECT_TRUE(proxied(server)) << server;
  }
}

TEST_F(Loading, RereadsATokenFileEachMinuteAndKeepsTheOldTokenIfThatFails) {
  const std::string file = scratch_.Write("token", "one\n");
  const Connection connection = LoadText(Kubeconfig(kServer, "tokenFile: token")).value();
  const Instant start = Clock::now();
  EXPECT_EQ(Token(connection, start), "one");
  scratch_.Write("token", "two\n");
  EXPECT_EQ(Token(connection, start + Seconds(59)), "one");
  EXPECT_EQ(Token(connection, start + Seconds(60)), "two");
  std::filesystem::remove(file);
  EXPECT_EQ(Token(connection, start + Seconds(120)), "two");
}

TEST_F(Loading, KeepsTheOldCertificateUntilTheNewKeyIsThereToo) {
  const Identity before = NewAuthority();
  const Identity after = NewAuthority();
  scratch_.Write("crt", before.certificate);
  scratch_.Write("key", before.key);
  const Connection connection = LoadText(Kubeconfig(kServer, "client-certificate: crt, client-key: key")).value();
  scratch_.Write("crt", after.certificate);
  EXPECT_EQ(Get(connection).value()->tls.certificate, before.certificate);
  scratch_.Write("key", after.key);
  EXPECT_EQ(Get(connection, Clock::now() + Seconds(60)).value()->tls.certificate, after.certificate);
}

TEST_F(Loading, APluginGetsItsArgumentsAndEnvironmentWithoutAShell) {
  const Connection connection =
      WithPlugin(R"(echo "$1|$EXTRA|$KUBERNETES_EXEC_INFO" > "$0.saw"; answer '"token":"t"')",
                 "args: ['$HOME; a'], env: [{name: EXTRA, value: e}], provideClusterInfo: true");
  EXPECT_EQ(Token(connection), "t");
  EXPECT_EQ(ReadFile(scratch_.Path("plugin.saw")).value(),
            R"($HOME; a|e|{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential",)"
            R"("spec":{"cluster":{"server":"https://api.test"},"interactive":false}})"
            "\n");
}

TEST_F(Loading, APluginRunsAgainOnlyAtExpiryOrAfterA401) {
  const Time in_an_hour = std::chrono::floor<Seconds>(std::chrono::system_clock::now()) + Seconds(3600);
  const Connection connection =
      WithPlugin(fmt::format(R"(answer '"token":"t'$RUN'","expirationTimestamp":"{}"')", FormatTime(in_an_hour)));
  const Instant start = Clock::now();
  const Credentials::Ptr first = Get(connection, start).value();
  EXPECT_EQ(first->token, "t1");
  connection.credentials->Reject(first);
  EXPECT_EQ(Token(connection, start), "t2");
  connection.credentials->Reject(first);
  EXPECT_EQ(Token(connection, start + Seconds(1800)), "t2");
  EXPECT_EQ(Token(connection, start + Seconds(3600)), "t3");
}

TEST_F(Loading, ConcurrentCallsShareOneRunOfThePlugin) {
  const Connection connection = WithPlugin(R"(answer '"token":"t'$RUN'"')");
  std::vector<std::jthread> callers(8);
  for (auto& caller : callers) caller = std::jthread([&] { EXPECT_EQ(Token(connection), "t1"); });
}

TEST_F(Loading, StaticCredentialsWinOverAPlugin) {
  EXPECT_EQ(Token(WithPlugin("exit 1", "", "token: fixed")), "fixed");
}

TEST_F(Loading, APluginsFailuresAreNamed) {
  EXPECT_CONTAINS(Token(WithPlugin("exit 3")), "plugin exited with code 3");
  EXPECT_CONTAINS(Token(WithPlugin("echo hello")), "did not print an ExecCredential");
  EXPECT_CONTAINS(Token(WithPlugin("answer ''")), "neither a token nor a certificate");
  EXPECT_CONTAINS(Token(WithPlugin(R"(answer '"token": "t", "clientKeyData": "k"')")), "only one of a certificate and");
  EXPECT_CONTAINS(Token(WithPlugin("answer '' | sed s/v1/v1beta1/")), "did not answer in");
  const Connection missing = WithPlugin("", "installHint: Install it.");
  std::filesystem::remove(scratch_.Path("plugin"));
  EXPECT_CONTAINS(Token(missing), "cannot be started: No such file or directory. Install it.");
}

TEST_F(Loading, AHungPluginIsKilledAtTheDeadline) {
  const Connection connection = WithPlugin("exec tail -f /dev/null");
  EXPECT_CONTAINS(connection.credentials->Get(Clock::now(), Clock::now() + Duration(50), {}).error(),
                  "did not finish in time");
}

}  // namespace
}  // namespace shunter::kube
