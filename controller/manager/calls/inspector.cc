// The events and the logs of workers that have ended.
#include <nlohmann/json.hpp>

#include "kube/json.h"
#include "lifecycle/failure/evidence.h"
#include "manager/api_resources.h"
#include "manager/calls/executor.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

// The watch of events may be behind that of pods. One read serves all the workers.
void Executor::ReadEvents(JobInfo& job, std::span<const lifecycle::WorkerPtr> workers) {
  if (std::exchange(job.reading_events, true)) return;
  const auto request = ListRequest(resource::Events(), job.job->meta.ns, {.fields = "reason=Evicted"});
  const auto done = [this, ended = std::vector(workers.begin(), workers.end())](JobInfo& latest,
                                                                                const kube::Response& response) {
    latest.reading_events = false;
    const auto list = ListIn(response);
    if (!list) return calls_.NoteFailure(latest.Key(), "read the pods' events", response);
    for (const nlohmann::json& object : kube::Member(*list, "items")) {
      if (auto event = api::DecodePodEvent(object))
        state_.Apply(engine::Update<api::PodEvent>{.after = std::make_shared<api::PodEvent>(std::move(*event))});
    }
    for (const lifecycle::WorkerPtr& worker : ended) latest.events_read.insert(worker->uid);
  };
  calls_.ForJob(job, request, done, Calls::Turn::kFirst);
}

// It is tried once, since the node may not answer.
void Executor::ReadLog(JobInfo& job, const api::Worker& worker) {
  if (!job.reading_logs.insert(worker.uid).second) return;
  const auto done = [uid = worker.uid](JobInfo& latest, const kube::Response& response) {
    if (latest.reading_logs.erase(uid) == 0) return;
    latest.script_outputs[uid] = response.ok() ? lifecycle::ScriptOutputIn(response.body) : "";
  };
  calls_.ForJob(job, LogRequest(worker), done, Calls::Turn::kFirst);
}

}  // namespace shunter::manager
