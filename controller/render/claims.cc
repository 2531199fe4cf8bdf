#include "render/claims.h"

#include <fmt/core.h>

#include <algorithm>

#include "render/identity.h"

namespace shunter::render {
namespace {

bool Mounts(const std::vector<api::Container>& containers, std::string_view volume) {
  return std::ranges::any_of(containers, [&](const api::Container& container) {
    return std::ranges::find(container.volume_mounts, volume, &api::VolumeMount::name) != container.volume_mounts.end();
  });
}

void AddClaim(api::Claim claim, bool retained, Workload& workload) {
  const std::string volume = claim.meta.name;
  claim.meta.name = fmt::format("{}-{}", volume, workload.job.name);
  bool used = false;
  for (Role& role : workload.roles) {
    api::PodSpec& spec = role.pod.spec;
    // A job's patch may bring a volume of its own under that name.
    if (std::ranges::find(spec.volumes, volume, &api::Volume::name) != spec.volumes.end()) continue;
    if (!Mounts(spec.containers, volume) && !Mounts(spec.init_containers, volume)) continue;
    spec.volumes.push_back({.name = volume, .claim = api::ClaimSource{claim.meta.name}});
    used = true;
  }
  if (used) workload.claims.push_back({std::move(claim), retained});
}

}  // namespace

void AddClaims(const std::vector<api::ClaimPolicy>& policies, Workload& workload) {
  for (const auto& [templates, when_deleted] : policies) {
    for (const api::Claim& claim : templates) {
      AddClaim(claim, when_deleted == api::ClaimPolicy::Retention::kRetain, workload);
    }
  }
}

api::Claim RenderClaim(const Workload& workload, const OwnClaim& own) {
  const api::ObjectMeta& written = own.claim.meta;
  api::Claim claim{OwnedMeta(workload, written.name), own.claim.spec};
  claim.meta.labels.insert(written.labels.begin(), written.labels.end());
  claim.meta.annotations = written.annotations;
  if (own.retained) claim.meta.owners.clear();
  return claim;
}

}  // namespace shunter::render
