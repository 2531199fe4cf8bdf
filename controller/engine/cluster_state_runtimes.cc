// Which runtime each job uses: the live one, or the one stored when it started.
#include <fmt/core.h>

#include "engine/cluster_state.h"
#include "render/snapshot.h"

namespace shunter::engine {
namespace {

bool IsNewer(const api::Runtime& runtime, const api::Runtime& than) {
  return api::IsNewerVersion(runtime.meta.resource_version, than.meta.resource_version);
}

}  // namespace

std::string ClusterState::RuntimeKeyOf(const api::TrainJob& job) {
  const api::RuntimeRef& reference = job.spec.runtime_ref;
  return api::KeyOf(reference.kind == api::kRuntimeKind ? job.meta.ns : "", reference.name);
}

void ClusterState::SetRuntime(const std::string& key, RuntimePtr runtime) {
  if (runtime && runtimes_ahead_.contains(key) && IsNewer(*runtimes_.at(key), *runtime)) return;
  runtimes_ahead_.erase(key);
  if (runtime) {
    runtimes_[key] = std::move(runtime);
  } else {
    runtimes_.erase(key);
  }
  ForEachJob(api::NamespaceOf(key), [&](const std::string& job, const JobInfo& info) {
    if (RuntimeKeyOf(*info.job) == key) wake_(job);
  });
}

void ClusterState::AdvanceRuntime(const std::string& key, RuntimePtr read) {
  const RuntimePtr known = placement::ValueIn(runtimes_, key);
  if (!known || !IsNewer(*read, *known)) return;
  SetRuntime(key, std::move(read));
  runtimes_ahead_.insert(key);
}

void ClusterState::Apply(const Update<StoredRuntime>& stored) {
  const std::string key = stored.either().meta.Key();
  runtimes_just_stored.erase(key);
  if (stored.after) {
    stored_runtimes[key] = stored.after;
    stored_runtime_arrived = true;
  } else {
    stored_runtimes.erase(key);
  }
  ForEachJob(api::NamespaceOf(key), [&](const std::string& job, const JobInfo& info) {
    if (StoredRuntimeKeyOf(info) == key) wake_(job);
  });
}

std::string ClusterState::StoredRuntimeKeyOf(const JobInfo& info) {
  const api::TrainJobStatus& status = info.Intended();
  if (!lifecycle::KeepsRuntime(status)) return "";
  return api::KeyOf(info.job->meta.ns, render::SnapshotName(status.internal.runtime_hash));
}

RuntimePtr ClusterState::RuntimeFor(const JobInfo& info) const {
  RuntimePtr live = placement::ValueIn(runtimes_, RuntimeKeyOf(*info.job));
  if (!lifecycle::KeepsRuntime(info.Intended())) return live;
  const std::string& hash = info.Intended().internal.runtime_hash;
  if (info.resolution.runtime && info.resolution.runtime->hash == hash) return info.resolution.runtime;
  if (live && live->hash == hash) return live;
  RuntimePtr stored = placement::ValueIn(stored_runtimes, StoredRuntimeKeyOf(info));
  return stored ? stored : live;
}

void ClusterState::Resolve(JobInfo& info) const {
  const api::TrainJob& job = *info.job;
  // Finished jobs pile up, and need no runtime.
  const RuntimePtr runtime = job.status.IsFinished() ? nullptr : RuntimeFor(info);
  std::string inputs = fmt::format("{}/{}", job.meta.generation.value_or(0), runtime ? runtime->hash : "");
  // An edit to an annotation or a label does not raise the generation.
  for (const auto& [key, value] : job.meta.annotations) {
    if (key.starts_with("shunter.")) inputs += fmt::format("/{}={}", key, value);
  }
  inputs += api::ValueOf(job.meta.labels, api::kKueueTimeLimitLabel);
  if (inputs == info.resolved_from) return;
  info.resolved_from = std::move(inputs);
  info.dry_runs = {};
  info.told_verdict = false;
  const render::ClaimLookup claims = related.ClaimsIn(job.meta.ns);
  info.resolution = lifecycle::Resolve(job, runtime, catalogue_, agent_image, &claims);
}

}  // namespace shunter::engine
