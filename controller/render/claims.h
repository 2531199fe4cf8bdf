#pragma once

#include <vector>

#include "render/workload.h"

namespace shunter::render {

// Names a claim for each template, and gives its volume to the roles that mount it.
void AddClaims(const std::vector<api::ClaimPolicy>& policies, Workload& workload);

// One that is retained has no owner, so it outlives the job.
api::Claim RenderClaim(const Workload& workload, const OwnClaim& own);

}  // namespace shunter::render
