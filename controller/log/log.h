#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

// Structured logs on stderr, one record a line whatever the values hold. Everything here is thread-safe.
namespace shunter::log {

enum class Level : uint8_t { kDebug, kInfo, kWarn, kError };
enum class Format : uint8_t {
  kText,  // logfmt
  kJson,  // one object: time, level, msg, then the fields
};

// In the order of Level.
inline constexpr auto kLevelNames = std::to_array<std::string_view>({"debug", "info", "warn", "error"});

// `name` must be one of those.
Level LevelNamed(std::string_view name);

// Until this is called, the level is kInfo and the format kText.
void Configure(Level level, Format format);

struct Field {
  Field(std::string_view name, std::string_view text) : key(name), value(text) {}
  template <std::integral T>
  Field(std::string_view name, T number) : key(name), value(std::to_string(number)), is_text(false) {
    if constexpr (std::same_as<T, bool>) value = number ? "true" : "false";
  }

  std::string_view key;
  std::string value;
  bool is_text = true;
};
using Fields = std::initializer_list<Field>;

void Debug(std::string_view message, Fields fields = {});
void Info(std::string_view message, Fields fields = {});
void Warn(std::string_view message, Fields fields = {});
void Error(std::string_view message, Fields fields = {});

}  // namespace shunter::log
