// Creating jobs, and telling what becomes of them.
#pragma once

#include "api/manifest.h"
#include "cli/cluster.h"
#include "cli/jobs/code.h"

namespace shunter::cli {

// Prints a line for each job, or with `names_only` its name. A job that an earlier run of its sweep has made counts as
// created. The jobs share their code, which is left out if it is in the cluster already.
Result<void> CreateJobs(Cluster& cluster, const std::vector<api::JobManifest>& jobs, const std::optional<Code>& code,
                        bool names_only);

// Where a new job runs or when it may start. It waits a few seconds for the operator to say.
std::string DescribeStart(Cluster& cluster, const std::string& name);

}  // namespace shunter::cli
