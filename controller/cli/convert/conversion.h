// `shunter convert`. No I/O.
#pragma once

#include "api/codec/mappings.h"
#include "api/manifest.h"
#include "cli/manifests.h"
#include "devices/catalogue.h"

namespace shunter::cli {

// The parts of a JobSet that a conversion edits. The others travel in `rest`.
struct JobSpecManifest {
  std::optional<int> parallelism;
  std::optional<int> completions;
  api::Pod pod;
  api::Opaque rest;
};

struct JobTemplateManifest {
  api::ObjectMeta meta;
  JobSpecManifest spec;
};

struct ReplicatedJobManifest {
  std::string name;
  std::optional<int> replicas;
  JobTemplateManifest job;
  api::Opaque rest;
};

struct JobSetManifest {
  std::vector<ReplicatedJobManifest> jobs;
  bool suspend = false;
  std::optional<int> ttl_seconds_after_finished;
  api::Opaque rest;
};

void Map(api::Fields& field, JobSetManifest& job_set);

struct Conversion {
  api::JobManifest job;
  JobSetManifest job_set;
  api::StringMap job_set_annotations;
  std::optional<api::TorchPolicy> torch;
  // What was not carried over, or not with all its meaning. The paths are the original's.
  std::vector<api::FieldError> notes;

  // Reads the object's spec. An unknown field becomes a note.
  template <typename Spec>
  std::expected<Spec, api::FieldError> Read(const nlohmann::json& object) {
    std::vector<api::FieldError> errors;
    auto envelope = api::Read<api::Envelope<Spec, api::Skipped>>(object, &errors);
    job.meta = api::AsWritten(envelope.meta);
    if (auto error = Sort(object, std::move(errors))) return std::unexpected(std::move(*error));
    return std::move(envelope.spec);
  }

  // Gives the job the trainer's image, command and resources, where `rerun` can change them.
  void TakeTrainer(ReplicatedJobManifest& role, api::Container& trainer);

 private:
  std::optional<api::FieldError> Sort(const nlohmann::json& object, std::vector<api::FieldError> errors);
};

std::expected<Conversion, api::FieldError> ConvertPyTorchJob(const nlohmann::json& object);
std::expected<Conversion, api::FieldError> ConvertJobSet(const nlohmann::json& object);

// Replaces each `old` in the container's words and variables, and returns whether there was any.
bool ReplaceText(api::Container& container, std::string_view old, std::string_view text);

struct Converted {
  std::vector<nlohmann::json> objects;
  std::vector<std::string> warnings;
};

// Each PyTorchJob and JobSet becomes a TrainingRuntime and a TrainJob. Other objects pass unchanged.
Result<Converted> ConvertFiles(const std::vector<InputFile>& files, const devices::Catalogue& catalogue);

}  // namespace shunter::cli
