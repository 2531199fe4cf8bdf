
#include <fmt/core.h>

#include <algorithm>

#include "render/frameworks/framework.h"
#include "render/identity.h"

namespace shunter::render {

int XgboostWorkersPerNode(const Workload& workload, const Choice& choice) {
  const int devices = workload.DevicesOf(choice).value_or(1);
  if (workload.processes.number) return std::min(*workload.processes.number, devices);
  return workload.processes.word == api::ProcessCount::Word::kGpu ? devices : 1;
}

std::optional<std::string> DescribeIdleXgboostDevices(const Workload& workload, const Choice& choice) {
  if (workload.framework != Framework::kXgboost || workload.processes.number || !choice.devices ||
      XgboostWorkersPerNode(workload, choice) == choice.devices->count) {
    return std::nullopt;
  }
  return fmt::format(
      "DMLC_NUM_WORKER counts one XGBoost worker in each pod, which uses one of its {} devices; suspend the job, then "
      "ask for one device and "
      "more nodes, or start a process for each device and set spec.trainer.numProcPerNode to gpu",
      choice.devices->count);
}

void ConfigureXgboost(const Workload& workload, const Choice& choice, api::Container& trainer) {
  const int64_t workers = int64_t{choice.num_nodes} * XgboostWorkersPerNode(workload, choice);
  api::SetEnv(trainer.env, {"DMLC_TRACKER_URI", LeaderAddress(workload, choice)});
  api::SetEnv(trainer.env, {"DMLC_TRACKER_PORT", std::to_string(kLeaderPort)});
  api::SetEnv(trainer.env, RankVariable("DMLC_TASK_ID"));
  api::SetEnv(trainer.env, {"DMLC_NUM_WORKER", std::to_string(workers)});
  api::ExposePort(trainer, kLeaderPort);
}

}  // namespace shunter::render
