#include "engine/runtime_checks.h"

#include <set>
#include <utility>

namespace shunter::engine {

using Check = JobInfo::RuntimeCheck;

bool RuntimeChecks::Holds(const std::shared_ptr<JobInfo>& job) {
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
  for (const std::string& key : keys) commands_.emplace_back(ReadRuntime{key});
}

void RuntimeChecks::Answer(const std::string& key, RuntimePtr runtime) {
  if (runtime) state_.AdvanceRuntime(key, std::move(runtime));
  if (--reads_ > 0) return;
  for (const auto& weak : std::exchange(asked_, {})) {
    const auto job = weak.lock();
    if (!job || job->runtime_check != Check::kAsked) continue;
    job->runtime_check = Check::kDone;
    state_.WakeJob(job->Key());
  }
}

}  // namespace shunter::engine
