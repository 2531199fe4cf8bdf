#pragma once

#include <algorithm>
#include "api/codec/fields.h"
#include "api/overrides.h"
#include "api/pod.h"
#include "api/runtime.h"
#include "api/status.h"
#include "api/train_job.h"

// The mappings that more than one codec needs.
namespace shunter::api {

void Map(Fields& field, OwnerReference& owner);
void Map(Fields& field, ObjectMeta& meta);
void Map(Fields& field, Taint& taint);
void Map(Fields& field, Toleration& toleration);
void Map(Fields& field, NodeSelector& selector);
void Map(Fields& field, EnvVar& variable);
void Map(Fields& field, PodClaim& claim);
void Map(Fields& field, ResourceRequirements& resources);
void Map(Fields& field, LocalReference& reference);
void Map(Fields& field, VolumeMount& mount);
void Map(Fields& field, EmptyDirSource& source);
void Map(Fields& field, Volume& volume);
void Map(Fields& field, Affinity& affinity);
void Map(Fields& field, PodAffinityTerm& term);
void Map(Fields& field, SpreadConstraint& constraint);
void Map(Fields& field, Pod& pod);
void Map(Fields& field, PodPatch& patch);
void Map(Fields& field, RuntimePatch& patch);
void Map(Fields& field, RuntimeRef& reference);
void Map(Fields& field, TrainerSpec& trainer);
void Map(Fields& field, PlacementSpec& placement);
void Map(Fields& field, RecoverySpec& recovery);
void Map(Fields& field, Dependency& dependency);
void Map(Fields& field, Concurrency& concurrency);
void Map(Fields& field, Initializers& initializers);
void ReadOverrides(Fields& field, Overrides& overrides);
void Transfer(const Value& value, ProcessCount& count);
void Map(Fields& field, MlPolicy& policy);
void Map(Fields& field, PodGroupPolicy& policy);
void Map(Fields& field, JobSetTemplate& job_set);
void Map(Fields& field, Segment& segment);
void Map(Fields& field, Placement& placement);
void Map(Fields& field, AttemptRecord& record);
void Map(Fields& field, TrainJobStatus& status);

// Of a node or a pod.
struct ObservedCondition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  std::optional<Time> since;
};

inline void Map(Fields& field, ObservedCondition& condition) {
  field("type", condition.type);
  field("status", condition.status);
  field("reason", condition.reason);
  field("message", condition.message);
  field("lastTransitionTime", condition.since);
}

// The outer layer of an object.
template <typename Spec, typename Status>
struct Envelope {
  std::string api_version;
  std::string kind;
  ObjectMeta meta;
  Spec spec;
  Status status;
};

template <typename Spec, typename Status>
void Map(Fields& field, Envelope<Spec, Status>& object) {
  field("apiVersion", object.api_version);
  field("kind", object.kind);
  field("metadata", object.meta);
  field("spec", object.spec);
  field("status", object.status);
}

// Stands for a part that is not read.
struct Skipped {
  static bool empty() { return true; }
};
inline void Map(Fields& field, Skipped& /*part*/) { field.IgnoreRest(); }

template <typename Status>
std::string WriteStatusUpdate(std::string_view api_version, std::string_view kind, const ObjectMeta& of,
                              Status status) {
  const ObjectMeta meta{.name = of.name, .ns = of.ns, .uid = of.uid, .resource_version = of.resource_version};
  return Write(Envelope<Skipped, Status>{std::string(api_version), std::string(kind), meta, {}, std::move(status)});
}

// For Shunter's own kinds, which keep the first mistake in their spec.
template <typename Object>
Object DecodeWithError(const nlohmann::json& source) {
  std::vector<FieldError> errors;
  auto [version, kind, meta, spec, status] =
      Read<Envelope<decltype(Object::spec), decltype(Object::status)>>(source, &errors);
  meta.annotations.clear();
  const auto error = std::ranges::find_if(errors, [](const FieldError& one) { return one.path.starts_with("spec"); });
  return {std::move(meta), std::move(spec), std::move(status),
          error == errors.end() ? std::nullopt : std::optional(*error)};
}

}  // namespace shunter::api
