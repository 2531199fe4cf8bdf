#pragma once

#include <stop_token>
#include <vector>

#include "api/runtime.h"
#include "base/result.h"
#include "kube/client.h"

namespace shunter::manager {

// Creates each ClusterTrainingRuntime, or brings it up to date if Shunter created it. One that someone else created is
// left alone. A chart cannot do this, since objects of a kind cannot be in the release that brings its CRD.
Result<void> InstallRuntimes(kube::Client& client, const std::vector<api::Runtime>& runtimes,
                             const std::stop_token& stop);

}  // namespace shunter::manager
