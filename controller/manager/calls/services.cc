#include "manager/calls/services.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::manager {
namespace {

constexpr Seconds kPauseBetweenAdoptions{2};

// Under a runtime's own subdomain, a headless Service that nobody controls may have been made for all of them to share.
bool IsServiceOf(const kube::Response& response, const api::TrainJob& job) {
  const auto object = kube::ParseObject(response.body);
  if (!object) return false;
  const api::ObjectMeta meta = api::DecodeMeta(*object);
  const api::OwnerReference* owner = api::ControllingJob(meta.owners);
  if (owner != nullptr) return owner->uid == job.meta.uid;
  return meta.name != job.meta.name && std::ranges::none_of(meta.owners, &api::OwnerReference::controller) &&
         kube::TextMember(kube::Member(*object, "spec"), "clusterIP") == "None";
}

// The name of one that is not the job's, or empty text.
std::string FindForeignPod(const nlohmann::json& list, const api::TrainJob& job) {
  for (const nlohmann::json& pod : kube::Member(list, "items")) {
    const api::ObjectMeta meta = api::DecodeMeta(pod);
    const api::OwnerReference* owner = api::ControllingJob(meta.owners);
    if (owner == nullptr || owner->uid != job.meta.uid) return meta.name;
  }
  return "";
}

}  // namespace

void Services::Create(const JobHandle& job) {
  if (std::exchange(job->creating_service, true)) return;
  const auto make = [blueprint = *job->resolution.blueprint](JobInfo& state) {
    return CreateRequest(resource::Services(), state.job->meta.ns,
                         api::Encode(render::RenderService(blueprint->workload)));
  };
  const std::string name = (*job->resolution.blueprint)->workload.network.subdomain;
  calls_.ForJob(job, make, [this, name, weak = std::weak_ptr(job)](JobInfo& state, const kube::Response& response) {
    if (!response.ok()) return Read(weak.lock(), name, RefusalIn(response, "the job's Service"));
    state.creating_service = false;
    state.service_created = !state_.slots.at(state.job->meta.Key()).service;
  });
}

void Services::Read(const JobHandle& job, const std::string& name, std::optional<lifecycle::CreateRefusal> refusal) {
  calls_.ForJob(
      job, [name](JobInfo& state) { return GetRequest(resource::Services(), state.job->meta.ns, name); },
      [this, name, refusal = std::move(refusal)](JobInfo& state, const kube::Response& response) {
        state.creating_service = false;
        state.service_created = response.ok() && IsServiceOf(response, *state.job);
        if (state.service_created) return;
        if (response.ok()) state.Refuse(NameTaken("Service", name));
        if (response.IsNotFound() && refusal) state.Refuse(*refusal);
        calls_.NoteFailure(state.job->meta.Key(), "create the Service", response);
      });
}

void Services::Adopt(const JobHandle& job, const api::JobService& service) {
  if (!job->next_adoption || *job->next_adoption > kube::Clock::now()) return;
  job->next_adoption.reset();
  const auto make = [](JobInfo& state) {
    const api::ObjectMeta& meta = state.job->meta;
    return ListRequest(
        resource::Pods(), meta.ns,
        {fmt::format("{}={}", api::kJobLabel, meta.name), "status.phase!=Succeeded,status.phase!=Failed"});
  };
  calls_.ForJob(job, make, [this, service, weak = std::weak_ptr(job)](JobInfo& state, const kube::Response& response) {
    const auto list = ListIn(response);
    if (list) state.pod_behind_service = FindForeignPod(*list, *state.job);
    // Under --cascade=orphan the Service has only just been let go.
    if (list && state.pod_behind_service.empty() && !state.job->meta.deleted) return SetOwner(weak.lock(), service);
    state.next_adoption = kube::Clock::now() + kPauseBetweenAdoptions;
    if (!list) calls_.NoteFailure(state.job->meta.Key(), "list the pods behind the Service", response);
  });
}

void Services::SetOwner(const JobHandle& job, const api::JobService& service) {
  calls_.ForJob(
      job, [service](JobInfo& state) { return AdoptServiceRequest(service, state.job->meta); },
      [this, name = service.name](JobInfo& state, const kube::Response& response) {
        state.next_adoption = kube::Clock::now() + kPauseBetweenAdoptions;
        if (!response.ok()) return calls_.NoteFailure(state.job->meta.Key(), "adopt the Service", response);
        log::Info("adopted a Service that had no owner", {{"job", state.job->meta.Key()}, {"service", name}});
      });
}

}  // namespace shunter::manager
