#include "engine/job_info.h"

namespace shunter::engine {

void JobInfo::Refuse(lifecycle::CreateRefusal why) {
  const api::InternalStatus& internal = job->status.internal;
  if (!refusal && (internal.Is<api::Starting>() || !internal.IsPlaced())) refusal = std::move(why);
}

bool JobInfo::StillWants(const render::Seat& seat) const {
  const api::InternalStatus& internal = Intended().internal;
  const bool in_stage = seat.pod.step ? internal.Is<api::Waiting>() : internal.Is<api::Starting>();
  // An edit of the status may have shortened the plan.
  const api::NodePlan& plan = internal.gang().nodes;
  const auto rank = static_cast<size_t>(seat.pod.rank);
  return !job->meta.deleted && !job->spec.suspend && !refusal && in_stage &&
         internal.GenerationOf(seat.pod) == seat.generation &&
         (seat.pinned_node.empty() || (rank < plan.size() && seat.pinned_node == plan[rank]));
}

api::AgentSight& EditAgent(lifecycle::WorkerPtr& worker) {
  const auto sight = std::make_shared<api::AgentSight>(worker->agent ? *worker->agent : api::AgentSight());
  auto edited = std::make_shared<api::Worker>(*worker);
  edited->agent = sight;
  worker = std::move(edited);
  return *sight;
}

}  // namespace shunter::engine
