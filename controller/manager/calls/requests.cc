#include "manager/calls/requests.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/fields.h"
#include "api/codec/mappings.h"
#include "base/text.h"
#include "kube/json.h"
#include "manager/api_resources.h"

namespace shunter::manager {
namespace {

constexpr size_t kMaxRefusalMessage = 1024;

struct MetaPatch {
  api::ObjectMeta meta;
};

void Map(api::Fields& field, MetaPatch& patch) { field("metadata", patch.meta); }

kube::Request PatchRequest(const kube::Resource& resource, const std::string& ns, const std::string& name,
                           std::string body) {
  return {.method = "PATCH",
          .path = resource.ObjectPath(ns, name),
          .body = std::move(body),
          .content_type = kube::kMergePatch};
}

// From "... exceeded quota: NAME, requested: ...".
std::string ExceededQuota(std::string_view message) {
  constexpr std::string_view kLead = "exceeded quota: ";
  const size_t lead = message.find(kLead);
  if (lead == std::string_view::npos) return "";
  message.remove_prefix(lead + kLead.size());
  return std::string(message.substr(0, message.find(',')));
}

}  // namespace

kube::Request CreateRequest(const kube::Resource& resource, const std::string& ns, std::string body) {
  return {.method = "POST",
          .path = resource.CollectionPath(ns),
          .query = {{"fieldValidation", "Strict"}},
          .body = std::move(body)};
}

kube::Request GetRequest(const kube::Resource& resource, const std::string& ns, const std::string& name) {
  return {.path = resource.ObjectPath(ns, name)};
}

kube::Request ListRequest(const kube::Resource& resource, const std::string& ns, const kube::Selector& selector) {
  return {.path = resource.CollectionPath(ns), .query = selector.AsQuery()};
}

std::optional<nlohmann::json> ListIn(const kube::Response& response) {
  auto list = kube::ParseObject(response.body);
  return response.ok() && list && list->contains("items") ? std::optional(std::move(*list)) : std::nullopt;
}

kube::Request RequestFor(const engine::CheckPod& check) {
  const std::string& ns = check.job->meta.ns;
  if (const auto& rule = check.entry.rule) {
    // It lists at least the pods that the rule is about.
    std::vector<std::string> labels;
    for (const auto& [key, value] : rule->term.pods->labels) labels.push_back(fmt::format("{}={}", key, value));
    const bool anywhere = rule->term.namespace_selector || !rule->term.namespaces.empty();
    return ListRequest(resource::Pods(), anywhere ? "" : ns, {.labels = Join(labels, ",")});
  }
  kube::Request request = CreateRequest(
      resource::Pods(), ns, api::Encode(lifecycle::RenderDryRun(check.blueprint->workload, check.entry.pod)));
  request.query.emplace_back("dryRun", "All");
  return request;
}

engine::PodCheck ResultOf(const engine::CheckPod& check, const kube::Response& response) {
  const auto reply = kube::ParseObject(response.body);
  if (!response.ok() || !reply) {
    if (auto refusal = RefusalOfWorker(response, *check.job); refusal && !check.entry.rule) return std::move(*refusal);
    return engine::NoAnswer{response.code == 0 || response.IsThrottled() || response.code >= 500};
  }
  if (!check.entry.rule) return api::DecodePodSpec(*reply);
  std::vector<lifecycle::Neighbour> neighbours;
  for (const nlohmann::json& object : kube::Member(*reply, "items")) {
    const auto pod = api::DecodePod(object);
    if (!pod || (pod->worker && !pod->worker->HoldsResources())) continue;
    neighbours.push_back({api::DecodeMeta(object), pod->worker ? pod->worker->node : pod->node,
                          pod->worker && pod->worker->spot, api::DecodePodSpec(object).volumes});
  }
  return neighbours;
}

kube::Request LogRequest(const api::Worker& worker) {
  return {.path = resource::Pods().ObjectPath(worker.ns, worker.name, "log"),
          .query = {{"container", worker.exit->container}, {"tailLines", "1000"}, {"limitBytes", "2097152"}},
          .timeout = Seconds(3)};
}

kube::Request AdoptServiceRequest(const api::JobService& service, const api::ObjectMeta& job) {
  MetaPatch patch{{.resource_version = service.resource_version, .owners = {api::ReferenceToJob(job)}}};
  return PatchRequest(resource::Services(), job.ns, service.name, api::Write(std::move(patch)));
}

kube::Request StatusRequest(const api::ObjectMeta& job, const api::TrainJobStatus& status) {
  return {.method = "PUT",
          .path = resource::TrainJobs().ObjectPath(job.ns, job.name, "status"),
          .body = api::EncodeStatusUpdate(job, status)};
}

kube::Request DeleteRequest(const kube::Resource& resource, const DeleteTarget& target) {
  nlohmann::json options = nlohmann::json::object();
  if (!target.uid.empty()) options["preconditions"]["uid"] = target.uid;
  if (!target.resource_version.empty()) options["preconditions"]["resourceVersion"] = target.resource_version;
  if (target.grace_period) options["gracePeriodSeconds"] = target.grace_period->count();
  return {.method = "DELETE", .path = resource.ObjectPath(target.ns, target.name), .body = kube::DumpJson(options)};
}

kube::Request ExpediteDeadlineRequest(const api::Worker& worker) {
  const nlohmann::json patch = {{"metadata", {{"uid", worker.uid}}}, {"spec", {{"activeDeadlineSeconds", 1}}}};
  return PatchRequest(resource::Pods(), worker.ns, worker.name, kube::DumpJson(patch));
}

kube::Request DetachAgentRequest(const api::Worker& worker) {
  MetaPatch patch{{.uid = worker.uid}};
  patch.meta.annotations.emplace(api::kAgentKey, channel::kDetached);
  return PatchRequest(resource::Pods(), worker.ns, worker.name, api::Write(std::move(patch)));
}

lifecycle::CreateRefusal NameTaken(std::string_view kind, std::string_view name) {
  return {fmt::format("a {} named {} exists and is not this job's; delete it, or submit the job under another name",
                      kind, name)};
}

std::optional<lifecycle::CreateRefusal> RefusalIn(const kube::Response& response, std::string_view object) {
  // A webhook that is down gives a 500 for as long as it is, and the user must be able to see that.
  const bool webhook_failed = response.code == 500 && response.message.contains("webhook");
  if (!response.IsForbidden() && !response.IsInvalid() && !webhook_failed) return std::nullopt;
  return lifecycle::CreateRefusal{
      .message = fmt::format("the API server refused {}: {}", object, Head(response.message, kMaxRefusalMessage)),
      .quota = response.IsForbidden() ? ExceededQuota(response.message) : ""};
}

std::optional<lifecycle::CreateRefusal> RefusalOfWorker(const kube::Response& response, const api::TrainJob& job) {
  return RefusalIn(response, "a worker made from the runtime " + job.spec.runtime_ref.name);
}

}  // namespace shunter::manager
