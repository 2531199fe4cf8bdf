#include "engine/cluster_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace shunter::engine {
namespace {

// What the executor learnt of one attempt says nothing of the next.
void ForgetEndedAttempt(JobInfo& info, const api::TrainJobStatus& before) {
  const api::TrainJobStatus& after = info.job->status;
  if (after.attempt != before.attempt || after.internal.state.index() != before.internal.state.index()) {
    info.absent.clear();
    info.refusal.reset();
    info.mounted_ready.clear();
  }
  // The pods of a restart in place keep their UIDs.
  const bool restarted = before.internal.Is<api::Stopping>() && !after.internal.Is<api::Stopping>();
  if (restarted || after.IsFinished()) {
    info.events_read.clear();
    info.script_outputs.clear();
    info.reading_logs.clear();
  }
  std::erase_if(info.departed, [&](const auto& worker) { return !lifecycle::StillMatters(*worker, *info.job); });
}

lifecycle::ServiceState ServiceStateOf(const JobSlot& slot) {
  using lifecycle::ServiceState;
  const JobInfo& info = *slot.info;
  if (info.service_created || (slot.service && slot.service->job_uid == info.job->meta.uid))
    return ServiceState::kPresent;
  if (!slot.service) return ServiceState::kMissing;
  if (!slot.service->job_uid.empty()) return ServiceState::kPredecessors;
  const auto& blueprint = info.resolution.blueprint;
  const bool needed = blueprint && *blueprint && (*blueprint)->workload.network.subdomain == slot.service->name;
  return needed ? ServiceState::kOwnerless : ServiceState::kMissing;
}

}  // namespace

void ClusterState::SetJob(JobPtr job, bool live) {
  const std::string key = job->meta.Key();
  std::shared_ptr<JobInfo>& info = slots[key].info;
  if (!info || info->job->meta.uid != job->meta.uid) {
    const auto replaced = std::exchange(info, std::make_shared<JobInfo>(JobInfo{.job = std::move(job)}));
    if (replaced) FollowRelations(replaced->job.get(), nullptr);
    FollowRelations(nullptr, info->job.get());
  } else if (live || !api::IsNewerVersion(info->job->meta.resource_version, job->meta.resource_version)) {
    const JobPtr before = std::exchange(info->job, std::move(job));
    ForgetEndedAttempt(*info, before->status);
    FollowRelations(before.get(), info->job.get());
  }
  wake_(key);
}

const JobInfo* ClusterState::FindJob(std::string_view key) const {
  const auto found = slots.find(key);
  return found == slots.end() ? nullptr : found->second.info.get();
}

const api::TrainJob* ClusterState::FindStored(std::string_view key) const {
  const JobInfo* info = FindJob(key);
  return info == nullptr || TrainerFor(*info->job) == lifecycle::Trainer::kHasJob ? nullptr : info->job.get();
}

std::vector<const api::TrainJob*> ClusterState::DependantsOf(std::string_view key) const {
  std::vector<const api::TrainJob*> jobs;
  for (auto entry = dependants_.lower_bound({std::string(key), ""}); entry != dependants_.end() && entry->first == key;
       ++entry) {
    if (const api::TrainJob* job = FindStored(entry->second)) jobs.push_back(job);
  }
  return jobs;
}

