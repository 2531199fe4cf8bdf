
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "api/codec/codec.h"
#include "api/worker.h"
#include "render/roles.h"
#include "render/topology.h"

namespace shunter::render {
namespace {

// Each patch rewrites the whole pod of each job that it names, so a small TrainJob could cost much time and memory.
constexpr size_t kMaxRewrittenBytes = size_t{4} << 20U;

template <typename T>
std::string ListNames(const std::vector<T>& list) {
  return list.empty() ? "none" : fmt::to_string(fmt::join(std::views::transform(list, &T::name), ", "));
}

// Where the job has a field of its own for the container's variables.
std::string_view EnvFieldOf(std::string_view container, std::string_view trainer) {
  if (container == trainer) return "spec.trainer.env";
  if (container == kDatasetInitializer) return "spec.initializer.dataset.env";
  return container == kModelInitializer ? "spec.initializer.model.env" : "";
}

std::optional<api::FieldError> CheckContainers(const std::vector<api::ContainerPatch>& patches,
                                               const std::vector<api::Container>& containers, const Role& role,
                                               std::string_view trainer, std::string_view path) {
  for (size_t i = 0; i < patches.size(); ++i) {
    const api::ContainerPatch& patch = patches[i];
    if (std::ranges::find(containers, patch.name, &api::Container::name) == containers.end()) {
      return api::FieldError{fmt::format("{}[{}].name", path, i),
                             fmt::format("the runtime's job \"{}\" has no \"{}\" in that list; it has {}", role.name,
                                         patch.name, ListNames(containers))};
    }
    if (const std::string_view field = EnvFieldOf(patch.name, trainer); !patch.env.empty() && !field.empty()) {
      return api::FieldError{fmt::format("{}[{}].env", path, i),
                             fmt::format("cannot be set on the container \"{}\"; use {}", patch.name, field)};
    }
  }
  return std::nullopt;
}

std::optional<api::FieldError> ApplyPatch(const api::JobPatch& patch, size_t index, Workload& workload) {
  Role& role = workload.roles[index];
  const bool trains = index == workload.trainer || role.part == Part::kSeated;
  const std::string_view trainer = trains ? std::string_view(role.Main().name) : api::kTrainerContainer;
  const api::PodSpecPatch& change = patch.pod.spec;
  const api::PodSpec& spec = role.pod.spec;
  auto error = CheckContainers(change.containers, spec.containers, role, trainer, patch.spec_path + ".containers");
  if (!error) {
    error = CheckContainers(change.init_containers, spec.init_containers, role, trainer,
                            patch.spec_path + ".initContainers");
  }
  if (!error) role.pod = api::Patched(role.pod, patch.pod);
  return error;
}

void Overlay(const api::StringMap& changes, api::StringMap& map) {
  for (const auto& [key, value] : changes) map[key] = value;
}

size_t BytesIn(const api::StringMap& map) {
  size_t bytes = 0;
  for (const auto& entry : map) bytes += sizeof entry + entry.first.size() + entry.second.size();
  return bytes;
}

api::FieldError TooMuchRewritten(std::string path) {
  return {std::move(path), fmt::format("the patches and annotations come to more than {} MiB, counted for each of the "
                                       "runtime's jobs that they change; merge or shorten them",
                                       kMaxRewrittenBytes >> 20U)};
}

std::optional<api::FieldError> ApplyInitializer(const std::optional<api::InitializerSpec>& spec,
                                                std::string_view ancestor, std::string_view path,
                                                const api::JobSetSpec& job_set, Workload& workload) {
  if (!spec) return std::nullopt;
  if (const auto index = FindAncestor(job_set, ancestor)) {
    for (api::Container& container : workload.roles[*index].pod.spec.containers) {
      if (container.name != ancestor) continue;
      if (spec->storage_uri) api::SetEnv(container.env, {"STORAGE_URI", *spec->storage_uri});
      for (const api::EnvVar& variable : spec->env) api::SetEnv(container.env, variable);
      if (spec->secret) container.env_from.push_back({.secret = spec->secret});
      return std::nullopt;
    }
  }
  return api::FieldError{std::string(path),
                         fmt::format("needs a runtime with a job and a container named \"{}\"; use such a runtime, or "
                                     "remove this",
                                     ancestor)};
}

}  // namespace

std::optional<api::FieldError> ApplyOverrides(const api::Overrides& overrides, const api::JobSetTemplate& job_set,
                                              Workload& workload) {
  workload.labels = job_set.meta.labels;
  workload.annotations = job_set.meta.annotations;
  Overlay(overrides.labels, workload.labels);
  Overlay(overrides.annotations, workload.annotations);

  size_t rewritten = BytesIn(workload.annotations) * workload.roles.size();
  if (rewritten > kMaxRewrittenBytes) return TooMuchRewritten("spec");
  std::vector<api::StringMap> annotations(workload.roles.size(), workload.annotations);
  for (size_t i = 0; i < annotations.size(); ++i) {
    Overlay(job_set.spec.replicated_jobs[i].job.meta.annotations, annotations[i]);
  }
  for (const api::JobPatch& patch : overrides.patches) {
    for (const auto& [name, path] : patch.jobs) {
      const auto index = FindJob(job_set.spec, name);
      if (!index) {
        return api::FieldError{
            path, fmt::format("the runtime has no job \"{}\"; it has {}", name, ListNames(workload.roles))};
      }
      if (auto error = ApplyPatch(patch, *index, workload)) return error;
      rewritten += api::Encode(workload.roles[*index].pod).size() + BytesIn(patch.job_meta.annotations);
      if (rewritten > kMaxRewrittenBytes) return TooMuchRewritten(path);
      Overlay(patch.job_meta.annotations, annotations[*index]);
    }
  }
  for (size_t i = 0; i < annotations.size(); ++i)
    ReadExclusiveTopology(annotations[i], workload.job, workload.roles[i]);
  return std::nullopt;
}

std::optional<api::FieldError> ApplyInitializers(const api::Initializers& initializers, const api::JobSetSpec& job_set,
                                                 Workload& workload) {
  auto error =
      ApplyInitializer(initializers.dataset, kDatasetInitializer, "spec.initializer.dataset", job_set, workload);
  if (!error)
    error = ApplyInitializer(initializers.model, kModelInitializer, "spec.initializer.model", job_set, workload);
  return error;
}

}  // namespace shunter::render
