#pragma once

#include <string_view>

#include "render/role.h"

// JobSet's exclusive placement, which gives each Job a topology domain to itself.
namespace shunter::render {

void ReadExclusiveTopology(const api::StringMap& annotations, const api::ObjectMeta& job, Role& role);

// Draws the pods with this `job_key` together, and keeps those of other Jobs away.
void KeepExclusive(const Role& role, int replica, std::string_view job_key, api::PodSpec& spec);

}  // namespace shunter::render
