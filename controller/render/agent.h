#pragma once

#include <string>
#include <string_view>

#include "render/workload.h"

// What an agent adds to a job's pods. A job has them under InPlace, with `stallSeconds`, or to report its progress.
namespace shunter::render {

inline constexpr std::string_view kAgentKeyField = "key";

// Gives an agent to each role whose command is known, and notes in `ignored_fields` what cannot work as asked.
void PlanAgents(const api::TrainJob& job, const RecoveryPolicy& recovery, std::string_view agent_image,
                Workload& workload);

// Makes the agent the main container's first process, if the role has one. `attempt` is the one it starts with.
void AddAgent(const Workload& workload, const Role& role, int attempt, api::Pod& pod);

// It follows from the job's UID, so a later job of that name never waits for it to be collected.
std::string AgentSecretName(const api::ObjectMeta& job);
api::Secret RenderAgentSecret(const api::ObjectMeta& job, std::string key);

}  // namespace shunter::render
