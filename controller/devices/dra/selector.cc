#include "devices/dra/selector.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"

namespace shunter::devices {
namespace {

using Subject = DeviceCondition::Subject;

// A literal with an escape is not read.
bool TakeString(re2::StringPiece& text, std::string& value) {
  static const RE2 kSingle(R"(\s*'([^'\\\n]*)')");
  static const RE2 kDouble(R"re(\s*"([^"\\\n]*)")re");
  return RE2::Consume(&text, kSingle, &value) || RE2::Consume(&text, kDouble, &value);
}

bool TakeMark(re2::StringPiece& text, std::string_view mark) {
  while (!text.empty() && std::isspace(static_cast<unsigned char>(text[0])) != 0) text.remove_prefix(1);
  if (!std::string_view(text.data(), text.size()).starts_with(mark)) return false;
  text.remove_prefix(mark.size());
  return true;
}

bool TakeSubject(re2::StringPiece& text, DeviceCondition& condition) {
  static const RE2 kMember(R"(\.(\w+))");
  if (TakeMark(text, "device.driver")) return true;
  const bool attribute = TakeMark(text, "device.attributes[");
  if (!attribute && !TakeMark(text, "device.capacity[")) return false;
  condition.subject = attribute ? Subject::kAttribute : Subject::kCapacity;
  if (!TakeString(text, condition.domain) || !TakeMark(text, "]")) return false;
  if (!RE2::Consume(&text, kMember, &condition.name) &&
      !(TakeMark(text, "[") && TakeString(text, condition.name) && TakeMark(text, "]")))
    return false;
  return attribute ? std::ranges::count(api::kKeptAttributes, condition.name) > 0
                   : std::ranges::count(api::kKeptCapacities, condition.name) > 0;
}

// Of a capacity or a version.
bool TakeOrder(re2::StringPiece& text, DeviceCondition& condition) {
  static const RE2 kCall(R"(\s*\.(isGreaterThan|isLessThan|compareTo)\(\s*(quantity|semver)\()");
  static const RE2 kAgainstZero(R"(\s*(>=|<=|==|>|<)\s*0\b)");
  static const RE2 kVersion(R"(\d+\.\d+\.\d+)");
  std::string method;
  std::string type;
  std::string& value = condition.values.emplace_back();
  if (!RE2::Consume(&text, kCall, &method, &type) || !TakeString(text, value) || !TakeMark(text, ")") ||
      !TakeMark(text, ")"))
    return false;
  condition.op = method == "isLessThan" ? "<" : ">";
  if (method == "compareTo" && !RE2::Consume(&text, kAgainstZero, &condition.op)) return false;
  return condition.subject == Subject::kCapacity ? type == "quantity" && api::Quantity::Parse(value)
                                                 : type == "semver" && RE2::FullMatch(value, kVersion);
}

bool TakeComparison(re2::StringPiece& text, DeviceCondition& condition) {
  static const RE2 kMethod(R"(\s*\.(matches|contains|startsWith|endsWith)\()");
  const bool is_version = condition.name.ends_with("Version") || condition.name == "cudaComputeCapability";
  if (condition.subject == Subject::kCapacity || is_version) return TakeOrder(text, condition);
  condition.lower_case = TakeMark(text, ".lowerAscii()");
  if (RE2::Consume(&text, kMethod, &condition.op)) {
    return TakeString(text, condition.values.emplace_back()) && TakeMark(text, ")") &&
           (condition.op != "matches" || Search(condition.values[0], "").has_value());
  }
  condition.op = TakeMark(text, "!=") ? "!=" : "in";
  if (condition.op == "!=" || TakeMark(text, "==")) return TakeString(text, condition.values.emplace_back());
  if (!TakeMark(text, "in") || !TakeMark(text, "[")) return false;
  do {
    if (!TakeString(text, condition.values.emplace_back())) return false;
  } while (TakeMark(text, ","));
  return TakeMark(text, "]");
}

std::vector<int64_t> NumbersOf(std::string_view version) {
  std::vector<int64_t> numbers;
  for (const std::string_view part : Split(version, '.')) numbers.push_back(ParseInteger(part).value_or(0));
  return numbers;
}

bool IsInOrder(std::strong_ordering order, std::string_view op) {
  return (order < 0 && op.starts_with('<')) || (order > 0 && op.starts_with('>')) || (order == 0 && op.ends_with('='));
}

bool Holds(const DeviceCondition& condition, const api::DeviceTraits& device) {
  const auto& [subject, domain, name, lower_case, op, values] = condition;
  if (subject != Subject::kDriver && domain != device.driver) return false;
  if (subject == Subject::kCapacity)
    return device.capacity.contains(name) &&
           IsInOrder(device.capacity.at(name) <=> *api::Quantity::Parse(values[0]), op);
  if (subject == Subject::kAttribute && !device.attributes.contains(name)) return false;
  std::string text = subject == Subject::kDriver ? device.driver : device.attributes.at(name);
  if (lower_case) text = Lower(text);
  if (op == "in") return std::ranges::count(values, text) > 0;
  if (op == "!=") return text != values[0];
  if (op == "matches") return Search(values[0], text).value_or(false);
  if (op == "contains") return text.contains(values[0]);
  if (op == "startsWith") return text.starts_with(values[0]);
  if (op == "endsWith") return text.ends_with(values[0]);
  return IsInOrder(NumbersOf(text) <=> NumbersOf(values[0]), op);
}

}  // namespace

std::optional<DeviceSelector> ParseSelector(std::string_view expression) {
  re2::StringPiece text(expression.data(), expression.size());
  DeviceSelector selector;
  // With && alone, brackets change nothing.
  int depth = 0;
  do {
    while (TakeMark(text, "(")) ++depth;
    DeviceCondition& condition = selector.emplace_back();
    if (!TakeSubject(text, condition) || !TakeComparison(text, condition)) return std::nullopt;
    while (depth > 0 && TakeMark(text, ")")) --depth;
  } while (TakeMark(text, "&&"));
  return depth == 0 && text.empty() ? std::optional(std::move(selector)) : std::nullopt;
}

bool Selects(const DeviceSelector& selector, const api::DeviceTraits& device) {
  return std::ranges::all_of(selector, [&](const DeviceCondition& condition) { return Holds(condition, device); });
}

std::string_view DriverOf(const DeviceSelector& selector) {
  for (const DeviceCondition& condition : selector) {
    if (condition.subject == Subject::kDriver && condition.op == "in" && condition.values.size() == 1)
      return condition.values[0];
  }
  return {};
}

std::string CelString(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    literal += code < ' ' || letter == '\'' || letter == '\\' ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return literal + "'";
}

}  // namespace shunter::devices
