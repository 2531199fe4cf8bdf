// `shunter submit` and `shunter rerun`.
#include <fmt/format.h>
#include <iostream>
#include <random>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/jobs/edits.h"
#include "cli/jobs/submission.h"
#include "cli/jobs/sweep.h"
#include "cli/manifests.h"
#include "kube/connection/environment.h"
#include "kube/json.h"
#include "manager/api_resources.h"
#include "manager/calls/requests.h"
#include "render/validation/validation.h"
#include "yaml/yaml.h"

namespace shunter::cli {
namespace {

// With --runtime, the namespace's own comes before the cluster's. `cluster` is null for a dry run with no cluster.
Result<api::Runtime> ReadRuntime(Cluster* cluster, const std::string& flag, api::RuntimeRef& reference) {
  if (!flag.empty()) reference = {.name = flag};
  std::vector<std::string> names;
  for (const std::string_view kind : {api::kRuntimeKind, api::kClusterRuntimeKind}) {
    if (flag.empty() && kind != reference.kind) continue;
    const bool own = kind == api::kRuntimeKind;
    std::vector<api::Runtime> runtimes;
    if (cluster != nullptr) {
      const kube::Response response =
          cluster->client
              .List(own ? manager::resource::Runtimes() : manager::resource::ClusterRuntimes(), own ? cluster->ns : "",
                    {}, [&](const nlohmann::json& object) { runtimes.push_back(api::DecodeRuntime(object)); })
              .response;
      if (!response.ok()) return Error("cannot list the runtimes: " + response.message);
    } else if (!own) {
      std::ranges::transform(BuiltInRuntimes().runtimes, std::back_inserter(runtimes), &Sourced<api::Runtime>::object);
    }
    for (const api::Runtime& runtime : runtimes) {
      names.push_back(runtime.meta.name);
      if (runtime.meta.name != reference.name) continue;
      reference.kind = kind;
      if (const auto error = render::CheckRuntime(runtime))
        return Error(fmt::format("the runtime {}: {}", reference.name, error->ToString()));
      return runtime;
    }
  }
  const auto likely = Nearest(reference.name, names, 1);
  return Error(fmt::format("--runtime: there is no runtime \"{}\"; {}", reference.name,
                           likely.empty() ? "name one from `kubectl get trainingruntimes,clustertrainingruntimes`"
                                          : "did you mean " + likely[0] + "?"));
}

Result<api::EnvVar> ReadVariable(const std::string& text) {
  const size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  const auto own = kube::OriginalEnvironment();
  if (name.empty() || (equals == std::string::npos && !own.contains(name)))
    return Error(fmt::format("--env {}: write NAME=VALUE, or the name of a variable that is exported here", name));
  auto value = Literal(equals == std::string::npos ? own.at(name) : text.substr(equals + 1));
  if (!value) return Error(fmt::format("--env {}: {}", name, value.error()));
  return api::EnvVar{name, std::move(*value)};
}

struct SecretKey {
  std::string name;
  std::string key;
};

void Map(api::Fields& field, SecretKey& reference) {
  field("name", reference.name);
  field("key", reference.key);
}

api::EnvVar VariableFrom(std::string variable, SecretKey secret) {
  const api::Opaque source{
      api::Write(std::map<std::string, SecretKey, std::less<>>{{"secretKeyRef", std::move(secret)}})};
  return {.name = std::move(variable), .source = api::EnvSource{.rest = source}};
}

// The job refers to the keys. Their values stay in the Secret.
Result<void> AddSecret(Cluster* cluster, const std::string& text, std::vector<api::EnvVar>& env) {
  const size_t equals = text.find('=');
  const size_t colon = text.find(':', equals);
  if (equals > 0 && colon != std::string::npos && colon > equals + 1 && colon + 1 < text.size()) {
    env.push_back(
        VariableFrom(text.substr(0, equals), {text.substr(equals + 1, colon - equals - 1), text.substr(colon + 1)}));
    return {};
  }
  // It is not repeated, since someone may have typed the secret itself.
  if (text.find_first_of("=:") != std::string::npos || cluster == nullptr)
    return Error("--secret: write the name of a Secret in the cluster, or VARIABLE=SECRET:KEY");
  const kube::Response response =
      cluster->client.Call(manager::GetRequest(manager::resource::Secrets(), cluster->ns, text));
  if (!response.ok()) return Error("--secret: " + response.message);
  for (const auto& [key, value] :
       api::At<api::StringMap>(kube::ParseObject(response.body).value_or(nlohmann::json()), "data"))
    env.push_back(VariableFrom(key, {text, key}));
  return {};
}

Result<EditInputs> ReadEditInputs(Cluster* cluster, const JobFlags& flags, api::RuntimeRef& reference) {
  auto runtime = ReadRuntime(cluster, flags.runtime, reference);
  if (!runtime) return Error(runtime.error());
  EditInputs inputs{std::move(*runtime)};
  for (const std::string& text : flags.secrets) {
    if (auto added = AddSecret(cluster, text, inputs.env); !added) return Error(added.error());
  }
  for (const std::string& text : flags.env) {
    auto variable = ReadVariable(text);
    if (!variable) return Error(variable.error());
    inputs.env.push_back(std::move(*variable));
  }
  if (flags.code.empty()) return inputs;
  auto code = ReadCode(flags.code);
  if (!code) return Error(code.error());
  for (const std::string& warning : code->warnings) std::cerr << "warning: " << OneLine(warning) << '\n';
  inputs.code = std::move(*code);
  return inputs;
}

// As the operator will, so that a mistake leaves no job behind.
Result<void> CheckJob(const api::JobManifest& job, const api::Runtime& runtime, const manager::Config& config,
                      const std::optional<manager::SchedulerReport>& report) {
  const auto workload = render::ResolveWorkload(api::DecodeTrainJob(kube::ParseJson(api::Encode(job)).value()), runtime,
                                                config.catalogue);
  if (!workload && workload.error().in_runtime)
    return Error(fmt::format("the runtime {}: {}", runtime.meta.name, workload.error().error.ToString()));
  if (!workload) return Error(DescribeByFlag(workload.error().error));
  for (const render::Choice& choice : workload->choices) {
    if (!report || !choice.devices || !choice.devices->lookalikes) continue;
    const auto has_it = [&](const manager::PoolLine& line) {
      return line.flavor.accelerator.starts_with(*choice.devices->models.begin());
    };
    const auto& likely = *choice.devices->lookalikes;
    if (std::ranges::any_of(report->pools, has_it)) continue;
    return Error(
        fmt::format("--gpus: no accelerator is called \"{}\"; {}", choice.devices->name,
                    likely.empty() ? "name one from `shunter pools`" : "did you mean " + Join(likely, " or ") + "?"));
  }
  return {};
}

std::string Print(const std::vector<api::JobManifest>& jobs, const std::optional<Code>& code,
                  const std::string& format) {
  std::string names;
  std::vector<nlohmann::json> objects;
  if (code) objects.push_back(kube::ParseJson(api::Encode(code->config_map)).value());
  for (const api::JobManifest& job : jobs) {
    names += QualifiedName(job.meta.name) + "\n";
    objects.push_back(kube::ParseJson(api::Encode(job)).value());
  }
  return format == "name" ? names : FormatObjects(objects, format == "json");
}

// `job` has its name, unless that is to be made up.
Result<std::string> Submit(Cluster* cluster, const Flags& flags, api::JobManifest job) {
  const JobFlags& edits = flags.edits;
  auto inputs = ReadEditInputs(cluster, edits, job.runtime_ref);
  if (!inputs) return Error(inputs.error());
  if (auto applied = ApplyFlags(edits, *inputs, job); !applied) return Error(applied.error());
  // A sweep must get the same name when it is run again.
  if (job.meta.name.empty())
    job.meta.name = DefaultName(edits, edits.sweep.empty() ? std::to_string(std::random_device()()) : api::Encode(job));
  job.meta.ns = cluster != nullptr ? cluster->ns : flags.ns;
  if (inputs->code) inputs->code->config_map.meta.ns = job.meta.ns;

  const auto report = cluster != nullptr ? cluster->ReadReport() : std::nullopt;
  const auto config = ConfigFor(flags, report);
  if (!config) return Error(config.error());
  const auto jobs = edits.sweep.empty() ? std::vector{job} : ExpandSweep(edits, job);
  if (!jobs) return Error(jobs.error());
  for (const api::JobManifest& one : {job, jobs->front()}) {
    if (auto checked = CheckJob(one, inputs->runtime, *config, report); !checked) return Error(checked.error());
  }
  if (flags.dry_run) return Print(*jobs, inputs->code, flags.output);

  if (auto created = CreateJobs(*cluster, *jobs, inputs->code, flags.output == "name"); !created)
    return Error(created.error());
  if (!flags.follow && flags.output == "name") return "";
  if (!edits.sweep.empty())
    return fmt::format("To wait for them all: shunter wait -l {}={}\n", kSweepLabel, job.meta.name);
  if (!flags.follow) return DescribeStart(*cluster, job.meta.name);
  Flags following = flags;
  following.job = job.meta.name;
  following.jobs = {job.meta.name};
  const auto followed = LogsCommand(following);
  return followed ? WaitCommand(following) : followed;
}

// A copy would look for the original's workers.
Result<void> CheckHostNames(Cluster& cluster, const Flags& flags, api::JobManifest job) {
  const auto runtime = ReadRuntime(&cluster, flags.edits.runtime, job.runtime_ref);
  if (!runtime) return Error(runtime.error());
  if (!flags.edits.command.empty()) job.trainer.command = job.trainer.args = std::nullopt;
  for (const std::string& text : flags.edits.env)
    std::erase_if(job.trainer.env, [&](const api::EnvVar& old) { return text.starts_with(old.name + "="); });
  const std::string text = runtime->frozen.json + api::Encode(job.trainer);
  for (const api::ReplicatedJob& role : runtime->spec.job_set.spec.replicated_jobs) {
    if (const std::string host = fmt::format("{}-{}-0-", job.meta.name, role.name); text.contains(host))
      return Error(
          fmt::format("the job or its runtime names the host {}0, which a copy would not have; edit the manifest, and "
                      "apply it under another name",
                      host));
  }
  return {};
}

Result<void> CheckFormat(const Flags& flags) {
  if (flags.dry_run || flags.output.empty() || flags.output == "name") return {};
  return Error(fmt::format("-o {} needs --dry-run; for a job that exists, use `kubectl get trainjob`", flags.output));
}

}  // namespace

Result<std::string> SubmitCommand(const Flags& flags) {
  if (auto checked = CheckFormat(flags); !checked) return Error(checked.error());
  const auto cluster = Cluster::Open(flags);
  const bool named = !flags.connection.kubeconfig.empty() || !flags.connection.context.empty();
  if (!cluster && (!flags.dry_run || named)) return Error(cluster.error());
  // The image's own command would end at once, or hold its devices for nothing.
  if (flags.edits.command.empty() && flags.edits.runtime.empty() && flags.edits.image.empty())
    return Error(
        "there is nothing to run; put a command after --, as in: shunter submit --gpus 1 --code . -- python train.py");
  return Submit(cluster ? cluster->get() : nullptr, flags, {.meta = {.name = flags.edits.name}});
}

Result<std::string> RerunCommand(const Flags& flags) {
  if (auto checked = CheckFormat(flags); !checked) return Error(checked.error());
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  const auto object = (*cluster)->ReadJob(JobNameIn(flags.job));
  if (!object) return Error(object.error());
  api::JobManifest job = api::DecodeJobManifest(*object);
  if (auto checked = CheckHostNames(**cluster, flags, job); !checked) return Error(checked.error());
  job.suspend = false;
  job.meta.labels.erase(std::string(kSweepLabel));
  for (const std::string_view key : {api::kCancelAnnotation, kSubmissionAnnotation})
    job.meta.annotations.erase(std::string(key));
  // The jobs that it came after have done their part, and may be gone.
  if (api::At<int>(*object, "status", "attempt") > 0) job.after.clear();
  job.meta.name = flags.edits.name.empty() && flags.edits.sweep.empty()
                      ? RerunName(job.meta.name, (*cluster)->JobNames())
                      : flags.edits.name;
  return Submit(cluster->get(), flags, std::move(job));
}

}  // namespace shunter::cli
