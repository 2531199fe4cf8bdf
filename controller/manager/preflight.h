#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "kube/client.h"

namespace shunter::manager {

// Checks that the credentials work, that the CRDs exist, and that every permission the operator needs is
// granted, those on the Lease in `lease_namespace` too. While the API server is away it waits, until `stop`.
Result<void> Preflight(kube::Client& client, const std::optional<std::string>& lease_namespace,
                       const std::stop_token& stop);

}  // namespace shunter::manager