// Wakes the jobs whose step reads this one's: its victims, those it waits for, and those that wait for it.
void ClusterState::FollowRelations(const api::TrainJob* before, const api::TrainJob* after) {
  const api::ObjectMeta& meta = (after != nullptr ? after : before)->meta;
  const std::string key = meta.Key();
  for (const api::TrainJob* job : {before, after}) {
    for (size_t i = 0; job != nullptr && i < job->spec.after.size(); ++i) {
      std::pair relation(api::KeyOf(meta.ns, job->spec.after[i].name), key);
      const api::TrainJob* awaited = FindStored(relation.first);
      if (awaited != nullptr && awaited->status.IsFinished()) wake_(relation.first);  // Its TTL may have waited.
      if (job == after) {
        dependants_.insert(std::move(relation));
      } else {
        dependants_.erase(relation);
      }
    }
  }
  for (size_t i = 0; after != nullptr && i < after->status.internal.victims().size(); ++i) {
    wake_(after->status.internal.victims()[i].job);
  }
  const bool reshaped = before == nullptr || after == nullptr || before->meta.generation != meta.generation;
  if (!reshaped && before->status.IsFinished() == after->status.IsFinished()) return;
  // A cycle that opens or closes here is reported by each job on it.
  std::set<std::string> woken = {key};
  for (std::vector<std::string> pending = {key}; !pending.empty();) {
    const std::string awaited = std::move(pending.back());
    pending.pop_back();
    for (const api::TrainJob* dependant : DependantsOf(awaited)) {
      if (!woken.insert(dependant->meta.Key()).second) continue;
      wake_(dependant->meta.Key());
      if (reshaped) pending.push_back(dependant->meta.Key());
    }
  }
}

bool ClusterState::Knows(const api::TrainJob& job) const {
  const JobInfo* known = FindJob(job.meta.Key());
  return known != nullptr && known->job->meta.uid == job.meta.uid;
}

void ClusterState::RemoveJob(const api::TrainJob& job) {
  if (!Knows(job)) return;
  const std::string key = job.meta.Key();
  JobSlot& slot = slots.at(key);
  slot.deleted_uid = job.meta.uid;
  for (const auto& [id, pod] : slot.info->creating) {
    if (pod.sent) slot.unseen[id] = pod.name;
  }
  FollowRelations(std::exchange(slot.info, nullptr)->job.get(), nullptr);
  wake_(key);
}

void ClusterState::ChangePod(const api::ObservedPod* before, const api::ObservedPod* after,
                             const api::ObservedPod* last) {
  const bool both_foreign = before != nullptr && after != nullptr && !before->worker && !after->worker;
  if (both_foreign && before->node == after->node && before->requests == after->requests) return;

  if (after != nullptr && !after->worker) {
    cache.AddForeignPod(after->node, after->requests, after->priority, after->ns);
    // It may have taken a seat that a job had planned on.
    if (cache.IsOvercommitted(after->node)) WakeJobsOn(after->node);
  }
  if (before != nullptr && !before->worker)
    cache.RemoveForeignPod(before->node, before->requests, before->priority, before->ns);

  const lifecycle::WorkerPtr was = before != nullptr ? before->worker : nullptr;
  const lifecycle::WorkerPtr is = after != nullptr ? after->worker : nullptr;
  // A pod that is orphaned or adopted leaves its job without being deleted.
  if (was && (!is || is->JobKey() != was->JobKey()))
    SetWorker(last != nullptr && last->worker ? last->worker : was, /*gone=*/true);
  if (is) SetWorker(is, /*gone=*/false);
}

void ClusterState::SetWorker(lifecycle::WorkerPtr worker, bool gone) {
  const std::string key = worker->JobKey();
  JobSlot& slot = slots[key];
  if (const auto earlier = slot.workers.find(worker->uid); earlier != slot.workers.end() && earlier->second->started) {
    if (earlier->second->exit || earlier->second->agent || earlier->second->rebooted || !worker->started) {
      worker = std::make_shared<const api::Worker>(api::WithEarlierSight(*worker, *earlier->second));
    }
  }
  if (placement::ValueIn(slot.unseen, worker->id()) == worker->name) slot.unseen.erase(worker->id());
  if (JobInfo* info = slot.info.get()) {
    const auto pending = info->creating.find(worker->id());
    // A pod that goes may be the one whose name is being created again.
    if (pending != info->creating.end() && pending->second.name == worker->name && !gone) info->creating.erase(pending);
    if (!slot.workers.contains(worker->uid)) {
      std::erase_if(info->departed, [&](const lifecycle::WorkerPtr& old) { return old->name == worker->name; });
    }
    if (gone && lifecycle::StillMatters(*worker, *info->job)) info->departed.push_back(worker);
  }
  if (gone) {
    slot.deleting.erase(worker->uid);
    slot.expediting.erase(worker->uid);
    slot.detaching.erase(worker->uid);
    slot.workers.erase(worker->uid);
  } else {
    slot.workers[worker->uid] = worker;
  }
  if (worker->has_claims) gone ? claims_.RemoveWorker(*worker) : TakeInventory(claims_.AddWorker(*worker));
  wake_(key);
}

