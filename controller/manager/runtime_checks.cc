#include "manager/runtime_checks.h"

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {
namespace {

using Check = JobState::RuntimeCheck;

// Every new job waits behind a read that hangs.
constexpr Seconds kReadTimeout{10};

}  // namespace

bool RuntimeChecks::Holds(const std::shared_ptr<JobState>& job) {
  if (job->job->spec.suspend) job->runtime_check = Check::kDue;
  const bool may_start = job->resolution.runtime && !job->job->spec.suspend && !job->job->meta.deleted;
  if (!may_start || job->runtime_check == Check::kDone || lifecycle::KeepsRuntime(job->Intended())) return false;
  if (job->runtime_check == Check::kDue) {
    job->runtime_check = Check::kNext;
    next_.push_back(job);
  }
  return true;
}

void RuntimeChecks::Send() {
  if (reads_ > 0) return;
  asked_ = std::exchange(next_, {});
  std::set<std::string> keys;
  for (const auto& weak : asked_) {
    const auto job = weak.lock();
    if (!job || job->runtime_check != Check::kNext) continue;
    job->runtime_check = Check::kAsked;
    keys.insert(ClusterState::RuntimeKeyOf(*job->job));
  }
  reads_ = keys.size();
  for (const std::string& key : keys) Read(key);
}

void RuntimeChecks::Read(const std::string& key) {
  const auto make = [key] {
    const std::string ns(api::NamespaceOf(key));
    kube::Request request =
        GetRequest(ns.empty() ? resource::ClusterRuntimes() : resource::Runtimes(), ns, key.substr(ns.size() + 1));
    request.timeout = kReadTimeout;
    return request;
  };
  calls_.ForCluster(make, [this, key](const kube::Response& response) {
    Learn(key, response);
    if (--reads_ == 0) Release();
  });
}

// A failure leaves the jobs with what the watch shows, since a read may never be allowed. That goes for a 404 too: a
// server that is starting may give one, and the watch would never bring the runtime back.
void RuntimeChecks::Learn(const std::string& key, const kube::Response& response) {
  if (response.ok()) {
    failing_ = false;
    if (const auto object = kube::ParseObject(response.body))
      state_.AdvanceRuntime(key, std::make_shared<const api::Runtime>(api::DecodeRuntime(*object)));
  } else if (!response.IsUnreachable() && !std::exchange(failing_, true)) {  // The client itself reports an outage.
    log::Warn("cannot read a runtime, so a new job may miss an edit that came just before it",
              {{"runtime", key}, {"error", response.message}});
  }
}

void RuntimeChecks::Release() {
  for (const auto& weak : std::exchange(asked_, {})) {
    const auto job = weak.lock();
    if (!job || job->runtime_check != Check::kAsked) continue;
    job->runtime_check = Check::kDone;
    state_.WakeJob(job->job->meta.Key());
  }
}

}  // namespace shunter::manager
