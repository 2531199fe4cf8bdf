#include "manager/calls/status_writer.h"

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {

void StatusWriter::Write(const std::shared_ptr<JobState>& job, lifecycle::Decision decision) {
  job->pending = PendingStatus{.status = std::move(decision.status),
                               .base_version = job->job->meta.resource_version,
                               .events = std::move(decision.events),
                               .tally = decision.tally};
  job->last_write = kube::Clock::now();
  Resend(job);
}

void StatusWriter::Resend(const std::shared_ptr<JobState>& job) {
  if (std::exchange(job->pending->in_flight, true)) return;
  const auto make = [](JobState& state) {
    api::ObjectMeta meta = state.job->meta;
    meta.resource_version = state.pending->base_version;
    return StatusRequest(meta, state.pending->status);
  };
  calls_.ForJob(
      job, make,
      [this, weak = std::weak_ptr(job)](JobState& /*state*/, const kube::Response& response) {
        OnReply(weak.lock(), response);
      },
      Calls::Turn::kFirst);
}

void StatusWriter::OnReply(const std::shared_ptr<JobState>& job, const kube::Response& response) {
  PendingStatus& pending = *job->pending;
  const bool version_moved = job->job->meta.resource_version != pending.base_version;
  if (response.IsConflict() && !version_moved) return ReadLive(job);
  pending.in_flight = false;
  pending.stored = response.ok() && Adopt(*job, response, /*live=*/false);
  if (pending.stored || version_moved) return;
  calls_.NoteFailure(job->job->meta.Key(), "write the status", response);
  // A status that the server will not take must not keep devices, or a turn in the queue, from other jobs.
  const bool too_large = response.message.contains("request is too large");  // etcd's limit, which gives a 500.
  if (response.IsForbidden() || response.IsInvalid() || response.IsNotFound() || too_large) job->pending.reset();
}

// After a conflict, when the watch is behind.
void StatusWriter::ReadLive(const std::shared_ptr<JobState>& job) {
  calls_.ForJob(
      job, [](JobState& state) { return GetRequest(resource::TrainJobs(), state.job->meta.ns, state.job->meta.name); },
      [this](JobState& state, const kube::Response& response) {
        state.pending->in_flight = false;
        const bool version_moved = state.job->meta.resource_version != state.pending->base_version;
        if (version_moved || (response.ok() && Adopt(state, response, /*live=*/true))) return;
        calls_.NoteFailure(state.job->meta.Key(), "read the job", response);
      },
      Calls::Turn::kFirst);
}

bool StatusWriter::Adopt(const JobState& job, const kube::Response& response, bool live) {
  const auto object = kube::ParseObject(response.body);
  if (!object) return false;
  auto latest = std::make_shared<const api::TrainJob>(api::DecodeTrainJob(*object));
  // A successor under the same name must come through the watch, after this job's deletion.
  if (latest->meta.uid != job.job->meta.uid) return false;
  state_.SetJob(std::move(latest), live);
  return true;
}

void StatusWriter::Settle(JobState& job) {
  if (!job.pending) return;
  const PendingStatus& pending = *job.pending;
  if (pending.in_flight || (!pending.stored && job.job->meta.resource_version == pending.base_version)) return;
  // The reply may have been lost although the write was not.
  if (pending.stored || job.job->status == pending.status) Publish(*job.job, pending);
  job.pending.reset();
}

void StatusWriter::Publish(const api::TrainJob& job, const PendingStatus& stored) {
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
  metrics_.Count(stored.tally);
  for (const api::AvoidedNode& node : status.internal.avoided_nodes) {
    if (node.excluded) state_.books.Suspect(node.name, node.until);
  }
}

}  // namespace shunter::manager