void ClusterState::WakeHolders() const {
  for (const auto& [key, slot] : slots) {
    if (cache.FindAllocation(key) != nullptr) wake_(key);
  }
}

void ClusterState::Apply(const Update<api::AcceleratorPool>& pool) {
  if (!pool.after) cache.RemovePool(pool.before->meta.name);
  if (!pool.after || cache.SetPool(*pool.after)) WakeHolders();
}

void ClusterState::Apply(const Update<api::AcceleratorReservation>& reservation) {
  const std::string& name = reservation.either().meta.name;
  const auto* known = placement::FindIn(cache.timeline().reservations(), name);
  const api::ReservationSpec before = known != nullptr ? known->object.spec : api::ReservationSpec();
  const api::ReservationSpec after = reservation.after ? reservation.after->spec : api::ReservationSpec();
  const bool end_moved = known != nullptr && reservation.after && before.end != after.end;
  if (end_moved || ((before.maintenance || after.maintenance) && before != after)) WakeHolders();
  reservation.after ? cache.SetReservation(*reservation.after) : cache.RemoveReservation(name);
}

// The first Team changes what priority classes mean in every namespace.
void ClusterState::Apply(const Update<api::Team>& team) {
  if (!team.after) cache.RemoveTeam(team.before->meta.name);
  if (team.after && !cache.SetTeam(*team.after)) return;
  WakeWaiting("");
  WakeHolders();
}

void ClusterState::Apply(const Update<api::ScaleEvent>& update) {
  api::ScaleEvent event = update.either();
  if (!update.after) {
    if (placement::ValueIn(related.scale_events, event.subject).key == event.key)
      related.scale_events.erase(event.subject);
    return;
  }
  const std::string ns(api::NamespaceOf(event.subject));
  api::ScaleEvent& known = related.scale_events[event.subject];
  if (event.time < known.time) return;
  if (event.signal == api::ScaleSignal::kRefused && !known.key.empty()) {
    // It adds nothing to a refusal, and of two autoscalers in one cluster each refuses the other's pods.
    if (known.signal != api::ScaleSignal::kScalingUp || known.source != event.source) return;
    // When Karpenter gives up on a pod, its last NodeClaim still tells why.
    event.node_claim = known.node_claim;
  }
  known = std::move(event);
  ForEachJob(ns, [&](const std::string& job, const JobInfo& info) {
    const api::InternalStatus& internal = info.job->status.internal;
    if (internal.Is<api::Starting>() && internal.gang().loose) wake_(job);
  });
}

void ClusterState::Apply(const Update<api::PodEvent>& event) {
  if (event.before) pod_events_.erase({event.before->pod, event.before->key});
  if (!event.after) return;
  const std::string_view pod = event.after->pod;
  const std::string_view ns = api::NamespaceOf(pod);
  ForEachJob(ns, [&](const std::string& job, const JobInfo& info) {
    if (HasWorker(*info.job, pod.substr(ns.size() + 1))) wake_(job);
  });
  pod_events_[{event.after->pod, event.after->key}] = *event.after;
}

void ClusterState::SetTrainerRunning(bool running) {
  if (std::exchange(trainer_running_, running) == running) return;
  ForEachJob("", [&](const std::string& job, const JobInfo& /*info*/) { wake_(job); });
}

