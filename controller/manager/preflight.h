#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/runtime.h"
#include "base/result.h"
#include "kube/client.h"

namespace shunter::manager {

// The optional work, which takes more permissions.
struct Needs {
  std::optional<std::string> lease_namespace;
  // A chart cannot install these, since objects of a kind cannot be in the release that brings its CRD.
  std::vector<api::Runtime> runtimes;
};

// Checks that the credentials work, that every permission is granted, and that the CRDs are Shunter's. Then
// creates each ClusterTrainingRuntime, or brings it up to date if Shunter created it. One that someone else created is
// left alone.
Result<void> Preflight(kube::Client& client, const Needs& needs, const std::stop_token& stop);

}  // namespace shunter::manager
