#include "render/xgboost.h"

#include "render/framework.h"
#include "render/identity.h"

namespace shunter::render {

bool IsReservedByXgboost(std::string_view variable) {
  return variable == "DMLC_TRACKER_URI" || variable == "DMLC_TRACKER_PORT" || variable == "DMLC_TASK_ID" ||
         variable == "DMLC_NUM_WORKER";
}

int XgboostWorkersPerNode(const Choice& choice) { return choice.devices ? choice.devices->count : 1; }

void ConfigureXgboost(const Workload& workload, const Choice& choice, api::Container& trainer) {
  const int64_t workers = int64_t{choice.num_nodes} * XgboostWorkersPerNode(choice);
  api::SetEnv(trainer.env, {"DMLC_TRACKER_URI", LeaderAddress(workload, choice)});
  api::SetEnv(trainer.env, {"DMLC_TRACKER_PORT", std::to_string(kLeaderPort)});
  api::SetEnv(trainer.env, RankVariable("DMLC_TASK_ID"));
  api::SetEnv(trainer.env, {"DMLC_NUM_WORKER", std::to_string(workers)});
  ExposeLeaderPort(trainer);
}

}  // namespace shunter::render
