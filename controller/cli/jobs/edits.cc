#include "cli/jobs/edits.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "devices/names.h"
#include "kube/json.h"
#include "render/choices.h"
#include "render/roles.h"

namespace shunter::cli {
namespace {

constexpr const char* kVolumesManager = "shunter.dev/volumes";
constexpr const char* kCodeManager = "shunter.dev/code";
constexpr const char* kCodeFolder = "/code";
// Scripts write beside themselves, and a ConfigMap is read-only.
constexpr auto kEnterCode = std::to_array<std::string_view>(
    {"sh", "-c", R"(cp -RLf /.shunter/code/..data/. /code && cd /code && exec "$@")", "sh"});
// Of `command`. The rest goes in `args`.
constexpr std::ptrdiff_t kMaxCommandWords = 128;

void ForgetAnnotation(std::string_view key, api::JobManifest& job) { job.meta.annotations.erase(std::string(key)); }

Result<void> SetGpus(const std::string& text, api::JobManifest& job) {
  ForgetAnnotation(api::kAcceleratorsAnnotation, job);
  api::ResourceRequirements& resources = job.trainer.resources_per_node;
  for (api::ResourceList* list : {&resources.requests, &resources.limits})
    std::erase_if(*list, [catalogue = devices::Catalogue::BuiltIn()](const auto& entry) {
      return catalogue.IsAccelerator(devices::NormalizeResource(entry.first));
    });
  job.placement.accelerators.clear();
  if (const auto count = ParseInteger(text); count >= 0) {
    resources.limits.emplace(devices::kNvidiaGpu, api::Quantity(*count));
    return {};
  }
  auto choices = render::ParseChoiceList(text);
  if (!choices) return Error("--gpus: " + choices.error());
  job.placement.accelerators = std::move(*choices);
  return {};
}

// As in Slurm: 4, 2-8, or 2-8:2 for every second size.
Result<void> SetNodes(std::string_view text, api::TrainerSpec& trainer) {
  const auto number = [](std::string_view digits) {
    const int64_t value = ParseInteger(digits).value_or(0);
    return value >= 1 && value <= api::kMaxWorkers ? static_cast<int>(value) : 0;
  };
  const size_t dash = text.find('-');
  const size_t colon = text.find(':', dash);
  const int least = number(text.substr(0, dash));
  const int most = dash == std::string_view::npos ? least : number(text.substr(dash + 1, colon - dash - 1));
  const int step = colon == std::string_view::npos ? 1 : number(text.substr(colon + 1));
  if (least == 0 || most < least || step == 0 || (most - least) % step != 0)
    return Error(
        fmt::format("--nodes: write a number from 1 to {}, a range such as 2-8, or a range with a step that ends on "
                    "it, such as 2-8:2",
                    api::kMaxWorkers));
  trainer.num_nodes = most == least ? std::optional(least) : std::nullopt;
  trainer.elastic = most == least ? std::nullopt : std::optional(api::ElasticPolicy{least, most, step});
  return {};
}

// A flag wins over what the job's choices say for themselves.
Result<void> SetPlacement(const JobFlags& flags, api::JobManifest& job) {
  if (!flags.time.empty()) {
    const auto limit = ParseDuration(flags.time);
    if (limit <= Seconds()) return Error("--time: write a length of time with its unit, such as 90m, 4h or 1d12h");
    job.placement.time_limit_seconds = static_cast<int>(limit->count());
  }
  if (!flags.tier.empty())
    job.placement.tier = static_cast<api::RequestedTier>(std::ranges::find(api::kRequestedTierNames, flags.tier) -
                                                         api::kRequestedTierNames.begin());
  if (flags.nodes) {
    if (auto set = SetNodes(*flags.nodes, job.trainer); !set) return set;
  }
  if (flags.move_up) job.placement.move_up = flags.move_up;
  for (api::AcceleratorChoice& choice : job.placement.accelerators) {
    if (!flags.time.empty()) choice.time_limit_seconds.reset();
    if (!flags.tier.empty()) choice.tier.reset();
    if (flags.nodes) choice.num_nodes.reset();
  }
  return flags.gpus.empty() ? Result<void>() : SetGpus(flags.gpus, job);
}

Result<void> SetResource(std::string_view name, const std::string& text, api::JobManifest& job) {
  if (text.empty()) return {};
  const auto amount = api::Quantity::Parse(text);
  const bool memory = name == api::kMemory;
  if (!amount || (memory && devices::CheckMemorySize(amount)))
    return Error(fmt::format("--{}: write an amount such as {}", name, memory ? "512Mi or 64Gi" : "8 or 500m"));
  api::ResourceRequirements& resources = job.trainer.resources_per_node;
  resources.requests[std::string(name)] = resources.limits[std::string(name)] = *amount;
  for (api::AcceleratorChoice& choice : job.placement.accelerators) choice.resources.erase(std::string(name));
  return {};
}

// Calls `edit(pod, is_trainer)` on the manager's patch of each job that trains. The pod has one container, its main
// one.
template <typename Edit>
void PatchWorkers(const char* manager, const api::RuntimeSpec& runtime, api::JobManifest& job, Edit edit) {
  auto patch = std::ranges::find(job.patches, manager, &api::RuntimePatch::manager);
  if (patch == job.patches.end()) patch = job.patches.insert(patch, {.manager = manager});
  const size_t trainer = *render::FindTrainer(runtime);
  for (const size_t index : std::set{trainer, render::FindNodes(runtime)}) {
    const api::ReplicatedJob& role = runtime.job_set.spec.replicated_jobs[index];
    auto& jobs = patch->job_set.jobs;
    auto found = std::ranges::find(jobs, role.name, &api::ReplicatedJobPatch::name);
    if (found == jobs.end()) found = jobs.insert(found, {role.name});
    api::PodSpecPatch& pod = found->job.pod.spec;
    pod.containers.resize(1);
    pod.containers[0].name =
        role.job.spec.pod.spec.containers[*render::FindMainContainer(runtime.job_set.spec, index)].name;
    edit(pod, index == trainer);
  }
}

Result<void> AddVolume(std::string_view text, const api::RuntimeSpec& runtime, api::JobManifest& job) {
  const auto parts = Split(text, ':');
  const bool read_only = parts.size() == 3 && parts[2] == "ro";
  if ((parts.size() != 2 && !read_only) || parts[0].empty() || !parts[1].starts_with('/'))
    return Error(
        fmt::format("--volume {}: write a claim and an absolute path, such as data:/data or data:/data:ro", text));
  const api::Volume volume{.name = "claim-" + Sha256(parts[0]).substr(0, 8),
                           .claim = api::ClaimSource{std::string(parts[0])}};
  PatchWorkers(kVolumesManager, runtime, job, [&](api::PodSpecPatch& pod, bool /*is_trainer*/) {
    auto& mounts = pod.containers[0].volume_mounts;
    api::Upsert(mounts, {volume.name, std::string(parts[1]), {read_only ? R"({"readOnly":true})" : ""}},
                &api::VolumeMount::mount_path);
    api::Upsert(pod.volumes, volume, &api::Volume::name);
    std::erase_if(pod.volumes, [&](const api::Volume& old) {
      return std::ranges::count(mounts, old.name, &api::VolumeMount::name) == 0;
    });
  });
  return {};
}

// Another runtime may have other jobs and containers.
void MoveVolumes(const api::RuntimeSpec& runtime, api::JobManifest& job) {
  const auto patch = std::ranges::find(job.patches, kVolumesManager, &api::RuntimePatch::manager);
  if (patch == job.patches.end() || patch->job_set.jobs.empty()) return;
  const api::PodSpecPatch old = patch->job_set.jobs[0].job.pod.spec;
  if (old.containers.empty()) return;
  job.patches.erase(patch);
  PatchWorkers(kVolumesManager, runtime, job, [&](api::PodSpecPatch& pod, bool /*is_trainer*/) {
    pod.volumes = old.volumes;
    pod.containers[0].volume_mounts = old.containers[0].volume_mounts;
  });
}

// The job's own words, without those that lead into its code.
std::vector<std::string> CommandOf(const api::TrainerSpec& trainer) {
  std::vector<std::string> words = trainer.command.value_or(std::vector<std::string>());
  if (words.size() >= kEnterCode.size() && std::equal(kEnterCode.begin(), kEnterCode.end(), words.begin()))
    words.erase(words.begin(), words.begin() + kEnterCode.size());
  return words;
}

// Null for a job with no code.
const api::ConfigMapSource* FindCode(const api::JobManifest& job) {
  const auto patch = std::ranges::find(job.patches, kCodeManager, &api::RuntimePatch::manager);
  if (patch == job.patches.end() || patch->job_set.jobs.empty()) return nullptr;
  const auto& volumes = patch->job_set.jobs[0].job.pod.spec.volumes;
  return volumes.empty() || !volumes[0].config_map ? nullptr : &*volumes[0].config_map;
}

Result<void> SetCommand(const JobFlags& flags, const EditInputs& inputs, api::JobManifest& job) {
  std::vector<std::string> words = CommandOf(job.trainer);
  if (!flags.command.empty()) {
    words.clear();
    for (const std::string& word : flags.command) {
      auto literal = Literal(word);
      if (!literal) return Error("the command " + literal.error());
      words.push_back(std::move(*literal));
    }
    // The runtime's arguments would otherwise follow.
    job.trainer.args.emplace();
  }
  std::optional<api::ConfigMapSource> code;
  if (const api::ConfigMapSource* kept = FindCode(job)) code = *kept;
  if (inputs.code) code = {inputs.code->config_map.meta.name, inputs.code->files};
  if (code) {
    const auto volumes = std::ranges::find(job.patches, kVolumesManager, &api::RuntimePatch::manager);
    for (size_t i = 0; volumes != job.patches.end() && i < volumes->job_set.jobs.size(); ++i) {
      for (const api::ContainerPatch& container : volumes->job_set.jobs[i].job.pod.spec.containers) {
        const auto hides_code = [](const api::VolumeMount& mount) {
          return mount.mount_path.substr(0, mount.mount_path.find_last_not_of('/') + 1) == kCodeFolder;
        };
        if (std::ranges::any_of(container.volume_mounts, hides_code))
          return Error(fmt::format("--volume: the job's code is at {0}; mount the claim elsewhere, such as {0}/out",
                                   kCodeFolder));
      }
    }
    std::erase_if(job.patches, [](const api::RuntimePatch& patch) { return patch.manager == kCodeManager; });
    PatchWorkers(kCodeManager, inputs.runtime.spec, job, [&](api::PodSpecPatch& pod, bool is_trainer) {
      const bool copies = is_trainer && !words.empty();
      pod.volumes = {{.name = "shunter-code", .config_map = code}};
      pod.containers[0].volume_mounts = {{"shunter-code", copies ? "/.shunter/code" : kCodeFolder}};
      if (!copies) return;
      pod.volumes.push_back({.name = "shunter-workdir", .empty_dir = api::EmptyDirSource()});
      pod.containers[0].volume_mounts.push_back({"shunter-workdir", kCodeFolder});
    });
  }
  if (words.empty()) return {};
  if (code) words.insert(words.begin(), kEnterCode.begin(), kEnterCode.end());
  const auto cut = words.begin() + std::min(std::ssize(words), kMaxCommandWords);
  job.trainer.command = std::vector(words.begin(), cut);
  if (cut == words.end()) return {};
  std::vector<std::string>& args = job.trainer.args ? *job.trainer.args : job.trainer.args.emplace();
  args.insert(args.begin(), cut, words.end());
  return {};
}

}  // namespace

Result<void> SetVariable(const api::EnvVar& variable, api::JobManifest& job) {
  const auto chooses_by_rank = [](const std::string& word) { return word.contains("PET_NODE_RANK"); };
  const auto names_it = [&](const std::string& word) {
    return word == variable.name || word.starts_with(variable.name + "=");
  };
  if (std::ranges::any_of(CommandOf(job.trainer), chooses_by_rank) && job.trainer.args &&
      std::ranges::any_of(*job.trainer.args, names_it))
    return Error(fmt::format(
        "rank 0 has its own {}, in the command that convert wrote; change the PyTorchJob and convert it again",
        variable.name));
  api::SetEnv(job.trainer.env, variable);
  for (api::AcceleratorChoice& choice : job.placement.accelerators)
    std::erase_if(choice.env, [&](const api::EnvVar& old) { return old.name == variable.name; });
  return {};
}

Result<void> ApplyFlags(const JobFlags& flags, const EditInputs& inputs, api::JobManifest& job) {
  if (!flags.image.empty()) job.trainer.image = flags.image;
  if (flags.progress) job.meta.annotations[std::string(api::kProgressAnnotation)] = *flags.progress ? "true" : "false";
  if (!flags.after.empty()) job.after.clear();
  for (const std::string& name : flags.after) job.after.push_back({JobNameIn(name)});
  Result<void> applied = SetPlacement(flags, job);
  for (size_t i = 0; applied && i < inputs.env.size(); ++i) applied = SetVariable(inputs.env[i], job);
  if (applied) applied = SetResource(api::kCpu, flags.cpu, job);
  if (applied) applied = SetResource(api::kMemory, flags.memory, job);
  if (!flags.runtime.empty()) MoveVolumes(inputs.runtime.spec, job);
  for (size_t i = 0; applied && i < flags.volumes.size(); ++i)
    applied = AddVolume(flags.volumes[i], inputs.runtime.spec, job);
  return applied ? SetCommand(flags, inputs, job) : applied;
}

Result<std::string> Literal(std::string_view text) {
  if (kube::ParseJson(kube::DumpJson(text)).value() != text)
    return Error("is not UTF-8, and Kubernetes takes no other text");
  std::string literal;
  for (const char letter : text) literal.append(letter == '$' ? 2 : 1, letter);
  return literal;
}

std::string CodeOf(const api::JobManifest& job) {
  const api::ConfigMapSource* code = FindCode(job);
  return code != nullptr ? code->name : "";
}

std::string DescribeByFlag(const api::FieldError& error) {
  static constexpr auto kFlags =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"metadata.name", "the name"},
                                                                    {"spec.trainer.image", "--image"},
                                                                    {"spec.trainer.numNodes", "--nodes"},
                                                                    {"spec.trainer.elasticPolicy", "--nodes"},
                                                                    {"spec.trainer.env", "--env"},
                                                                    {"spec.trainer.args", "the command"},
                                                                    {"spec.placement.accelerators", "--gpus"},
                                                                    {"spec.after", "--after"}});
  const auto* const flag =
      std::ranges::find_if(kFlags, [&](const auto& entry) { return error.path.starts_with(entry.first); });
  return flag == kFlags.end() ? error.ToString() : fmt::format("{}: {}", flag->second, error.text);
}

}  // namespace shunter::cli
