#include "manager/calls/inspector.h"

#include <nlohmann/json.hpp>

#include "kube/json.h"
#include "lifecycle/failure/evidence.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

void Inspector::ReadEvents(const JobHandle& job, std::span<const lifecycle::WorkerPtr> workers) {
  if (std::exchange(job->reading_events, true)) return;
  const auto make = [](JobInfo& state) {
    return ListRequest(resource::Events(), state.job->meta.ns, {.fields = "reason=Evicted"});
  };
  const auto done = [this, ended = std::vector(workers.begin(), workers.end())](JobInfo& state,
                                                                                const kube::Response& response) {
    state.reading_events = false;
    const auto list = ListIn(response);
    if (!list) return calls_.NoteFailure(state.job->meta.Key(), "read the pods' events", response);
    for (const nlohmann::json& object : kube::Member(*list, "items")) {
      if (auto event = api::DecodePodEvent(object))
        state_.Apply(engine::Update<api::PodEvent>{.after = std::make_shared<api::PodEvent>(std::move(*event))});
    }
    for (const lifecycle::WorkerPtr& worker : ended) state.events_read.insert(worker->uid);
  };
  calls_.ForJob(job, make, done, Calls::Turn::kFirst);
}

void Inspector::ReadLog(const JobHandle& job, const lifecycle::WorkerPtr& worker) {
  if (!job->reading_logs.insert(worker->uid).second) return;
  calls_.ForJob(
      job, [worker](JobInfo& /*state*/) { return LogRequest(*worker); },
      [uid = worker->uid](JobInfo& state, const kube::Response& response) {
        if (state.reading_logs.erase(uid) == 0) return;
        state.script_outputs[uid] = response.ok() ? lifecycle::ScriptOutputIn(response.body) : "";
      },
      Calls::Turn::kFirst);
}

}  // namespace shunter::manager
