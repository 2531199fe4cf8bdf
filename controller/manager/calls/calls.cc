#include "manager/calls/calls.h"

#include <fmt/core.h>

#include "log/log.h"

namespace shunter::manager {

void Calls::ForJob(const JobHandle& job, Make make, Done done, Turn turn) {
  const std::string key = job->job->meta.Key();
  const std::weak_ptr<JobInfo> weak = job;
  auto build = [this, weak, make = std::move(make)]() -> std::optional<kube::Request> {
    const auto state = weak.lock();
    if (!state) return std::nullopt;
    auto request = make(*state);
    if (!request) engine_.cluster().WakeJob(state->job->meta.Key());
    return request;
  };
  auto finish = [this, weak, done = std::move(done)](const kube::Response& response) {
    const auto state = weak.lock();
    if (!state) return;
    done(*state, response);
    engine_.CallEnded(state->job->meta.Key(), response.ok());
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
    const auto slot = engine_.cluster().slots.find(key);
    if (slot == engine_.cluster().slots.end()) return;
    done(slot->second, response);
    engine_.CallEnded(key, response.ok());
  });
}

void Calls::NoteFailure(const std::string& key, std::string_view action, const kube::Response& response) {
  if (engine_.CallFailed(key)) LogFailure(key, action, response);
}

void Calls::LogFailure(const std::string& key, std::string_view action, const kube::Response& response) {
  JobSlot& slot = engine_.cluster().slots.at(key);
  metrics_.CountRetry();
  // The client itself reports an outage, once.
  std::string error = fmt::format("{} {}", action, response.code);
  if (response.IsUnreachable() || error == slot.last_error) return;
  slot.last_error = std::move(error);
  log::Warn(fmt::format("cannot {}; trying again", action), {{"job", key}, {"error", response.message}});
}

}  // namespace shunter::manager
