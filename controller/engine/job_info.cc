#include "engine/job_info.h"

namespace shunter::engine {

void JobInfo::Refuse(lifecycle::CreateRefusal why) {
  const api::InternalStatus& internal = job->status.internal;
  if (!refusal && (internal.Is<api::Starting>() || !internal.IsPlaced())) refusal = std::move(why);
}

bool JobInfo::StillWants(const render::Seat& seat) const {
  const api::InternalStatus& internal = Intended().internal;
  const bool in_stage = seat.pod.step ? internal.Is<api::Waiting>() : internal.Is<api::Starting>();
  return !job->meta.deleted && !job->spec.suspend && !refusal && in_stage &&
         internal.GenerationOf(seat.pod) == seat.generation &&
         (seat.pinned_node.empty() || seat.pinned_node == internal.gang().nodes[static_cast<size_t>(seat.pod.rank)]);
}

api::AgentSight& EditAgent(lifecycle::WorkerPtr& worker) {
  const auto sight = std::make_shared<api::AgentSight>(worker->agent ? *worker->agent : api::AgentSight());
  auto edited = std::make_shared<api::Worker>(*worker);
  edited->agent = sight;
  worker = std::move(edited);
  return *sight;
}

}  // namespace shunter::engine
