#include "render/objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/codec/mappings.h"
#include "api/worker.h"
#include "base/text.h"
#include "devices/dra/inventory.h"
#include "devices/names.h"
#include "render/agent.h"
#include "render/frameworks/framework.h"
#include "render/identity.h"
#include "render/layout.h"
#include "render/resource_claims.h"
#include "render/topology.h"
#include "render/tpu.h"

namespace shunter::render {
namespace {

constexpr std::string_view kShmPath = "/dev/shm";
constexpr std::string_view kShmVolume = "shunter-shm";

// An amount of zero drops the resource. A limit follows the request where there was one, or must be one.
void ApplyChoiceResources(const api::ResourceList& overrides, api::ResourceRequirements& resources) {
  for (const auto& [name, quantity] : overrides) {
    const bool limited =
        resources.limits.erase(name) > 0 || api::IsExtendedResource(name) || name.starts_with("hugepages-");
    resources.requests.erase(name);
    if (quantity.milli() == 0) continue;
    resources.requests[name] = quantity;
    if (limited) resources.limits[name] = quantity;
  }
}

// The runtime's 64 MB is too little for NCCL and for data loaders.
void AddSharedMemory(api::PodSpec& spec, api::Container& trainer) {
  const bool mounted = std::ranges::any_of(trainer.volume_mounts, [](const api::VolumeMount& mount) {
    return mount.mount_path == kShmPath || mount.mount_path == "/dev/shm/";
  });
  if (mounted || spec.host_ipc == true) return;
  api::EmptyDirSource memory{.medium = "Memory"};
  // Its pages count against the container's limit. Half makes a full /dev/shm an error, not an OOM kill.
  if (const auto limit = trainer.resources.limits.find(api::kMemory); limit != trainer.resources.limits.end()) {
    memory.size_limit = api::Quantity(limit->second.RoundedUp() / 2);
  }
  spec.volumes.push_back({.name = std::string(kShmVolume), .empty_dir = memory});
  trainer.volume_mounts.push_back({.name = std::string(kShmVolume), .mount_path = std::string(kShmPath)});
}

void Tolerate(const api::Toleration& toleration, api::PodSpec& spec) {
  if (std::ranges::find(spec.tolerations, toleration) == spec.tolerations.end()) spec.tolerations.push_back(toleration);
}

// The user's terms are alternatives, so each of them gains the requirements.
void RequireOfNode(const api::NodeSelectorTerm& requirements, api::PodSpec& spec) {
  if (requirements == api::NodeSelectorTerm{}) return;
  api::Affinity& affinity = spec.affinity ? *spec.affinity : spec.affinity.emplace();
  api::NodeAffinity& node = affinity.node ? *affinity.node : affinity.node.emplace();
  if (!node.required) {
    node.required = api::NodeSelector{{requirements}};
    return;
  }
  for (api::NodeSelectorTerm& term : node.required->terms) {
    if (term == api::NodeSelectorTerm{}) continue;  // It matches no node, and must go on matching none.
    term.expressions.insert(term.expressions.end(), requirements.expressions.begin(), requirements.expressions.end());
    term.fields.insert(term.fields.end(), requirements.fields.begin(), requirements.fields.end());
  }
}

// Each of the user's terms is paired with each alternative.
void RequireOneOf(const std::vector<std::vector<api::Requirement>>& alternatives, api::PodSpec& spec) {
  std::vector<api::NodeSelectorTerm> terms;
  for (const std::vector<api::Requirement>& alternative : alternatives) {
    api::PodSpec narrowed{.affinity = spec.affinity};
    RequireOfNode({.expressions = alternative}, narrowed);
    std::ranges::move(narrowed.affinity->node->required->terms, std::back_inserter(terms));
  }
  if (terms.empty()) return;
  RequireOfNode({.expressions = alternatives.front()}, spec);
  spec.affinity->node->required->terms = std::move(terms);
}

// The scheduler lets the first pod of such a group go anywhere.
void KeepTogether(const Workload& workload, const std::string& label, api::PodSpec& spec) {
  api::Affinity& affinity = spec.affinity ? *spec.affinity : spec.affinity.emplace();
  api::Requirement seated{std::string(api::kRoleKey), "In"};
  for (const Role& role : workload.roles) {
    if (role.part == Part::kSeated) seated.values.push_back(role.name);
  }
  std::vector<api::Requirement> peers{{std::string(api::kJobLabel), "In", {workload.job.name}}, seated};
  // The term reaches every namespace, and another may have a job of this name.
  if (!workload.job.uid.empty()) peers.push_back({"jobset.sigs.k8s.io/jobset-uid", "In", {workload.job.uid}});
  api::RequireTerm(affinity.pod, std::move(peers), label);
}

void GiveDevices(const Workload& workload, const Role& role, const devices::DeviceRequest& request, const Seat& seat,
                 api::Pod& pod) {
  const devices::Access& access = *seat.access;
  std::vector<api::Container*> containers = {&role.MainIn(pod.spec)};
  for (const size_t index : role.device_init_containers) containers.push_back(&pod.spec.init_containers[index]);
  std::vector<std::string> claimed;
  if (access.claim || request.own_claim) {
    claimed.push_back(fmt::format("{}={}", access.resource, request.count));
  } else {
    for (api::Container* container : containers)
      container->resources.requests[access.resource] = container->resources.limits[access.resource] =
          api::Quantity(request.count);
  }
  if (access.claim && !request.own_claim)
    AddResourceClaim("shunter-devices", RenderClaimTemplate(workload, *access.claim, request.count).meta.name,
                     containers, pod.spec);
  if (seat.imex) {
    claimed.push_back(fmt::format("{}=1", devices::kImexChannel));
    AddResourceClaim("shunter-imex", RenderComputeDomain(workload.job).meta.name, std::span(containers).first(1),
                     pod.spec);
  }
  if (!claimed.empty()) pod.meta.annotations[std::string(api::kClaimedDevicesKey)] = Join(claimed, ",");
}

// The user's own preferences stand.
void PreferNode(const std::string& name, api::PodSpec& spec) {
  api::Affinity& affinity = spec.affinity ? *spec.affinity : spec.affinity.emplace();
  api::NodeAffinity& node = affinity.node ? *affinity.node : affinity.node.emplace();
  if (!node.rest.json.empty()) return;
  node.rest.json = fmt::format(
      R"({{"preferredDuringSchedulingIgnoredDuringExecution":[{{"weight":100,"preference":{{"matchFields":[)"
      R"({{"key":"metadata.name","operator":"In","values":[{}]}}]}}}}]}})",
      api::Write(name));
}

void Reach(const devices::Access& access, api::PodSpec& spec) {
  for (const api::Toleration& toleration : access.tolerations) Tolerate(toleration, spec);
  api::NodeSelectorTerm requirements{.expressions = access.requirements};
  for (const auto& [key, value] : access.selector) {
    // The user's selector narrows the choice and never replaces it.
    if (spec.node_selector.emplace(key, value).first->second != value)
      requirements.expressions.push_back({key, "In", {value}});
  }
  RequireOfNode(requirements, spec);
  RequireOneOf(access.alternatives, spec);
}

// Kubeflow's SDK raises an exception, for all of a namespace's jobs, on limits in which it knows no resource. A
// fallback to another vendor's devices must not cause that.
void KeepReadableBySdk(api::ResourceList& limits) {
  const bool readable = std::ranges::any_of(limits, [](const auto& limit) {
    const std::string& name = limit.first;
    return name == api::kCpu || name == devices::kTpuResource || name.starts_with(devices::kMigResourcePrefix);
  });
  if (!readable) limits.emplace(devices::kNvidiaGpu, api::Quantity(0));
}

// Plugins that share GPUs have resources of their own, so any that is not plainly for a network may be one.
bool MayHaveGpus(const api::Container& container) {
  const auto may_be_gpu = [](const auto& request) {
    const auto names = [&](std::string_view word) { return request.first.contains(word); };
    return api::IsExtendedResource(request.first) && request.second.milli() > 0 &&
           std::ranges::none_of(std::array{"rdma", "roce", "sriov", "mlnx", "/efa", "/ib", "network"}, names);
  };
  return !container.resources.claims.empty() || std::ranges::any_of(container.resources.Requested(), may_be_gpu);
}

}  // namespace

api::PodSpec CommonSpec(const Workload& workload, const Choice& choice, const Role& role) {
  api::PodSpec spec = role.pod.spec;
  api::Container& main = role.MainIn(spec);
  if (role.part == Part::kSeated || &role == &workload.roles[workload.trainer]) {
    for (const api::EnvVar& variable : choice.env) api::SetEnv(main.env, variable);
  }
  if (role.part == Part::kSeated) {
    ApplyChoiceResources(choice.resources, main.resources);
    AddSharedMemory(spec, main);
  }
  for (const auto& [resource, amount] : api::RequestsOf(spec)) {
    if (api::IsExtendedResource(resource)) Tolerate(devices::TolerationFor(resource), spec);
  }
  // A container that restarted alone would never meet its peers again.
  spec.restart_policy = "Never";
  if (workload.network.dns_hostnames) spec.subdomain = workload.network.subdomain;
  // On the host's network the default policy asks the node's resolver, which knows no worker's name.
  if (spec.host_network == true && spec.dns_policy.empty()) spec.dns_policy = "ClusterFirstWithHostNet";
  return spec;
}

api::Pod RenderWorker(const Workload& workload, const Choice& choice, const Seat& seat) {
  const Member member = Layout(workload, choice.num_nodes).At(seat.pod);
  const Role& role = member.role;
  api::Pod pod{WorkerMeta(workload, choice.num_nodes, seat.pod, seat.generation), CommonSpec(workload, choice, role)};
  api::PodSpec& spec = pod.spec;
  spec.hostname = HostName(workload, choice.num_nodes, seat.pod);
  pod.meta.annotations.erase(std::string(api::kClaimedDevicesKey));
  if (seat.access && choice.devices) GiveDevices(workload, role, *choice.devices, seat, pod);
  if (seat.access) Reach(*seat.access, spec);
  for (const std::string& label : seat.together_by) KeepTogether(workload, label, spec);
  if (role.part == Part::kSeated && choice.devices && !choice.devices->topology.empty()) {
    ConfigureTpu(workload, choice, seat.pod.rank, role.MainIn(spec));
  }
  pod.meta.annotations.insert(seat.annotations.begin(), seat.annotations.end());
  pod.meta.annotations.erase(std::string(api::kTierAnnotation));
  if (seat.tier == api::Tier::kSpot) pod.meta.annotations.emplace(api::kTierAnnotation, NameOf(seat.tier));
  if (choice.devices && seat.access && (workload.sdk_choices || seat.access->claim))
    KeepReadableBySdk(role.MainIn(spec).resources.limits);
  if (!seat.pinned_node.empty()) RequireOfNode({.fields = {{"metadata.name", "In", {seat.pinned_node}}}}, spec);
  if (!seat.preferred_node.empty()) PreferNode(seat.preferred_node, spec);
  RequireOfNode(seat.avoidance, spec);
  if (seat.avoidance != api::NodeSelectorTerm{}) pod.meta.annotations.emplace(api::kAvoidsNodesKey, "true");
  KeepExclusive(role, member.replica, api::ValueOf(pod.meta.labels, kJobKeyLabel), spec);
  ConfigureFramework(workload, choice, role, seat.gang_generation, spec);
  AddAgent(workload, role, std::max(seat.generation, seat.gang_generation), pod);
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (api::Container& container : *containers) {
      api::SetEnvDefault(container.env, RankVariable("JOB_COMPLETION_INDEX"));
      // CUDA images set it to "all", for which NVIDIA's runtime may hand out GPUs that other pods were given.
      if (!MayHaveGpus(container)) api::SetEnvDefault(container.env, {"NVIDIA_VISIBLE_DEVICES", "void"});
      if (container.termination_message_policy.empty()) container.termination_message_policy = "FallbackToLogsOnError";
    }
  }
  return pod;
}

api::HeadlessService RenderService(const Workload& workload) {
  api::HeadlessService service{.meta = OwnedMeta(workload, workload.network.subdomain),
                               .selector = {{std::string(api::kJobLabel), workload.job.name}},
                               .publish_not_ready = workload.network.publish_not_ready};
  service.meta.labels.insert(workload.labels.begin(), workload.labels.end());
  service.meta.annotations = workload.annotations;
  return service;
}

std::vector<std::string> WarningsFor(const Workload& workload, const Choice& choice) {
  std::vector<std::string> warnings;
  if (auto idle = DescribeIdleXgboostDevices(workload, choice)) warnings.push_back(std::move(*idle));
  if (!choice.devices || choice.devices->profile.empty()) return warnings;
  const int64_t ranks = int64_t{choice.num_nodes} * ProcessesPerNode(workload, choice);
  if (ranks == 1) return warnings;
  warnings.push_back(fmt::format(
      "{} ranks share MIG slices, which needs NCCL 2.31 or later (experimental, with NCCL_MNNVL_ENABLE=0 and one slice "
      "for each rank) or the gloo backend",
      ranks));
  return warnings;
}

}  // namespace shunter::render
