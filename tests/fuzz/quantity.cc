// Quantities and times.
#include "api/quantity.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <string>

#include "base/pattern.h"
#include "base/time.h"
#include "targets.h"

namespace shunter::fuzz {
namespace {

// By the C library's reading of the number.
long double RoughMilli(const std::string& text) {
  static const std::map<std::string, long double> kScales = {
      {"n", 1e-9L},    {"u", 1e-6L},    {"m", 1e-3L},    {"", 1},        {"k", 1e3L},     {"M", 1e6L},
      {"G", 1e9L},     {"T", 1e12L},    {"P", 1e15L},    {"E", 1e18L},   {"Ki", 0x1p10L}, {"Mi", 0x1p20L},
      {"Gi", 0x1p30L}, {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};
  char* suffix = nullptr;
  const long double number = std::strtold(text.c_str(), &suffix);
  return std::min(number * kScales.at(suffix) * 1000, 1e18L);
}

void CheckQuantity(const std::string& text) {
  // Kubernetes' grammar, without negative amounts. An exponent must fit in 64 bits.
  const bool well_formed =
      Search(R"(^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]+)?$)", text).value();
  const auto quantity = api::Quantity::Parse(text);
  Expect(well_formed || !quantity, "what is malformed is refused");
  if (text.size() <= 18) Expect(!well_formed || quantity, "what is well formed is taken");
  if (!quantity) return;
  Expect(api::Quantity::Parse(quantity->ToString()) == quantity, "a quantity reads back as it was printed");
  const long double rough = RoughMilli(text);
  Expect(std::abs(static_cast<long double>(quantity->milli()) - rough) <= 1 + (rough * 1e-15L), "the amount is right");
}

}  // namespace

void FuzzQuantity(std::string_view input) {
  CheckQuantity(std::string(input));
  if (const auto time = ParseTime(input)) Expect(ParseTime(FormatTime(*time)) == time, "a time reads back");
}

}  // namespace shunter::fuzz
