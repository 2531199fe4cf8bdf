#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/resources.h"
#include "api/scheduling.h"

// What placement needs to know of the cluster's own objects.
namespace shunter::api {

enum class Readiness : uint8_t { kReady, kNotReady, kUnreachable };

struct Node {
  std::string name;
  StringMap labels;
  std::vector<Taint> taints;
  Resources capacity;
  Resources allocatable;
  bool cordoned = false;
  Readiness readiness = Readiness::kReady;
  std::optional<Time> readiness_since;
  std::string boot_id;
  bool kubelet_stopping = false;        // It has begun a graceful node shutdown.
  std::vector<std::string> conditions;  // As "Type=Status", without Ready and the kubelet's own while they are False.
  bool operator==(const Node&) const = default;
};

struct PriorityClass {
  std::string name;
  int value = 0;
  bool operator==(const PriorityClass&) const = default;
};

struct VolumeClaim {
  std::string key;         // "namespace/name"
  std::string volume;      // Empty until it is bound.
  std::string job_uid;     // Of the TrainJob that controls it, if one does.
  std::string former_job;  // As FormerJobOf().
  bool deleting = false;
  bool binds_alone = false;  // It does not wait for a pod to be scheduled.
  bool single_pod = false;   // ReadWriteOncePod.
  bool operator==(const VolumeClaim&) const = default;
};

// A job's headless Service.
struct JobService {
  std::string job;      // "namespace/name"
  std::string job_uid;  // Empty if it has lost its owner.
  std::string name;
  std::string resource_version;
};

struct PersistentVolume {
  std::string name;
  std::optional<NodeSelector> nodes;
  bool single_node = false;  // It can be attached to only one at a time.
  bool operator==(const PersistentVolume&) const = default;
};

struct ResourceQuota {
  std::string key;  // "namespace/name"
  ResourceList hard;
  ResourceList used;
  std::vector<Requirement> scopes;  // It counts only the pods that meet them all.
  bool operator==(const ResourceQuota&) const = default;
};

}  // namespace shunter::api
