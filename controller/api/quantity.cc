#include "api/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace shunter::api {
namespace {

using Wide = __int128;

// About a petabyte. Thousands of such amounts still add up without overflow once they are whole units.
constexpr int64_t kMaxMilli = 1'000'000'000'000'000'000;
constexpr size_t kMaxSignificantDigits = 18;
constexpr std::array<std::string_view, 6> kBinarySuffixes = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
// From 10^-9 in steps of 10^3.
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};

struct Scale {
  int64_t power_of_ten = 0;
  int64_t power_of_two = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (const auto* found = std::ranges::find(kBinarySuffixes, suffix); found != kBinarySuffixes.end()) {
    return Scale{.power_of_two = 10 * (found - kBinarySuffixes.begin() + 1)};
  }
  if (const auto* found = std::ranges::find(kDecimalSuffixes, suffix); found != kDecimalSuffixes.end()) {
    return Scale{.power_of_ten = (3 * (found - kDecimalSuffixes.begin())) - 9};
  }
  if (!suffix.starts_with('e') && !suffix.starts_with('E')) return std::nullopt;
  suffix.remove_prefix(1);
  if (suffix.starts_with('+') && !suffix.starts_with("+-")) suffix.remove_prefix(1);
  const auto exponent = ParseInteger(suffix);
  if (!exponent) return std::nullopt;
  return Scale{.power_of_ten = std::clamp<int64_t>(*exponent, -1000, 1000)};
}

int64_t ToMilli(std::string digits, Scale scale) {
  digits.erase(0, digits.find_first_not_of('0'));
  bool inexact = false;
  for (; digits.size() > kMaxSignificantDigits; digits.pop_back(), ++scale.power_of_ten) {
    inexact = inexact || digits.back() != '0';
  }
  Wide value = Wide{ParseInteger(digits).value_or(0) + (inexact ? 1 : 0)} * (Wide{1} << scale.power_of_two);
  for (int64_t power = scale.power_of_ten + 3; power > 0 && value <= kMaxMilli; --power) value *= 10;
  for (int64_t power = scale.power_of_ten + 3; power < 0; ++power) value = (value + 9) / 10;
  return static_cast<int64_t>(std::min<Wide>(value, kMaxMilli));
}

}  // namespace

Quantity::Quantity(int64_t whole) : milli_(std::clamp<int64_t>(whole, 0, kMaxMilli / 1000) * 1000) {}

std::optional<Quantity> Quantity::Parse(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  auto scale = ParseSuffix(text.substr(number.size()));
  const auto parts = Split(number, '.');
  if (!scale || parts.empty() || parts.size() > 2 || number == ".") return std::nullopt;

  std::string digits(parts[0]);
  if (parts.size() == 2) {
    digits += parts[1];
    scale->power_of_ten -= std::ssize(parts[1]);
  }
  Quantity quantity;
  quantity.milli_ = ToMilli(std::move(digits), *scale);
  return quantity;
}

Quantity Quantity::Minus(Quantity other) const {
  other.milli_ = std::max<int64_t>(0, milli_ - other.milli_);
  return other;
}

std::string Quantity::ToString() const {
  if (!IsWhole()) return fmt::format("{}m", milli_);
  int64_t amount = milli_ / 1000;
  std::string_view suffix;
  for (const std::string_view larger : kBinarySuffixes) {
    if (amount == 0 || amount % 1024 != 0) break;
    amount /= 1024;
    suffix = larger;
  }
  return fmt::format("{}{}", amount, suffix);
}

}  // namespace shunter::api
