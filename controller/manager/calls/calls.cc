#include "manager/calls/calls.h"

#include <fmt/core.h>

#include "log/log.h"

namespace shunter::manager {

void Calls::ForJob(const std::shared_ptr<JobState>& job, Make make, Done done, Turn turn) {
  const std::string key = job->job->meta.Key();
  const std::weak_ptr<JobState> weak = job;
  auto build = [this, weak, make = std::move(make)]() -> std::optional<kube::Request> {
    const auto state = weak.lock();
    if (!state) return std::nullopt;
    auto request = make(*state);
    if (!request) state_.WakeJob(state->job->meta.Key());
    return request;
  };
  auto finish = [this, weak, done = std::move(done)](const kube::Response& response) {
    const auto state = weak.lock();
    if (!state) return;
    done(*state, response);
    Finish(state->job->meta.Key(), response);
  };
  if (turn == Turn::kFirst) {
    dispatcher_.SubmitFirst(key, std::move(build), std::move(finish));
  } else {
    dispatcher_.Submit(key, std::move(build), std::move(finish));
  }
}

void Calls::ForSlot(const std::string& key, std::function<kube::Request()> make,
                    std::function<void(JobSlot&, const kube::Response&)> done) {
  dispatcher_.Submit(key, std::move(make), [this, key, done = std::move(done)](const kube::Response& response) {
    const auto slot = state_.slots.find(key);
    if (slot == state_.slots.end()) return;
    done(slot->second, response);
    Finish(key, response);
  });
}

void Calls::Finish(const std::string& key, const kube::Response& response) {
  // A read may succeed and still show a failure, which has then been noted.
  const auto slot = state_.slots.find(key);
  const bool backing_off = slot != state_.slots.end() && kube::Clock::now() < slot->second.retry_at;
  if (response.ok() && !backing_off) queue_.Forget(key);
  state_.WakeJob(key);
}

void Calls::NoteFailure(const std::string& key, std::string_view action, const kube::Response& response) {
  const auto found = state_.slots.find(key);
  if (found == state_.slots.end()) return;
  JobSlot& slot = found->second;
  // Many calls fail together, and count as one failure.
  const kube::Instant now = kube::Clock::now();
  if (now < slot.retry_at) return;
  slot.retry_at = queue_.AddAfterFailure(key, now);
  metrics_.CountRetry();
  // The client itself reports an outage, once.
  std::string error = fmt::format("{} {}", action, response.code);
  if (response.IsUnreachable() || error == slot.last_error) return;
  slot.last_error = std::move(error);
  log::Warn(fmt::format("cannot {}; trying again", action), {{"job", key}, {"error", response.message}});
}

}  // namespace shunter::manager
