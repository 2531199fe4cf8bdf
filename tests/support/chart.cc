#include "support/chart.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/control_plane.h"
#include "support/process.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr const char* kHelm = SHUNTER_SOURCE_DIR "/tests/support/run-helm";
constexpr const char* kChart = SHUNTER_SOURCE_DIR "/charts/shunter";
// The release's name, which is also the account's.
constexpr const char* kName = "shunter";
constexpr const char* kNamespace = "default";

}  // namespace

std::vector<Value> RenderChart(const std::string& file, const std::string& values) {
  const Output output = RunCommand(
      {kHelm, "template", kName, kChart, "--namespace", kNamespace, "--show-only", "templates/" + file, "--values=-"},
      values);
  if (output.code != 0) Fail("helm template failed:\n" + output.err);
  return ParseYaml(output.out);
}

OperatorAccount& OperatorAccount::Get() {
  static OperatorAccount instance;
  return instance;
}

OperatorAccount::OperatorAccount()
    : api_(ControlPlane::Get().Connect()), lease_objects_(RenderChart("lease-role.yaml")) {
  for (const Value& object : RenderChart("operator-role.yaml")) Require(api_.Apply(object, kNamespace));
  AwaitPermission("{verb: list, resource: nodes}");
  GrantLease(kNamespace);

  const Value token = Create(fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", kNamespace, kName),
                             "spec: {expirationSeconds: 86400}");
  ControlPlane& plane = ControlPlane::Get();
  kubeconfig_ =
      plane.WriteFile(fmt::format(R"(
apiVersion: v1
kind: Config
current-context: local
contexts: [{{name: local, context: {{cluster: local, user: operator}}}}]
clusters: [{{name: local, cluster: {{server: "{}", certificate-authority: "{}/ca.crt"}}}}]
users: [{{name: operator, user: {{token: "{}"}}}}]
)",
                                  plane.Connect().server, plane.dir().string(), token["status.token"].text()));
}

void OperatorAccount::GrantLease(const std::string& ns) {
  for (const Value& object : lease_objects_) {
    nlohmann::json moved = object.json();
    moved["metadata"]["namespace"] = ns;
    Require(api_.Apply(Value(std::move(moved)), ns));
  }
  AwaitPermission(fmt::format("{{verb: create, group: coordination.k8s.io, resource: leases, namespace: {}}}", ns));
}

Value OperatorAccount::Create(const std::string& path, const std::string& yaml) {
  const kube::Response response =
      api_.client().Call({.method = "POST", .path = path, .body = ParseYaml(yaml).at(0).text()});
  Require(response);
  return Value(nlohmann::json::parse(response.body));
}

// The API server authorizes from a cache, which lags behind a new binding.
void OperatorAccount::AwaitPermission(const std::string& attributes) {
  const std::string review = fmt::format("spec: {{user: 'system:serviceaccount:{}:{}', resourceAttributes: {}}}",
                                         kNamespace, kName, attributes);
  Eventually([&] {
    return Create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status.allowed"].text() == "true";
  });
}

}  // namespace shunter::test
