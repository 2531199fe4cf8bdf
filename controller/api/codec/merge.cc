// Changes to the parts of a pod that have no types.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "api/codec/mappings.h"
#include "api/overrides.h"

namespace shunter::api {
namespace {

using nlohmann::json;

constexpr const char* kRequiredTerms = "requiredDuringSchedulingIgnoredDuringExecution";

std::string_view MergeKeyOf(std::string_view list) {
  if (list == "volumeMounts") return "mountPath";
  const bool named = list == "containers" || list == "initContainers" || list == "env" || list == "volumes" ||
                     list == "imagePullSecrets" || list == "schedulingGates";
  return named ? "name" : "";
}

void Merge(json& base, const json& patch, std::string_view field);

// A volume has one source and a variable one value, so another kind of either replaces the old.
void MergeItem(json& base, const json& patch, std::string_view list) {
  const bool same_kind = std::ranges::all_of(patch.get_ref<const json::object_t&>(),
                                             [&](const auto& member) { return base.contains(member.first); });
  if (list == "env" || (list == "volumes" && !same_kind)) {
    base = patch;
  } else {
    Merge(base, patch, "");
  }
}

// As in Kubernetes, the patch's items keep the patch's order, and a new one goes before the old ones that are left.
void MergeList(json& base, const json& patch, std::string_view list) {
  const auto key_of = [name = std::string(MergeKeyOf(list))](const json& item) { return item.value(name, json()); };
  std::map<json, size_t> in_base;  // Where the first item with each key stands.
  for (size_t i = 0; i < base.size(); ++i) in_base.emplace(key_of(base[i]), i);
  std::set<json> in_patch;
  for (const json& item : patch) {
    in_patch.insert(key_of(item));
    if (const auto old = in_base.find(key_of(item)); old != in_base.end()) MergeItem(base[old->second], item, list);
  }
  // Init containers run in order, which a patch must not change.
  if (list == "containers" || list == "initContainers") return;

  json merged = json::array();
  size_t next = 0;
  const auto keep_until = [&](size_t end) {
    for (; next < end; ++next) {
      if (!in_patch.contains(key_of(base[next]))) merged.push_back(base[next]);
    }
  };
  for (const json& item : patch) {
    const auto old = in_base.find(key_of(item));
    if (old != in_base.end()) keep_until(old->second);
    merged.push_back(old != in_base.end() ? base[old->second] : item);
  }
  keep_until(base.size());
  base = std::move(merged);
}

bool IsListOfMaps(const json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const json& item) { return item.is_object(); });
}

void Merge(json& base, const json& patch, std::string_view field) {
  if (base.is_object() && patch.is_object()) {
    for (const auto& [key, member] : patch.get_ref<const json::object_t&>()) Merge(base[key], member, key);
  } else if (!MergeKeyOf(field).empty() && IsListOfMaps(base) && IsListOfMaps(patch)) {
    MergeList(base, patch, field);
  } else {
    base = patch;
  }
}

}  // namespace

Pod Patched(const Pod& pod, const PodPatch& patch) {
  json merged = json::parse(Write(pod));
  Merge(merged, json::parse(Write(patch)), "");
  return Read<Pod>(merged);
}

void RequireTerm(Opaque& affinity, std::vector<Requirement> pods, std::string topology_key) {
  const PodAffinityTerm term{.pods = LabelSelector{.expressions = std::move(pods)},
                             .topology_key = std::move(topology_key),
                             .namespace_selector = LabelSelector()};
  json rules = affinity.json.empty() ? json::object() : json::parse(affinity.json);
  // What is malformed stays as it is, for the API server to refuse.
  if (!rules.is_object()) return;
  json& required = rules[kRequiredTerms];
  if (required.is_null() || required.is_array()) required.push_back(json::parse(Write(term)));
  affinity = Read<Opaque>(rules);
}

std::vector<PodAffinityTerm> RequiredTerms(const Opaque& affinity) {
  if (affinity.json.empty()) return {};
  return At<std::vector<PodAffinityTerm>>(json::parse(affinity.json), kRequiredTerms);
}

std::vector<SpreadConstraint> RequiredSpreads(const Opaque& topology_spread) {
  if (topology_spread.json.empty()) return {};
  auto constraints = Read<std::vector<SpreadConstraint>>(json::parse(topology_spread.json));
  std::erase_if(constraints, [](const SpreadConstraint& one) { return one.when_unsatisfiable != "DoNotSchedule"; });
  return constraints;
}

}  // namespace shunter::api
