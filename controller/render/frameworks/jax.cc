
#include <fmt/core.h>

#include "render/frameworks/framework.h"
#include "render/identity.h"

namespace shunter::render {

void ConfigureJax(const Workload& workload, const Choice& choice, api::Container& trainer) {
  api::SetEnv(trainer.env, {"JAX_NUM_PROCESSES", std::to_string(choice.num_nodes)});
  api::SetEnv(trainer.env, RankVariable("JAX_PROCESS_ID"));
  api::SetEnv(trainer.env,
              {"JAX_COORDINATOR_ADDRESS", fmt::format("{}:{}", LeaderAddress(workload, choice), kLeaderPort)});
  api::ExposePort(trainer, kLeaderPort);
}

}  // namespace shunter::render
