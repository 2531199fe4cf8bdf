// A job's status, and the events, logs and counts that go with it.
#include <functional>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/executor.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

using engine::Engine;

void Executor::Run(const engine::WriteStatus& write) {
  const auto make = [](JobInfo& job) {
    api::ObjectMeta meta = job.job->meta;
    meta.resource_version = job.pending->base_version;
    return StatusRequest(meta, job.pending->status);
  };
  calls_.ForJob(*write.job, make, std::bind_front(&Executor::OnStatusReply, this), Calls::Turn::kFirst);
}

void Executor::OnStatusReply(JobInfo& job, const kube::Response& response) {
  const bool version_moved = job.job->meta.resource_version != job.pending->base_version;
  if (response.IsConflict() && !version_moved) return ReadLiveJob(job);
  if (response.ok() && TakeJobIn(response, job, /*live=*/false))
    return Engine::StatusWritten(job, Engine::Written::kStored);
  if (!version_moved) calls_.NoteFailure(job.Key(), "write the status", response);
  const bool too_large = response.message.contains("request is too large");  // etcd's limit, which gives a 500.
  const bool refused = response.IsForbidden() || response.IsInvalid() || response.IsNotFound() || too_large;
  Engine::StatusWritten(job, refused && !version_moved ? Engine::Written::kRefused : Engine::Written::kUnknown);
}

// After a conflict, when the watch is behind.
void Executor::ReadLiveJob(const JobInfo& job) {
  const auto done = [this](JobInfo& latest, const kube::Response& response) {
    Engine::StatusWritten(latest, Engine::Written::kUnknown);
    const bool version_moved = latest.job->meta.resource_version != latest.pending->base_version;
    if (version_moved || (response.ok() && TakeJobIn(response, latest, /*live=*/true))) return;
    calls_.NoteFailure(latest.Key(), "read the job", response);
  };
  calls_.ForJob(job, GetRequest(resource::TrainJobs(), job.job->meta.ns, job.job->meta.name), done,
                Calls::Turn::kFirst);
}

bool Executor::TakeJobIn(const kube::Response& response, const JobInfo& job, bool live) {
  const auto object = kube::ParseObject(response.body);
  if (!object) return false;
  auto latest = std::make_shared<const api::TrainJob>(api::DecodeTrainJob(*object));
  // A successor under the same name must come through the watch, after this job's deletion.
  if (latest->meta.uid != job.job->meta.uid) return false;
  state_.SetJob(std::move(latest), live);
  return true;
}

void Executor::Run(const engine::Publish& publish) {
  const api::TrainJob& job = *publish.job;
  const std::string key = job.meta.Key();
  const api::TrainJobStatus& status = publish.stored.status;
  log::Debug("status stored", {{"job", key}, {"attempt", status.attempt}, {"reason", status.reason}});
  for (const lifecycle::Event& event : publish.stored.events) {
    (event.warning ? log::Warn : log::Info)(event.message,
                                            {{"job", key}, {"attempt", status.attempt}, {"reason", event.reason}});
    events_.Record({.object = {std::string(api::kTrainerApiVersion), std::string(api::kTrainJobKind), job.meta.ns,
                               job.meta.name, job.meta.uid},
                    .type = event.warning ? kube::EventType::kWarning : kube::EventType::kNormal,
                    .reason = event.reason,
                    .message = event.message},
                   kube::WallTime());
  }
  metrics_.Count(publish.stored.counts);
}

}  // namespace shunter::manager
