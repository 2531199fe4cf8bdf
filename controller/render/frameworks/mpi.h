#pragma once

#include <optional>
#include <string>

#include "render/workload.h"

// OpenMPI, whose launcher starts the processes over SSH.
namespace shunter::render {

// The job's numProcPerNode; else the runtime's, unless that is 1; else one for each device.
int MpiSlots(const Workload& workload, const Choice& choice);

std::optional<api::FieldError> CheckMpi(const Workload& workload, const Choice& choice);
void ConfigureMpi(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec);

std::string SshSecretName(const Workload& workload);
api::Secret RenderSshSecret(const Workload& workload, std::string private_key, std::string public_key);
std::string HostfileName(const Workload& workload);
// It changes when the job moves to another choice.
api::ConfigMap RenderHostfile(const Workload& workload, const Choice& choice);

}  // namespace shunter::render
