// Changes to the parts of a pod that have no types.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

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

// Finds the first of a list's items that has the same merge key as another.
class KeyIndex {
 public:
  KeyIndex(const json& items, std::string_view key) : key_(key), size_(items.size()) {
    for (size_t i = 0; i < size_; ++i) positions_.emplace(items[i].value(key_, json()), i);
  }

  // The list's size if there is none.
  size_t PositionOf(const json& item) const {
    const auto found = positions_.find(item.value(key_, json()));
    return found == positions_.end() ? size_ : found->second;
  }

 private:
  std::string key_;
  size_t size_;
  std::map<json, size_t> positions_;
};

// As in Kubernetes, the patch's items keep the patch's order, and a new one goes before the old ones that are left.
void MergeList(json& base, const json& patch, std::string_view list) {
  const KeyIndex in_base(base, MergeKeyOf(list));
  const KeyIndex in_patch(patch, MergeKeyOf(list));
  for (const json& item : patch) {
    if (const size_t old = in_base.PositionOf(item); old < base.size()) MergeItem(base[old], item, list);
  }
  // Init containers run in order, which a patch must not change.
  if (list == "containers" || list == "initContainers") return;

  json merged = json::array();
  size_t next = 0;
  const auto keep_until = [&](size_t end) {
    for (; next < end; ++next) {
      if (in_patch.PositionOf(base[next]) == patch.size()) merged.push_back(base[next]);
    }
  };
  for (const json& item : patch) {
    const size_t old = in_base.PositionOf(item);
    if (old < base.size()) keep_until(old);
    merged.push_back(old < base.size() ? base[old] : item);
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
  const json rules = affinity.json.empty() ? json() : json::parse(affinity.json);
  return rules.contains(kRequiredTerms) ? Read<std::vector<PodAffinityTerm>>(rules[kRequiredTerms])
                                        : std::vector<PodAffinityTerm>();
}

std::vector<SpreadConstraint> RequiredSpreads(const Opaque& topology_spread) {
  if (topology_spread.json.empty()) return {};
  auto constraints = Read<std::vector<SpreadConstraint>>(json::parse(topology_spread.json));
  std::erase_if(constraints, [](const SpreadConstraint& one) { return one.when_unsatisfiable != "DoNotSchedule"; });
  return constraints;
}

}  // namespace shunter::api
