// The objects that a job's pods refer to. Only PersistentVolumeClaims are watched, so each attempt makes sure of the
// others anew.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "agent/system.h"
#include "api/codec/codec.h"
#include "base/digest.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/calls/executor.h"
#include "manager/calls/requests.h"
#include "manager/calls/ssh_key.h"
#include "render/agent.h"
#include "render/claims.h"
#include "render/frameworks/mpi.h"

namespace shunter::manager {

using Kind = lifecycle::MountedObject::Kind;

namespace {

constexpr size_t kAgentKeySize = 64;

std::string NewAgentKey() {
  const channel::Nonce first = agent::RandomNonce();
  const channel::Nonce second = agent::RandomNonce();
  return Sha256(std::string(first.begin(), first.end()) + std::string(second.begin(), second.end()));
}

}  // namespace

// One mounted object's calls. They take turns with any others for that name, so an old hostfile cannot overtake a new
// one.
struct Executor::Task {
  lifecycle::MountedObject mounted;
  std::shared_ptr<const lifecycle::Blueprint> blueprint;  // The agents' key needs none, and a finished job has none.
  int attempt = 0;
  std::string agent_key;

  std::pair<kube::Resource, std::string_view> Type() const {
    if (mounted.kind == Kind::kClaim) return {resource::Claims(), "PersistentVolumeClaim"};
    if (mounted.kind == Kind::kHostfile) return {resource::ConfigMaps(), "ConfigMap"};
    if (mounted.kind == Kind::kClaimTemplate) return {resource::ClaimTemplates(), "ResourceClaimTemplate"};
    if (mounted.kind == Kind::kComputeDomain) return {resource::ComputeDomains(), "ComputeDomain"};
    return {resource::Secrets(), "Secret"};
  }
  kube::Resource Collection() const { return Type().first; }
  std::string_view KindName() const { return Type().second; }
  api::ConfigMap Hostfile() const {
    return render::RenderHostfile(blueprint->workload, blueprint->workload.choices[mounted.index]);
  }

  Result<std::string> Body(const api::ObjectMeta& job) const {
    if (!mounted.manifest.empty()) return mounted.manifest;
    if (mounted.kind == Kind::kAgentKey) return api::Encode(render::RenderAgentSecret(job, agent_key));
    const render::Workload& workload = blueprint->workload;
    if (mounted.kind == Kind::kClaim) return api::Encode(render::RenderClaim(workload, workload.claims[mounted.index]));
    if (mounted.kind == Kind::kHostfile) return api::Encode(Hostfile());
    auto key = MakeSshKey();
    if (!key) return Error(key.error());
    return api::Encode(render::RenderSshSecret(workload, std::move(key->private_key), std::move(key->public_key)));
  }

