#include "manager/job_set_watch.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/codec/codec.h"
#include "kube/json.h"
#include "log/log.h"
#include "manager/api_resources.h"

namespace shunter::manager {
namespace {

// The stored version needs no conversion webhook, which may have gone with JobSet's controller.
std::optional<std::string> DecodeStoredVersion(const nlohmann::json& definition) {
  const nlohmann::json& status = kube::Member(definition, "status");
  const bool served = std::ranges::any_of(kube::Member(status, "conditions"), [](const nlohmann::json& condition) {
    return kube::TextMember(condition, "type") == "Established" && kube::TextMember(condition, "status") == "True";
  });
  const nlohmann::json& versions = kube::Member(status, "storedVersions");
  if (!served || versions.empty()) return std::nullopt;
  return versions.back().get<std::string>();
}

void ReportFailure(const kube::Response& response) {
  // The client itself reports an outage, and the other watch a CRD that has gone.
  if (response.IsUnreachable() || response.IsNotFound()) return;
  log::Error("cannot tell which jobs own a JobSet; trying again", {{"error", response.message}});
}

}  // namespace

std::optional<engine::OwningJob> DecodeOwningJob(const nlohmann::json& object) {
  const api::ObjectMeta meta = api::DecodeMeta(object);
  const api::OwnerReference* job = api::ControllingJob(meta.owners);
  if (job == nullptr) return std::nullopt;
  return engine::OwningJob{api::KeyOf(meta.ns, job->name), job->uid};
}

JobSetWatch::JobSetWatch(kube::Client& client, kube::EventLoop& loop, engine::Engine& engine)
    : client_(client),
      loop_(loop),
      engine_(engine),
      definition_(client, loop,
                  {.source = {.resource = resource::Definitions(),
                              .selector = {.fields = "metadata.name=" + resource::JobSets().Name()},
                              .unread = {"versions"}},
                   .decode = DecodeStoredVersion,
                   .on_change = [this](const auto& /*before*/, const auto& after,
                                       const auto& /*last*/) { Follow(after ? *after : ""); },
                   .on_failure = ReportFailure}) {
  definition_.Start();
}

void JobSetWatch::Follow(const std::string& version) {
  // Under a new version the old one is still served, and a gap between two watches would hand every job over.
  if (version.empty() != job_sets_.has_value()) return;
  if (job_sets_) {
    for (const auto& job_set : job_sets_->List()) engine_.Apply(engine::Update<engine::OwningJob>{job_set});
    return job_sets_.reset();
  }
  kube::Resource job_sets = resource::JobSets();
  job_sets.version = version;
  job_sets_.emplace(
      client_, loop_,
      kube::Cache<engine::OwningJob>::Options{.source = {.resource = std::move(job_sets), .unread = {"replicatedJobs"}},
                                              .decode = DecodeOwningJob,
                                              .on_change =
                                                  [this](const auto& before, const auto& after, const auto& /*last*/) {
                                                    engine_.Apply(engine::Update<engine::OwningJob>{before, after});
                                                  },
                                              .on_failure = ReportFailure});
  job_sets_->Start();
}

}  // namespace shunter::manager
