#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"

// Node selectors, taints and tolerations, with kube-scheduler's meaning.
namespace shunter::api {

inline constexpr std::string_view kHostLabel = "kubernetes.io/hostname";

struct Requirement {
  std::string key;
  std::string op;
  std::vector<std::string> values;
  auto operator<=>(const Requirement&) const = default;
};

// All of its requirements must hold.
struct NodeSelectorTerm {
  std::vector<Requirement> expressions;
  std::vector<Requirement> fields;
  auto operator<=>(const NodeSelectorTerm&) const = default;
};

// One of its terms must hold.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;
  auto operator<=>(const NodeSelector&) const = default;
};

// Of pods.
struct LabelSelector {
  StringMap labels;
  std::vector<Requirement> expressions;
  auto operator<=>(const LabelSelector&) const = default;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  std::string ToString() const;
  auto operator<=>(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  std::string op;
  std::string value;
  std::string effect;
  std::optional<int64_t> seconds;
  auto operator<=>(const Toleration&) const = default;
};

bool HasLabels(const StringMap& labels, const StringMap& wanted);
bool Selects(const NodeSelector& selector, std::string_view node_name, const StringMap& labels);
bool Selects(const LabelSelector& selector, const StringMap& labels);
bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);

}  // namespace shunter::api
