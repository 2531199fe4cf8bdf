#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "yaml/scalar.h"
#include "yaml/yaml.h"

namespace shunter::yaml {
namespace {

using nlohmann::json;

bool IsPrintableAscii(char letter) { return letter >= ' ' && letter < '\x7f'; }

// Other YAML 1.1 readers take "12:30" for a number in base 60, and "2027-01-04" for a date.
bool LooksLikeTime(std::string_view text) {
  if (text.find_first_of("+-0123456789") != 0) return false;
  const bool base_sixty = text.contains(':') && text.find_first_not_of("+-0123456789:._") == std::string_view::npos;
  const bool date = text.size() >= 8 && text.find_first_not_of("0123456789") == 4 && text[4] == '-' &&
                    text.find_first_not_of("+-0123456789:. TtZ") == std::string_view::npos;
  return base_sixty || date;
}

bool CanBePlain(std::string_view text) {
  if (!ResolvePlain(text).is_string() || LooksLikeTime(text) || !std::ranges::all_of(text, IsPrintableAscii)) {
    return false;
  }
  if (text == "-" || text == "=" || text == "<<" || text.find_first_of(" ?:,[]{}#&*!|>'\"%@`") == 0) return false;
  return !text.starts_with("- ") && !text.starts_with("---") && !text.starts_with("...") && !text.ends_with(' ') &&
         !text.ends_with(':') && !text.contains(": ") && !text.contains(" #");
}

// Several lines that a "|" block keeps exactly, without an indentation or keep indicator.
bool CanBeBlock(std::string_view text) {
  return text.contains('\n') && text.find_first_of(" \n") != 0 && !text.ends_with("\n\n") && !text.contains(" \n") &&
         !text.ends_with(' ') &&
         std::ranges::all_of(text, [](char letter) { return letter == '\n' || IsPrintableAscii(letter); });
}

// A JSON string is a YAML one, except that YAML does not allow these characters as they are, or folds them.
std::string Quoted(const json& text) {
  std::string quoted = text.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
  const auto escape = [&quoted](const std::string& raw) {
    const std::string escaped = json(raw).dump(-1, ' ', /*ensure_ascii=*/true);
    for (size_t at = quoted.find(raw); at != std::string::npos; at = quoted.find(raw, at)) {
      quoted.replace(at, raw.size(), escaped, 1, escaped.size() - 2);
    }
  };
  for (const char* raw : {"\x7f", "\u2028", "\u2029", "\ufeff", "\ufffe", "\uffff"}) escape(raw);
  for (int control = 0x80; control < 0xA0; ++control) escape({'\xC2', static_cast<char>(control)});
  return quoted;
}

std::string Inline(const json& value) {
  if (!value.is_string()) return value.dump();
  const auto& text = value.get_ref<const std::string&>();
  return CanBePlain(text) ? text : Quoted(value);
}

void WriteBlock(std::string_view text, size_t indent, std::string& out) {
  out += text.ends_with('\n') ? "|\n" : "|-\n";
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) out.append(indent, ' ').append(line);
    out += '\n';
  }
}

bool HasParts(const json& value) { return value.is_structured() && !value.empty(); }

// The first line continues the one that `out` ends with; the others start at `indent`.
void WriteValue(const json& value, size_t indent, std::string& out) {
  if (value.is_string() && indent > 0 && CanBeBlock(value.get_ref<const std::string&>())) {
    return WriteBlock(value.get_ref<const std::string&>(), indent, out);
  }
  if (!HasParts(value)) {
    out += Inline(value) + '\n';
    return;
  }
  for (auto part = value.begin(); part != value.end(); ++part) {
    if (part != value.begin()) out.append(indent, ' ');
    // As kubectl does, a list under a key is not indented.
    const size_t inner = value.is_object() && part->is_array() ? indent : indent + 2;
    if (value.is_array()) {
      out += "- ";
    } else {
      out += Inline(part.key()) + (HasParts(*part) ? ":\n" + std::string(inner, ' ') : ": ");
    }
    WriteValue(*part, inner, out);
  }
}

}  // namespace

std::string Write(const json& value) {
  std::string out;
  WriteValue(value, 0, out);
  return out;
}

}  // namespace shunter::yaml
