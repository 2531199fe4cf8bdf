#include "cli/convert/conversion.h"

#include <fmt/format.h>
#include <iostream>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/commands.h"
#include "kube/json.h"
#include "render/roles.h"
#include "render/workload.h"
#include "yaml/yaml.h"

namespace shunter::cli {

void Map(api::Fields& field, JobSpecManifest& spec) {
  field("parallelism", spec.parallelism);
  field("completions", spec.completions);
  field("template", spec.pod);
  field.Rest(spec.rest);
}

void Map(api::Fields& field, JobTemplateManifest& job) {
  field.Sparse("metadata", job.meta);
  field("spec", job.spec);
}

void Map(api::Fields& field, ReplicatedJobManifest& role) {
  field("name", role.name);
  field("replicas", role.replicas);
  field("template", role.job);
  field.Rest(role.rest);
}

void Map(api::Fields& field, JobSetManifest& job_set) {
  field.Required("replicatedJobs", job_set.jobs);
  field.Sparse("suspend", job_set.suspend);
  field("ttlSecondsAfterFinished", job_set.ttl_seconds_after_finished);
  field.Rest(job_set.rest);
}

namespace {

struct RuntimeTemplate {
  api::ObjectMeta meta;
  JobSetManifest spec;
};

void Map(api::Fields& field, RuntimeTemplate& job_set) {
  field.Sparse("metadata", job_set.meta);
  field("spec", job_set.spec);
}

struct RuntimeManifest {
  std::optional<api::MlPolicy> ml_policy;
  RuntimeTemplate job_set;
};

void Map(api::Fields& field, RuntimeManifest& runtime) {
  field("mlPolicy", runtime.ml_policy);
  field("template", runtime.job_set);
}

nlohmann::json RuntimeOf(const Conversion& conversion) {
  const api::ObjectMeta& job = conversion.job.meta;
  api::Envelope<RuntimeManifest, api::Skipped> runtime{
      std::string(api::kTrainerApiVersion), std::string(api::kRuntimeKind), {.name = job.name, .ns = job.ns}};
  runtime.spec.job_set = {{.annotations = conversion.job_set_annotations}, conversion.job_set};
  if (conversion.torch) runtime.spec.ml_policy = {.torch = conversion.torch};
  return kube::ParseJson(api::Write(runtime)).value();
}

Result<void> Convert(const nlohmann::json& object, const Source& source, const devices::Catalogue& catalogue,
                     Converted& converted) {
  auto conversion = source.kind == "JobSet" ? ConvertJobSet(object) : ConvertPyTorchJob(object);
  if (!conversion) return Error(source.Locate(conversion.error()));
  conversion->job.runtime_ref = {.name = conversion->job.meta.name, .kind = std::string(api::kRuntimeKind)};
  const nlohmann::json runtime = RuntimeOf(*conversion);
  const nlohmann::json job = kube::ParseJson(api::Encode(conversion->job)).value();
  const auto workload = render::ResolveWorkload(api::DecodeTrainJob(job), api::DecodeRuntime(runtime), catalogue);
  if (!workload) {
    const render::Defect& defect = workload.error();
    return Error(source.Locate({"", fmt::format("Shunter cannot run the {} that this makes: {}",
                                                defect.in_runtime ? "runtime" : "TrainJob", defect.error.ToString())}));
  }
  for (const api::FieldError& note : conversion->notes) converted.warnings.push_back(source.Locate(note));
  for (const std::string& field : workload->ignored_fields)
    converted.warnings.push_back(source.Locate({"", "Shunter ignores " + field}));
  converted.objects.insert(converted.objects.end(), {runtime, job});
  return {};
}

}  // namespace

std::optional<api::FieldError> Conversion::Sort(const nlohmann::json& object, std::vector<api::FieldError> errors) {
  // The reader stops listing them at some point, and nothing may be dropped in silence.
  if (errors.size() >= api::kMaxErrors) return errors.front();
  for (api::FieldError& error : errors) {
    if (!error.text.starts_with("unknown field")) return error;
    notes.push_back(
        {error.path,
         "is not carried over" + (error.text.contains("did you mean") ? error.text.substr(error.text.find(';')) : "")});
  }
  std::string stem = api::At<std::string>(object, "metadata", "generateName");
  if (!job.meta.name.empty()) return std::nullopt;
  if (stem.empty()) return api::FieldError{"metadata.name", "is missing"};
  job.meta.name = stem.erase(stem.find_last_not_of('-') + 1);
  notes.push_back({"metadata.generateName", "becomes a fixed name; submit further jobs with `shunter rerun`"});
  return std::nullopt;
}

void Conversion::TakeTrainer(ReplicatedJobManifest& role, api::Container& trainer) {
  constexpr size_t kMaxWords = 128;
  role.job.meta.labels[std::string(render::kAncestorLabel)] = "trainer";
  role.replicas = role.job.spec.parallelism = role.job.spec.completions = std::nullopt;
  job.trainer.image = std::exchange(trainer.image, "");
  job.trainer.resources_per_node = std::exchange(trainer.resources, {});
  if (!trainer.command.empty() && trainer.command.size() <= kMaxWords)
    job.trainer.command = std::exchange(trainer.command, {});
  if (!trainer.args.empty() && trainer.args.size() <= kMaxWords) job.trainer.args = std::exchange(trainer.args, {});
}

bool ReplaceText(api::Container& container, std::string_view old, std::string_view text) {
  bool found = false;
  const auto replace = [&](std::string& word) {
    for (size_t at = word.find(old); at != std::string::npos; at = word.find(old, at + text.size())) {
      word.replace(at, old.size(), text);
      found = true;
    }
  };
  std::ranges::for_each(container.command, replace);
  std::ranges::for_each(container.args, replace);
  std::ranges::for_each(container.env, replace, &api::EnvVar::value);
  return found;
}

Result<Converted> ConvertFiles(const std::vector<InputFile>& files, const devices::Catalogue& catalogue) {
  Converted converted;
  bool any = false;
  const auto visited = ForEachObject(files, [&](const nlohmann::json& object, const Source& source) -> Result<void> {
    if (source.kind == "PyTorchJob" || source.kind == "JobSet") {
      any = true;
      return Convert(object, source, catalogue, converted);
    }
    if (source.version.starts_with("kubeflow.org/"))
      converted.warnings.push_back(source.Locate({"kind", "cannot be converted, and passes unchanged"}));
    converted.objects.push_back(object);
    return {};
  });
  if (!visited) return Error(visited.error());
  if (!any) return Error("the files hold no PyTorchJob and no JobSet");
  return converted;
}

Result<std::string> ConvertCommand(const Flags& flags) {
  const auto config = LoadConfig(flags.config);
  if (!config) return Error(config.error());
  const auto files = ReadInputs(flags.files);
  if (!files) return Error(files.error());
  const auto converted = ConvertFiles(*files, config->catalogue);
  if (!converted) return Error(converted.error());
  for (const std::string& warning : converted->warnings) std::cerr << "warning: " << warning << '\n';
  return FormatObjects(converted->objects, flags.output == "json");
}

}  // namespace shunter::cli
