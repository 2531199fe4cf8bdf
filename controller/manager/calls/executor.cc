#include "manager/calls/executor.h"

#include <functional>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "render/identity.h"
#include "render/snapshot.h"

namespace shunter::manager {
namespace {

using engine::PendingPod;
using State = PendingPod::State;

// A pod that has lost its owner or its rank will never reach the job through the watch.
bool IsWorkerOf(const kube::Response& response, const api::TrainJob& job) {
  const auto object = kube::ParseObject(response.body);
  const auto pod = object ? api::DecodePod(*object) : std::nullopt;
  return pod && pod->worker && pod->worker->job_uid == job.meta.uid;
}

// Null once the watch has shown the pod.
PendingPod* FindPending(JobInfo& job, api::PodId id, const std::string& name) {
  const auto found = job.creating.find(id);
  return found != job.creating.end() && found->second.name == name ? &found->second : nullptr;
}

void Accept(PendingPod& pod) {
  pod.state = State::kAccepted;
  pod.sent = true;
  pod.check_at = kube::Clock::now() + engine::kWatchTimeout;
  pod.refusal.reset();
}

std::string DeletionReason(const JobSlot& slot, const api::Worker& worker) {
  const api::TrainJob* job = slot.info ? slot.info->job.get() : nullptr;
  if (job == nullptr || job->meta.deleted || job->meta.uid != worker.job_uid) return std::string(kJobDeleted);
  return std::string(NameOf(job->status.history.empty() ? api::Cause::kSpecChanged : job->status.history.back().cause));
}

}  // namespace

void Executor::Run(const engine::Act& act) {
  const auto& [key, actions, blueprint] = act;
  const auto found = state_.slots.find(key);
  if (found == state_.slots.end()) return;
  JobSlot& slot = found->second;
  for (const lifecycle::Deletion& deletion : actions.remove) DeletePod(key, slot, deletion);
  for (const lifecycle::WorkerPtr& worker : actions.stop_sidecars) {
    PatchPod(key, slot, &JobSlot::expediting, *worker, ExpediteDeadlineRequest(*worker), "stop a pod's sidecars");
  }
  for (const lifecycle::WorkerPtr& worker : actions.detach) {
    PatchPod(key, slot, &JobSlot::detaching, *worker, DetachAgentRequest(*worker), "detach a pod's agent");
  }
  if (actions.store_runtime) StoreRuntime(*slot.info);
  if (actions.create_service) CreateService(*slot.info, blueprint->workload);
  if (actions.adopt_service) AdoptService(*slot.info, *slot.service);
  for (const lifecycle::MountedObject& mounted : actions.create_mounted) CreateMounted(*slot.info, blueprint, mounted);

  for (const int rank : actions.read) ReadMissingPod(*slot.info, rank);
  if (!actions.read_events.empty()) ReadEvents(*slot.info, actions.read_events);
  for (const lifecycle::WorkerPtr& worker : actions.read_logs) ReadLog(*slot.info, *worker);
  if (actions.delete_compute_domain) DeleteComputeDomain(*slot.info);
  if (actions.delete_job) DeleteJob(*slot.info);
  ConfirmNodes(key, slot);
}

// The watch tells nothing of a node that was deleted before it began. It may also just be behind, so the server is
// asked.
void Executor::ConfirmNodes(const std::string& key, JobSlot& slot) {
  const auto is_unseen = [this](const std::string& node) {
    const placement::NodeInfo* info = state_.cache.Find(node);
    return info != nullptr && info->presence == placement::Presence::kUnseen;
  };
  std::erase_if(slot.nodes_asked, std::not_fn(is_unseen));
  for (const auto& [uid, worker] : slot.workers) {
    const std::string& node = worker->node;
    if (node.empty() || !is_unseen(node) || !slot.nodes_asked.insert(node).second) continue;
    // A list, since the operator may not get nodes.
    const auto request = ListRequest(resource::Nodes(), "", {.fields = "metadata.name=" + node});
    calls_.ForSlot(key, request, [this, key, node, is_unseen](JobSlot& latest, const kube::Response& response) {
      const auto list = ListIn(response);
      if (!list) {
        latest.nodes_asked.erase(node);
        calls_.NoteFailure(key, "look for a node", response);
      } else if (kube::Member(*list, "items").empty() && is_unseen(node)) {
        state_.RemoveNode(node);
      }
    });
  }
}

void Executor::StoreRuntime(const JobInfo& job) {
  const std::string name = ClusterState::StoredRuntimeKeyOf(job);
  const std::string ns = job.job->meta.ns;
  if (name.empty() || !storing_.insert(name).second) return;
  const std::string body = api::Encode(render::RenderSnapshot(*job.resolution.runtime, ns));
  const auto done = [this, name, ns](const kube::Response& response) {
    storing_.erase(name);
    const bool stored = response.ok() || response.IsAlreadyExists();
    if (stored && !state_.stored_runtimes.contains(name)) state_.runtimes_just_stored.insert(name);
    const auto refusal = RefusalIn(response, "the ConfigMap that keeps the job's runtime");
    state_.ForEachJob(ns, [&](const std::string& key, JobInfo& waiting) {
      if (ClusterState::StoredRuntimeKeyOf(waiting) != name) return;
      if (refusal) waiting.Refuse(*refusal);
      if (!stored) calls_.NoteFailure(key, "store the runtime", response);
      state_.WakeJob(key);
    });
  };
  // The namespace's jobs share it, so the call must outlive the one that asked.
  calls_.ForCluster(CreateRequest(resource::ConfigMaps(), ns, body), done);
}

void Executor::Run(engine::CreatePod create) {
  const engine::JobHandle job = std::move(create.job);
  const api::PodId id = create.seat.pod;
  const std::string name = create.name;
  auto make = [id, create = std::move(create)](JobInfo& latest) -> std::optional<kube::Request> {
    if (FindPending(latest, id, create.name) == nullptr) return std::nullopt;
    if (!latest.StillWants(create.seat)) {
      latest.creating.erase(id);
      return std::nullopt;
    }
    latest.creating.at(id).sent = true;
    const render::Workload& workload = create.blueprint->workload;
    return CreateRequest(resource::Pods(), workload.job.ns,
                         api::Encode(render::RenderWorker(workload, workload.choices[create.choice], create.seat)));
  };
  calls_.ForJob(*job, std::move(make), [this, id, name](JobInfo& latest, const kube::Response& response) {
    PendingPod* pod = FindPending(latest, id, name);
    if (pod == nullptr) return;
    if (response.ok()) return Accept(*pod);
    // Under a full quota, a repeated create of a pod that exists is refused for the quota. So even a refusal is
    // checked.
    pod->state = State::kDoubtful;
    pod->refusal = RefusalOfWorker(response, *latest.job);
    if (!pod->refusal && !response.IsAlreadyExists()) calls_.NoteFailure(latest.Key(), "create a pod", response);
  });
}

void Executor::Run(const engine::ConfirmPod& confirm) {
  const std::string name = confirm.job->creating.at(confirm.pod).name;
  const auto done = [this, id = confirm.pod, name](JobInfo& latest, const kube::Response& response) {
    PendingPod* pod = FindPending(latest, id, name);
    if (pod == nullptr) return;
    if (response.ok() && IsWorkerOf(response, *latest.job)) return Accept(*pod);
    if (!response.ok() && !response.IsNotFound()) {
      pod->state = State::kDoubtful;
      return calls_.NoteFailure(latest.Key(), "read a pod", response);
    }
    if (response.ok()) pod->refusal = NameTaken("pod", name);
    if (pod->refusal) latest.Refuse(std::move(*pod->refusal));
    latest.creating.erase(id);
  };
  calls_.ForJob(*confirm.job, GetRequest(resource::Pods(), confirm.job->job->meta.ns, name), done, Calls::Turn::kFirst);
}

void Executor::ReadMissingPod(JobInfo& job, int rank) {
  const api::TrainJobStatus& status = job.job->status;
  // Without a runtime the pod's name is unknown, and the cache has to be believed.
  if (!job.resolution.blueprint) {
    job.absent.insert(rank);
    return state_.WakeJob(job.Key());
  }
  if (job.creating.contains({rank}) || !job.reading.insert(rank).second) return;
  const std::string name = render::PodName((*job.resolution.blueprint)->workload, status.placement->num_nodes, {rank},
                                           status.internal.gang().GenerationOf(rank));
  const auto done = [this, rank, name, attempt = status.attempt](JobInfo& latest, const kube::Response& response) {
    latest.reading.erase(rank);
    if (latest.job->status.attempt != attempt || state_.HasWorker(*latest.job, name)) return;
    if (response.IsNotFound() || (response.ok() && !IsWorkerOf(response, *latest.job))) {
      latest.absent.insert(rank);
    } else if (response.ok()) {
      Accept(latest.creating[{rank}] = {.name = name});  // The watch is behind.
    } else {
      calls_.NoteFailure(latest.Key(), "read a pod", response);
    }
  };
  calls_.ForJob(job, GetRequest(resource::Pods(), job.job->meta.ns, name), done);
}

void Executor::DeletePod(const std::string& key, JobSlot& slot, const lifecycle::Deletion& deletion) {
  const lifecycle::WorkerPtr& worker = deletion.worker;
  const std::optional<Seconds> grace = deletion.force ? Seconds(0) : deletion.grace_period;
  const Seconds asked = grace.value_or(Seconds::max());
  const auto [known, first] = slot.deleting.emplace(worker->uid, asked);
  if (!first && known->second <= asked) return;
  known->second = asked;

  const std::string reason = DeletionReason(slot, *worker);
  // A job that is deleted with --cascade=orphan releases its pods, which this version would not show yet.
  const bool unchanged_only = (reason == kJobDeleted || deletion.only_as_seen) && !worker->deletion_deadline;
  const DeleteTarget target{worker->ns, worker->name, worker->uid, unchanged_only ? worker->resource_version : "",
                            grace};
  const auto done = [this, key, deletion, reason, is_new = first](JobSlot& latest, const kube::Response& response) {
    const api::Worker& pod = *deletion.worker;
    if (response.ok()) {
      if (is_new) metrics_.CountDeletion(reason);
      if (deletion.force)
        log::Warn("force-deleted a pod on a lost node", {{"job", key}, {"pod", pod.name}, {"node", pod.node}});
    } else if (!response.IsNotFound()) {
      latest.deleting.erase(pod.uid);
      calls_.NoteFailure(key, "delete a pod", response);
    }
  };
  calls_.ForSlot(key, DeleteRequest(resource::Pods(), target), done);
}

void Executor::PatchPod(const std::string& key, JobSlot& slot, std::set<std::string> JobSlot::* sent,
                        const api::Worker& worker, kube::Request patch, std::string_view purpose) {
  if (!(slot.*sent).insert(worker.uid).second) return;
  calls_.ForSlot(key, std::move(patch),
                 [this, key, sent, uid = worker.uid, purpose](JobSlot& latest, const kube::Response& response) {
                   if (response.ok() || response.IsNotFound()) return;
                   (latest.*sent).erase(uid);
                   calls_.NoteFailure(key, purpose, response);
                 });
}

void Executor::DeleteJob(JobInfo& job) {
  if (std::exchange(job.deleting, true)) return;
  // The version keeps a TTL that was raised a moment ago from being overruled.
  const api::ObjectMeta& meta = job.job->meta;
  const DeleteTarget target{meta.ns, meta.name, meta.uid, meta.resource_version};
  calls_.ForJob(job, DeleteRequest(resource::TrainJobs(), target),
                [this](JobInfo& latest, const kube::Response& response) {
                  if (response.ok()) log::Info("deleted the job, whose TTL has run out", {{"job", latest.Key()}});
                  if (response.ok() || response.IsNotFound()) return;
                  latest.deleting = false;
                  calls_.NoteFailure(latest.Key(), "delete the job", response);
                });
}

}  // namespace shunter::manager
