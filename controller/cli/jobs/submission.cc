#include "cli/jobs/submission.h"

#include <fmt/format.h>
#include <iostream>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/jobs/edits.h"
#include "cli/jobs/sweep.h"
#include "kube/clock.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"

namespace shunter::cli {
namespace {

api::ObjectMeta MetaIn(const kube::Response& response) {
  return api::DecodeMeta(kube::ParseObject(response.body).value_or(nlohmann::json()));
}

kube::Response CreateCode(Cluster& cluster, api::ConfigMap code, std::vector<api::OwnerReference> owners = {}) {
  code.meta.owners = std::move(owners);
  return cluster.client.Call(manager::CreateRequest(manager::resource::ConfigMaps(), cluster.ns, api::Encode(code)));
}

// The code then goes with the last job that uses it.
Result<void> OwnCode(Cluster& cluster, const api::ObjectMeta& job, const std::string& name,
                     const std::optional<Code>& code) {
  api::OwnerReference owner = api::ReferenceToJob(job);
  owner.controller = false;
  kube::Response response = cluster.client.Call({.method = "PATCH",
                                                 .path = manager::resource::ConfigMaps().ObjectPath(cluster.ns, name),
                                                 .body = api::Encode(api::ConfigMap{.meta = {.owners = {owner}}}),
                                                 .content_type = kube::kStrategicMergePatch});
  // Its last owner may have just been deleted.
  if (response.IsNotFound() && code) response = CreateCode(cluster, code->config_map, {owner});
  if (response.ok()) return {};
  return Error(fmt::format("{} was created, but cannot take its code: {}", job.name, response.message));
}

struct Created {
  api::ObjectMeta meta;
  bool existed = false;
};

// Sets `unsure` if the job may exist despite an error.
Result<Created> CreateJob(Cluster& cluster, const api::JobManifest& job, bool& unsure) {
  const std::string& name = job.meta.name;
  const kube::Response response =
      cluster.client.Call(manager::CreateRequest(manager::resource::TrainJobs(), cluster.ns, api::Encode(job)));
  if (response.ok()) return Created{MetaIn(response)};
  const std::string_view submission = api::ValueOf(job.meta.annotations, kSubmissionAnnotation);
  // Under a full quota, even a create of what exists is refused for the quota.
  if (const auto stored = submission.empty() ? Error("") : cluster.ReadJob(name)) {
    api::ObjectMeta meta = api::DecodeMeta(*stored);
    if (api::ValueOf(meta.annotations, kSubmissionAnnotation) == submission) return Created{std::move(meta), true};
    return Error(fmt::format("the job {} exists, with other settings or code; give the sweep another name", name));
  }
  if (response.IsAlreadyExists())
    return Error(fmt::format("the job {0} exists; choose another name, or use `shunter rerun {0}`", name));
  unsure = response.OutcomeUnknown();
  if (unsure) return Error(fmt::format("the job {} may or may not have been created: {}", name, response.message));
  return Error(fmt::format("cannot create the job {}: {}", name, response.message));
}

std::string DescribeQueued(const api::TrainJobStatus& status, const std::optional<manager::PublicTurn>& turn,
                           int length) {
  std::string text =
      fmt::format("Queued ({}){}: {}\n", status.reason, turn ? fmt::format(", {} of {}", turn->position, length) : "",
                  OneLine(status.message));
  const std::optional<Time> start = turn && turn->start ? turn->start->time : status.estimated_start;
  if (start)
    return text + fmt::format("It should start by {}, in {}.\n", FormatTime(*start),
                              FormatDuration(std::max(*start - kube::WallTime(), Duration())));
  return turn ? text + "When it starts is not known yet; see `shunter queue`.\n" : text;
}

}  // namespace

Result<void> CreateJobs(Cluster& cluster, const std::vector<api::JobManifest>& jobs, const std::optional<Code>& code,
                        bool names_only) {
  const std::string code_name = CodeOf(jobs.front());
  // First, so that no worker waits for it with its devices.
  const kube::Response stored = code ? CreateCode(cluster, code->config_map) : kube::Response();
  if (code && !stored.ok() &&
      !cluster.client.Call(manager::GetRequest(manager::resource::ConfigMaps(), cluster.ns, code_name)).ok())
    return Error("cannot store the code in a ConfigMap: " + stored.message);
  for (size_t done = 0; done < jobs.size(); ++done) {
    bool unsure = false;
    const auto created = CreateJob(cluster, jobs[done], unsure);
    if (created)
      std::cout << QualifiedName(created->meta.name)
                << (names_only         ? ""
                    : created->existed ? " unchanged"
                                       : " created")
                << '\n'
                << std::flush;
    Result<void> outcome = created ? Result<void>() : Error(created.error());
    if (created && !code_name.empty()) outcome = OwnCode(cluster, created->meta, code_name, code);
    if (outcome) continue;
    // The version shows that no job has come to own it.
    if (const api::ObjectMeta meta = MetaIn(stored); stored.ok() && !created && !unsure)
      cluster.client.Call(manager::DeleteRequest(manager::resource::ConfigMaps(),
                                                 {cluster.ns, meta.name, meta.uid, meta.resource_version}));
    if (jobs.size() == 1 || (done == 0 && !created)) return outcome;
    return Error(
        fmt::format("{}. Of the sweep's {} jobs, the {} listed above exist; run the same command again for the rest",
                    outcome.error(), jobs.size(), done + (created ? 1 : 0)));
  }
  return {};
}

std::string DescribeStart(Cluster& cluster, const std::string& name) {
  constexpr Seconds kPatience{5};
  constexpr Duration kPoll{200};
  for (const Instant deadline = kube::Clock::now() + kPatience;; kube::Sleep(kPoll, {})) {
    const auto object = cluster.ReadJob(name);
    if (!object) return "";
    const api::TrainJob job = api::DecodeTrainJob(*object);
    const api::TrainJobStatus& status = job.status;
    const bool late = kube::Clock::now() >= deadline;
    if (status.placement)
      return fmt::format("{}: {}\n", NameOf(*status.phase), lifecycle::DescribePlacement(*status.placement));
    if (!status.phase && (late || !status.message.empty()))
      return status.message.empty() ? "The operator has not looked at it yet; is it running?\n"
                                    : OneLine(status.message) + "\n";
    if (!status.phase) continue;
    if (status.phase != api::Phase::kQueued)
      return fmt::format("{} ({}): {}\n", NameOf(*status.phase), status.reason, OneLine(status.message));
    const auto* waiting = std::get_if<api::Waiting>(&status.internal.state);
    const auto report = waiting != nullptr && waiting->since ? cluster.ReadReport() : std::nullopt;
    const auto turn = report ? report->TurnOf(job.meta) : std::nullopt;
    if (!report || turn || late) return DescribeQueued(status, turn, report ? report->queue_length : 0);
  }
}

}  // namespace shunter::cli
