#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "render/workload.h"

// The way to the framework that a job uses, what all share, and then what each has. MPI has objects too, in mpi.h.
namespace shunter::render {

// Where torch, JAX and XGBoost meet.
inline constexpr int kLeaderPort = 29500;

Framework FrameworkOf(const api::MlPolicy& policy);
// Whether Shunter must set the variable itself. A job is refused for setting it, or under JAX only told.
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

// PyTorch.

inline constexpr std::string_view kRendezvousId = "PET_RDZV_ID";

// numProcPerNode, else one for each device, else one for each CPU requested.
int TorchProcesses(const Workload& workload, const Choice& choice);

// Tells torchrun the shape of the gang. Pods that share `gang_generation` meet each other.
void ConfigureTorch(const Workload& workload, const Choice& choice, int gang_generation, api::PodSpec& spec);

// The same for the containers that `envInjection` names.
void InjectTorchVariables(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec);

// torchtune. A job whose whole command is `tune run` leaves the recipe and its config to the operator.

// Nothing for any other job. `trainer` is the runtime's container, before the job has changed it.
std::optional<Torchtune> ReadTorchtune(const api::TrainJob& job, const api::Container& trainer);

std::optional<api::FieldError> CheckTorchtune(const Workload& workload, const Choice& choice);
void ConfigureTorchtune(const Workload& workload, const Choice& choice, api::Container& trainer);

// JAX.

// One process in each worker, which takes all of its devices.
void ConfigureJax(const Workload& workload, const Choice& choice, api::Container& trainer);

// XGBoost.

// The tracker waits for every worker that is counted, and no launcher starts them. So it is one, unless the job's
// numProcPerNode says that its program starts more, and then at most one for each device.
int XgboostWorkersPerNode(const Workload& workload, const Choice& choice);

// A warning for an XGBoost job that has several devices in a pod and does not say how many workers use them.
std::optional<std::string> DescribeIdleXgboostDevices(const Workload& workload, const Choice& choice);

// The tracker runs in rank 0.
void ConfigureXgboost(const Workload& workload, const Choice& choice, api::Container& trainer);

}  // namespace shunter::render
