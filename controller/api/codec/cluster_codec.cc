// Nodes, priority classes, Services, volumes and quotas.
#include <algorithm>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {
namespace {

struct NodeSpec {
  bool unschedulable = false;
  std::vector<Taint> taints;
};

void Map(Fields& field, NodeSpec& spec) {
  field("unschedulable", spec.unschedulable);
  field("taints", spec.taints);
}

struct NodeCondition {
  std::string type;
  std::string status;
  std::optional<Time> since;
  std::string message;
};

void Map(Fields& field, NodeCondition& condition) {
  field("type", condition.type);
  field("status", condition.status);
  field("lastTransitionTime", condition.since);
  field("message", condition.message);
}

// Every healthy node has these, so they are not worth their memory.
bool IsRoutine(const NodeCondition& condition) {
  const std::string& type = condition.type;
  return condition.status == "False" &&
         (type == "MemoryPressure" || type == "DiskPressure" || type == "PIDPressure" || type == "NetworkUnavailable");
}

struct NodeInfo {
  std::string boot_id;
};

void Map(Fields& field, NodeInfo& info) { field("bootID", info.boot_id); }

struct NodeStatus {
  NodeInfo info;
  ResourceList capacity;
  ResourceList allocatable;
  std::vector<NodeCondition> conditions;
};

void Map(Fields& field, NodeStatus& status) {
  field("nodeInfo", status.info);
  field("capacity", status.capacity);
  field("allocatable", status.allocatable);
  field("conditions", status.conditions);
}

struct PriorityClassObject {
  ObjectMeta meta;
  int value = 0;
};

void Map(Fields& field, PriorityClassObject& object) {
  field("metadata", object.meta);
  field("value", object.value);
}

struct ServiceSpec {
  std::string cluster_ip;
  StringMap selector;
};

void Map(Fields& field, ServiceSpec& spec) {
  field("clusterIP", spec.cluster_ip);
  field("selector", spec.selector);
}

struct ClaimSpec {
  std::string volume_name;
  std::string storage_class;
  std::vector<std::string> access_modes;
};

void Map(Fields& field, ClaimSpec& spec) {
  field("volumeName", spec.volume_name);
  field("storageClassName", spec.storage_class);
  field("accessModes", spec.access_modes);
}

struct VolumeAffinity {
  std::optional<NodeSelector> required;
};

void Map(Fields& field, VolumeAffinity& affinity) { field("required", affinity.required); }

struct VolumeSpec {
  VolumeAffinity affinity;
  std::vector<std::string> access_modes;
  std::optional<Skipped> nfs;
};

void Map(Fields& field, VolumeSpec& spec) {
  field("nodeAffinity", spec.affinity);
  field("accessModes", spec.access_modes);
  field("nfs", spec.nfs);
}

struct Scope : Requirement {};

void Map(Fields& field, Scope& scope) {
  field("scopeName", scope.key);
  field("operator", scope.op);
  field("values", scope.values);
}

struct ScopeSelector {
  std::vector<Scope> scopes;
};

void Map(Fields& field, ScopeSelector& selector) { field("matchExpressions", selector.scopes); }

struct QuotaSpec {
  std::vector<std::string> scopes;
  ScopeSelector selector;
};

void Map(Fields& field, QuotaSpec& spec) {
  field("scopes", spec.scopes);
  field("scopeSelector", spec.selector);
}

struct QuotaStatus {
  ResourceList hard;
  ResourceList used;
};

void Map(Fields& field, QuotaStatus& status) {
  field("hard", status.hard);
  field("used", status.used);
}

}  // namespace

Node DecodeNode(const nlohmann::json& object) {
  auto [version, kind, meta, spec, status] = Read<Envelope<NodeSpec, NodeStatus>>(object);
  Node node{.name = std::move(meta.name),
            .labels = std::move(meta.labels),
            .taints = std::move(spec.taints),
            .capacity = Resources(status.capacity),
            .allocatable = Resources(status.allocatable.empty() ? status.capacity : status.allocatable),
            .cordoned = spec.unschedulable,
            .boot_id = std::move(status.info.boot_id)};
  // A node that has reported nothing yet is kept out by its not-ready taint, as it is for the scheduler.
  for (const NodeCondition& condition : status.conditions) {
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
  auto [meta, value] = Read<PriorityClassObject>(object);
  return {std::move(meta.name), value};
}

std::optional<JobService> DecodeJobService(const nlohmann::json& object) {
  const auto [version, kind, meta, spec, status] = Read<Envelope<ServiceSpec, Skipped>>(object);
  if (const OwnerReference* job = ControllingJob(meta.owners)) {
    return JobService{KeyOf(meta.ns, job->name), job->uid, meta.name, meta.resource_version};
  }
  const std::string job(FormerJobOf(meta));
  if (job.empty() || spec.cluster_ip != "None" || spec.selector != StringMap{{std::string(kJobLabel), job}}) {
    return std::nullopt;
  }
  return JobService{KeyOf(meta.ns, job), "", meta.name, meta.resource_version};
}

VolumeClaim DecodeVolumeClaim(const nlohmann::json& object) {
  auto claim = Read<Envelope<ClaimSpec, Skipped>>(object);
  const OwnerReference* job = ControllingJob(claim.meta.owners);
  const StringMap& annotations = claim.meta.annotations;
  const bool being_provisioned = annotations.contains("volume.kubernetes.io/storage-provisioner") &&
                                 !annotations.contains("volume.kubernetes.io/selected-node");
  return {.key = claim.meta.Key(),
          .volume = std::move(claim.spec.volume_name),
          .job_uid = job != nullptr ? job->uid : "",
          .former_job = std::string(FormerJobOf(claim.meta)),
          .deleting = claim.meta.deleted.has_value(),
          .binds_alone = claim.spec.storage_class.empty() || being_provisioned,
          .single_pod = std::ranges::count(claim.spec.access_modes, "ReadWriteOncePod") > 0};
}

PersistentVolume DecodePersistentVolume(const nlohmann::json& object) {
  auto volume = Read<Envelope<VolumeSpec, Skipped>>(object);
  const auto& modes = volume.spec.access_modes;
  const auto is_once = [](const std::string& mode) { return mode.starts_with("ReadWriteOnce"); };
  // Nothing attaches an NFS volume, so nothing holds it to its modes.
  const bool single_node = !modes.empty() && std::ranges::all_of(modes, is_once) && !volume.spec.nfs;
  return {std::move(volume.meta.name), std::move(volume.spec.affinity.required), single_node};
}

// Admission enforces the limits in the status, not those in the spec.
ResourceQuota DecodeResourceQuota(const nlohmann::json& object) {
  auto quota = Read<Envelope<QuotaSpec, QuotaStatus>>(object);
  std::vector<Requirement> scopes(quota.spec.selector.scopes.begin(), quota.spec.selector.scopes.end());
  for (std::string& scope : quota.spec.scopes) scopes.push_back({std::move(scope), "Exists"});
  return {quota.meta.Key(), std::move(quota.status.hard), std::move(quota.status.used), std::move(scopes)};
}

}  // namespace shunter::api
