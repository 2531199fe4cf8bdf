#include "kube/connection/connection.h"

#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "base/text.h"
#include "kube/connection/credentials.h"
#include "kube/connection/environment.h"
#include "kube/connection/url.h"

namespace shunter::kube {
namespace {

namespace fs = std::filesystem;

bool InPod() { return !Variable("KUBERNETES_SERVICE_HOST").empty() && !Variable("KUBERNETES_SERVICE_PORT").empty(); }

std::string SearchPath() {
  const std::string list = Variable("KUBECONFIG");
  return list.empty() ? Variable("HOME") + "/.kube/config" : list;
}

// A file that the user names must exist. One that is only looked for need not.
std::vector<fs::path> KubeconfigFiles(const ConnectionOptions& options) {
  if (!options.kubeconfig.empty()) return {options.kubeconfig};
  std::vector<fs::path> files;
  const std::string search_path = SearchPath();
  for (const std::string_view file : Split(search_path, ':')) {
    std::error_code ignored;
    if (fs::exists(file, ignored)) files.emplace_back(file);
  }
  return files;
}

Result<Connection> FromServiceAccount(const fs::path& directory) {
  auto credentials =
      Credentials::Create({.ca = {.file = directory / "ca.crt"}, .token = {.file = directory / "token"}});
  if (!credentials) return Error("no kubeconfig, and the pod's service account is unusable: " + credentials.error());
  const std::string host = Variable("KUBERNETES_SERVICE_HOST");
  return Connection{.server = fmt::format("https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                          Variable("KUBERNETES_SERVICE_PORT")),
                    .credentials = *std::move(credentials)};
}

Result<Connection> FromAnySource(const ConnectionOptions& options) {
  if (const auto files = KubeconfigFiles(options); !files.empty()) return ReadKubeconfig(files, options.context);
  if (InPod() && options.context.empty()) return FromServiceAccount(options.service_account_dir);
  return Error(fmt::format("no kubeconfig at {}; pass --kubeconfig or set KUBECONFIG", SearchPath()));
}

}  // namespace

Result<Connection> LoadConnection(const ConnectionOptions& options) {
  auto connection = FromAnySource(options);
  if (!connection) return Error(OneLine(connection.error()));
  if (InPod() && (options.prefers_pods_namespace || connection->default_namespace.empty())) {
    const std::string ns = ReadFile(fs::path(options.service_account_dir) / "namespace").value_or("");
    if (!Trim(ns).empty()) connection->default_namespace = Trim(ns);
  }
  if (connection->default_namespace.empty()) connection->default_namespace = "default";
  const auto server = ParseUrl(connection->server, "https");
  if (!server) return Error("the API server's address " + server.error());
  if (connection->proxy_url.empty()) connection->proxy_url = ProxyFromEnvironment(*server);
  if (!connection->proxy_url.empty()) {
    if (const auto url = ParseProxyUrl(connection->proxy_url); !url) {
      return Error("the proxy set in the environment " + url.error());
    }
  }
  return connection;
}

}  // namespace shunter::kube
