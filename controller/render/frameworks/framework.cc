#include "render/frameworks/framework.h"

#include <algorithm>
#include <map>
#include <set>

#include "render/frameworks/mpi.h"
#include "render/identity.h"

namespace shunter::render {

Framework FrameworkOf(const api::MlPolicy& policy) {
  if (policy.torch) return Framework::kTorch;
  if (policy.mpi) return Framework::kMpi;
  if (policy.jax) return Framework::kJax;
  return policy.xgboost ? Framework::kXgboost : Framework::kPlain;
}

bool IsReserved(Framework framework, std::string_view variable) {
  static const std::map<Framework, std::set<std::string_view>> kReserved = {
      {Framework::kTorch, {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"}},
      {Framework::kJax, {"JAX_NUM_PROCESSES", "JAX_PROCESS_ID", "JAX_COORDINATOR_ADDRESS"}},
      {Framework::kXgboost, {"DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"}},
      {Framework::kMpi,
       {"OMPI_MCA_orte_default_hostfile", "OMPI_MCA_orte_keep_fqdn_hostnames", "OMPI_MCA_orte_set_default_slots",
        "OMPI_MCA_plm_rsh_args"}}};
  return kReserved.contains(framework) && kReserved.at(framework).contains(variable);
}

std::optional<api::FieldError> CheckFramework(const Workload& workload) {
  for (const Choice& choice : workload.choices) {
    auto error = workload.torchtune ? CheckTorchtune(workload, choice) : std::nullopt;
    if (workload.framework == Framework::kMpi) error = CheckMpi(workload, choice);
    if (error) return error;
  }
  return std::nullopt;
}

void ConfigureFramework(const Workload& workload, const Choice& choice, const Role& role, int gang_generation,
                        api::PodSpec& spec) {
  const bool trains = &role == &workload.Nodes();
  switch (workload.framework) {
    case Framework::kTorch:
      if (trains) ConfigureTorch(workload, choice, gang_generation, spec);
      if (trains && workload.torchtune) ConfigureTorchtune(workload, choice, role.MainIn(spec));
      return InjectTorchVariables(workload, choice, role, spec);
    case Framework::kJax:
      if (trains) ConfigureJax(workload, choice, role.MainIn(spec));
      return;
    case Framework::kXgboost:
      if (trains) ConfigureXgboost(workload, choice, role.MainIn(spec));
      return;
    case Framework::kMpi:
      return ConfigureMpi(workload, choice, role, spec);
    case Framework::kPlain:
      return;
  }
}

int ProcessesPerNode(const Workload& workload, const Choice& choice) {
  if (workload.framework == Framework::kTorch) return TorchProcesses(workload, choice);
  if (workload.framework == Framework::kMpi) return MpiSlots(workload, choice);
  return workload.framework == Framework::kXgboost ? XgboostWorkersPerNode(workload, choice) : 1;
}

int CpusPerNode(const Workload& workload, const Choice& choice) {
  api::ResourceList requested = choice.resources;
  requested.merge(workload.Nodes().Main().resources.Requested());
  const auto cpu = requested.find(api::kCpu);
  return cpu == requested.end() ? 1 : static_cast<int>(std::clamp<int64_t>(cpu->second.RoundedUp(), 1, INT32_MAX));
}

std::string LeaderAddress(const Workload& workload, const Choice& choice) {
  return HostAddress(workload, choice.num_nodes, 0);
}

}  // namespace shunter::render
