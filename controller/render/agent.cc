#include "render/agent.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/worker.h"
#include "base/digest.h"
#include "channel/contract.h"
#include "render/frameworks/framework.h"
#include "render/identity.h"

namespace shunter::render {
namespace {

constexpr const char* kAgentName = "shunter-agent";
constexpr const char* kWorkFolder = "/.shunter/work";
constexpr const char* kPodVolume = "shunter-pod";
constexpr const char* kPodFolder = "/.shunter/pod";

std::string AgentPath() { return fmt::format("{}/{}", kWorkFolder, kAgentName); }

// The main container's amounts, so that the pod's size and quality of service stay the same, and quotas accept it.
api::ResourceList ComputeOnly(api::ResourceList resources) {
  std::erase_if(resources, [](const auto& entry) {
    return entry.first != api::kCpu && entry.first != api::kMemory && entry.first != "ephemeral-storage";
  });
  return resources;
}

// It meets the restricted Pod Security level, unless the pod itself runs as root.
api::Container Installer(const Workload& workload, const api::PodSpec& spec, const api::Container& main) {
  const bool as_root = spec.rest.json.contains(R"("runAsUser":0)");
  return {.name = kAgentName,
          .image = workload.agent_image,
          .command = {fmt::format("/usr/bin/{}", kAgentName), "install", AgentPath()},
          .resources = {ComputeOnly(main.resources.requests), ComputeOnly(main.resources.limits)},
          .volume_mounts = {{.name = kAgentName, .mount_path = kWorkFolder}},
          .rest = {fmt::format(R"({{"securityContext":{{"allowPrivilegeEscalation":false,)"
                               R"("capabilities":{{"drop":["ALL"]}},"readOnlyRootFilesystem":true,)"
                               R"("runAsNonRoot":{},"seccompProfile":{{"type":"RuntimeDefault"}}}}}})",
                               !as_root)}};
}

api::Volume ModeVolume() {
  return {
      .name = kPodVolume,
      .rest = {fmt::format(
          R"({{"downwardAPI":{{"items":[{{"path":"mode","fieldRef":{{"fieldPath":"metadata.annotations['{}']"}}}}]}}}})",
          api::kAgentKey)}};
}

void TellAgent(const Workload& workload, const Role& role, std::vector<api::EnvVar>& env) {
  const api::Opaque key{
      fmt::format(R"({{"secretKeyRef":{{"name":"{}","key":"{}"}}}})", AgentSecretName(workload.job), kAgentKeyField)};
  api::SetEnv(env, {.name = channel::kKeyVariable, .source = api::EnvSource{.rest = key}});
  api::SetEnv(env, {.name = channel::kPodVariable, .source = api::EnvSource{api::FieldRef{"metadata.uid"}}});
  api::SetEnv(env, {channel::kModeFileVariable, fmt::format("{}/mode", kPodFolder)});
  api::SetEnv(env, {channel::kHeartbeatVariable, fmt::format("{}/heartbeat", kWorkFolder)});
  api::SetEnv(env, {channel::kTokenFileVariable, fmt::format("{}/token", kWorkFolder)});
  const auto is_id = [](const api::EnvVar& variable) { return variable.name == kRendezvousId; };
  const auto choice_sets_id = [&](const Choice& choice) { return std::ranges::any_of(choice.env, is_id); };
  if (std::ranges::any_of(env, is_id) && std::ranges::none_of(role.Main().env, is_id) &&
      std::ranges::none_of(workload.choices, choice_sets_id)) {
    api::SetEnv(env, {channel::kRenumberVariable, std::string(kRendezvousId)});
  }
}

// The kubelet fills these in once, when the container starts.
bool SpellsOutTheAttempt(const Workload& workload, const api::Container& main) {
  const auto refers = [](const std::string& text) {
    return text.contains(fmt::format("$({})", kRendezvousId)) ||
           text.contains(fmt::format("$({})", channel::kAttemptVariable));
  };
  const auto any_refers = [&](const std::vector<api::EnvVar>& env) {
    return std::ranges::any_of(env, refers, &api::EnvVar::value);
  };
  return std::ranges::any_of(main.command, refers) || std::ranges::any_of(main.args, refers) || any_refers(main.env) ||
         std::ranges::any_of(workload.choices, any_refers, &Choice::env);
}

// A pod stays ready through a restart in place. Only MPI's launcher copes with that, since ssh tries again.
bool IsAwaitedAsReady(const Workload& workload, const Role& role) {
  const auto awaits = [&](const Role::Dependency& on) { return !on.complete && &workload.roles[on.role] == &role; };
  return workload.framework != Framework::kMpi && std::ranges::any_of(workload.roles, [&](const Role& other) {
           return std::ranges::any_of(other.depends_on, awaits);
         });
}

// What the kubelet does only for a new container. Empty if the role relies on none of it.
std::string WhyItNeedsANewContainer(const Workload& workload, const Role& role) {
  const auto has = [&](std::string_view member) {
    return role.Main().rest.json.contains(fmt::format("\"{}\":", member));
  };
  if (has("livenessProbe")) return "a livenessProbe would end the container in mid-restart; use stallSeconds instead";
  if (has("postStart")) return "a postStart hook would not run again; move it into the command";
  if ((has("readinessProbe") || has("startupProbe")) && IsAwaitedAsReady(workload, role)) {
    return fmt::format("other jobs wait for the probe of the runtime's job {}, which would not start anew", role.name);
  }
  if (!SpellsOutTheAttempt(workload, role.Main())) return "";
  return fmt::format("$({}) and $({}) are filled in only once; let the program read the variable", kRendezvousId,
                     channel::kAttemptVariable);
}

// Empty if an agent can run it.
std::string WhyUnwrappable(const Workload& workload, const Role& role) {
  if (workload.agent_image.empty()) return "the operator's agentImage is empty; ask its administrator to set it";
  if (!role.main) return fmt::format("the runtime's job {} has several containers; name its main one node", role.name);
  const bool torchtune = workload.torchtune && &role == &workload.Nodes();
  if (torchtune || !role.Main().command.empty())
    return workload.in_place ? WhyItNeedsANewContainer(workload, role) : "";
  if (&role == &workload.roles[workload.trainer]) {
    return "an image's own entrypoint cannot be wrapped; repeat it in spec.trainer.command, while the job is queued or "
           "suspended";
  }
  return fmt::format("an image's own entrypoint cannot be wrapped; give the runtime's job {} a command", role.name);
}

}  // namespace

void PlanAgents(const api::TrainJob& job, const RecoveryPolicy& recovery, std::string_view agent_image,
                Workload& workload) {
  workload.in_place = recovery.strategy == api::Strategy::kInPlace;
  const bool reports = api::ValueOf(job.meta.annotations, api::kProgressAnnotation) == "true";
  if (!workload.in_place && !recovery.stall && !reports) return;

  workload.agent_image = agent_image;
  std::string obstacle;
  for (Role& role : workload.roles) {
    if (role.part == Part::kStep) continue;
    const std::string why = WhyUnwrappable(workload, role);
    role.has_agent = why.empty();
    if (obstacle.empty()) obstacle = why;
  }
  if (obstacle.empty()) return;
  const bool some = std::ranges::any_of(workload.roles, &Role::has_agent);
  const auto note = [&](std::string_view field, std::string_view effect) {
    workload.ignored_fields.push_back(
        fmt::format("{}: {} {} pods, since {}", field, effect, some ? "some" : "the", obstacle));
  };
  if (workload.in_place) note("spec.recovery.strategy", "a restart would recreate");
  if (recovery.stall) note("spec.recovery.stallSeconds", "no stall would be seen in");
  if (reports) note(fmt::format("the annotation {}", api::kProgressAnnotation), "no progress would come from");
}

void AddAgent(const Workload& workload, const Role& role, int attempt, api::Pod& pod) {
  api::PodSpec& spec = pod.spec;
  pod.meta.annotations.erase(std::string(api::kAgentKey));
  if ((!workload.in_place && !role.has_agent) || role.part == Part::kStep) return;
  api::Container& main = role.MainIn(spec);
  api::SetEnv(main.env, {channel::kAttemptVariable, std::to_string(attempt)});
  if (!role.has_agent) return;

  pod.meta.annotations.emplace(api::kAgentKey, channel::kAttached);
  main.command.insert(main.command.begin(), {AgentPath(), "run", "--"});
  TellAgent(workload, role, main.env);
  // On the host's network, this keeps the scheduler from putting two agents on one node.
  api::ExposePort(main, channel::kPort);
  main.volume_mounts.push_back({.name = kAgentName, .mount_path = kWorkFolder});
  main.volume_mounts.push_back({.name = kPodVolume, .mount_path = kPodFolder});
  spec.volumes.push_back({.name = kAgentName, .empty_dir = api::EmptyDirSource()});
  spec.volumes.push_back(ModeVolume());
  // First, so that no sidecar runs beside it and adds to its size.
  spec.init_containers.insert(spec.init_containers.begin(), Installer(workload, spec, main));
}

std::string AgentSecretName(const api::ObjectMeta& job) {
  return fmt::format("{}-agent-{}", job.name, Sha256(job.uid).substr(0, 8));
}

api::Secret RenderAgentSecret(const api::ObjectMeta& job, std::string key) {
  return {.meta = OwnedMeta({.job = job}, AgentSecretName(job)),
          .type = "shunter.dev/agent-key",
          .data = {{std::string(kAgentKeyField), std::move(key)}}};
}

}  // namespace shunter::render
