#include "yaml/reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

namespace shunter::yaml {
namespace {

// A parser notices only at the next key that a line had none.
constexpr int kLinesToLookBack = 3;
constexpr const char* kTab = "a tab indents this line; YAML takes only spaces there";

struct OddSpace {
  std::string_view bytes;
  std::string_view name;
};
constexpr auto kOddSpaces = std::to_array<OddSpace>({{"\u00A0", "a non-breaking space (U+00A0)"},
                                                     {"\u202F", "a non-breaking space (U+202F)"},
                                                     {"\u2002", "a typographic space (U+2002)"},
                                                     {"\u2003", "a typographic space (U+2003)"},
                                                     {"\u2009", "a typographic space (U+2009)"},
                                                     {"\u200B", "a zero-width space (U+200B)"},
                                                     {"\u3000", "a full-width space (U+3000)"}});

// One that indents, follows a dash or a key's colon, or trails a single word. Within a sentence it is only text.
std::optional<std::string> FindOddSpace(std::string_view text) {
  const auto is_word = [](char letter) { return letter > ' ' && letter <= '~'; };
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word));
  const std::string_view rest = text.substr(word.size());
  for (const auto& [bytes, name] : kOddSpaces) {
    if (!rest.starts_with(bytes)) continue;
    if (!word.empty() && word != "-" && !word.ends_with(':') && rest != bytes) break;
    return fmt::format("{} is not white space in YAML; replace it with a plain space, or quote the text if it is meant",
                       name);
  }
  return std::nullopt;
}

std::optional<std::string> FindTypoOnLine(std::string_view line) {
  const size_t indent = line.find_first_not_of(" \t");
  if (indent == std::string_view::npos || line[indent] == '#') return std::nullopt;
  if (line.substr(0, indent).contains('\t')) return kTab;
  line.remove_prefix(indent);
  if (line.starts_with("//") || line.starts_with("/*")) return "JSON has no comments, and YAML's start with #";
  if (line.starts_with("- ")) line.remove_prefix(2);
  return FindOddSpace(line);
}

}  // namespace

std::optional<Refusal> FindTypo(std::string_view text, int line) {
  std::optional<Refusal> typo;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(content.size() + 1, text.size()));
    if (content.starts_with("```") || content.starts_with("~~~"))
      return Refusal(number, "this is a Markdown code fence; keep only the text between the fences");
    if (typo || number > line || number < line - kLinesToLookBack) continue;
    if (const auto cause = FindTypoOnLine(content)) typo.emplace(number, *cause);
  }
  return typo;
}

std::optional<Refusal> FindTypoInScalar(std::string_view scalar, int line) {
  // Only after a tab does yaml-cpp take a list's item for text.
  if (scalar.starts_with("- ")) return Refusal(line, kTab);
  if (const auto cause = FindOddSpace(scalar)) return Refusal(line, *cause);
  return std::nullopt;
}

}  // namespace shunter::yaml
