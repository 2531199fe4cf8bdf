#include "manager/calls/status_writer.h"

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

using engine::Engine;

void StatusWriter::Write(const JobHandle& job) {
  const auto make = [](JobInfo& state) {
    api::ObjectMeta meta = state.job->meta;
    meta.resource_version = state.pending->base_version;
    return StatusRequest(meta, state.pending->status);
  };
  calls_.ForJob(
      job, make,
      [this, weak = std::weak_ptr(job)](JobInfo& /*state*/, const kube::Response& response) {
        OnReply(weak.lock(), response);
      },
      Calls::Turn::kFirst);
}

void StatusWriter::OnReply(const JobHandle& job, const kube::Response& response) {
  const bool version_moved = job->job->meta.resource_version != job->pending->base_version;
  if (response.IsConflict() && !version_moved) return ReadLive(job);
  if (response.ok() && Adopt(*job, response, /*live=*/false))
    return Engine::StatusWritten(*job, Engine::Written::kStored);
  if (!version_moved) calls_.NoteFailure(job->job->meta.Key(), "write the status", response);
  const bool too_large = response.message.contains("request is too large");  // etcd's limit, which gives a 500.
  const bool refused = response.IsForbidden() || response.IsInvalid() || response.IsNotFound() || too_large;
  Engine::StatusWritten(*job, refused && !version_moved ? Engine::Written::kRefused : Engine::Written::kUnknown);
}

// After a conflict, when the watch is behind.
void StatusWriter::ReadLive(const JobHandle& job) {
  calls_.ForJob(
      job, [](JobInfo& state) { return GetRequest(resource::TrainJobs(), state.job->meta.ns, state.job->meta.name); },
      [this](JobInfo& state, const kube::Response& response) {
        Engine::StatusWritten(state, Engine::Written::kUnknown);
        const bool version_moved = state.job->meta.resource_version != state.pending->base_version;
        if (version_moved || (response.ok() && Adopt(state, response, /*live=*/true))) return;
        calls_.NoteFailure(state.job->meta.Key(), "read the job", response);
      },
      Calls::Turn::kFirst);
}

bool StatusWriter::Adopt(const JobInfo& job, const kube::Response& response, bool live) {
  const auto object = kube::ParseObject(response.body);
  if (!object) return false;
  auto latest = std::make_shared<const api::TrainJob>(api::DecodeTrainJob(*object));
  // A successor under the same name must come through the watch, after this job's deletion.
  if (latest->meta.uid != job.job->meta.uid) return false;
  state_.SetJob(std::move(latest), live);
  return true;
}

void StatusWriter::Publish(const api::TrainJob& job, const engine::PendingStatus& stored) {
  const std::string key = job.meta.Key();
  const api::TrainJobStatus& status = stored.status;
  log::Debug("status stored", {{"job", key}, {"attempt", status.attempt}, {"reason", status.reason}});
  for (const lifecycle::Event& event : stored.events) {
    (event.warning ? log::Warn : log::Info)(event.message,
                                            {{"job", key}, {"attempt", status.attempt}, {"reason", event.reason}});
    events_.Record({.object = {std::string(api::kTrainerApiVersion), std::string(api::kTrainJobKind), job.meta.ns,
                               job.meta.name, job.meta.uid},
                    .type = event.warning ? kube::EventType::kWarning : kube::EventType::kNormal,
                    .reason = event.reason,
                    .message = event.message},
                   kube::WallTime());
  }
  metrics_.Count(stored.counts);
}

}  // namespace shunter::manager
