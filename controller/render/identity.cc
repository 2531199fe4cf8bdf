#include "render/identity.h"

#include <fmt/core.h>

#include "api/worker.h"
#include "base/digest.h"

namespace shunter::render {
namespace {

constexpr size_t kMaxLabelLength = 63;
constexpr size_t kPodSuffixLength = 5;
constexpr size_t kNameHashLength = 8;

// "<job>-node-0"
std::string GroupName(const Workload& workload, int num_nodes) {
  const std::string& job = workload.job.name;
  const std::string suffix = fmt::format("-{}-0", workload.role);
  const size_t room = kMaxLabelLength - suffix.size() - fmt::formatted_size("-{}-", num_nodes - 1) - kPodSuffixLength;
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

}  // namespace

std::string HostName(const Workload& workload, int num_nodes, int rank) {
  return fmt::format("{}-{}", GroupName(workload, num_nodes), rank);
}

std::string PodName(const Workload& workload, int num_nodes, int rank, int generation) {
  return fmt::format("{}-{}", HostName(workload, num_nodes, rank), PodSuffix(workload.job.uid, generation));
}

api::ObjectMeta OwnedMeta(const Workload& workload, std::string name) {
  const api::ObjectMeta& job = workload.job;
  api::ObjectMeta meta{.name = std::move(name), .ns = job.ns};
  meta.labels.emplace(kJobLabel, job.name);
  meta.labels.emplace(kManagedByLabel, kManager);
  // A manifest that no cluster has seen has no UID.
  if (!job.uid.empty()) {
    meta.owners.push_back(
        {std::string(api::kTrainerApiVersion), std::string(api::kTrainJobKind), job.name, job.uid, true});
  }
  return meta;
}

api::ObjectMeta WorkerMeta(const Workload& workload, int num_nodes, int rank, int generation) {
  const api::ObjectMeta& job = workload.job;
  const std::string group = GroupName(workload, num_nodes);
  const api::StringMap identity = {
      {std::string(kJobLabel), job.name},
      {"jobset.sigs.k8s.io/jobset-uid", job.uid},
      {"jobset.sigs.k8s.io/replicatedjob-name", workload.role},
      {"jobset.sigs.k8s.io/replicatedjob-replicas", "1"},
      {"jobset.sigs.k8s.io/global-replicas", "1"},
      {"jobset.sigs.k8s.io/job-index", "0"},
      {"jobset.sigs.k8s.io/job-global-index", "0"},
      {"jobset.sigs.k8s.io/job-key", Sha1(fmt::format("{}/{}", job.ns, group))},
      {"jobset.sigs.k8s.io/restart-attempt", std::to_string(generation - 1)},
      {"jobset.sigs.k8s.io/group-name", "default"},
      {"jobset.sigs.k8s.io/group-replicas", "1"},
      {"jobset.sigs.k8s.io/job-group-index", "0"},
      {std::string(api::kRankKey), std::to_string(rank)},
  };
  // insert() keeps what is there, so the order below is the order of precedence.
  api::ObjectMeta meta = OwnedMeta(workload, PodName(workload, num_nodes, rank, generation));
  meta.labels.insert(identity.begin(), identity.end());
  meta.labels.emplace("batch.kubernetes.io/job-name", group);
  meta.labels.emplace("batch.kubernetes.io/controller-uid", job.uid);
  meta.labels.insert(workload.pod.meta.labels.begin(), workload.pod.meta.labels.end());

  meta.annotations = identity;
  meta.annotations.emplace(api::kGenerationKey, std::to_string(generation));
  meta.annotations.insert(workload.pod.meta.annotations.begin(), workload.pod.meta.annotations.end());
  meta.annotations.emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
  meta.annotations.emplace("karpenter.sh/do-not-disrupt", "true");
  meta.annotations.emplace("kubectl.kubernetes.io/default-container", api::kTrainerContainer);
  return meta;
}

api::EnvVar RankVariable(std::string name) {
  const api::FieldRef rank{.field_path = fmt::format("metadata.annotations['{}']", api::kRankKey)};
  return {.name = std::move(name), .source = api::EnvSource{.field_ref = rank}};
}

}  // namespace shunter::render
