// `shunter suspend`, `resume`, `cancel` and `wait`.
#include <fmt/format.h>
#include <iostream>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "kube/watch/cache.h"
#include "manager/api_resources.h"

namespace shunter::cli {
namespace {

struct Suspension {
  std::optional<bool> suspend;
};

void Map(api::Fields& field, Suspension& spec) { field("suspend", spec.suspend); }

// Patches each unfinished job, and goes on after a failure as kubectl does.
Result<std::string> PatchJobs(const Flags& flags, std::string_view done, Suspension spec,
                              const api::StringMap& annotations = {}) {
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  const auto jobs = (*cluster)->ReadJobs(flags);
  if (!jobs) return Error(jobs.error());
  std::vector<std::string> failures;
  for (const api::TrainJob& job : *jobs) {
    const std::string& name = job.meta.name;
    const bool cancelled = api::ValueOf(job.meta.annotations, api::kCancelAnnotation) == "true";
    // Among the jobs of a sweep, some have usually ended.
    if (done == "resumed" && flags.selector.empty() && (cancelled || job.status.IsFinished())) {
      failures.push_back(fmt::format("{0} {1}, and cannot be resumed; use `shunter rerun {0}`", name,
                                     cancelled ? "was cancelled" : "has ended"));
      continue;
    }
    if (job.status.IsFinished()) {
      std::cout << fmt::format("{} is already {}\n", QualifiedName(name), NameOf(*job.status.phase));
      continue;
    }
    const api::Envelope<Suspension, api::Skipped> patch{.meta = {.uid = job.meta.uid, .annotations = annotations},
                                                        .spec = spec};
    const kube::Response response =
        (*cluster)->client.Call({.method = "PATCH",
                                 .path = manager::resource::TrainJobs().ObjectPath(job.meta.ns, name),
                                 .body = api::Write(patch),
                                 .content_type = kube::kMergePatch});
    if (response.ok()) {
      std::cout << fmt::format("{} {}\n", QualifiedName(name), done);
    } else {
      failures.push_back(fmt::format("{} was not {}: {}", name, done, response.message));
    }
  }
  if (!failures.empty()) return Error(Join(failures, "; "));
  return "";
}

}  // namespace

Result<std::string> SuspendCommand(const Flags& flags) { return PatchJobs(flags, "suspended", {true}); }

Result<std::string> ResumeCommand(const Flags& flags) { return PatchJobs(flags, "resumed", {false}); }

// Users may not write a status, so the operator ends the job.
Result<std::string> CancelCommand(const Flags& flags) {
  return PatchJobs(flags, "cancelled", {}, {{std::string(api::kCancelAnnotation), "true"}});
}

Result<std::string> WaitCommand(const Flags& flags) {
  const auto timeout = ParseDuration(flags.timeout);
  if (!flags.timeout.empty() && !timeout)
    return Error("--timeout: write a length of time with its unit, such as 30s or 4h");
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  const auto jobs = (*cluster)->ReadJobs(flags);
  if (!jobs) return Error(jobs.error());

  kube::EventLoop loop;
  std::map<std::string, std::string> awaited;  // Their names, by UID.
  std::optional<std::string> error;
  const auto fail = [&](std::string why) {
    if (!error) error = std::move(why);
    loop.Stop();
  };
  const auto see = [&](const api::TrainJob& job) {
    if (!job.status.IsFinished() || awaited.erase(job.meta.uid) == 0) return;
    if (job.status.phase == api::Phase::kFailed)
      return fail(fmt::format("{} has failed ({}): {}", job.meta.name, job.status.reason, job.status.message));
    std::cout << QualifiedName(job.meta.name) << " is Complete\n" << std::flush;
  };
  for (const api::TrainJob& job : *jobs) awaited[job.meta.uid] = job.meta.name;
  for (const api::TrainJob& job : *jobs) see(job);
  if (error) return Error(*error);
  if (awaited.empty()) return "";

  std::set<std::string> present;
  kube::Cache<api::TrainJob> watch((*cluster)->client, loop,
                                   {.source = {.resource = manager::resource::TrainJobs(), .ns = (*cluster)->ns},
                                    .key_by = kube::KeyBy::kUid,
                                    .decode = api::DecodeTrainJob,
                                    .on_change =
                                        [&](const auto& before, const auto& after, const auto& last) {
                                          if (after) {
                                            present.insert(after->meta.uid);
                                          } else {
                                            present.erase(before->meta.uid);
                                          }
                                          if (after || last) see(after ? *after : *last);
                                        },
                                    .on_failure =
                                        [&](const kube::Response& response) {
                                          if (response.IsForbidden()) fail(response.message);
                                        }});
  loop.SetIdleHandler([&] {
    if (awaited.empty()) loop.Stop();
    for (const auto& [uid, name] : awaited) {
      if (watch.synced() && !present.contains(uid)) fail(name + " was deleted before it finished");
    }
  });
  if (timeout)
    loop.After(*timeout, [&] {
      if (!awaited.empty()) fail(fmt::format("{} has not finished within {}", awaited.begin()->second, flags.timeout));
    });
  watch.Start();
  loop.Run();
  if (error) return Error(*error);
  return "";
}

}  // namespace shunter::cli
