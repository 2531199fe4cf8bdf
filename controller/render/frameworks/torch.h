#pragma once

#include <string_view>

#include "render/workload.h"

namespace shunter::render {

inline constexpr std::string_view kRendezvousId = "PET_RDZV_ID";

bool IsReservedByTorch(std::string_view variable);

// numProcPerNode, else one for each device, else one for each CPU requested.
int TorchProcesses(const Workload& workload, const Choice& choice);

// Tells torchrun the shape of the gang. Pods that share `gang_generation` meet each other.
void ConfigureTorch(const Workload& workload, const Choice& choice, int gang_generation, api::PodSpec& spec);

// The same for the containers that `envInjection` names.
void InjectTorchVariables(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec);

}  // namespace shunter::render
