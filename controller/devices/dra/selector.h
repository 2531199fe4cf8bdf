// The CEL selectors that NVIDIA's and AMD's drivers document: comparisons, joined by &&.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/dra.h"

namespace shunter::devices {

struct DeviceCondition {
  enum class Subject : uint8_t { kDriver, kAttribute, kCapacity };

  Subject subject = Subject::kDriver;
  std::string domain;
  std::string name;
  bool lower_case = false;
  std::string op;  // "in", "!=", a method of strings, or an order such as ">=".
  std::vector<std::string> values;

  auto operator<=>(const DeviceCondition&) const = default;
};

// All of them must hold.
using DeviceSelector = std::vector<DeviceCondition>;

// Nothing unless the whole expression is understood.
std::optional<DeviceSelector> ParseSelector(std::string_view expression);
bool Selects(const DeviceSelector& selector, const api::DeviceTraits& device);
// The one driver that it allows, or empty text.
std::string_view DriverOf(const DeviceSelector& selector);

// A CEL literal that holds just this text.
std::string CelString(std::string_view text);

}  // namespace shunter::devices
