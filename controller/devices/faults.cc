#include "devices/faults.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/codec/fields.h"
#include "base/text.h"

namespace shunter::devices {

void Map(api::Fields& field, FaultSigns& signs) {
  field("conditions", signs.conditions);
  field("labels", signs.labels);
  const auto is_plain = [](const std::string& sign) {
    return !sign.empty() && !sign.starts_with('=') && sign.find_first_of(" ,:!") == std::string::npos;
  };
  for (const std::string& sign : signs.conditions) {
    const auto parts = Split(sign, '=');
    const bool has_status = parts.size() == 2 && (parts[1] == "True" || parts[1] == "False" || parts[1] == "Unknown");
    field.Require(is_plain(sign) && (parts.size() == 1 || has_status),
                  fmt::format("has the condition \"{}\"; write its type, or Type=True, False or Unknown", sign));
    field.Require(parts.empty() || parts[0] != "Ready",
                  "has the condition Ready, which Shunter acts on anyway; remove it");
  }
  for (const std::string& sign : signs.labels) {
    field.Require(is_plain(sign) && Split(sign, '=').size() <= 2,
                  fmt::format("has the label \"{}\"; write its key, or key=value", sign));
  }
}

std::string FaultSignOf(const api::Node& node, const FaultSigns& signs) {
  for (const std::string& sign : signs.conditions) {
    const std::string condition = sign.contains('=') ? sign : sign + "=True";
    if (std::ranges::find(node.conditions, condition) != node.conditions.end()) return "the condition " + condition;
  }
  for (const std::string_view sign : signs.labels) {
    const size_t equals = sign.find('=');
    const auto label = node.labels.find(sign.substr(0, equals));
    if (label == node.labels.end()) continue;
    if (equals == std::string_view::npos || label->second == sign.substr(equals + 1)) {
      return fmt::format("the label {}={}", label->first, label->second);
    }
  }
  return "";
}

}  // namespace shunter::devices
