// Which runtime each job uses: the live one, or its snapshot.
#include <fmt/core.h>

#include "engine/cluster_state.h"
#include "render/snapshot.h"

namespace shunter::engine {
namespace {

RuntimePtr FindRuntime(const std::map<std::string, RuntimePtr, std::less<>>& runtimes, std::string_view key) {
  const auto found = runtimes.find(key);
  return found == runtimes.end() ? nullptr : found->second;
}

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
  ForEachJob(api::NamespaceOf(key), [&](const std::string& job, const JobInfo& state) {
    if (RuntimeKeyOf(*state.job) == key) wake_(job);
  });
}

void ClusterState::AdvanceRuntime(const std::string& key, RuntimePtr read) {
  const RuntimePtr known = FindRuntime(runtimes_, key);
  if (!known || !IsNewer(*read, *known)) return;
  SetRuntime(key, std::move(read));
  runtimes_ahead_.insert(key);
}

void ClusterState::SetSnapshot(const std::string& key, RuntimePtr snapshot) {
  snapshots_created.erase(key);
  if (snapshot) {
    snapshots[key] = std::move(snapshot);
    snapshot_arrived = true;
  } else {
    snapshots.erase(key);
  }
  ForEachJob(api::NamespaceOf(key), [&](const std::string& job, const JobInfo& state) {
    if (SnapshotKeyOf(state) == key) wake_(job);
  });
}

std::string ClusterState::SnapshotKeyOf(const JobInfo& state) {
  const api::TrainJobStatus& status = state.Intended();
  if (!lifecycle::KeepsRuntime(status)) return "";
  return api::KeyOf(state.job->meta.ns, render::SnapshotName(status.internal.runtime_hash));
}

RuntimePtr ClusterState::RuntimeFor(const JobInfo& state) const {
  RuntimePtr live = FindRuntime(runtimes_, RuntimeKeyOf(*state.job));
  if (!lifecycle::KeepsRuntime(state.Intended())) return live;
  const std::string& hash = state.Intended().internal.runtime_hash;
  if (state.resolution.runtime && state.resolution.runtime->hash == hash) return state.resolution.runtime;
  if (live && live->hash == hash) return live;
  RuntimePtr snapshot = FindRuntime(snapshots, SnapshotKeyOf(state));
  return snapshot ? snapshot : live;
}

void ClusterState::Resolve(JobInfo& state) const {
  const api::TrainJob& job = *state.job;
  // Finished jobs pile up, and need no runtime.
  const RuntimePtr runtime = job.status.IsFinished() ? nullptr : RuntimeFor(state);
  std::string inputs = fmt::format("{}/{}", job.meta.generation.value_or(0), runtime ? runtime->hash : "");
  // An edit to an annotation does not raise the generation.
  for (const auto& [key, value] : job.meta.annotations) {
    if (key.starts_with("shunter.")) inputs += fmt::format("/{}={}", key, value);
  }
  if (inputs == state.resolved_from) return;
  state.resolved_from = std::move(inputs);
  state.dry_runs = {};
  state.told_verdict = false;
  state.resolution = lifecycle::Resolve(job, runtime, catalogue_, agent_image);
}

}  // namespace shunter::engine
