// The way to the API server breaks, or its credentials change, while the operator has work to do.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/text.h"
#include "proxy_fixture.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// In one step, as the kubelet replaces a projected file.
void Replace(const std::string& path, const std::string& text) {
  std::filesystem::rename(ControlPlane::Get().WriteFile(text), path);
}

class ConnectionTest : public ProxyFixture {
 protected:
  static std::string KubeconfigOf(const std::string& user) {
    return control_plane().WriteFile(fmt::format(R"(
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: test}}}}]
clusters: [{{name: test, cluster: {{server: "{}", certificate-authority: "{}/ca.crt"}}}}]
users: [{{name: test, user: {{{}}}}}]
)",
                                                 control_plane().Connect().server, control_plane().dir().string(),
                                                 user));
  }

  // Waits until the server answers the holder of these credentials with this code.
  static void AwaitAnswer(const std::string& user, int code, Where where = Where::current()) {
    kube::Client client(kube::LoadConnection({.kubeconfig = KubeconfigOf(user)}).value(), {.log_outages = false});
    Eventually([&] { return client.Call({.path = "/api/v1/nodes"}).code == code; }, 2 * kPatience, where);
  }

  // One of the operator's that ends with the Secret.
  std::string TokenBoundTo(const std::string& secret) {
    Apply("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: " + secret + "}}");
    const Output token = Kubectl({"create", "token", "shunter", "--namespace=default", "--bound-object-kind=Secret",
                                  "--bound-object-name=" + secret});
    if (token.code != 0) Fail(token.err);
    return std::string(Trim(token.out));
  }

  static std::string UserWith(const std::string& certificate_file, const std::string& key_file) {
    return fmt::format("client-certificate: '{}', client-key: '{}'", certificate_file, key_file);
  }
  static std::string UserWith(const kube::Identity& identity) {
    return UserWith(control_plane().WriteFile(identity.certificate), control_plane().WriteFile(identity.key));
  }

  // The API server takes client certificates of these authorities, beside the cluster's own.
  static void TrustClientsOf(const std::string& authorities) {
    std::ostringstream own;
    own << std::ifstream(control_plane().dir() / "ca.crt").rdbuf();
    Replace(control_plane().dir() / "client-ca.crt", own.str() + authorities);
  }

  void ExpectOneCleanRestart(const Gang& first) {
    EXPECT_FALSE(ShareAPod(first, AwaitAttempt(2)));
    EXPECT_THAT(Causes(Status("train")), ElementsAre("WorkerFailed*"));
    EXPECT_THAT(CreatedPods("train"), SizeIs(2 * first.size()));
  }
};

TEST_F(ConnectionTest, ApiServerRestartInMidStartEndsInOneGang) {
  AddGpuNodes("h100", 4);
  StartBehind(proxy_);
  SubmitHalfway(4);
  control_plane().StopApiServer();
  proxy_.Release();
  Eventually([&] { return proxy_.Count("GET", "pods") > 0; });
  control_plane().StartApiServer();

  AwaitAttempt(1);
  EXPECT_THAT(CreatedPods("train"), SizeIs(4));
  EXPECT_THAT(Causes(Status("train")), IsEmpty());
}

TEST_F(ConnectionTest, ChangesThatCompactionTookFromTheWatchesAreFoundByListing) {
  AddGpuNodes("h100", 3);
  Operator& shunter = StartBehind(proxy_, {.flags = {"--log-level=debug"}});
  Submit("train", 2);
  const Gang first = AwaitAttempt(1);
  Submit("doomed", 1);
  const Pod doomed = AwaitAttempt(1, "doomed")[0];

  shunter.Pause();
  proxy_.ResetConnections();
  EndContainer(first[0], {.code = 1});
  Delete("TrainJob", "doomed");
  Delete("Pod", doomed.name);
  AwaitGone(doomed);
  Submit("next", 1);
  // The API server's own cache would still have the history.
  control_plane().StopApiServer();
  control_plane().CompactEtcd();
  control_plane().StartApiServer();
  pod_record().Events();  // Its own watch must be back before any pod changes.
  shunter.Resume();

  ExpectOneCleanRestart(first);
  AwaitAttempt(1, "next");
  EXPECT_THAT(shunter.Log(), HasSubstr("too old resource version"));
  EXPECT_EQ(shunter.Metric("shunter_trainjobs"), 2);
  EXPECT_EQ(shunter.Metric("shunter_pool_committed_devices"), 24);
}