  void End(JobInfo& job, bool mounted_ready) const {
    job.creating_mounted.erase(mounted.name);
    if (mounted_ready && job.job->status.attempt == attempt) job.mounted_ready.insert(mounted);
  }
};

void Executor::CreateMounted(JobInfo& job, const engine::BlueprintPtr& blueprint,
                             const lifecycle::MountedObject& mounted) {
  if (!job.creating_mounted.insert(mounted.name).second) return;
  Task task{mounted, blueprint, job.job->status.attempt};
  // A Secret that someone has deleted comes back with the key that the running agents have.
  if (mounted.kind == Kind::kAgentKey) task.agent_key = job.agent_key.empty() ? NewAgentKey() : job.agent_key;
  const auto make = [task](JobInfo& latest) -> std::optional<kube::Request> {
    auto body = task.Body(latest.job->meta);
    if (body) return CreateRequest(task.Collection(), latest.job->meta.ns, std::move(*body));
    latest.Refuse({body.error()});
    task.End(latest, /*mounted_ready=*/false);
    return std::nullopt;
  };
  calls_.ForJob(job, make, [this, task](JobInfo& latest, const kube::Response& response) {
    if (response.ok() && task.mounted.kind == Kind::kAgentKey) latest.agent_key = task.agent_key;
    if (response.ok()) return task.End(latest, /*mounted_ready=*/true);
    if (task.mounted.kind != Kind::kClaim) return ReadMounted(latest, task, response);
    // Claims are watched, so the next pass sees whose it is.
    task.End(latest, response.IsAlreadyExists());
    if (auto refusal = RefusalIn(response, "the PersistentVolumeClaim " + task.mounted.name)) {
      latest.Refuse(std::move(*refusal));
    } else if (!response.IsAlreadyExists()) {
      calls_.NoteFailure(latest.Key(), "create a PersistentVolumeClaim", response);
    }
  });
}

// Under a full quota, even a create of what exists is refused.
void Executor::ReadMounted(const JobInfo& job, const Task& task, const kube::Response& refused) {
  kube::Request request = GetRequest(task.Collection(), job.job->meta.ns, task.mounted.name);
  // The operator never needs an SSH key again.
  if (task.mounted.kind == Kind::kSshKey)
    request.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
  const std::string subject = fmt::format("the {} {}", task.KindName(), task.mounted.name);
  const auto done = [this, task, refused, subject](JobInfo& latest, const kube::Response& response) {
    const auto found = response.ok() ? kube::ParseObject(response.body).value_or(nlohmann::json()) : nlohmann::json();
    const api::ConfigMap object = api::DecodeConfigMap(found);
    const api::OwnerReference* owner = api::ControllingJob(object.meta.owners);
    const bool restored =
        latest.job->status.internal.restored && api::FormerJobOf(object.meta) == latest.job->meta.name;
    bool own = restored || (owner != nullptr && owner->uid == latest.job->meta.uid);
    // One that a deleted job of this name left will be collected.
    const bool left_over = !own && owner != nullptr && owner->name == latest.job->meta.name;
    if (own && task.mounted.kind == Kind::kHostfile && object.data != task.Hostfile().data) {
      return DeleteOutdated(latest, task, object.meta.uid);
    }
    if (own && task.mounted.kind == Kind::kAgentKey) {
      // Its namespace's users can edit it, and each link keeps a copy.
      std::string key = DecodeBase64(std::string(api::ValueOf(object.data, render::kAgentKeyField))).value_or("");
      own = key.size() == kAgentKeySize;
      if (own) latest.agent_key = std::move(key);
    }
    task.End(latest, own);
    if (own) return;
    if (response.ok() && !left_over) {
      latest.Refuse(NameTaken(task.KindName(), task.mounted.name));
    } else if (auto refusal = RefusalIn(refused, subject); refusal && !response.ok()) {
      latest.Refuse(std::move(*refusal));
    }
    calls_.NoteFailure(latest.Key(), "create " + subject, refused);
  };
  calls_.ForJob(job, std::move(request), done);
}

void Executor::DeleteComputeDomain(JobInfo& job) {
  if (std::exchange(job.deleting_compute_domain, true)) return;
  const api::ObjectMeta meta = render::RenderComputeDomain(job.job->meta).meta;
  calls_.ForJob(job, {.method = "DELETE", .path = resource::ComputeDomains().ObjectPath(meta.ns, meta.name)},
                [this](JobInfo& latest, const kube::Response& response) {
                  if (response.ok() || response.IsNotFound()) return;
                  latest.deleting_compute_domain = false;
                  calls_.NoteFailure(latest.Key(), "delete the ComputeDomain", response);
                });
}

// The next pass creates the new one.
void Executor::DeleteOutdated(const JobInfo& job, const Task& task, const std::string& uid) {
  const DeleteTarget target{job.job->meta.ns, task.mounted.name, uid};
  calls_.ForJob(job, DeleteRequest(resource::ConfigMaps(), target),
                [this, task](JobInfo& latest, const kube::Response& response) {
                  task.End(latest, /*mounted_ready=*/false);
                  if (response.ok() || response.IsNotFound()) return;
                  calls_.NoteFailure(latest.Key(), "replace the hostfile", response);
                });
}

}  // namespace shunter::manager
