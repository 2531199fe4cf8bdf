#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "render/workload.h"

// What the frameworks share, and the way to the one that a job uses.
namespace shunter::render {

// Where torch, JAX and XGBoost meet.
inline constexpr int kLeaderPort = 29500;

Framework FrameworkOf(const api::MlPolicy& policy);
// Whether a job is refused for setting the variable.
bool IsReserved(Framework framework, std::string_view variable);

// What the framework cannot do under one of the job's choices.
std::optional<api::FieldError> CheckFramework(const Workload& workload);

// Tells one pod of the role the shape of the gang. Pods that share `gang_generation` meet each other.
void ConfigureFramework(const Workload& workload, const Choice& choice, const Role& role, int gang_generation,
                        api::PodSpec& spec);

// The processes that the framework starts in each worker.
int ProcessesPerNode(const Workload& workload, const Choice& choice);

// A worker's CPUs under the choice, rounded up; at least 1.
int CpusPerNode(const Workload& workload, const Choice& choice);
// "<job>-node-0-0.<job>"
std::string LeaderAddress(const Workload& workload, const Choice& choice);
void ExposeLeaderPort(api::Container& container);

}  // namespace shunter::render