// Without its probes for a dead peer, the operator would wait five minutes or more for the watches to end.
TEST_F(ConnectionTest, HalfOpenConnectionsAreNoticedAndReplaced) {
  AddGpuNodes("h100", 2);
  StartBehind(proxy_);
  Submit("train", 2);
  const Gang first = AwaitAttempt(1);
  AwaitField("train", "ready", "2/2");
  const int watches = proxy_.Count("WATCH", "pods");

  proxy_.GoHalfOpen();
  EndContainer(first[0], {.code = 1});
  Consistently([&] { return proxy_.Count("WATCH", "pods") == watches; }, Seconds(3));
  Eventually([&] { return Status("train")["attempt"].number() > 1; }, 3 * kPatience);
  ExpectOneCleanRestart(first);
}

TEST_F(ConnectionTest, RotatedTokenIsUsedOnceTheOldOneIsRefused) {
  AddGpuNodes("h100", 2);
  const std::string old_token = TokenBoundTo("old-" + ns());
  const std::string file = control_plane().WriteFile(old_token);
  StartOperator({.kubeconfig = KubeconfigOf("tokenFile: '" + file + "'")});
  Submit("train", 2);
  const Gang first = AwaitAttempt(1);

  Replace(file, TokenBoundTo("new-" + ns()));
  api().Delete("Secret", "default", "old-" + ns());
  AwaitAnswer("token: " + old_token, 401);
  EndContainer(first[0], {.code = 1});
  ExpectOneCleanRestart(first);
}

TEST_F(ConnectionTest, RotatedClientCertificateIsUsedOnceTheOldOneIsRefused) {
  constexpr const char* kAccount = "system:serviceaccount:default:shunter";
  const kube::Identity old_authority = kube::NewAuthority();
  const kube::Identity new_authority = kube::NewAuthority();
  const kube::Identity old_identity = kube::Issue(old_authority, kAccount);
  const kube::Identity new_identity = kube::Issue(new_authority, kAccount);
  TrustClientsOf(old_authority.certificate);
  AwaitAnswer(UserWith(old_identity), 200);
  const std::string certificate_file = control_plane().WriteFile(old_identity.certificate);
  const std::string key_file = control_plane().WriteFile(old_identity.key);
  AddGpuNodes("h100", 2);
  StartOperator({.kubeconfig = KubeconfigOf(UserWith(certificate_file, key_file))});
  Submit("train", 2);
  const Gang first = AwaitAttempt(1);

  Replace(certificate_file, new_identity.certificate);
  Replace(key_file, new_identity.key);
  TrustClientsOf(new_authority.certificate);
  AwaitAnswer(UserWith(old_identity), 401);
  EndContainer(first[0], {.code = 1});
  ExpectOneCleanRestart(first);
}

// The files are read each minute anyway, so the test waits for less than that.
TEST_F(ConnectionTest, ServersNewAuthorityIsTrustedAsSoonAsTheFileHasIt) {
  AddGpuNodes("h100", 2);
  StartBehind(proxy_);
  Submit("train", 2);
  const Gang first = AwaitAttempt(1);
  const int watches = proxy_.Count("WATCH", "pods");

  proxy_.ChangeAuthority();
  proxy_.ResetConnections();
  Eventually([&] { return proxy_.Count("WATCH", "pods") > watches; }, Seconds(40));
  EndContainer(first[0], {.code = 1});
  ExpectOneCleanRestart(first);
}

}  // namespace
}  // namespace shunter::test
