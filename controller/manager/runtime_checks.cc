#include "manager/runtime_checks.h"

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "api/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/requests.h"

namespace shunter::manager {

using Check = JobState::RuntimeCheck;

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
    return GetRequest(ns.empty() ? resource::ClusterRuntimes() : resource::Runtimes(), ns, key.substr(ns.size() + 1));
  };
  calls_.ForCluster(make, [this, key, before = state_.LiveRuntime(key)](const kube::Response& response) {
    const RuntimePtr read = RuntimeIn(key, response);
    const RuntimePtr cached = state_.LiveRuntime(key);
    if (read && cached && read->hash != cached->hash) {
      // Only a watch that has stood still is surely the older of the two.
      if (cached != before) return Read(key);
      state_.SetRuntime(key, read);
    }
    if (--reads_ == 0) Release();
  });
}

// Null leaves the jobs with what the watch shows, since a read may never be allowed.
RuntimePtr RuntimeChecks::RuntimeIn(const std::string& key, const kube::Response& response) {
  if (response.ok()) {
    const auto object = kube::ParseObject(response.body);
    return object ? std::make_shared<const api::Runtime>(api::DecodeRuntime(*object)) : nullptr;
  }
  // The client itself reports an outage.
  if (!response.IsNotFound() && !response.IsUnreachable() && std::exchange(last_code_, response.code) != response.code) {
    log::Warn("cannot read a runtime, so a new job may miss an edit that came just before it",
              {{"runtime", key}, {"error", response.message}});
  }
  return nullptr;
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
