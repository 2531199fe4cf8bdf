#include "engine/job_ownership.h"

#include <fmt/core.h>

#include <utility>
#include <vector>

namespace shunter::engine {
namespace {

api::ObservedPod AsForeign(const api::Worker& worker) {
  return {.node = worker.node, .requests = worker.requests, .ns = worker.ns};
}

}  // namespace

std::optional<std::string> JobOwnership::WhyLeftAlone(const api::TrainJob& job) const {
  const std::string& manager = job.spec.managed_by;
  if (api::NamesThirdManager(job.spec)) return fmt::format("spec.managedBy names {}", manager);
  if (manage_all_jobs_ || manager == api::kShunterManager) return std::nullopt;
  return fmt::format("manageAllJobs is false, and spec.managedBy is not {}", api::kShunterManager);
}

void JobOwnership::SetJob(JobPtr job) {
  const std::string key = job->meta.Key();
  if (WhyLeftAlone(*job)) {
    if (!left_alone_.contains(key)) GiveUp(*job);
    left_alone_[key] = std::move(job);
    return;
  }
  if (left_alone_.erase(key) > 0) TakeBack(*job);
  state_.SetJob(std::move(job));
}

void JobOwnership::RemoveJob(const api::TrainJob& job) {
  left_alone_.erase(job.meta.Key());
  state_.RemoveJob(job);
}

void JobOwnership::ChangePod(const api::ObservedPod* before, const api::ObservedPod* after,
                             const api::ObservedPod* last) {
  if (before != nullptr && before->worker && RemoveStray(before->worker->uid)) before = nullptr;
  if (after != nullptr && after->worker && !left_alone_.empty()) {
    const api::TrainJob* job = FindLeftAlone(after->worker->JobKey());
    if (job != nullptr && job->meta.uid == after->worker->job_uid) AddStray(std::exchange(after, nullptr)->worker);
  }
  state_.ChangePod(before, after, last);
}

void JobOwnership::GiveUp(const api::TrainJob& job) {
  state_.RemoveJob(job);
  const auto slot = state_.slots.find(job.meta.Key());
  if (slot == state_.slots.end()) return;
  slot->second.deleted_uid.clear();
  std::vector<api::ObservedPod> pods;
  for (const auto& [uid, worker] : slot->second.workers) {
    if (worker->job_uid == job.meta.uid) pods.push_back({.worker = worker});
  }
  for (const api::ObservedPod& pod : pods) {
    state_.ChangePod(&pod, nullptr, nullptr);
    AddStray(pod.worker);
  }
}

void JobOwnership::TakeBack(const api::TrainJob& job) {
  std::vector<api::ObservedPod> pods;
  for (const auto& [uid, worker] : strays_) {
    if (worker->job_uid == job.meta.uid) pods.push_back({.worker = worker});
  }
  for (const api::ObservedPod& pod : pods) {
    RemoveStray(pod.worker->uid);
    state_.ChangePod(nullptr, &pod, nullptr);
  }
}

void JobOwnership::AddStray(const lifecycle::WorkerPtr& worker) {
  strays_[worker->uid] = worker;
  const api::ObservedPod foreign = AsForeign(*worker);
  if (worker->HoldsResources()) state_.ChangePod(nullptr, &foreign, nullptr);
}

bool JobOwnership::RemoveStray(const std::string& pod_uid) {
  const auto stray = strays_.extract(pod_uid);
  if (!stray) return false;
  const api::ObservedPod foreign = AsForeign(*stray.mapped());
  if (stray.mapped()->HoldsResources()) state_.ChangePod(&foreign, nullptr, nullptr);
  return true;
}

}  // namespace shunter::engine
