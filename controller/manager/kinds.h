#pragma once

#include <fmt/core.h>

#include <optional>

#include "api/codec/codec.h"
#include "engine/change.h"
#include "kube/watch/cache.h"
#include "manager/api_resources.h"
#include "render/snapshot.h"

namespace shunter::manager {

// How a command that shows the cluster lists a kind, if it needs it.
enum class Scope : uint8_t { kUnlisted, kCluster, kNamespaces };

// A collection that the engine is told of.
struct WatchedKind {
  kube::ReflectorOptions source;
  Scope scope = Scope::kUnlisted;
  kube::KeyBy key_by = kube::KeyBy::kName;
  bool optional = false;  // Older clusters lack it.
};

inline std::optional<engine::StoredRuntime> DecodeStoredRuntime(const nlohmann::json& object) {
  auto runtime = render::ReadSnapshot(api::DecodeConfigMap(object));
  return runtime ? std::optional(engine::StoredRuntime{std::move(*runtime)}) : std::nullopt;
}

// Nothing for an object that no TrainJob controls.
inline std::optional<engine::OwningJob> DecodeOwningJob(const nlohmann::json& object) {
  const api::ObjectMeta meta = api::DecodeMeta(object);
  const api::OwnerReference* job = api::ControllingJob(meta.owners);
  if (job == nullptr) return std::nullopt;
  return engine::OwningJob{api::KeyOf(meta.ns, job->name), job->uid};
}

// Calls `visit(kind, decode)` for each kind. A decoder may give an optional, to leave objects out.
template <typename Visit>
void ForEachKind(Visit visit) {
  using enum Scope;
  visit({{resource::TrainJobs()}, kNamespaces}, api::DecodeTrainJob);
  visit({{resource::Runtimes()}, kNamespaces}, api::DecodeRuntime);
  visit({{resource::ClusterRuntimes()}, kCluster}, api::DecodeRuntime);
  visit({{.resource = resource::ConfigMaps(), .selector = {std::string(render::kSnapshotLabel)}}, kNamespaces},
        DecodeStoredRuntime);
  visit({{resource::Pools()}, kCluster}, api::DecodePool);
  visit({{resource::Reservations()}, kCluster}, api::DecodeReservation);
  visit({{resource::Teams()}, kCluster}, api::DecodeTeam);
  visit({{resource::Usages()}, kCluster}, api::DecodeUsage);
  visit({{resource::NodeFaults()}, kCluster}, api::DecodeNodeFault);
  visit({{.resource = resource::Nodes(),
          .unread = {"addresses", "images", "runtimeHandlers", "volumesAttached", "volumesInUse"}},
         kCluster},
        api::DecodeNode);
  const std::vector<std::string> unread = {"affinity",     "args",          "command",        "env",
                                           "envFrom",      "hostIPs",       "labels",         "lastState",
                                           "lifecycle",    "livenessProbe", "nodeSelector",   "podIPs",
                                           "ports",        "projected",     "readinessProbe", "securityContext",
                                           "startupProbe", "tolerations",   "volumeMounts"};
  visit({{.resource = resource::Pods(), .unread = unread}, kNamespaces, kube::KeyBy::kUid}, api::DecodePod);
  const auto of_dra = [](kube::ReflectorOptions source, Scope scope) {
    return WatchedKind{.source = std::move(source), .scope = scope, .optional = true};
  };
  visit(of_dra({resource::Slices()}, kCluster), api::DecodeResourceSlice);
  visit(of_dra({.resource = resource::ResourceClaims(), .unread = {"requests"}}, kNamespaces),
        api::DecodeResourceClaim);
  const kube::Selector of_users{fmt::format("{}!={}", api::kManagedByLabel, api::kManager)};
  visit(of_dra({.resource = resource::ClaimTemplates(), .selector = of_users}, kNamespaces), api::DecodeClaimTemplate);
  visit(of_dra({resource::DeviceClasses()}, kCluster), api::DecodeDeviceClass);
  visit({{resource::PriorityClasses()}, kCluster}, api::DecodePriorityClass);
  visit({{resource::Claims()}, kNamespaces}, api::DecodeVolumeClaim);
  visit({{resource::Volumes()}, kCluster}, api::DecodePersistentVolume);
  visit({{resource::Quotas()}, kNamespaces}, api::DecodeResourceQuota);
  visit({{.resource = resource::Events(), .selector = {.fields = std::string(api::kPodEventFields)}}},
        api::DecodePodEvent);
  visit({{.resource = resource::Services(), .selector = {fmt::format("{}={}", api::kManagedByLabel, api::kManager)}}},
        api::DecodeJobService);
  const kube::Selector webhook{.fields = fmt::format("metadata.name={}", resource::kTrainerWebhook)};
  visit({{.resource = resource::Webhooks(), .selector = webhook, .unread = {"webhooks"}}},
        [](const nlohmann::json& /*object*/) { return engine::TrainerWebhook(); });
}

// What a decoder makes.
template <typename Decode>
using Decoded = decltype(std::optional(std::declval<Decode>()(std::declval<const nlohmann::json&>())))::value_type;

}  // namespace shunter::manager
