#include "yaml/reading.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace shunter::yaml {
namespace {

using nlohmann::json;

constexpr auto kNull = std::to_array<std::string_view>({"", "~", "null", "Null", "NULL"});
constexpr auto kTrue =
    std::to_array<std::string_view>({"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"});
constexpr auto kFalse =
    std::to_array<std::string_view>({"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"});
constexpr auto kNotFinite = std::to_array<std::string_view>({".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"});

bool IsOneOf(std::string_view text, const auto& words) { return std::ranges::find(words, text) != words.end(); }

int TakeBase(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  const char letter = digits[1];
  if (!std::string_view("xXoObB").contains(letter)) return 8;
  digits.remove_prefix(2);
  if (letter == 'x' || letter == 'X') return 16;
  return letter == 'o' || letter == 'O' ? 8 : 2;
}

std::optional<json> AsInteger(std::string_view digits, bool negative) {
  const int base = TakeBase(digits);
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  if (!negative) return json(magnitude);
  if (magnitude > uint64_t{1} << 63U) return std::nullopt;
  return json(static_cast<int64_t>(0 - magnitude));
}

std::optional<json> AsFloat(std::string_view digits, bool negative) {
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return json(negative ? -value : value);
}

std::optional<json> AsNumber(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (IsOneOf(text, kNotFinite)) return json(std::numeric_limits<double>::infinity());
  if (text.find_first_of(".0123456789") != 0) return std::nullopt;
  std::string digits(text);
  std::erase(digits, '_');
  if (auto integer = AsInteger(digits, negative)) return integer;
  return AsFloat(digits, negative);
}

}  // namespace

json ResolvePlain(std::string_view text) {
  if (IsOneOf(text, kNull)) return nullptr;
  if (IsOneOf(text, kTrue)) return true;
  if (IsOneOf(text, kFalse)) return false;
  if (auto number = AsNumber(text)) return *std::move(number);
  return text;
}

}  // namespace shunter::yaml
