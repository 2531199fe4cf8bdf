#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace shunter::api {

inline constexpr std::string_view kTrainerGroup = "trainer.kubeflow.org";
inline constexpr std::string_view kTrainerApiVersion = "trainer.kubeflow.org/v1alpha1";
inline constexpr std::string_view kTrainJobKind = "TrainJob";
inline constexpr std::string_view kRuntimeKind = "TrainingRuntime";
inline constexpr std::string_view kClusterRuntimeKind = "ClusterTrainingRuntime";

// Every object of a job has these two labels.
inline constexpr std::string_view kJobLabel = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kManagedByLabel = "app.kubernetes.io/managed-by";
inline constexpr std::string_view kManager = "shunter";

// Labels or annotations.
using StringMap = std::map<std::string, std::string, std::less<>>;

// The value under `key`, or empty text.
inline std::string_view ValueOf(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : found->second;
}

// JSON that Shunter hands on to the API server without reading it. Empty when absent.
struct Opaque {
  std::string json;
  bool operator==(const Opaque&) const = default;
};

// What is wrong with one field of a user's object.
struct FieldError {
  std::string path;
  std::string text;

  std::string ToString() const { return path.empty() ? text : path + ": " + text; }
  bool operator==(const FieldError&) const = default;
};

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool operator==(const OwnerReference&) const = default;
};

// The TrainJob that controls an object, or null.
inline const OwnerReference* ControllingJob(const std::vector<OwnerReference>& owners) {
  for (const OwnerReference& owner : owners) {
    if (owner.controller && owner.kind == kTrainJobKind && owner.api_version.starts_with(kTrainerGroup)) return &owner;
  }
  return nullptr;
}

// "namespace/name", under which objects are kept.
inline std::string KeyOf(std::string_view ns, std::string_view name) {
  return std::string(ns).append("/").append(name);
}
inline std::string_view NamespaceOf(std::string_view key) { return key.substr(0, key.find('/')); }

struct ObjectMeta {
  std::string name;
  std::string ns;
  std::string uid;
  std::string resource_version;
  std::optional<int64_t> generation;
  std::optional<Time> created;
  std::optional<Time> deleted;
  StringMap labels;
  StringMap annotations;
  std::vector<std::string> finalizers;
  std::vector<OwnerReference> owners;

  std::string Key() const { return KeyOf(ns, name); }
  bool operator==(const ObjectMeta&) const = default;
};

inline OwnerReference ReferenceToJob(const ObjectMeta& job) {
  return {std::string(kTrainerApiVersion), std::string(kTrainJobKind), job.name, job.uid, true};
}

// The name of the job whose labels an object with no owner has, as after a restore from a backup. Else empty text.
inline std::string_view FormerJobOf(const ObjectMeta& meta) {
  const bool ours = meta.owners.empty() && !meta.deleted && ValueOf(meta.labels, kManagedByLabel) == kManager;
  return ours ? ValueOf(meta.labels, kJobLabel) : std::string_view();
}

// Resource versions of one kind are decimals of any length.
inline bool IsNewerVersion(std::string_view version, std::string_view than) {
  return version.size() != than.size() ? version.size() > than.size() : version > than;
}

}  // namespace shunter::api
