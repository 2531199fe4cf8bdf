#include "yaml/encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace shunter::yaml {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

uint32_t ByteAt(std::string_view text, size_t index) { return static_cast<unsigned char>(text[index]); }

int LastLine(std::string_view text) { return 1 + static_cast<int>(std::ranges::count(text, '\n')); }

bool IsSurrogate(uint32_t code) { return code >= 0xD800 && code <= 0xDFFF; }

void AppendUtf8(uint32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  uint32_t tail = 1;
  if (code >= 0x800) tail = code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  while (tail-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3FU));
}

// The length of the character that `text` starts with, or 0 if that is not valid UTF-8.
size_t CharacterLength(std::string_view text) {
  const uint32_t lead = ByteAt(text, 0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  size_t length = 2;
  if (lead >= 0xE0) length = lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((ByteAt(text, i) & 0xC0U) != 0x80) return 0;
    code = (code << 6U) | (ByteAt(text, i) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || IsSurrogate(code) || code > 0x10FFFF ? 0 : length;
}

Result<std::string> FromUtf16(std::string_view input, bool big_endian) {
  const auto unit_at = [&](size_t at) {
    return (ByteAt(input, big_endian ? at : at + 1) << 8U) | ByteAt(input, big_endian ? at + 1 : at);
  };
  std::string text;
  size_t at = 0;
  for (; at + 1 < input.size(); at += 2) {
    uint32_t code = unit_at(at);
    if ((code & 0xFC00U) == 0xD800 && at + 3 < input.size() && (unit_at(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit_at(at) & 0x3FFU);
    }
    if (IsSurrogate(code)) break;
    AppendUtf8(code, text);
  }
  if (at != input.size()) return ErrorAt(LastLine(text), "the text is not valid UTF-16");
  return text;
}

Result<std::string> CleanUtf8(std::string_view input) {
  std::string text;
  text.reserve(input.size());
  while (!input.empty()) {
    const size_t length = CharacterLength(input);
    if (length == 0) return ErrorAt(LastLine(text), "the text is not valid UTF-8; save the file in that encoding");
    const std::string_view character = input.substr(0, length);
    input.remove_prefix(length);
    if (character == "\r") {
      if (!input.starts_with('\n')) text += '\n';
    } else if (ByteAt(character, 0) < ' ' && character != "\n" && character != "\t") {
      return ErrorAt(LastLine(text), fmt::format("control character 0x{:02x} is not allowed", ByteAt(character, 0)));
    } else if (character != kByteOrderMark || !(text.empty() || text.ends_with('\n'))) {
      text += character;
    }
  }
  return text;
}

}  // namespace

Result<std::string> Normalize(std::string_view input) {
  if (input.size() < 2) return CleanUtf8(input);
  // Without a mark, the zero half of a first ASCII character gives the order away.
  const bool big_endian = input.starts_with("\xFE\xFF") || (input[0] == '\0' && input[1] != '\0');
  const bool little_endian = input.starts_with("\xFF\xFE") || (input[0] != '\0' && input[1] == '\0');
  if (!big_endian && !little_endian) return CleanUtf8(input);
  const auto text = FromUtf16(input, big_endian);
  return text ? CleanUtf8(*text) : text;
}

std::string RepairEscapes(std::string_view scalar) {
  std::string text;
  while (!scalar.empty()) {
    const size_t length = CharacterLength(scalar);
    if (length == 0) AppendUtf8(ByteAt(scalar, 0), text);
    text += scalar.substr(0, length);
    scalar.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::unexpected<std::string> ErrorAt(int line, std::string_view message) {
  return Error(fmt::format("line {}: {}", line, message));
}

}  // namespace shunter::yaml
