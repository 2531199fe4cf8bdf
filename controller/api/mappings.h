#pragma once

#include "api/fields.h"
#include "api/pod.h"
#include "api/status.h"

// The mappings that more than one codec needs.
namespace shunter::api {

void Map(Fields& field, OwnerReference& owner);
void Map(Fields& field, ObjectMeta& meta);
void Map(Fields& field, Taint& taint);
void Map(Fields& field, Toleration& toleration);
void Map(Fields& field, NodeSelector& selector);
void Map(Fields& field, EnvVar& variable);
void Map(Fields& field, ResourceRequirements& resources);
void Map(Fields& field, Pod& pod);
void Map(Fields& field, Placement& placement);
void Map(Fields& field, AttemptRecord& record);
void Map(Fields& field, TrainJobStatus& status);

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

}  // namespace shunter::api
