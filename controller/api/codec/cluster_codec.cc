// Nodes, priority classes, Services, volumes and quotas.
#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {
namespace {

using Strings = std::vector<std::string>;

// Every healthy node has these, so they are not worth their memory.
bool IsRoutine(const ObservedCondition& condition) {
  const std::string& type = condition.type;
  return condition.status == "False" &&
         (type == "MemoryPressure" || type == "DiskPressure" || type == "PIDPressure" || type == "NetworkUnavailable");
}

struct Scope : Requirement {};

void Map(Fields& field, Scope& scope) {
  field("scopeName", scope.key);
  field("operator", scope.op);
  field("values", scope.values);
}

}  // namespace

Node DecodeNode(const nlohmann::json& object) {
  const auto capacity = At<ResourceList>(object, "status", "capacity");
  const auto allocatable = At<ResourceList>(object, "status", "allocatable");
  Node node{.name = At<std::string>(object, "metadata", "name"),
            .labels = At<StringMap>(object, "metadata", "labels"),
            .taints = At<std::vector<Taint>>(object, "spec", "taints"),
            .capacity = Resources(capacity),
            .allocatable = Resources(allocatable.empty() ? capacity : allocatable),
            .cordoned = At<bool>(object, "spec", "unschedulable"),
            .boot_id = At<std::string>(object, "status", "nodeInfo", "bootID")};
  // A node that has reported nothing yet is kept out by its not-ready taint, as it is for the scheduler.
  for (const ObservedCondition& condition : At<std::vector<ObservedCondition>>(object, "status", "conditions")) {
    if (condition.type != "Ready" && !IsRoutine(condition))
      node.conditions.push_back(condition.type + "=" + condition.status);
    if (condition.type != "Ready") continue;
    node.readiness_since = condition.since;
    if (condition.status == "True") continue;
    node.readiness = condition.status == "False" ? Readiness::kNotReady : Readiness::kUnreachable;
    node.kubelet_stopping = condition.message.contains("node is shutting down");
  }
  return node;
}

PriorityClass DecodePriorityClass(const nlohmann::json& object) {
  return {At<std::string>(object, "metadata", "name"), At<int>(object, "value")};
}

std::optional<JobService> DecodeJobService(const nlohmann::json& object) {
  const ObjectMeta meta = DecodeMeta(object);
  if (const OwnerReference* job = ControllingJob(meta.owners)) {
    return JobService{KeyOf(meta.ns, job->name), job->uid, meta.name, meta.resource_version};
  }
  const std::string job(FormerJobOf(meta));
  if (job.empty() || At<std::string>(object, "spec", "clusterIP") != "None" ||
      At<StringMap>(object, "spec", "selector") != StringMap{{std::string(kJobLabel), job}}) {
    return std::nullopt;
  }
  return JobService{KeyOf(meta.ns, job), "", meta.name, meta.resource_version};
}

VolumeClaim DecodeVolumeClaim(const nlohmann::json& object) {
  const ObjectMeta meta = DecodeMeta(object);
  const OwnerReference* job = ControllingJob(meta.owners);
  const bool being_provisioned = meta.annotations.contains("volume.kubernetes.io/storage-provisioner") &&
                                 !meta.annotations.contains("volume.kubernetes.io/selected-node");
  return {.key = meta.Key(),
          .volume = At<std::string>(object, "spec", "volumeName"),
          .job_uid = job != nullptr ? job->uid : "",
          .former_job = std::string(FormerJobOf(meta)),
          .deleting = meta.deleted.has_value(),
          .binds_alone = At<std::string>(object, "spec", "storageClassName").empty() || being_provisioned,
          .single_pod = std::ranges::count(At<Strings>(object, "spec", "accessModes"), "ReadWriteOncePod") > 0};
}

PersistentVolume DecodePersistentVolume(const nlohmann::json& object) {
  const auto modes = At<Strings>(object, "spec", "accessModes");
  const auto is_once = [](const std::string& mode) { return mode.starts_with("ReadWriteOnce"); };
  // Nothing attaches an NFS volume, so nothing holds it to its modes.
  const bool nfs = At<std::optional<Skipped>>(object, "spec", "nfs").has_value();
  return {.name = At<std::string>(object, "metadata", "name"),
          .nodes = At<std::optional<NodeSelector>>(object, "spec", "nodeAffinity", "required"),
          .single_node = !modes.empty() && std::ranges::all_of(modes, is_once) && !nfs};
}

// Admission enforces the limits in the status, not those in the spec.
ResourceQuota DecodeResourceQuota(const nlohmann::json& object) {
  const auto selected = At<std::vector<Scope>>(object, "spec", "scopeSelector", "matchExpressions");
  ResourceQuota quota{.key = DecodeMeta(object).Key(),
                      .hard = At<ResourceList>(object, "status", "hard"),
                      .used = At<ResourceList>(object, "status", "used"),
                      .scopes = {selected.begin(), selected.end()}};
  for (std::string& scope : At<Strings>(object, "spec", "scopes")) quota.scopes.push_back({std::move(scope), "Exists"});
  return quota;
}

}  // namespace shunter::api
