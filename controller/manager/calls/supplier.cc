#include "manager/calls/supplier.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "agent/system.h"
#include "api/codec/codec.h"
#include "base/digest.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "manager/calls/ssh_key.h"
#include "render/agent.h"
#include "render/claims.h"
#include "render/frameworks/mpi.h"

namespace shunter::manager {

using Kind = lifecycle::Support::Kind;

namespace {

constexpr size_t kAgentKeySize = 64;

std::string NewAgentKey() {
  const channel::Nonce first = agent::RandomNonce();
  const channel::Nonce second = agent::RandomNonce();
  return Sha256(std::string(first.begin(), first.end()) + std::string(second.begin(), second.end()));
}

}  // namespace

// One support's calls. They take turns with any others for that name, so an old hostfile cannot overtake a new one.
struct Supplier::Errand {
  lifecycle::Support support;
  std::shared_ptr<const lifecycle::Blueprint> blueprint;  // The agents' key needs none, and a finished job has none.
  int attempt = 0;
  std::string agent_key;

  kube::Resource Collection() const {
    if (support.kind == Kind::kClaim) return resource::Claims();
    return support.kind == Kind::kHostfile ? resource::ConfigMaps() : resource::Secrets();
  }

  std::string_view KindName() const {
    if (support.kind == Kind::kClaim) return "PersistentVolumeClaim";
    return support.kind == Kind::kHostfile ? "ConfigMap" : "Secret";
  }

  api::ConfigMap Hostfile() const {
    return render::RenderHostfile(blueprint->workload, blueprint->workload.choices[support.index]);
  }

  Result<std::string> Body(const api::ObjectMeta& job) const {
    if (support.kind == Kind::kAgentKey) return api::Encode(render::RenderAgentSecret(job, agent_key));
    const render::Workload& workload = blueprint->workload;
    if (support.kind == Kind::kClaim) return api::Encode(render::RenderClaim(workload, workload.claims[support.index]));
    if (support.kind == Kind::kHostfile) return api::Encode(Hostfile());
    auto key = MakeSshKey();
    if (!key) return Error(key.error());
    return api::Encode(render::RenderSshSecret(workload, std::move(key->private_key), std::move(key->public_key)));
  }

  void End(JobState& job, bool supplied) const {
    job.supplying.erase(support.name);
    if (supplied && job.job->status.attempt == attempt) job.supplied.insert(support);
  }
};

void Supplier::Supply(const JobHandle& job, const lifecycle::Support& support) {
  if (!job->supplying.insert(support.name).second) return;
  Errand errand{support, job->resolution.blueprint.value_or(nullptr), job->job->status.attempt};
  // A Secret that someone has deleted comes back with the key that the running agents have.
  if (support.kind == Kind::kAgentKey) errand.agent_key = job->agent_key.empty() ? NewAgentKey() : job->agent_key;
  const auto make = [errand](JobState& state) -> std::optional<kube::Request> {
    auto body = errand.Body(state.job->meta);
    if (body) return CreateRequest(errand.Collection(), state.job->meta.ns, std::move(*body));
    state.Refuse({body.error()});
    errand.End(state, /*supplied=*/false);
    return std::nullopt;
  };
  calls_.ForJob(job, make, [this, errand, weak = std::weak_ptr(job)](JobState& state, const kube::Response& response) {
    if (response.ok() && errand.support.kind == Kind::kAgentKey) state.agent_key = errand.agent_key;
    if (response.ok()) return errand.End(state, /*supplied=*/true);
    if (errand.support.kind != Kind::kClaim) return Inspect(weak.lock(), errand, response);
    // Claims are watched, so the next pass sees whose it is.
    errand.End(state, response.IsAlreadyExists());
    if (auto refusal = RefusalIn(response, "the PersistentVolumeClaim " + errand.support.name)) {
      state.Refuse(std::move(*refusal));
    } else if (!response.IsAlreadyExists()) {
      calls_.NoteFailure(state.job->meta.Key(), "create a PersistentVolumeClaim", response);
    }
  });
}

// Under a full quota, even a create of what exists is refused.
void Supplier::Inspect(const JobHandle& job, const Errand& errand, const kube::Response& refused) {
  const auto make = [errand](JobState& state) {
    kube::Request request = GetRequest(errand.Collection(), state.job->meta.ns, errand.support.name);
    // The operator never needs an SSH key again.
    if (errand.support.kind == Kind::kSshKey)
      request.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
    return request;
  };
  const std::string subject = fmt::format("the {} {}", errand.KindName(), errand.support.name);
  const auto done = [this, errand, refused, subject, weak = std::weak_ptr(job)](JobState& state,
                                                                                const kube::Response& response) {
    const auto found = response.ok() ? kube::ParseObject(response.body).value_or(nlohmann::json()) : nlohmann::json();
    const api::ConfigMap object = api::DecodeConfigMap(found);
    const api::OwnerReference* owner = api::ControllingJob(object.meta.owners);
    const bool restored = state.job->status.internal.restored && api::FormerJobOf(object.meta) == state.job->meta.name;
    bool own = restored || (owner != nullptr && owner->uid == state.job->meta.uid);
    // One that a deleted job of this name left will be collected.
    const bool left_over = !own && owner != nullptr && owner->name == state.job->meta.name;
    if (own && errand.support.kind == Kind::kHostfile && object.data != errand.Hostfile().data) {
      return DeleteOutdated(weak.lock(), errand, object.meta.uid);
    }
    if (own && errand.support.kind == Kind::kAgentKey) {
      // Its namespace's users can edit it, and each link keeps a copy.
      std::string key = DecodeBase64(std::string(api::ValueOf(object.data, render::kAgentKeyField))).value_or("");
      own = key.size() == kAgentKeySize;
      if (own) state.agent_key = std::move(key);
    }
    errand.End(state, own);
    if (own) return;
    if (response.ok() && !left_over) {
      state.Refuse(NameTaken(errand.KindName(), errand.support.name));
    } else if (auto refusal = RefusalIn(refused, subject); refusal && !response.ok()) {
      state.Refuse(std::move(*refusal));
    }
    calls_.NoteFailure(state.job->meta.Key(), "create " + subject, refused);
  };
  calls_.ForJob(job, make, done);
}

// The next pass creates the new one.
void Supplier::DeleteOutdated(const JobHandle& job, const Errand& errand, const std::string& uid) {
  const DeleteTarget target{job->job->meta.ns, errand.support.name, uid};
  calls_.ForJob(
      job, [target](JobState& /*state*/) { return DeleteRequest(resource::ConfigMaps(), target); },
      [this, errand](JobState& state, const kube::Response& response) {
        errand.End(state, /*supplied=*/false);
        if (response.ok() || response.IsNotFound()) return;
        calls_.NoteFailure(state.job->meta.Key(), "replace the hostfile", response);
      });
}

}  // namespace shunter::manager
