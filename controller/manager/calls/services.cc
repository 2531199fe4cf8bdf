// Each job's headless Service.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"
#include "manager/calls/executor.h"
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

void Executor::CreateService(JobInfo& job, const render::Workload& workload) {
  if (std::exchange(job.creating_service, true)) return;
  const auto request =
      CreateRequest(resource::Services(), workload.job.ns, api::Encode(render::RenderService(workload)));
  calls_.ForJob(job, request,
                [this, name = workload.network.subdomain](JobInfo& latest, const kube::Response& response) {
                  if (!response.ok()) return ReadService(latest, name, RefusalIn(response, "the job's Service"));
                  latest.creating_service = false;
                  latest.service_created = !state_.slots.at(latest.Key()).service;
                });
}

void Executor::ReadService(const JobInfo& job, const std::string& name,
                           std::optional<lifecycle::CreateRefusal> refusal) {
  calls_.ForJob(job, GetRequest(resource::Services(), job.job->meta.ns, name),
                [this, name, refusal = std::move(refusal)](JobInfo& latest, const kube::Response& response) {
                  latest.creating_service = false;
                  latest.service_created = response.ok() && IsServiceOf(response, *latest.job);
                  if (latest.service_created) return;
                  if (response.ok()) latest.Refuse(NameTaken("Service", name));
                  if (response.IsNotFound() && refusal) latest.Refuse(*refusal);
                  calls_.NoteFailure(latest.Key(), "create the Service", response);
                });
}

// Makes the job the owner of a Service that has none, unless it selects someone else's live pod.
void Executor::AdoptService(JobInfo& job, const api::JobService& service) {
  if (!job.next_adoption || *job.next_adoption > kube::Clock::now()) return;
  job.next_adoption.reset();
  const kube::Selector live{fmt::format("{}={}", api::kJobLabel, job.job->meta.name),
                            "status.phase!=Succeeded,status.phase!=Failed"};
  const auto request = ListRequest(resource::Pods(), job.job->meta.ns, live);
  calls_.ForJob(job, request, [this, service](JobInfo& latest, const kube::Response& response) {
    const auto list = ListIn(response);
    if (list) latest.pod_behind_service = FindForeignPod(*list, *latest.job);
    // Under --cascade=orphan the Service has only just been let go.
    if (list && latest.pod_behind_service.empty() && !latest.job->meta.deleted) return SetOwner(latest, service);
    latest.next_adoption = kube::Clock::now() + kPauseBetweenAdoptions;
    if (!list) calls_.NoteFailure(latest.Key(), "list the pods behind the Service", response);
  });
}

void Executor::SetOwner(const JobInfo& job, const api::JobService& service) {
  calls_.ForJob(job, AdoptServiceRequest(service, job.job->meta),
                [this, name = service.name](JobInfo& latest, const kube::Response& response) {
                  latest.next_adoption = kube::Clock::now() + kPauseBetweenAdoptions;
                  if (!response.ok()) return calls_.NoteFailure(latest.Key(), "adopt the Service", response);
                  log::Info("adopted a Service that had no owner", {{"job", latest.Key()}, {"service", name}});
                });
}

}  // namespace shunter::manager
