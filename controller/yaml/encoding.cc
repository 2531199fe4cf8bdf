#include "yaml/reading.h"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>

namespace shunter::yaml {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

int LastLine(std::string_view text) { return 1 + static_cast<int>(std::ranges::count(text, '\n')); }

// Not by iconv, whose converters are files that the image does not have.
Result<std::string> FromUtf16(std::string_view input) {
  std::u16string units(input.size() / 2, 0);
  std::memcpy(units.data(), input.data(), units.size() * 2);
  if (units[0] != u'\uFEFF') std::ranges::transform(units, units.begin(), std::byteswap<char16_t>);
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    if (input.size() % 2 == 0) return text;
  } catch (const utf8::exception&) {  // NOLINT(bugprone-empty-catch): `text` ends where the fault is.
  }
  return ErrorAt(LastLine(text), "the text is not valid UTF-16");
}

Result<std::string> CleanUtf8(std::string_view input) {
  // UTF-16 without its mark is full of zeros.
  const size_t invalid = std::min(utf8::find_invalid(input), input.find('\0'));
  std::string text;
  char previous = 0;
  for (const char byte : input.substr(0, invalid)) {
    if (static_cast<unsigned char>(byte) < ' ' && !std::string_view("\t\r\n").contains(byte)) {
      return ErrorAt(LastLine(text), fmt::format("control character 0x{:02x} is not allowed", byte));
    }
    if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
    if (text == kByteOrderMark || text.ends_with("\n\xEF\xBB\xBF")) text.resize(text.size() - kByteOrderMark.size());
    previous = byte;
  }
  if (invalid == std::string_view::npos) return text;
  return ErrorAt(LastLine(text), "the text is not valid UTF-8; save the file in that encoding");
}

}  // namespace

Result<std::string> Normalize(std::string_view input) {
  if (!input.starts_with("\xFF\xFE") && !input.starts_with("\xFE\xFF")) return CleanUtf8(input);
  const auto text = FromUtf16(input);
  return text ? CleanUtf8(*text) : text;
}

std::string RepairEscapes(std::string_view scalar) {
  std::string text;
  for (size_t at = 0; (at = utf8::find_invalid(scalar)) != std::string_view::npos; scalar.remove_prefix(at + 1)) {
    utf8::append(static_cast<unsigned char>(scalar[at]), text += scalar.substr(0, at));
  }
  return text += scalar;
}

std::unexpected<std::string> ErrorAt(int line, std::string_view message) {
  return Error(fmt::format("line {}: {}", line, message));
}

}  // namespace shunter::yaml
