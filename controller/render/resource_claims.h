// Devices that come through DRA: the claims that Shunter makes for a job, and those that the job brings.
#pragma once

#include <functional>
#include <span>

#include "api/dra.h"
#include "devices/offer.h"
#include "render/workload.h"

namespace shunter::render {

// Its name follows from the job's UID and its content, since it cannot be edited.
api::OwnClaimTemplate RenderClaimTemplate(const Workload& workload, const devices::ClaimAccess& access, int count);
api::ComputeDomain RenderComputeDomain(const api::ObjectMeta& job);
// Gives the containers a claim from the template.
void AddResourceClaim(const std::string& name, std::string template_name, std::span<api::Container* const> containers,
                      api::PodSpec& spec);

// Each gives null for one that does not exist.
struct ClaimLookup {
  std::function<const api::ClaimTemplate*(const std::string& name)> find_template;
  std::function<const api::DeviceClass*(const std::string& name)> find_class;
};

// Counts the GPUs that the trainer claims. If they are all that its pods claim, and their selectors are understood,
// they become the devices of the job's choice. What is left to the scheduler is noted in `ignored_fields`.
void ReadResourceClaims(const ClaimLookup& lookup, Workload& workload);

}  // namespace shunter::render
