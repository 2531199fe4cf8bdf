// A JobSet is nearly a runtime already. One of its jobs becomes the trainer.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/convert/conversion.h"
#include "devices/tpu.h"
#include "render/roles.h"

namespace shunter::cli {
namespace {

constexpr std::string_view kJobIndexKey = "jobset.sigs.k8s.io/job-index";

int64_t DevicesOf(const api::Container& container) {
  static const devices::Catalogue kCatalogue = devices::Catalogue::BuiltIn();
  int64_t devices = container.resources.claims.empty() ? 0 : 1;
  for (const auto& [name, amount] : container.resources.Requested())
    devices += kCatalogue.IsAccelerator(name) ? amount.RoundedUp() : 0;
  return devices;
}

int64_t PodsOf(const ReplicatedJobManifest& role) {
  return int64_t{role.replicas.value_or(1)} * role.job.spec.parallelism.value_or(1);
}

// The one that says so, else the one with the most devices, else with the most pods.
auto RankAsTrainer(const ReplicatedJobManifest& role) {
  int64_t devices = 0;
  for (const api::Container& container : role.job.spec.pod.spec.containers)
    devices = std::max(devices, DevicesOf(container));
  return std::tuple(api::ValueOf(role.job.meta.labels, render::kAncestorLabel) == "trainer",
                    static_cast<double>(devices) * static_cast<double>(PodsOf(role)), PodsOf(role));
}

// A trainer is one Job, so the pods of several become those of one.
std::optional<api::FieldError> Flatten(ReplicatedJobManifest& role, const std::string& path, Conversion& conversion) {
  if (role.replicas <= 1) return std::nullopt;
  api::PodSpec& pod = role.job.spec.pod.spec;
  const bool singles = role.job.spec.parallelism.value_or(1) == 1;
  if (pod.node_selector.contains(devices::kTpuTopologyLabel) && !singles)
    return api::FieldError{path + ".replicas", "asks for several TPU slices, and a job gets one; set it to 1"};
  for (auto* containers : {&pod.init_containers, &pod.containers}) {
    for (api::EnvVar& variable : *containers | std::views::transform(&api::Container::env) | std::views::join) {
      if (singles && variable.source && variable.source->field_ref &&
          variable.source->field_ref->field_path.contains(kJobIndexKey))
        variable.source->field_ref->field_path = fmt::format("metadata.annotations['{}']", api::kRankKey);
    }
  }
  conversion.notes.push_back(
      {path + ".replicas",
       fmt::format("its Jobs become one, of {0} pods. Their host names end in -0-0 to -0-{1}, JOB_COMPLETION_INDEX "
                   "runs from 0 to {1}, and {2}",
                   PodsOf(role), PodsOf(role) - 1,
                   singles ? "variables that held the job index hold that instead" : "the job index is always 0")});
  return std::nullopt;
}

}  // namespace

std::expected<Conversion, api::FieldError> ConvertJobSet(const nlohmann::json& object) {
  Conversion conversion;
  auto read = conversion.Read<JobSetManifest>(object);
  if (!read) return std::unexpected(read.error());
  JobSetManifest& job_set = conversion.job_set = std::move(*read);
  if (job_set.jobs.empty()) return std::unexpected(api::FieldError{"spec.replicatedJobs", "is empty"});
  conversion.job.suspend = std::exchange(job_set.suspend, false);
  conversion.job.ttl_seconds_after_finished = std::exchange(job_set.ttl_seconds_after_finished, std::nullopt);
  std::erase_if(conversion.job.meta.annotations, [&](const auto& entry) {
    return entry.first.contains("jobset.sigs.k8s.io/") && conversion.job_set_annotations.insert(entry).second;
  });

  const ReplicatedJobManifest* trainer = &*std::ranges::max_element(job_set.jobs, {}, RankAsTrainer);
  for (size_t index = 0; ReplicatedJobManifest & role : job_set.jobs) {
    const std::string path = fmt::format("spec.replicatedJobs[{}]", index++);
    JobSpecManifest& spec = role.job.spec;
    if (spec.completions && spec.completions != spec.parallelism.value_or(1))
      conversion.notes.push_back(
          {path + ".template.spec.completions", "is not carried over: each of the `parallelism` pods runs once"});
    if (std::exchange(spec.pod.spec.restart_policy, "") == "OnFailure")
      conversion.notes.push_back({path + ".template.spec.template.spec.restartPolicy",
                                  "a container that fails restarts the whole gang, and counts against maxRestarts"});
    if (&role != trainer) continue;

    auto& containers = spec.pod.spec.containers;
    if (containers.empty())
      return std::unexpected(api::FieldError{path + ".template.spec.template.spec.containers", "is empty"});
    auto main = std::ranges::find(containers, api::kTrainerContainer, &api::Container::name);
    if (main == containers.end()) main = std::ranges::max_element(containers, {}, DevicesOf);
    if (containers.size() > 1 && std::exchange(main->name, api::kTrainerContainer) != api::kTrainerContainer)
      conversion.notes.push_back(
          {fmt::format("{}.template.spec.template.spec.containers[{}]", path, main - containers.begin()),
           "is renamed to node, and its end is the worker's; the other containers become sidecars"});
    if (auto error = Flatten(role, path, conversion)) return std::unexpected(std::move(*error));
    conversion.job.trainer.num_nodes = static_cast<int>(std::clamp<int64_t>(PodsOf(role), 0, INT32_MAX));
    conversion.TakeTrainer(role, *main);
  }
  return conversion;
}

}  // namespace shunter::cli
