#include "render/identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/worker.h"
#include "base/digest.h"
#include "render/layout.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxLabelLength = 63;
constexpr size_t kPodSuffixLength = 5;
constexpr size_t kNameHashLength = 8;

// "<job>-node-0"
std::string GroupName(const Workload& workload, const Member& member) {
  const std::string& job = workload.job.name;
  const std::string suffix = fmt::format("-{}-{}", member.role.name, member.replica);
  const size_t room = kMaxLabelLength - suffix.size() - fmt::format("-{}-", member.pods - 1).size() - kPodSuffixLength;
  if (job.size() <= room) return job + suffix;
  return fmt::format("{}-{}{}", job.substr(0, room - kNameHashLength - 1), Sha256(job).substr(0, kNameHashLength),
                     suffix);
}

std::string PodSuffix(std::string_view job_uid, int generation) {
  constexpr std::string_view kLetters = "0123456789bcdfghjklmnpqrstvwxyza";
  // An odd multiplier permutes the 25 bits that are kept, so generations cannot collide.
  constexpr uint32_t kStride = 0x9E3779B1;
  uint32_t bits = static_cast<uint32_t>(std::stoul(Sha256(job_uid).substr(0, 8), nullptr, 16)) +
                  (static_cast<uint32_t>(generation) * kStride);
  std::string suffix;
  for (; suffix.size() < kPodSuffixLength; bits /= kLetters.size()) suffix += kLetters[bits % kLetters.size()];
  return suffix;
}

std::string HostNameOf(const Workload& workload, const Member& member) {
  return fmt::format("{}-{}", GroupName(workload, member), member.index);
}

std::string AddressOf(const Workload& workload, const Member& member) {
  return fmt::format("{}.{}", HostNameOf(workload, member), workload.network.subdomain);
}

// A Job's place among those of all roles, or of its group's.
struct Position {
  int index = 0;
  int among = 0;
};

Position PositionOf(const Workload& workload, const Member& member, bool in_group) {
  Position position;
  for (const Role& role : workload.roles) {
    if (&role == &member.role) position.index = position.among + member.replica;
    if (!in_group || role.group == member.role.group) position.among += role.replicas;
  }
  return position;
}

std::string CoordinatorAddress(const Workload& workload, const Layout& layout) {
  const auto& [name, replica, index] = *workload.coordinator;
  const auto role = static_cast<size_t>(std::ranges::find(workload.roles, name, &Role::name) - workload.roles.begin());
  return AddressOf(workload, layout.At(layout.PodsOf(role, replica)[index]));
}

// What the operator reads back from a pod, which a template therefore cannot set.
void SetOwnAnnotations(const Workload& workload, const Role& role, api::PodId pod, int generation,
                       api::StringMap& map) {
  const auto set = [&](std::string_view key, bool needed, std::string_view value) {
    map.erase(std::string(key));
    if (needed) map.emplace(key, value);
  };
  const std::string_view main = role.main ? std::string_view(role.Main().name) : api::kEveryContainer;
  set(api::kGenerationKey, true, std::to_string(generation));
  set(api::kJobRankKey, workload.roles.size() > 1, std::to_string(api::ToAnnotation(pod)));
  set(api::kMainContainerKey, main != api::kTrainerContainer, main);
}

}  // namespace

std::string HostName(const Workload& workload, int num_nodes, api::PodId pod) {
  return HostNameOf(workload, Layout(workload, num_nodes).At(pod));
}

std::string HostAddress(const Workload& workload, int num_nodes, int rank) {
  return AddressOf(workload, Layout(workload, num_nodes).At(rank));
}

std::string PodName(const Workload& workload, int num_nodes, api::PodId pod, int generation) {
  return fmt::format("{}-{}", HostName(workload, num_nodes, pod), PodSuffix(workload.job.uid, generation));
}

api::ObjectMeta OwnedMeta(const Workload& workload, std::string name) {
  const api::ObjectMeta& job = workload.job;
  api::ObjectMeta meta{.name = std::move(name), .ns = job.ns};
  meta.labels.emplace(api::kJobLabel, job.name);
  meta.labels.emplace(api::kManagedByLabel, api::kManager);
  // A manifest that no cluster has seen has no UID.
  if (!job.uid.empty()) meta.owners.push_back(api::ReferenceToJob(job));
  return meta;
}

api::ObjectMeta WorkerMeta(const Workload& workload, int num_nodes, api::PodId pod, int generation) {
  const api::ObjectMeta& job = workload.job;
  const Layout layout(workload, num_nodes);
  const Member member = layout.At(pod);
  const Role& role = member.role;
  const std::string group = GroupName(workload, member);
  const Position overall = PositionOf(workload, member, /*in_group=*/false);
  const Position in_group = PositionOf(workload, member, /*in_group=*/true);
  api::StringMap identity = {
      {std::string(api::kJobLabel), job.name},
      {"jobset.sigs.k8s.io/jobset-uid", job.uid},
      {std::string(api::kRoleKey), role.name},
      {"jobset.sigs.k8s.io/replicatedjob-replicas", std::to_string(role.replicas)},
      {"jobset.sigs.k8s.io/global-replicas", std::to_string(overall.among)},
      {"jobset.sigs.k8s.io/job-index", std::to_string(member.replica)},
      {"jobset.sigs.k8s.io/job-global-index", std::to_string(overall.index)},
      {std::string(kJobKeyLabel), Sha1(fmt::format("{}/{}", job.ns, group))},
      {"jobset.sigs.k8s.io/restart-attempt", std::to_string(generation - 1)},
      {"jobset.sigs.k8s.io/group-name", role.group},
      {"jobset.sigs.k8s.io/group-replicas", std::to_string(in_group.among)},
      {"jobset.sigs.k8s.io/job-group-index", std::to_string(in_group.index)},
      {std::string(api::kRankKey), std::to_string(member.index)},
  };
  if (workload.coordinator) identity.emplace("jobset.sigs.k8s.io/coordinator", CoordinatorAddress(workload, layout));
  // insert() keeps what is there, so the order below is the order of precedence.
  api::ObjectMeta meta = OwnedMeta(workload, PodName(workload, num_nodes, pod, generation));
  // The coordinator's address may be too long for a label.
  std::ranges::copy_if(identity, std::inserter(meta.labels, meta.labels.end()),
                       [](const auto& entry) { return entry.second.size() <= kMaxLabelLength; });
  meta.labels.emplace("batch.kubernetes.io/job-name", group);
  meta.labels.emplace("batch.kubernetes.io/controller-uid", job.uid);
  meta.labels.insert(role.pod.meta.labels.begin(), role.pod.meta.labels.end());

  meta.annotations = std::move(identity);
  meta.annotations.insert(role.pod.meta.annotations.begin(), role.pod.meta.annotations.end());
  SetOwnAnnotations(workload, role, pod, generation, meta.annotations);
  meta.annotations.emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
  meta.annotations.emplace("karpenter.sh/do-not-disrupt", "true");
  meta.annotations.emplace("kubectl.kubernetes.io/default-container", role.Main().name);
  return meta;
}

api::EnvVar RankVariable(std::string name) {
  const api::FieldRef rank{.field_path = fmt::format("metadata.annotations['{}']", api::kRankKey)};
  return {.name = std::move(name), .source = api::EnvSource{.field_ref = rank}};
}

}  // namespace shunter::render
