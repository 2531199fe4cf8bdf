#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/quantity.h"
#include "api/scheduling.h"
#include "devices/faults.h"
#include "devices/names.h"

namespace shunter::devices {

// A node label that names the GPU model.
struct LabelSource {
  std::string name;
  std::string label;
  std::string memory_label;
  std::string vendor;        // When set, the label says nothing of other vendors' devices.
  std::string values_of;     // The source whose values this one shares.
  bool listed_only = false;  // A value that no model lists names no model.
};

struct Model {
  std::string name;
  std::string family;
  std::vector<std::string> aliases;
  std::string vendor{kNvidia};
  std::optional<api::Quantity> memory;                                  // As marketed.
  std::map<std::string, std::vector<std::string>, std::less<>> labels;  // Exact values, by source.
  std::optional<int> mig_units;  // The compute units that MIG divides it into, when not 7.
};

// A TPU generation on GKE.
struct TpuModel {
  std::string name;
  std::vector<std::string> aliases;
  std::string label;                    // Its value of the accelerator label.
  std::vector<std::string> topologies;  // Those that are not made of whole cubes.
  int max_chips = 0;                    // When set, slices of 4x4x4 cubes exist up to this size.
  int largest_host = 4;                 // In chips, for a slice of one node.
};

// The format of catalogue.yaml, and of an administrator's additions.
struct CatalogueData {
  std::vector<LabelSource> sources;
  std::vector<std::string> resources;
  std::vector<api::Taint> taints;
  std::vector<Model> models;
  std::vector<TpuModel> tpus;
  std::vector<std::string> topology_levels;
};

void Map(api::Fields& field, CatalogueData& data);

// What is wrong with a size of device memory, if anything.
std::optional<std::string> CheckMemorySize(std::optional<api::Quantity> size);

// What Shunter knows of accelerators. Pointers into it stay valid until it is extended.
class Catalogue {
 public:
  static Catalogue BuiltIn();

  // A model that is already known gains the new values and aliases, and a value moves to the model that lists it
  // last. New sources come before the known ones. On an error, whose path starts within `additions`, nothing changes.
  std::optional<api::FieldError> Extend(const CatalogueData& additions);

  // The models that a user's `type` stands for: a whole family, else one model. Empty if it is unknown.
  std::vector<const Model*> Resolve(std::string_view type) const;
  // The models that a label value may stand for. Several mean that only the memory size can tell.
  std::vector<const Model*> Identify(const LabelSource& source, std::string_view value) const;
  // By name, alias or label value. Null if it is no TPU.
  const TpuModel* FindTpu(std::string_view type) const;
  // The model of exactly this name, or null.
  const Model* FindModel(std::string_view name) const;
  // Every type that a user would write.
  std::vector<std::string> Names() const;

  bool IsAccelerator(std::string_view resource) const;

  const std::vector<LabelSource>& sources() const { return data_.sources; }
  const std::vector<api::Taint>& taints() const { return data_.taints; }
  // Node labels that tell the network's shape, widest first.
  const std::vector<std::string>& topology_levels() const { return data_.topology_levels; }
  void set_topology_levels(std::vector<std::string> labels) { data_.topology_levels = std::move(labels); }
  const FaultSigns& fault_signs() const { return fault_signs_; }
  void set_fault_signs(FaultSigns signs) { fault_signs_ = std::move(signs); }

 private:
  void AddModel(const Model& addition);

  CatalogueData data_;
  FaultSigns fault_signs_;
};

}  // namespace shunter::devices
