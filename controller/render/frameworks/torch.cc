
#include <fmt/core.h>

#include <algorithm>

#include "render/frameworks/framework.h"
#include "render/identity.h"

namespace shunter::render {
namespace {

using Word = api::ProcessCount::Word;

constexpr int64_t kDefaultGraceSeconds = 30;

void SetShape(const Workload& workload, const Choice& choice, std::vector<api::EnvVar>& env) {
  // Only torchrun can count the GPUs of a claim that names no number.
  const bool uncounted = !workload.processes.number && !workload.DevicesOf(choice) &&
                         (workload.processes.word == Word::kGpu ||
                          (workload.processes.word == Word::kAuto && workload.resource_claims.uncounted_gpus));
  api::SetEnv(env, {"PET_NNODES", std::to_string(choice.num_nodes)});
  api::SetEnv(env, {"PET_NPROC_PER_NODE", uncounted ? "gpu" : std::to_string(TorchProcesses(workload, choice))});
  api::SetEnv(env, RankVariable("PET_NODE_RANK"));
}

void SetMaster(const Workload& workload, const Choice& choice, std::vector<api::EnvVar>& env) {
  api::SetEnv(env, {"PET_MASTER_ADDR", LeaderAddress(workload, choice)});
  api::SetEnv(env, {"PET_MASTER_PORT", std::to_string(kLeaderPort)});
}

}  // namespace

// Never torchrun's "auto", which counts the host's CPUs when it finds no GPU.
int TorchProcesses(const Workload& workload, const Choice& choice) {
  if (workload.processes.number) return *workload.processes.number;
  if (const auto devices = workload.DevicesOf(choice); devices && workload.processes.word != Word::kCpu)
    return *devices;
  return CpusPerNode(workload, choice);
}

void ConfigureTorch(const Workload& workload, const Choice& choice, int gang_generation, api::PodSpec& spec) {
  api::Container& trainer = workload.Nodes().MainIn(spec);
  auto& env = trainer.env;
  SetShape(workload, choice, env);
  // torchtune takes the address as an argument.
  if (!workload.torchtune) SetMaster(workload, choice, env);
  // A worker cut off in an earlier attempt may come back and reach the new rank 0. Its ID keeps it out of the
  // rendezvous.
  api::SetEnvDefault(env, {std::string(kRendezvousId), fmt::format("{}-{}", workload.job.name, gang_generation)});
  // Otherwise torchrun kills a worker that is still saving after 30 s.
  api::SetEnvDefault(env, {"TORCH_ELASTIC_SHUTDOWN_TIMEOUT",
                           std::to_string(spec.grace_period_seconds.value_or(kDefaultGraceSeconds))});
  api::ExposePort(trainer, kLeaderPort);
}

void InjectTorchVariables(const Workload& workload, const Choice& choice, const Role& role, api::PodSpec& spec) {
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (api::Container& container : *containers) {
      if (std::ranges::find(role.torch_containers, container.name) == role.torch_containers.end()) continue;
      SetShape(workload, choice, container.env);
      SetMaster(workload, choice, container.env);
    }
  }
}

}  // namespace shunter::render
