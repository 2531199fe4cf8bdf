#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace shunter::kube {

class Credentials;

// How to reach one API server. Copies share their credentials.
struct Connection {
  std::string server;  // "https://host:port", perhaps with a path.
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  std::string proxy_url;  // Empty: connect directly.
  std::string impersonate;
  std::string default_namespace;
  std::shared_ptr<Credentials> credentials;  // Null: anonymous, trusting the system's roots.
};

struct ConnectionOptions {
  std::string kubeconfig;
  std::string context;
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";
  bool prefers_pods_namespace = false;  // Over the context's, as for a Lease. kubectl does not.
};

// Reads `options.kubeconfig`, else the files in $KUBECONFIG, else ~/.kube/config, else the pod's service account. The
// default namespace is the context's, else the pod's, else "default". Runs no plugin and opens no connection.
Result<Connection> LoadConnection(const ConnectionOptions& options);

// The connection that `context_name`, or else the current one, describes. Across the files the first definition of a
// name wins. Its proxy is only the one that the files name. An error names the file at fault.
Result<Connection> ReadKubeconfig(const std::vector<std::filesystem::path>& files, const std::string& context_name);

}  // namespace shunter::kube
