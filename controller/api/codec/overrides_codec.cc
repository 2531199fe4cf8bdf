// A job's initializers and overrides.
#include <fmt/core.h>

#include <set>

#include "api/codec/mappings.h"
#include "api/overrides.h"

namespace shunter::api {

void Map(Fields& field, InitializerSpec& initializer) {
  field("storageUri", initializer.storage_uri);
  field("env", initializer.env);
  field("secretRef", initializer.secret);
}

void Map(Fields& field, Initializers& initializers) {
  field("dataset", initializers.dataset);
  field("model", initializers.model);
}

void Map(Fields& field, ContainerPatch& container) {
  field("name", container.name);
  field("env", container.env);
  field("volumeMounts", container.volume_mounts);
  field("securityContext", container.security_context);
}

void Map(Fields& field, PodSpecPatch& spec) {
  field("serviceAccountName", spec.service_account);
  field("volumes", spec.volumes);
  field("initContainers", spec.init_containers);
  field("containers", spec.containers);
  field("imagePullSecrets", spec.image_pull_secrets);
  field("securityContext", spec.security_context);
  field("terminationGracePeriodSeconds", spec.grace_period_seconds);
  field("nodeSelector", spec.node_selector);
  field("affinity", spec.affinity);
  field("tolerations", spec.tolerations);
  field("schedulingGates", spec.scheduling_gates);
}

void Map(Fields& field, PodPatch& patch) {
  field.Sparse("metadata", patch.meta);
  field("spec", patch.spec);
}

void Map(Fields& field, JobTemplatePatch& job) {
  field.Sparse("metadata", job.meta);
  field.Within("spec", "template", job.pod);
}

void Map(Fields& field, ReplicatedJobPatch& patch) {
  field("name", patch.name);
  field("template", patch.job);
}

void Map(Fields& field, JobSetPatch& patch) {
  field.Sparse("metadata", patch.meta);
  field.Within("spec", "replicatedJobs", patch.jobs);
}

void Map(Fields& field, RuntimePatch& patch) {
  field.Required("manager", patch.manager);
  field("time", patch.time);
  field.Within("trainingRuntimeSpec", "template", patch.job_set);
}

namespace {

// Trainer 2.0 patches a pod's spec, and 2.1 the whole pod.
template <typename Patch>
struct PodOverride {
  std::vector<LocalReference> jobs;
  Patch patch;
};

template <typename Patch>
void Map(Fields& field, PodOverride<Patch>& override) {
  field("targetJobs", override.jobs);
  Map(field, override.patch);
}

std::vector<JobPatch::Target> TargetsOf(const std::vector<LocalReference>& jobs, std::string_view path) {
  std::vector<JobPatch::Target> targets;
  targets.reserve(jobs.size());
  for (const LocalReference& job : jobs) {
    targets.push_back({job.name, fmt::format("{}.targetJobs[{}].name", path, targets.size())});
  }
  return targets;
}

void AddRuntimePatch(JobSetPatch job_set, size_t index, Overrides& overrides) {
  for (auto& [key, value] : job_set.meta.labels) overrides.labels[key] = std::move(value);
  for (auto& [key, value] : job_set.meta.annotations) overrides.annotations[key] = std::move(value);
  for (size_t i = 0; auto& [name, job] : job_set.jobs) {
    const std::string path =
        fmt::format("spec.runtimePatches[{}].trainingRuntimeSpec.template.spec.replicatedJobs[{}]", index, i++);
    overrides.patches.push_back({.jobs = {{std::move(name), path + ".name"}},
                                 .job_meta = std::move(job.meta),
                                 .pod = std::move(job.pod),
                                 .spec_path = path + ".template.spec.template.spec"});
  }
}

}  // namespace

void ReadOverrides(Fields& field, Overrides& overrides) {
  std::vector<PodOverride<PodSpecPatch>> of_specs;
  std::vector<PodOverride<PodPatch>> of_templates;
  std::vector<RuntimePatch> of_runtime;
  field("labels", overrides.labels);
  field("annotations", overrides.annotations);
  field("podSpecOverrides", of_specs);
  field("podTemplateOverrides", of_templates);
  field("runtimePatches", of_runtime);
  for (size_t i = 0; auto& [jobs, spec] : of_specs) {
    const std::string path = fmt::format("spec.podSpecOverrides[{}]", i++);
    overrides.patches.push_back({.jobs = TargetsOf(jobs, path), .pod = {.spec = std::move(spec)}, .spec_path = path});
  }
  for (size_t i = 0; auto& [jobs, pod] : of_templates) {
    const std::string path = fmt::format("spec.podTemplateOverrides[{}]", i++);
    overrides.patches.push_back({.jobs = TargetsOf(jobs, path), .pod = std::move(pod), .spec_path = path + ".spec"});
  }
  std::set<std::string_view> managers;
  for (size_t i = 0; RuntimePatch & patch : of_runtime) {
    field.Require(managers.insert(patch.manager).second,
                  fmt::format("runtimePatches has two entries of the manager \"{}\"; merge them", patch.manager));
    AddRuntimePatch(std::move(patch.job_set), i++, overrides);
  }
}

}  // namespace shunter::api
