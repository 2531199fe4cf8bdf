#include "api/scheduling.h"

#include <algorithm>

#include "base/text.h"

namespace shunter::api {
namespace {

// False unless both are numbers, and `op` is Gt or Lt.
bool Compares(std::string_view value, std::string_view op, std::string_view limit) {
  const auto actual = ParseInteger(value);
  const auto bound = ParseInteger(limit);
  return actual && bound && ((op == "Gt" && *actual > *bound) || (op == "Lt" && *actual < *bound));
}

bool Holds(const Requirement& requirement, std::optional<std::string_view> value) {
  const auto& [key, op, values] = requirement;
  const bool listed = value && std::ranges::find(values, *value) != values.end();
  if (op == "In") return listed;
  if (op == "NotIn") return !listed;
  if (op == "Exists") return value.has_value();
  if (op == "DoesNotExist") return !value;
  return value && values.size() == 1 && Compares(*value, op, values[0]);
}

bool AllHold(const std::vector<Requirement>& requirements, const StringMap& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    const auto found = labels.find(requirement.key);
    return found == labels.end() ? Holds(requirement, std::nullopt) : Holds(requirement, found->second);
  });
}

}  // namespace

std::string Taint::ToString() const { return key + (value.empty() ? "" : "=" + value) + ":" + effect; }

bool HasLabels(const StringMap& labels, const StringMap& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& label) {
    const auto found = labels.find(label.first);
    return found != labels.end() && found->second == label.second;
  });
}

bool Selects(const NodeSelector& selector, std::string_view node_name, const StringMap& labels) {
  const auto field_holds = [&](const Requirement& requirement) {
    return requirement.key == "metadata.name" && Holds(requirement, node_name);
  };
  return std::ranges::any_of(selector.terms, [&](const NodeSelectorTerm& term) {
    return term != NodeSelectorTerm{} && AllHold(term.expressions, labels) &&
           std::ranges::all_of(term.fields, field_holds);
  });
}

bool Selects(const LabelSelector& selector, const StringMap& labels) {
  return HasLabels(labels, selector.labels) && AllHold(selector.expressions, labels);
}

bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    const auto& [key, op, value, effect, seconds] = toleration;
    if ((!effect.empty() && effect != taint.effect) || (!key.empty() && key != taint.key)) return false;
    if (op.empty() || op == "Equal") return value == taint.value;
    return op == "Exists" || Compares(taint.value, op, value);
  });
}

}  // namespace shunter::api
