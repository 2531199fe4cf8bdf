#include "devices/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "api/codec/mappings.h"
#include "base/text.h"
#include "devices/cards.h"
#include "yaml/yaml.h"

namespace shunter::devices {

void Map(api::Fields& field, LabelSource& source) {
  field("name", source.name);
  field("label", source.label);
  field("memoryLabel", source.memory_label);
  field("vendor", source.vendor);
  field("valuesOf", source.values_of);
  field("listedOnly", source.listed_only);
}

void Map(api::Fields& field, Model& model) {
  field("name", model.name);
  field("family", model.family);
  field("aliases", model.aliases);
  field("vendor", model.vendor);
  field("memory", model.memory);
  field("labels", model.labels);
  field("migUnits", model.mig_units);
}

void Map(api::Fields& field, TpuModel& tpu) {
  field("name", tpu.name);
  field("aliases", tpu.aliases);
  field("label", tpu.label);
  field("topologies", tpu.topologies);
  field("maxChips", tpu.max_chips);
  field.InRange("largestHost", tpu.largest_host, 1, 64);
}

void Map(api::Fields& field, CatalogueData& data) {
  field("sources", data.sources);
  field("resources", data.resources);
  field("taints", data.taints);
  field("models", data.models);
  field("tpus", data.tpus);
}

namespace {

constexpr std::string_view kBuiltIn =
#include "catalogue.yaml.inc"
    ;

// An administrator's levels replace these, so they are no addition.
struct BuiltInData : CatalogueData {};

void Map(api::Fields& field, BuiltInData& data) {
  Map(field, static_cast<CatalogueData&>(data));
  field("topologyLevels", data.topology_levels);
}

bool Lists(const std::vector<std::string>& values, std::string_view normalized) {
  return std::ranges::any_of(values, [&](const std::string& value) { return NormalizeModel(value) == normalized; });
}

template <typename Predicate>
std::vector<const Model*> ModelsWhere(const std::vector<Model>& models, Predicate predicate) {
  std::vector<const Model*> found;
  for (const Model& model : models) {
    if (predicate(model)) found.push_back(&model);
  }
  return found;
}

template <typename T>
void Append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::optional<api::FieldError> Check(const CatalogueData& additions, const std::vector<LabelSource>& known) {
  std::vector<std::string> sources;
  sources.reserve(known.size());
  for (const LabelSource& source : known) sources.push_back(source.name);
  const auto is_source = [&](const std::string& name) { return std::ranges::find(sources, name) != sources.end(); };
  const auto unknown_source = [&](std::string path) {
    return api::FieldError{std::move(path), "is no label source; use one of " + Join(sources, ", ")};
  };

  for (size_t i = 0; const LabelSource& source : additions.sources) {
    const std::string path = fmt::format("sources[{}]", i++);
    if (source.name.empty() || source.label.empty()) return api::FieldError{path, "needs a name and a label"};
    if (is_source(source.name)) return api::FieldError{path + ".name", "is taken; choose another name"};
    if (!source.values_of.empty() && !is_source(source.values_of)) return unknown_source(path + ".valuesOf");
    sources.push_back(source.name);
  }
  for (size_t i = 0; i < additions.resources.size(); ++i) {
    if (api::IsExtendedResource(additions.resources[i])) continue;
    return api::FieldError{fmt::format("resources[{}]", i), "must be a vendor's resource, such as example.com/npu"};
  }
  for (size_t i = 0; const TpuModel& tpu : additions.tpus) {
    const std::string path = fmt::format("tpus[{}]", i++);
    if (tpu.name.empty() || tpu.label.empty()) return api::FieldError{path, "needs a name and a label"};
  }
  for (size_t i = 0; const Model& model : additions.models) {
    const std::string path = fmt::format("models[{}]", i++);
    if (model.name.empty()) return api::FieldError{path, "needs a name"};
    if (model.mig_units && *model.mig_units < 1) return api::FieldError{path + ".migUnits", "must be at least 1"};
    if (const auto error = CheckMemorySize(model.memory)) return api::FieldError{path + ".memory", *error};
    if (model.vendor != kNvidia && model.vendor != kAmd) {
      return api::FieldError{path + ".vendor", "must be nvidia.com or amd.com; list other devices under resources"};
    }
    for (const auto& [source, values] : model.labels) {
      if (!is_source(source)) return unknown_source(fmt::format("{}.labels.{}", path, source));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> CheckMemorySize(std::optional<api::Quantity> size) {
  // Less than this was meant as gigabytes or mebibytes.
  constexpr int64_t kLeastPlausibleBytes = 1'000'000;
  if (!size || size->RoundedUp() >= kLeastPlausibleBytes) return std::nullopt;
  return "needs a unit, or it is a number of bytes; write a size such as 80Gi";
}

Catalogue Catalogue::BuiltIn() {
  const auto documents = yaml::ReadDocuments(kBuiltIn);
  if (!documents || documents->size() != 1) std::abort();
  std::vector<api::FieldError> errors;
  Catalogue catalogue;
  catalogue.data_ = api::Read<BuiltInData>(documents->front().value(), &errors);
  if (!errors.empty()) std::abort();
  return catalogue;
}

std::optional<api::FieldError> Catalogue::Extend(const CatalogueData& additions) {
  if (auto error = Check(additions, data_.sources)) return error;
  data_.sources.insert(data_.sources.begin(), additions.sources.begin(), additions.sources.end());
  Append(data_.resources, additions.resources);
  Append(data_.taints, additions.taints);
  data_.tpus.insert(data_.tpus.begin(), additions.tpus.begin(), additions.tpus.end());
  for (const Model& model : additions.models) AddModel(model);
  return std::nullopt;
}

void Catalogue::AddModel(const Model& addition) {
  const std::string name = NormalizeModel(addition.name);
  for (Model& other : data_.models) {
    for (auto& [source, values] : other.labels) {
      const auto moved = addition.labels.find(source);
      if (moved == addition.labels.end()) continue;
      std::erase_if(values, [&](const std::string& value) { return Lists(moved->second, NormalizeModel(value)); });
    }
  }
  const auto known = std::ranges::find(data_.models, name, &Model::name);
  Model& model =
      known != data_.models.end() ? *known : data_.models.emplace_back(Model{.name = name, .vendor = addition.vendor});
  if (!addition.family.empty()) model.family = NormalizeModel(addition.family);
  if (addition.memory) model.memory = addition.memory;
  if (addition.mig_units) model.mig_units = addition.mig_units;
  Append(model.aliases, addition.aliases);
  for (const auto& [source, values] : addition.labels) Append(model.labels[source], values);
}

std::vector<const Model*> Catalogue::Resolve(std::string_view type) const {
  const std::string name = NormalizeModel(type);
  if (name.empty()) return {};
  auto found = ModelsWhere(data_.models, [&](const Model& model) {
    const bool with_size = model.memory && name == fmt::format("{}-{}gb", model.name, model.memory->RoundedUp() >> 30);
    return model.family == name || model.name == name || with_size || Lists(model.aliases, name);
  });
  if (!found.empty()) return found;
  return ModelsWhere(data_.models, [&](const Model& model) {
    return std::ranges::any_of(model.labels, [&](const auto& source) { return Lists(source.second, name); });
  });
}

std::vector<const Model*> Catalogue::Identify(const LabelSource& source, std::string_view value) const {
  const std::string name = NormalizeModel(value);
  auto found = ModelsWhere(data_.models, [&](const Model& model) {
    return std::ranges::any_of(model.labels, [&](const auto& listed) {
      return (listed.first == source.name || listed.first == source.values_of) && Lists(listed.second, name);
    });
  });
  return found.empty() && !source.listed_only ? Resolve(name) : found;
}

const TpuModel* Catalogue::FindTpu(std::string_view type) const {
  const std::string name = NormalizeModel(type);
  const auto found = std::ranges::find_if(
      data_.tpus, [&](const TpuModel& tpu) { return Lists({tpu.name, tpu.label}, name) || Lists(tpu.aliases, name); });
  return found == data_.tpus.end() ? nullptr : &*found;
}

const Model* Catalogue::FindModel(std::string_view name) const {
  const auto found = std::ranges::find(data_.models, name, &Model::name);
  return found == data_.models.end() ? nullptr : &*found;
}

std::vector<std::string> Catalogue::Names() const {
  std::set<std::string> names;
  for (const Model& model : data_.models) {
    names.insert(model.name);
    if (!model.family.empty()) names.insert(model.family);
    for (const std::string& alias : model.aliases) names.insert(NormalizeModel(alias));
  }
  for (std::string& type : CardTypes()) names.insert(std::move(type));
  for (const TpuModel& tpu : data_.tpus) names.insert(tpu.name);
  return {names.begin(), names.end()};
}

bool Catalogue::IsAccelerator(std::string_view resource) const {
  const bool amd_partition = VendorOf(resource) == kAmd && resource.contains("px_nps");
  return resource == kNvidiaGpu || resource == "nvidia.com/gpu.shared" || resource.starts_with(kMigResourcePrefix) ||
         resource == kAmdGpu || amd_partition || std::ranges::find(data_.resources, resource) != data_.resources.end();
}

}  // namespace shunter::devices
