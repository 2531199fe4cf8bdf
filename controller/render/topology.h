#pragma once

#include <string_view>

#include "render/role.h"
#include "render/workload.h"

// What a job asks of the network: in its own fields, in Kueue's annotations, and by JobSet's exclusive placement.
namespace shunter::render {

// The job's field, else the annotations of its trainer's pods, else the runtime's field. The choices must be known.
std::optional<Defect> ApplyTopology(const api::TrainJob& job, const api::PlacementSpec& of_runtime, Workload& workload);

void ReadExclusiveTopology(const api::StringMap& annotations, const api::ObjectMeta& job, Role& role);

// Draws the pods with this `job_key` together, and keeps those of other Jobs away.
void KeepExclusive(const Role& role, int replica, std::string_view job_key, api::PodSpec& spec);

}  // namespace shunter::render
