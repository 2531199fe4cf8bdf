#include "manager/calls/calls.h"

#include <fmt/core.h>

#include "log/log.h"

namespace shunter::manager {

void Calls::ForJob(const JobInfo& job, Make make, Done done, Turn turn) {
  const std::string key = job.Key();
  const std::weak_ptr<JobInfo> weak = engine_.cluster().slots.at(key).info;
  auto build = [this, key, weak, make = std::move(make)]() -> std::optional<kube::Request> {
    const auto latest = weak.lock();
    if (!latest) return std::nullopt;
    auto request = make(*latest);
    if (!request) engine_.cluster().WakeJob(key);
    return request;
  };
  auto finish = [this, key, weak, done = std::move(done)](const kube::Response& response) {
    const auto latest = weak.lock();
    if (!latest) return;
    done(*latest, response);
    engine_.CallEnded(key, response.ok());
  };
  dispatcher_.Submit(key, std::move(build), std::move(finish), turn);
}

void Calls::ForSlot(const std::string& key, kube::Request request,
                    std::function<void(JobSlot&, const kube::Response&)> done) {
  auto make = [request = std::move(request)] { return request; };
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
