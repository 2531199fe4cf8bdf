#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/resources.h"
#include "api/scheduling.h"

// The objects that Shunter creates. Only the fields it reads or sets have types. The others travel in `rest`,
// misspelt ones too, so that the API server can refuse those by name.
namespace shunter::api {

struct FieldRef {
  std::string field_path;
  Opaque rest;
  bool operator==(const FieldRef&) const = default;
};

struct EnvSource {
  std::optional<FieldRef> field_ref;
  Opaque rest;
  bool operator==(const EnvSource&) const = default;
};

struct EnvVar {
  std::string name;
  std::string value;
  std::optional<EnvSource> source;
  bool operator==(const EnvVar&) const = default;
};

struct LocalReference {
  std::string name;
  Opaque rest;
};

struct EnvFrom {
  std::optional<LocalReference> secret;
  Opaque rest;
};

// A container's use of one of its pod's claims.
struct ClaimUse {
  std::string name;
  std::string request;  // Empty for all of them.

  bool operator==(const ClaimUse&) const = default;
};

struct PodClaim {
  std::string name;
  std::string template_name;
  Opaque rest;
};

struct ResourceRequirements {
  ResourceList requests;
  ResourceList limits;
  std::vector<ClaimUse> claims;

  // A limit stands in for a missing request.
  ResourceList Requested() const;
  bool operator==(const ResourceRequirements&) const = default;
};

struct ContainerPort {
  int port = 0;
  std::optional<int> host_port;
  Opaque rest;
};

struct VolumeMount {
  std::string name;
  std::string mount_path;
  Opaque rest;
};

struct Container {
  std::string name;
  std::string image;
  std::vector<std::string> command;
  std::vector<std::string> args;
  std::vector<EnvVar> env;
  std::vector<EnvFrom> env_from;
  ResourceRequirements resources;
  std::vector<ContainerPort> ports;
  std::vector<VolumeMount> volume_mounts;
  std::string restart_policy;
  std::string termination_message_policy;
  Opaque rest;
};

struct EmptyDirSource {
  std::string medium;
  std::optional<Quantity> size_limit;
};

struct ClaimSource {
  std::string claim_name;
  Opaque rest;
};

struct KeyFile {
  std::string key;
  std::string path;
  std::optional<int> mode;
  Opaque rest;
};

struct SecretSource {
  std::string name;
  std::vector<KeyFile> files;
  Opaque rest;
};

struct ConfigMapSource {
  std::string name;
  std::vector<KeyFile> files;
  Opaque rest;
};

struct Volume {
  std::string name;
  std::optional<EmptyDirSource> empty_dir;
  std::optional<ClaimSource> claim;
  std::optional<SecretSource> secret;
  std::optional<ConfigMapSource> config_map;
  Opaque ephemeral;
  Opaque rest;
};

struct NodeAffinity {
  std::optional<NodeSelector> required;
  Opaque rest;
};

struct Affinity {
  std::optional<NodeAffinity> node;
  Opaque pod;
  Opaque anti_pod;
};

struct PodAffinityTerm {
  std::optional<LabelSelector> pods;  // Without one, it is about no pod.
  std::string topology_key;
  // With neither, the pod's own namespace.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  // Labels whose value the other pod must share with this one, or must not.
  std::vector<std::string> match_label_keys;
  std::vector<std::string> mismatch_label_keys;
};

struct SpreadConstraint {
  PodAffinityTerm term;
  int max_skew = 1;
  int min_domains = 1;
  std::string when_unsatisfiable;
};

struct PodSpec {
  std::vector<Container> init_containers;
  std::vector<Container> containers;
  std::vector<Volume> volumes;
  StringMap node_selector;
  std::optional<Affinity> affinity;
  std::vector<Toleration> tolerations;
  std::string node_name;
  std::string scheduler_name;
  std::string priority_class_name;
  std::optional<int> priority;  // The API server sets these two from the class.
  std::string preemption_policy;
  std::string runtime_class_name;
  std::string hostname;
  std::string subdomain;
  std::string dns_policy;
  std::string restart_policy;
  std::optional<int64_t> grace_period_seconds;
  std::optional<int64_t> active_deadline_seconds;
  std::optional<bool> host_network;
  std::optional<bool> host_ipc;
  ResourceRequirements resources;
  ResourceList overhead;
  Opaque topology_spread;
  std::vector<PodClaim> resource_claims;
  Opaque rest;
};

struct Pod {
  ObjectMeta meta;
  PodSpec spec;
};

struct HeadlessService {
  ObjectMeta meta;
  StringMap selector;
  bool publish_not_ready = true;  // Workers must resolve rank 0 before it is ready.
};

struct ConfigMap {
  ObjectMeta meta;
  StringMap data;
  bool immutable = true;
  StringMap binary_data;  // In Base64.
};

// Immutable once created.
struct Secret {
  ObjectMeta meta;
  std::string type;
  StringMap data;  // As text, not in Base64.
};

// A PersistentVolumeClaim.
struct Claim {
  ObjectMeta meta;
  Opaque spec;
};

// Adds a required term to `Affinity::pod` or `Affinity::anti_pod`, about the pods of any namespace.
void RequireTerm(Opaque& affinity, std::vector<Requirement> pods, std::string topology_key);
std::vector<PodAffinityTerm> RequiredTerms(const Opaque& affinity);
std::vector<SpreadConstraint> RequiredSpreads(const Opaque& topology_spread);

// What the scheduler sets aside for the pod, its pod slot included.
Resources RequestsOf(const PodSpec& spec);

// Replaces the item with the same key where it stands, or appends it.
template <typename T>
void Upsert(std::vector<T>& list, T item, std::string T::* key) {
  const auto found = std::ranges::find(list, item.*key, key);
  if (found == list.end()) {
    list.push_back(std::move(item));
  } else {
    *found = std::move(item);
  }
}

// The same, by name.
void SetEnv(std::vector<EnvVar>& env, EnvVar variable);
// Appends the variable unless its name is taken.
void SetEnvDefault(std::vector<EnvVar>& env, EnvVar variable);
void ExposePort(Container& container, int port);

}  // namespace shunter::api
