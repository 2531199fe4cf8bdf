#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shunter {

// ASCII only.
std::string Lower(std::string_view text);

std::string_view Trim(std::string_view text);

// Empty text has no parts.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::string Join(const std::vector<std::string>& parts, std::string_view separator);

// The whole text as a decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);

// At most `max_bytes` from the start or the end of UTF-8 text, never cutting a character.
std::string_view Head(std::string_view text, size_t max_bytes);
std::string_view Tail(std::string_view text, size_t max_bytes);

// Blanks every control character but the line break, so that others' text cannot steer a terminal.
std::string Printable(std::string_view text);

// Turns each run of white space and control characters into one space, so that others' text cannot forge a line.
std::string OneLine(std::string_view text);

// "1 node", "3 nodes".
std::string Plural(int64_t count, std::string_view noun);

// Up to `limit` candidates that look like a mistyped `word`, closest first.
std::vector<std::string> Nearest(std::string_view word, const std::vector<std::string>& candidates, size_t limit);

}  // namespace shunter