void ClusterState::Apply(const Update<OwningJob>& owner) {
  if (owner.after) job_set_owners_.insert(owner.after->uid);
  if (owner.before) job_set_owners_.extract(owner.before->uid);
  if (owner.before && owner.after && *owner.before == *owner.after) return;
  if (owner.before) wake_(owner.before->key);
  if (owner.after) wake_(owner.after->key);
}

lifecycle::Trainer ClusterState::TrainerFor(const api::TrainJob& job) const {
  if (job_set_owners_.contains(job.meta.uid)) return lifecycle::Trainer::kHasJob;
  return trainer_running_ ? lifecycle::Trainer::kRunning : lifecycle::Trainer::kAbsent;
}

void ClusterState::Apply(const Update<api::JobService>& update) {
  for (const auto& service : {update.before, update.after}) {
    if (!service) continue;
    JobSlot& slot = slots[service->job];
    slot.service = service == update.after ? std::optional(*service) : std::nullopt;
    if (slot.info) slot.info->service_created = false;
    wake_(service->job);
  }
}

void ClusterState::WakeWaiting(std::string_view ns) {
  ForEachJob(ns, [&](const std::string& job, JobInfo& info) {
    // From here on the watch tells whether the claim exists.
    std::erase_if(info.mounted_ready, [&](const lifecycle::MountedObject& mounted) {
      return mounted.kind == lifecycle::MountedObject::Kind::kClaim &&
             related.claims.contains(api::KeyOf(info.job->meta.ns, mounted.name));
    });
    if (info.job->status.phase == api::Phase::kQueued) wake_(job);
  });
}

void ClusterState::ForEachJob(std::string_view ns,
                              const std::function<void(const std::string&, JobInfo&)>& visit) const {
  const std::string prefix = ns.empty() ? "" : fmt::format("{}/", ns);
  for (auto slot = slots.lower_bound(prefix); slot != slots.end() && slot->first.starts_with(prefix); ++slot) {
    if (slot->second.info) visit(slot->first, *slot->second.info);
  }
}

lifecycle::Children ClusterState::ChildrenOf(const JobSlot& slot) const {
  lifecycle::Children children;
  children.workers.reserve(slot.workers.size());
  for (const auto& [uid, worker] : slot.workers) children.workers.push_back(worker);
  if (!slot.info) return children;

  const JobInfo& info = *slot.info;
  children.departed = info.departed;
  for (const auto& [id, pod] : info.creating) children.creating.insert(children.creating.end(), id);
  for (const auto& [id, name] : slot.unseen) children.creating.insert(id);
  children.absent = info.absent;
  children.refusal = info.refusal;
  children.mounted_ready = info.mounted_ready;
  children.promotion = info.promotion;
  children.holds_claims = !slot.claimed.empty();
  children.knows_agent_key = !info.agent_key.empty();
  children.service = ServiceStateOf(slot);
  children.pod_behind_service = info.pod_behind_service;
  children.trainer = TrainerFor(*info.job);
  children.events_read = info.events_read;
  children.script_outputs = info.script_outputs;
  for (const auto* workers : {&children.workers, &children.departed}) {
    for (size_t i = 0; !pod_events_.empty() && i < workers->size(); ++i) {
      const api::Worker& worker = *(*workers)[i];
      const std::string pod = api::KeyOf(worker.ns, worker.name);
      for (auto entry = pod_events_.lower_bound({pod, ""}); entry != pod_events_.end() && entry->first.first == pod;
           ++entry) {
        if (entry->second.IsAbout(worker)) children.pod_events.emplace(worker.uid, entry->second);
      }
    }
  }
  const std::string stored = StoredRuntimeKeyOf(info);
  children.runtime_stored = stored_runtimes.contains(stored) || runtimes_just_stored.contains(stored);
  return children;
}

bool ClusterState::HasWorker(const api::TrainJob& job, std::string_view pod_name) const {
  return std::ranges::any_of(slots.at(job.meta.Key()).workers,
                             [&](const auto& entry) { return entry.second->name == pod_name; });
}

}  // namespace shunter::engine
