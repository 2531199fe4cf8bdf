#include "api/codec/weight.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace shunter::api {
namespace {

void Weigh(const nlohmann::json& value, Weight& weight) {
  ++weight.values;
  if (value.is_string()) weight.text_bytes += value.get_ref<const std::string&>().size();
  if (!value.is_structured()) return;
  for (auto part = value.begin(); part != value.end(); ++part) {
    if (value.is_object()) weight.text_bytes += part.key().size();
    Weigh(*part, weight);
  }
}

}  // namespace

std::optional<std::string> CheckWeight(const nlohmann::json& value, Weight limit) {
  Weight weight;
  Weigh(value, weight);
  if (weight.values > limit.values) {
    return fmt::format("holds {} values, and the most is {}", weight.values, limit.values);
  }
  if (weight.text_bytes <= limit.text_bytes) return std::nullopt;
  return fmt::format("holds {} bytes of text, and the most is {}", weight.text_bytes, limit.text_bytes);
}

}  // namespace shunter::api
