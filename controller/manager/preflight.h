#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "kube/client.h"

namespace shunter::manager {

// The optional work, which takes more permissions.
struct Needs {
  std::optional<std::string> lease_namespace;
  bool installs_runtimes = false;
};

// Checks that the credentials work, that every permission is granted, and that the CRDs are Shunter's.
Result<void> Preflight(kube::Client& client, const Needs& needs, const std::stop_token& stop);

// Repeats the call for as long as the API server is away, or until `stop`.
kube::Response CallPatiently(kube::Client& client, const kube::Request& request, const std::stop_token& stop);

}  // namespace shunter::manager
