#include "render/torch.h"

#include <fmt/core.h>

#include <algorithm>

#include "render/identity.h"

namespace shunter::render {
namespace {

constexpr int kMasterPort = 29500;
constexpr int64_t kDefaultGraceSeconds = 30;

}  // namespace

bool IsReservedByTorch(std::string_view variable) {
  return variable == "PET_NNODES" || variable == "PET_NPROC_PER_NODE" || variable == "PET_NODE_RANK" ||
         variable == "PET_MASTER_ADDR" || variable == "PET_MASTER_PORT";
}

// Never torchrun's "auto", which counts the host's CPUs when it finds no GPU.
int TorchProcesses(const Workload& workload, const Choice& choice, const api::Container& trainer) {
  if (workload.processes_per_node) return *workload.processes_per_node;
  if (choice.devices) return choice.devices->count;
  const api::ResourceList requested = trainer.resources.Requested();
  const auto cpu = requested.find(api::kCpu);
  return cpu == requested.end() ? 1 : static_cast<int>(std::clamp<int64_t>(cpu->second.RoundedUp(), 1, INT32_MAX));
}

void ConfigureTorch(const Workload& workload, const Choice& choice, int gang_generation, api::PodSpec& spec) {
  api::Container& trainer = spec.containers[workload.trainer];
  auto& env = trainer.env;
  api::SetEnv(env, {"PET_NNODES", std::to_string(choice.num_nodes)});
  api::SetEnv(env, {"PET_NPROC_PER_NODE", std::to_string(TorchProcesses(workload, choice, trainer))});
  api::SetEnv(env, RankVariable("PET_NODE_RANK"));
  api::SetEnv(env,
              {"PET_MASTER_ADDR", fmt::format("{}.{}", HostName(workload, choice.num_nodes, 0), workload.job.name)});
  api::SetEnv(env, {"PET_MASTER_PORT", std::to_string(kMasterPort)});
  // A worker cut off in an earlier attempt may come back and reach the new rank 0. Its ID keeps it out of the
  // rendezvous.
  api::SetEnvDefault(env, {"PET_RDZV_ID", fmt::format("{}-{}", workload.job.name, gang_generation)});
  // Otherwise torchrun kills a worker that is still saving after 30 s.
  api::SetEnvDefault(env, {"TORCH_ELASTIC_SHUTDOWN_TIMEOUT",
                           std::to_string(spec.grace_period_seconds.value_or(kDefaultGraceSeconds))});
  if (std::ranges::find(trainer.ports, kMasterPort, &api::ContainerPort::port) == trainer.ports.end()) {
    trainer.ports.push_back({.port = kMasterPort});
  }
}

}  // namespace shunter::render
