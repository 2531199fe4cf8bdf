#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/pod.h"

// What a TrainJob may change in its runtime, beside the trainer.
namespace shunter::api {

struct InitializerSpec {
  std::optional<std::string> storage_uri;
  std::vector<EnvVar> env;
  std::optional<LocalReference> secret;
};

struct Initializers {
  std::optional<InitializerSpec> dataset;
  std::optional<InitializerSpec> model;
};

struct ContainerPatch {
  std::string name;
  std::vector<EnvVar> env;
  std::vector<VolumeMount> volume_mounts;
  Opaque security_context;
};

struct PodSpecPatch {
  std::string service_account;
  std::vector<Volume> volumes;
  std::vector<ContainerPatch> init_containers;
  std::vector<ContainerPatch> containers;
  std::vector<LocalReference> image_pull_secrets;
  Opaque security_context;
  std::optional<int64_t> grace_period_seconds;
  StringMap node_selector;
  std::optional<Affinity> affinity;
  std::vector<Toleration> tolerations;
  std::vector<LocalReference> scheduling_gates;
};

struct PodPatch {
  ObjectMeta meta;
  PodSpecPatch spec;
};

// `spec.runtimePatches`, which have the shape of a runtime.
struct JobTemplatePatch {
  ObjectMeta meta;
  PodPatch pod;
};

struct ReplicatedJobPatch {
  std::string name;
  JobTemplatePatch job;
};

struct JobSetPatch {
  ObjectMeta meta;
  std::vector<ReplicatedJobPatch> jobs;
};

struct RuntimePatch {
  std::string manager;
  std::optional<Time> time;
  JobSetPatch job_set;
};

// One change to some of the runtime's jobs. Every release's way to write one is read into this.
struct JobPatch {
  struct Target {
    std::string name;
    std::string path;
  };
  std::vector<Target> jobs;
  ObjectMeta job_meta;
  PodPatch pod;
  std::string spec_path;  // Where `pod.spec` was written.
};

struct Overrides {
  // For the JobSet.
  StringMap labels;
  StringMap annotations;
  std::vector<JobPatch> patches;  // In the order to apply them.
};

// Kubernetes' strategic merge: maps merge, lists with a merge key merge by it, and other lists are replaced.
Pod Patched(const Pod& pod, const PodPatch& patch);

}  // namespace shunter::api
