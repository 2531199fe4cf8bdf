#include "manager/calls/executor.h"

#include <fmt/core.h>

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

void Executor::Run(const std::string& key, const lifecycle::Actions& actions) {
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
  if (actions.store_runtime) StoreRuntime(slot.info);
  if (actions.create_service) services_.Create(slot.info);
  if (actions.adopt_service) services_.Adopt(slot.info, *slot.service);
  for (const lifecycle::MountedObject& mounted : actions.create_mounted) mounted_objects_.Create(slot.info, mounted);

  for (const int rank : actions.read) ReadMissingPod(slot.info, rank);
  if (!actions.read_events.empty()) inspector_.ReadEvents(slot.info, actions.read_events);
  for (const lifecycle::WorkerPtr& worker : actions.read_logs) inspector_.ReadLog(slot.info, worker);
  if (actions.delete_job) DeleteJob(slot.info);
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
    const auto make = [node] { return ListRequest(resource::Nodes(), "", {.fields = "metadata.name=" + node}); };
    calls_.ForSlot(key, make, [this, key, node, is_unseen](JobSlot& latest, const kube::Response& response) {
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

void Executor::StoreRuntime(const JobHandle& job) {
  const std::string snapshot = ClusterState::StoredRuntimeKeyOf(*job);
  const std::string ns = job->job->meta.ns;
  if (snapshot.empty() || !storing_.insert(snapshot).second) return;
  const std::string body = api::Encode(render::RenderSnapshot(*job->resolution.runtime, ns));
  // The namespace's jobs share it, so the call must outlive the one that asked.
  calls_.ForCluster(CreateRequest(resource::ConfigMaps(), ns, body),
                    [this, snapshot, ns](const kube::Response& response) {
                      storing_.erase(snapshot);
                      const bool stored = response.ok() || response.IsAlreadyExists();
                      if (stored && !state_.stored_runtimes.contains(snapshot))
                        state_.runtimes_just_stored.insert(snapshot);
                      const auto refusal = RefusalIn(response, "the ConfigMap that keeps the job's runtime");
                      state_.ForEachJob(ns, [&](const std::string& key, JobInfo& waiting) {
                        if (ClusterState::StoredRuntimeKeyOf(waiting) != snapshot) return;
                        if (refusal) waiting.Refuse(*refusal);
                        if (!stored) calls_.NoteFailure(key, "store the runtime", response);
                        state_.WakeJob(key);
                      });
                    });
}

void Executor::CreatePod(engine::CreatePod create) {
  const JobHandle job = std::move(create.job);
  const api::PodId id = create.seat.pod;
  const std::string name = create.name;
  auto make = [id, create = std::move(create)](JobInfo& state) -> std::optional<kube::Request> {
    if (FindPending(state, id, create.name) == nullptr) return std::nullopt;
    if (!state.StillWants(create.seat)) {
      state.creating.erase(id);
      return std::nullopt;
    }
    state.creating.at(id).sent = true;
    const render::Workload& workload = create.blueprint->workload;
    return CreateRequest(resource::Pods(), workload.job.ns,
                         api::Encode(render::RenderWorker(workload, workload.choices[create.choice], create.seat)));
  };
  calls_.ForJob(job, std::move(make), [this, id, name](JobInfo& state, const kube::Response& response) {
    PendingPod* pod = FindPending(state, id, name);
    if (pod == nullptr) return;
    if (response.ok()) return Accept(*pod);
    // Under a full quota, a repeated create of a pod that exists is refused for the quota. So even a refusal is
    // checked.
    pod->state = State::kDoubtful;
    pod->refusal = RefusalOfWorker(response, *state.job);
    if (!pod->refusal && !response.IsAlreadyExists())
      calls_.NoteFailure(state.job->meta.Key(), "create a pod", response);
  });
}

void Executor::ConfirmPod(const JobHandle& job, api::PodId id) {
  const std::string name = job->creating.at(id).name;
  calls_.ForJob(
      job, [name](JobInfo& state) { return GetRequest(resource::Pods(), state.job->meta.ns, name); },
      [this, id, name](JobInfo& state, const kube::Response& response) {
        PendingPod* pod = FindPending(state, id, name);
        if (pod == nullptr) return;
        if (response.ok() && IsWorkerOf(response, *state.job)) return Accept(*pod);
        if (!response.ok() && !response.IsNotFound()) {
          pod->state = State::kDoubtful;
          return calls_.NoteFailure(state.job->meta.Key(), "read a pod", response);
        }
        if (response.ok()) pod->refusal = NameTaken("pod", name);
        if (pod->refusal) state.Refuse(std::move(*pod->refusal));
        state.creating.erase(id);
      },
      Calls::Turn::kFirst);
}

void Executor::ReadMissingPod(const JobHandle& job, int rank) {
  const api::TrainJobStatus& status = job->job->status;
  // Without a runtime the pod's name is unknown, and the cache has to be believed.
  if (!job->resolution.blueprint) {
    job->absent.insert(rank);
    return state_.WakeJob(job->job->meta.Key());
  }
  if (job->creating.contains({rank}) || !job->reading.insert(rank).second) return;
  const std::string name = render::PodName((*job->resolution.blueprint)->workload, status.placement->num_nodes, {rank},
                                           status.internal.gang().GenerationOf(rank));
  calls_.ForJob(
      job, [name](JobInfo& state) { return GetRequest(resource::Pods(), state.job->meta.ns, name); },
      [this, rank, name, attempt = status.attempt](JobInfo& state, const kube::Response& response) {
        state.reading.erase(rank);
        if (state.job->status.attempt != attempt || state_.HasWorker(*state.job, name)) return;
        if (response.IsNotFound() || (response.ok() && !IsWorkerOf(response, *state.job))) {
          state.absent.insert(rank);
        } else if (response.ok()) {
          Accept(state.creating[{rank}] = {.name = name});  // The watch is behind.
        } else {
          calls_.NoteFailure(state.job->meta.Key(), "read a pod", response);
        }
      });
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
  const auto make = [deletion, unchanged_only, grace] {
    const api::Worker& pod = *deletion.worker;
    return DeleteRequest(resource::Pods(),
                         {pod.ns, pod.name, pod.uid, unchanged_only ? pod.resource_version : "", grace});
  };
  calls_.ForSlot(key, make,
                 [this, key, deletion, reason, is_new = first](JobSlot& latest, const kube::Response& response) {
                   if (response.ok()) {
                     if (is_new) metrics_.CountDeletion(reason);
                     if (deletion.force)
                       log::Warn("force-deleted a pod on a lost node",
                                 {{"job", key}, {"pod", deletion.worker->name}, {"node", deletion.worker->node}});
                   } else if (!response.IsNotFound()) {
                     latest.deleting.erase(deletion.worker->uid);
                     calls_.NoteFailure(key, "delete a pod", response);
                   }
                 });
}

void Executor::PatchPod(const std::string& key, JobSlot& slot, std::set<std::string> JobSlot::* sent,
                        const api::Worker& worker, kube::Request patch, std::string_view purpose) {
  if (!(slot.*sent).insert(worker.uid).second) return;
  calls_.ForSlot(
      key, [patch = std::move(patch)] { return patch; },
      [this, key, sent, uid = worker.uid, purpose](JobSlot& latest, const kube::Response& response) {
        if (response.ok() || response.IsNotFound()) return;
        (latest.*sent).erase(uid);
        calls_.NoteFailure(key, purpose, response);
      });
}

void Executor::DeleteJob(const JobHandle& job) {
  if (std::exchange(job->deleting, true)) return;
  // The version keeps a TTL that was raised a moment ago from being overruled.
  const api::ObjectMeta& meta = job->job->meta;
  const DeleteTarget target{meta.ns, meta.name, meta.uid, meta.resource_version};
  calls_.ForJob(
      job, [target](JobInfo& /*state*/) { return DeleteRequest(resource::TrainJobs(), target); },
      [this](JobInfo& state, const kube::Response& response) {
        if (response.ok()) log::Info("deleted the job, whose TTL has run out", {{"job", state.job->meta.Key()}});
        if (response.ok() || response.IsNotFound()) return;
        state.deleting = false;
        calls_.NoteFailure(state.job->meta.Key(), "delete the job", response);
      });
}

}  // namespace shunter::manager
